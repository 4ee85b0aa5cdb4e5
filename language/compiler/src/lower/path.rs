//! Names and paths, and the proofs that reading a field may need.

use super::cursor::{has_completed, value_at};
use super::scope::{Binding, Context, Proof, Role};
use super::{Lowerer, Typed, field};
use crate::declare::builtin;
use crate::diagnostic::wording::suggest;
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::syntax::tree::{Name, Path};
use crate::types::Type;
use std::rc::Rc;
use whip_core::Text;
use whip_core::ir::{Condition, Expr};
use whip_core::limits::NESTING;

/// The value at the start of a chain of fields, and the length of the chain.
fn origin(mut path: &Expr) -> (&Expr, usize) {
    let mut length = 0;
    while let Expr::Field(inner, _) = path {
        (path, length) = (inner, length + 1);
    }
    (path, length)
}

impl Lowerer<'_> {
    /// What a name reads: a binding of an open block, one of an earlier block, or an input.
    pub(super) fn lookup(&self, name: &str) -> Option<&Binding> {
        let own = self.scope.names.lookup(name);
        own.or_else(|| self.earlier(name)).or_else(|| self.input(name))
    }

    fn earlier(&self, name: &str) -> Option<&Binding> {
        let names = &self.scope.names;
        // In the value style, the name of an effect always waits for its success.
        if self.can_await(name) || names.hidden.contains(name) {
            return None;
        }
        names.trail.find(name).filter(|found| match (names.effects.get(name), &found.role) {
            (None, _) => true,
            (Some(nearest), Role::Result(own) | Role::Completion(_, own)) => {
                Rc::ptr_eq(nearest, own)
            }
            (Some(_), _) => false,
        })
    }

    fn input(&self, name: &str) -> Option<&Binding> {
        let is_hidden = self.scope.names.effects.contains_key(name);
        self.inputs.get(name).filter(|_| !is_hidden && self.scope.context != Context::TableRow)
    }

    /// The names that a misspelling may stand for.
    pub(super) fn readable(&self) -> impl Iterator<Item = &Text> {
        self.scope.names.all().chain(self.inputs.keys().filter(|name| self.input(name).is_some()))
    }

    /// Whether `name` is an effect's or an outcome's, even if it cannot be read here.
    pub(super) fn is_result(&self, name: &str) -> bool {
        let names = &self.scope.names;
        names.effects.contains_key(name)
            || names.aliases.contains(name)
            || names.hidden.contains(name)
    }

    pub(super) fn awaits_values(&self) -> bool {
        self.is_value_style || self.scope.failure_handler.is_some()
    }

    /// Whether reading `name` makes its statement wait for that effect.
    pub(super) fn can_await(&self, name: &str) -> bool {
        self.awaits_values() && self.scope.names.effects.contains_key(name)
    }

    pub(super) fn report_hidden(&mut self, name: &Name) -> Typed {
        let message = format!("`{name}` is bound in the region, which may lapse before that");
        let suggestion = format!("write `on lapse as v`, and read `v.{name}`");
        self.report(Code::BindingOutOfScope, name.span, message, suggestion)
    }

    /// The innermost enclosing query whose rows have this field.
    pub(super) fn row_with(&self, name: &str) -> Option<usize> {
        self.scope.rows.iter().rposition(|row| match row {
            Type::Object(shape) => self.declarations.shapes[shape].fields.contains_key(name),
            _ => false,
        })
    }

    /// Whether a lone `name` reads something. If not, it is a symbol.
    pub(super) fn is_bound(&self, name: &str) -> bool {
        self.scope.names.lookup(name).is_some()
            || self.row_with(name).is_some()
            || self.input(name).is_some()
            || (self.can_await(name) || self.earlier(name).is_some())
                && !self.declarations.is_symbol(name)
    }

    /// A lone name, where a symbol is less likely than a mistake.
    pub(super) fn lone_name(&mut self, name: &Name) -> Typed {
        let is_known = self.is_bound(&name.text)
            || self.is_result(&name.text)
            || self.declarations.is_symbol(&name.text);
        match self.scope.rows.len().checked_sub(1) {
            Some(innermost) if !is_known => self.row_field(innermost, name),
            _ => self.name_or_symbol(name),
        }
    }

    pub(super) fn name_or_symbol(&mut self, name: &Name) -> Typed {
        match self.row_with(&name.text) {
            Some(level) => self.row_field(level, name),
            None if self.is_bound(&name.text) || self.is_leak(&name.text) => self.binding(name),
            None => self.symbol(name),
        }
    }

    /// Whether an unbound lone `name` can only be meant as a result that is out of reach.
    pub(super) fn is_leak(&self, name: &str) -> bool {
        self.is_result(name) && !self.declarations.is_symbol(name)
    }

    fn row_field(&mut self, level: usize, name: &Name) -> Typed {
        self.field(Typed::new(Expr::Row(level), self.scope.rows[level].clone()), name)
    }

    pub(super) fn binding(&mut self, name: &Name) -> Typed {
        if let Some(binding) = self.lookup(&name.text) {
            let cell = binding.kept.filter(|(block, _)| *block != self.scope.cursor.commit());
            let (value, size) = match cell {
                Some((_, cell)) => (Typed::new(value_at(&[cell]), binding.value.ty.clone()), 0),
                None if self.budget.is_exhausted() => return Typed::reported(),
                None => (binding.value.clone(), binding.size),
            };
            let projections = binding.projections.clone();
            self.scope.noted.read(&projections);
            // It always has, and the test lets its value be read as sure.
            if let Some(guard) = cell.map(|(_, cell)| has_completed(&[cell]))
                && !self.scope.cursor.is_under(&guard)
                && self.has_room(name)
            {
                self.scope.cursor.open_guard(guard);
            }
            self.spend(size, name.span);
            return value;
        }
        if self.can_await(&name.text) {
            return self.await_value(name);
        }
        if self.scope.names.hidden.contains(&name.text) {
            return self.report_hidden(name);
        }
        if self.is_result(&name.text) {
            let message = format!("`{name}` is read outside the block that waits for it");
            let suggestion = "move this inside the effect's `after … { }` block";
            return self.report(Code::OutputScopeLeak, name.span, message, suggestion);
        }
        let otherwise = match self.scope.context {
            _ if self.row_with(&name.text).is_some() => {
                "read the field as a lone name: a path starts at a binding"
            }
            Context::Assertion => "read facts through a query, such as `count(Class where …)`",
            Context::TableRow => "write a constant",
            Context::CoercionPrompt => "add it as a parameter",
            _ => "bind it with `as`",
        };
        self.report_unbound(name, otherwise)
    }

    pub(super) fn report_unbound(&mut self, name: &Name, otherwise: &str) -> Typed {
        if self.diagnostics.is_full() {
            return Typed::reported();
        }
        let suggestion = self.about_input(name);
        let suggestion =
            suggestion.unwrap_or_else(|| suggest(&name.text, self.readable(), otherwise));
        let message = format!("nothing here is named `{name}`");
        self.report(Code::UnknownBinding, name.span, message, suggestion)
    }

    pub(super) fn path(&mut self, path: &Path) -> Typed {
        let in_assertion = self.scope.context == Context::Assertion;
        let is_input = self.input(&path.root.text).is_some();
        let innermost = self.scope.rows.len().checked_sub(1).filter(|_| !is_input);
        let mut value = match self.row_with(&path.root.text).or(innermost).filter(|_| in_assertion)
        {
            Some(level) => self.row_field(level, &path.root),
            None => self.binding(&path.root),
        };
        // The binding of a `case` arm is itself a path.
        if origin(&value.ir).1 + path.fields.len() > NESTING {
            self.diagnostics.push(Diagnostic::too_deep("fields", path.span()));
            return Typed::reported();
        }
        let mut read = &path.root;
        for name in &path.fields {
            self.check_present(&value, path.root.span.through(read.span));
            (value, read) = (self.field(value, name), name);
        }
        self.note_value(&value.ir, path.span());
        value
    }

    /// A guard may look inside an optional only where it is proved to be there.
    pub(super) fn check_present(&mut self, value: &Typed, span: Span) {
        let in_guard = matches!(
            self.scope.context,
            Context::ClauseGuard | Context::ArmGuard | Context::Assertion
        );
        if in_guard && value.ty.is_optional() && !self.scope.has(&Proof::present(&value.ir)) {
            let message =
                format!("this is `{}`, and may be absent when the guard looks inside it", value.ty);
            let suggestion = "test it first, in the same guard: `exists PATH and …`";
            self.report(Code::OptionalWithoutPresence, span, message, suggestion);
        }
    }

    pub(super) fn field(&mut self, holder: Typed, name: &Name) -> Typed {
        if holder.ty == Type::Any {
            return Typed::new(field(holder.ir, name.text.clone()), Type::Any);
        }
        let shapes = || {
            holder.ty.members().iter().filter_map(|member| match member {
                Type::Object(shape) => Some(&self.declarations.shapes[shape]),
                _ => None,
            })
        };
        let found: Vec<_> = shapes().filter_map(|shape| shape.fields.get(&name.text)).collect();
        let (ty, condition) = match found.as_slice() {
            [only] => (only.ty.clone(), only.condition.clone()),
            [] => {
                let is_usage = &*name.text == "usage";
                if let Some(usage) = is_usage.then(|| self.usage(&holder.ir)).flatten() {
                    return usage;
                }
                let otherwise = match &holder.ty.present() {
                    _ if is_usage && holder.ty == builtin::object(builtin::AGENT_TURN) => {
                        "read `usage` in the rule that requests the turn, from its outcome".into()
                    }
                    Type::Map(_) => format!("read a map as `map[\"{name}\"]`"),
                    Type::Closed(closed) if !closed.payloads.is_empty() => {
                        "reach a variant's fields with `case`".into()
                    }
                    _ if shapes().all(|shape| shape.fields.is_empty()) => {
                        format!("remove `.{name}`")
                    }
                    _ => String::new(),
                };
                let known = shapes().flat_map(|shape| shape.fields.keys());
                let message = format!("`{}` has no field `{name}`", holder.ty);
                self.diagnostics.unknown(Code::UnknownField, name, message, known, &otherwise);
                return Typed::reported();
            }
            several => (Type::union(several.iter().map(|field| field.ty.clone())), None),
        };
        let is_lacking =
            |it: &Type| matches!(it, Type::Object(shape) if builtin::may_lack(shape, &name.text));
        let may_be_absent = holder.may_be_absent
            || condition.is_some()
            || found.len() < holder.ty.members().len()
            || holder.ty.members().iter().any(is_lacking);
        if let Some(condition) = condition {
            self.check_condition_holds(&holder.ir, name, &condition);
        }
        Typed { ir: select(&holder.ir, &name.text), ty, may_be_absent }
    }

    fn check_condition_holds(&mut self, holder: &Expr, name: &Name, condition: &Condition) {
        let Condition { field: discriminant, literal } = condition;
        let in_body = matches!(self.scope.context, Context::Body | Context::ArmGuard);
        let is_row = matches!(origin(holder).0, Expr::Row(_));
        let proof = Proof::holds(&field(holder.clone(), discriminant.clone()), literal);
        if in_body && !is_row && !self.scope.has(&proof) {
            let message = format!("`{name}` is there only when `{discriminant}` is \"{literal}\"");
            let suggestion =
                format!("read it in the \"{literal}\" arm of a `case` on `{discriminant}`");
            self.report(Code::ConditionalWithoutPresence, name.span, message, suggestion);
        }
    }
}

/// The field of a value. Some aliases are objects that the compiler wrote, whose fields it knows.
pub(super) fn select(holder: &Expr, name: &Text) -> Expr {
    match holder {
        Expr::Constant(value) => Expr::Constant(value.field(name).clone()),
        Expr::Object(fields) => fields
            .iter()
            .find(|(key, _)| key == name)
            .map_or(super::NULL, |(_, value)| value.clone()),
        holder => field(holder.clone(), name.clone()),
    }
}
