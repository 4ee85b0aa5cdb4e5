//! In the value style a statement may read an effect that is written below it.

use super::Lowerer;
use crate::diagnostic::Code;
use crate::syntax::tree::{Name, Reads, Statement};
use std::collections::HashMap;

/// The statements after one of these are in its scope, so none can move above it.
fn opens_scope(statement: &Statement) -> bool {
    matches!(statement, Statement::Then { .. } | Statement::Region(_) | Statement::Redact { .. })
}

impl Lowerer<'_> {
    /// The statements as written, but with each effect before its first reader.
    pub(super) fn in_order<'s>(&self, statements: &'s [Statement]) -> Vec<&'s Statement> {
        if !self.awaits_values() || self.scope.is_stepping {
            return statements.iter().collect();
        }
        statements.split_inclusive(opens_scope).flat_map(|group| self.hoisted(group)).collect()
    }

    pub(super) fn note_taken_as_text(&mut self, name: &Name) {
        if self.awaits_values() && !self.declarations.is_symbol(&name.text) {
            self.scope.names.taken_as_text.push(name.clone());
        }
    }

    /// At the end of a body: reports each name that was read above a result that it cannot wait for.
    pub(super) fn check_early_reads(&mut self) {
        for name in std::mem::take(&mut self.scope.names.taken_as_text) {
            if self.is_result(&name.text) {
                let message = format!("`{name}` is read above its effect, and cannot wait for it");
                let suggestion = format!(
                    "move this below the effect, or rename the effect if `{name}` is meant as text"
                );
                self.report(Code::OutputScopeLeak, name.span, message, suggestion);
            }
        }
    }

    fn hoisted<'s>(&self, group: &'s [Statement]) -> Vec<&'s Statement> {
        let names = &self.scope.names;
        let mut bound_at = HashMap::new();
        for (position, statement) in group.iter().enumerate().rev() {
            if let Some(name) =
                statement.effect().and_then(|effect| effect.modifiers.binding.as_ref())
                && names.lookup(&name.text).is_none()
                && !names.effects.contains_key(&name.text)
            {
                bound_at.insert(&*name.text, position);
            }
        }
        if bound_at.is_empty() {
            return group.iter().collect();
        }
        let (mut ordered, mut is_seen) = (Vec::new(), vec![false; group.len()]);
        // A position comes up twice: to queue what it reads, and then to be placed.
        let mut pending: Vec<_> =
            (0..group.len()).rev().map(|position| (position, false)).collect();
        while let Some((position, is_ready)) = pending.pop() {
            if is_ready {
                ordered.push(&group[position]);
            } else if !std::mem::replace(&mut is_seen[position], true) {
                pending.push((position, true));
                let read = Reads::of(&group[position]).0.into_iter().rev();
                pending.extend(read.filter_map(|name| Some((*bound_at.get(&*name.text)?, false))));
            }
        }
        ordered
    }
}
