//! What names mean, and what is known, at one place in a rule.

use super::{Lowerer, Typed};
use crate::diagnostic::{Code, Span};
use crate::expand::refuse_generated_name;
use crate::syntax::tree::Name;
use crate::types::Type;
use indexmap::{IndexMap, IndexSet};
use std::collections::HashSet;
use std::rc::Rc;
use whip_core::Text;
use whip_core::ir::{BlockId, CompareOp, Expr, Site};
use whip_core::value::Value;

const RESERVED_BINDINGS: [&str; 13] = [
    "record", "done", "tell", "coerce", "call", "invoke", "emit", "complete", "fail", "after",
    "case", "consume", "when",
];

#[derive(Clone)]
pub(super) struct Binding {
    pub value: Typed,
    pub role: Role,
}

#[derive(Clone)]
pub(super) enum Role {
    Value,
    /// The fact that the nth pattern matched.
    Fact(usize),
    RuntimeFact,
    /// The outcome that a `completes` block saw.
    Completion(BlockId, Rc<BoundEffect>),
}

/// What an effect's name stands for.
pub(super) struct BoundEffect {
    /// Several when arms of a `case` bind the same name.
    pub sites: Vec<Site>,
    pub success: Type,
    pub failure: Type,
}

/// The kind of place that an expression stands in.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Context {
    #[default]
    Body,
    ClauseGuard,
    ArmGuard,
    Assertion,
    TableRow,
    CoercionPrompt,
}

/// Something that the conditions around an expression have established about a path.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Proof {
    path: String,
    /// The literal that it holds. With none, it is only known not to be null.
    literal: Option<Text>,
}

impl Proof {
    pub fn present(path: &Expr) -> Self {
        Self { path: format!("{path:?}"), literal: None }
    }

    pub fn holds(path: &Expr, literal: &Text) -> Self {
        Self { literal: Some(literal.clone()), ..Self::present(path) }
    }
}

/// An effect whose failure, so far, no block handles.
pub(super) struct Unhandled {
    pub binding: Name,
    pub awaits_success: bool,
}

#[derive(Default)]
pub(super) struct Scope {
    pub rule: Text,
    pub context: Context,
    /// Each name's meanings, the innermost last.
    bindings: IndexMap<Text, Vec<Binding>>,
    /// The names in the order in which they were bound.
    bound: Vec<Text>,
    proofs: IndexSet<Proof>,
    /// The row types of the enclosing queries, the outermost first.
    pub rows: Vec<Type>,
    /// The latest effect of each name. Unlike a binding, it outlasts its block.
    pub effects: IndexMap<Text, Rc<BoundEffect>>,
    /// Each binding of an effect, with the one that it replaced.
    pub effect_history: Vec<(Text, Option<Rc<BoundEffect>>)>,
    /// The aliases of the `after` blocks so far.
    pub aliases: HashSet<Text>,
    pub unhandled: IndexMap<Site, Unhandled>,
    pub sites: Site,
    pub blocks: BlockId,
    /// The rule's first `on failure`.
    pub failure_handler: Option<Span>,
}

impl Scope {
    pub fn lookup(&self, name: &str) -> Option<&Binding> {
        self.bindings.get(name)?.last()
    }

    pub fn names(&self) -> impl Iterator<Item = &Text> {
        self.bindings.iter().filter(|(_, meanings)| !meanings.is_empty()).map(|(name, _)| name)
    }

    pub fn bind(&mut self, name: Text, binding: Binding) {
        self.bound.push(name.clone());
        self.bindings.entry(name).or_default().push(binding);
    }

    pub fn bind_effect(&mut self, name: Text, effect: BoundEffect) {
        let replaced = self.effects.insert(name.clone(), effect.into());
        self.effect_history.push((name, replaced));
    }

    pub fn prove(&mut self, proof: Proof) {
        self.proofs.insert(proof);
    }

    pub fn has(&self, proof: &Proof) -> bool {
        self.proofs.contains(proof)
    }

    /// Notes the paths that cannot be null where `condition` holds.
    pub fn assume(&mut self, condition: &Expr) {
        let (op, left, right) = match condition {
            Expr::And(operands) => return operands.iter().for_each(|operand| self.assume(operand)),
            Expr::Compare(op, left, right) => (*op, left, right),
            Expr::Not(inner) => match &**inner {
                Expr::Compare(CompareOp::Equal, left, right) => (CompareOp::NotEqual, left, right),
                _ => return,
            },
            _ => return,
        };
        if let (CompareOp::NotEqual, path, Expr::Constant(Value::Null))
        | (CompareOp::NotEqual, Expr::Constant(Value::Null), path) = (op, &**left, &**right)
        {
            self.prove(Proof::present(path));
        }
    }
}

impl Lowerer<'_> {
    /// Runs `inner`, and then forgets the bindings and proofs that it made.
    pub(super) fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let Scope { context, .. } = self.scope;
        let (bound, proofs) = (self.scope.bound.len(), self.scope.proofs.len());
        let result = inner(self);
        for name in self.scope.bound.drain(bound..) {
            self.scope.bindings[&name].pop();
        }
        self.scope.proofs.truncate(proofs);
        self.scope.context = context;
        result
    }

    /// Binds a name that the author chose.
    pub(super) fn bind(&mut self, name: &Name, value: Typed, role: Role) {
        self.check_not_reserved(name);
        if let Err(diagnostic) = refuse_generated_name(name) {
            self.diagnostics.push(diagnostic);
        }
        self.scope.bind(name.text.clone(), Binding { value, role });
    }

    pub(super) fn check_not_reserved(&mut self, name: &Name) {
        if RESERVED_BINDINGS.contains(&&*name.text) {
            let message = format!("`{name}` is a keyword, and cannot be a binding");
            self.report(Code::ReservedName, name.span, message, "choose another name");
        }
    }
}
