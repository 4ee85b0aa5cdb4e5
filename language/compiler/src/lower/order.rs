//! In the value style a statement may read an effect that is written below it.

use super::Lowerer;
use crate::syntax::tree::{Reads, Statement};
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
