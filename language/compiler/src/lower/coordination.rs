//! The effects on what instances share: trackers, leases, counters and ledgers.

use super::effect::Operation;
use super::scope::{BoundEffect, Role};
use super::sites::Nature;
use super::{Lowerer, cursor::value_at, field, object};
use crate::declare::builtin;
use crate::diagnostic::{Code, Span};
use crate::syntax::constructs::ResourceEffect;
use crate::syntax::tree::{self, Effect, Modifiers, Name, Payload};
use crate::types::Type;
use std::rc::Rc;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::ir::{self, Expr};

/// What the operand of `claim`, `renew`, `release` or `finish` stands for.
enum Handle {
    Issue(Expr),
    Hold { acquire: Rc<BoundEffect>, lease: Text, key: Expr },
}

impl Lowerer<'_> {
    pub(super) fn resource_effect(&mut self, effect: ResourceEffect, span: Span) -> Operation {
        use ResourceEffect::{Consume, FileIssue, FileItem, Finish, Release};
        match effect {
            FileIssue { tracker, title, body, labels, metadata, assigned_to }
            | FileItem { tracker, title, body, labels, metadata, assigned_to } => {
                let fields = [
                    ("title", Some(title)),
                    ("body", body),
                    ("labels", labels),
                    ("metadata", metadata),
                    ("assigned_to", assigned_to),
                ];
                self.file_issue(tracker, fields)
            }
            Finish { handle, summary } => self.finish_issue(handle, summary),
            Release { handle } => self.release(handle),
            Consume { counter, key, amount } => self.consume(counter, key, amount, span),
        }
    }

    fn file_issue(
        &mut self,
        tracker: &Name,
        fields: [(&str, Option<&tree::Expr>); 5],
    ) -> Operation {
        let tracker = self.resource("tracker", Some(tracker));
        let shape = self.declarations.shapes[builtin::NEW_ISSUE].clone();
        let input = fields.map(|(name, value)| (name, self.part(value, &shape.fields[name].ty)));
        Operation::new(Kind::FileIssue, Some(tracker), input)
    }

    pub(super) fn claim(&mut self, name: &Name, modifiers: &Modifiers) -> Operation {
        let id = self.issue(name);
        let input = [("id", Some(id.clone())), ("ttl", self.duration(modifiers))];
        Operation { nature: Nature::Claim { id }, ..Operation::new(Kind::ClaimIssue, None, input) }
    }

    fn finish_issue(&mut self, handle: &Name, summary: Option<&tree::Expr>) -> Operation {
        let id = Some(self.issue(handle));
        let input = [("id", id), ("summary", self.part(summary, &Type::String))];
        Operation::new(Kind::FinishIssue, None, input)
    }

    pub(super) fn renew(&mut self, name: &Name, modifiers: &Modifiers) -> Operation {
        let ttl = ("ttl", self.duration(modifiers));
        match self.handle(name) {
            Handle::Issue(id) => Operation::new(Kind::RenewIssue, None, [("id", Some(id)), ttl]),
            Handle::Hold { lease, key, .. } => {
                Operation::new(Kind::RenewLease, Some(lease), [("key", Some(key)), ttl])
            }
        }
    }

    fn release(&mut self, handle: &Name) -> Operation {
        match self.handle(handle) {
            Handle::Issue(id) => Operation::new(Kind::ReleaseIssue, None, [("id", Some(id))]),
            Handle::Hold { acquire, lease, key } => {
                self.end_holds(Some(&acquire.sites));
                Operation::new(Kind::ReleaseLease, Some(lease), [("key", Some(key))])
            }
        }
    }

    fn duration(&mut self, modifiers: &Modifiers) -> Option<Expr> {
        modifiers.duration.as_ref().map(|length| self.fit(length, &Type::Duration))
    }

    /// The id of the issue that `name` stands for.
    fn issue(&mut self, name: &Name) -> Expr {
        match self.handle(name) {
            Handle::Issue(id) => id,
            Handle::Hold { .. } => {
                let message = format!("`{name}` is a lease, not an issue");
                self.report(
                    Code::UnknownBinding,
                    name.span,
                    message,
                    format!("end it with `release {name}`"),
                )
                .ir
            }
        }
    }

    fn handle(&mut self, name: &Name) -> Handle {
        let bound = self.lookup(&name.text);
        let effect = match bound.map(|binding| &binding.role) {
            Some(Role::Result(effect) | Role::Completion(_, effect)) => Some(effect),
            Some(_) => None,
            None => self.scope.names.effects.get(&name.text),
        };
        if let Some(effect) = effect
            && let Some(site) = effect.sites.first()
        {
            // Where the operand's own expression is out of reach, the result repeats its value.
            let known = |written: &Expr, name: &str| match effect.sites.len() {
                1 if self.scope.cursor.can_read(written) => written.clone(),
                _ => field(value_at(&effect.sites), name),
            };
            match self.nature(*site) {
                Nature::Claim { id } => return Handle::Issue(known(id, "id")),
                Nature::Acquire { lease, key } => {
                    return Handle::Hold {
                        acquire: effect.clone(),
                        lease: lease.clone(),
                        key: known(key, "key"),
                    };
                }
                _ => {}
            }
        }
        let ty = bound.map(|binding| &binding.value.ty).or(effect.map(|effect| &effect.success));
        if ty.is_some_and(|ty| ty.all(builtin::is_issue)) {
            let issue = self.binding(name);
            return Handle::Issue(
                self.field(issue, &Name { text: "id".into(), span: name.span }).ir,
            );
        }
        let message = format!("`{name}` is not an issue, a claim or a lease of this rule");
        let suggestion =
            "name one with `when TRACKER has ready issue as x`, `claim … as x` or `acquire … as x`";
        Handle::Issue(self.report(Code::UnknownBinding, name.span, message, suggestion).ir)
    }

    /// A key is any value, and a lone name in it is never a symbol.
    pub(super) fn operand(&mut self, written: &tree::Expr) -> Expr {
        match &written.kind {
            tree::ExprKind::Path(path) => self.path(path).ir,
            _ => self.fit(written, &Type::Any),
        }
    }

    pub(super) fn acquire(&mut self, lease: &Name, key: &tree::Expr, effect: &Effect) -> Operation {
        let (lease, key) = (self.resource("lease", Some(lease)), self.operand(key));
        let input = [("key", Some(key.clone())), ("wait", self.duration(&effect.modifiers))];
        self.owe(effect.keyword.span, true, effect.modifiers.until_ttl);
        let operation = Operation::new(Kind::AcquireLease, Some(lease.clone()), input);
        Operation { nature: Nature::Acquire { lease, key }, ..operation }
    }

    fn consume(
        &mut self,
        counter: &Name,
        key: &tree::Expr,
        amount: &tree::Expr,
        span: Span,
    ) -> Operation {
        let counter = self.resource("counter", Some(counter));
        let key = Some(self.operand(key));
        let amount = self.part(Some(amount), &Type::Int);
        let input = [
            ("key", key),
            ("amount", amount.map(|amount| Expr::Fit(amount.into(), ir::Type::Int))),
        ];
        self.owe(span, false, false);
        Operation { nature: Nature::Consume, ..Operation::new(Kind::Consume, Some(counter), input) }
    }

    pub(super) fn append(&mut self, class: &Name, entry: &Payload, ledger: &Name) -> Operation {
        let target = self.resource("ledger", Some(ledger));
        let entry = self
            .declarations
            .check_class(class, self.diagnostics)
            .then(|| self.fitted(&class.text, entry));
        if let Some(wanted) = self.declarations.ledger_entries.get(&target)
            && entry.is_some()
            && *wanted != class.text
        {
            let (message, suggestion) = (
                format!("the entries of `{ledger}` are not `{class}`"),
                format!("append a `{wanted}`"),
            );
            self.report(Code::Mismatch, class.span, message, suggestion);
        }
        Operation::new(Kind::Append, Some(target), [("entry", entry)])
    }

    /// A payload that its commit validates against a class of the IR.
    pub(super) fn fitted(&mut self, class: &Text, payload: &Payload) -> Expr {
        Expr::Fit(object(self.fields(class, payload)).into(), ir::Type::Class(class.clone()))
    }
}
