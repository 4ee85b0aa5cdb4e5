//! What names mean, and what is known, at one place in a rule.

use super::call_end::Call;
use super::cursor::Cursor;
use super::earlier::{Point, Trail};
use super::notes::{Noted, Projections};
use super::prompt::size;
use super::sites::SiteInfo;
use super::variants::Duties;
use super::{Lowerer, Typed};
use crate::diagnostic::{Code, Span};
use crate::expand::refuse_generated_name;
use crate::syntax::tree::Name;
use crate::types::Type;
use indexmap::{IndexMap, IndexSet};
use std::rc::Rc;
use whip_core::Text;
use whip_core::ir::{BlockId, CompareOp, Expr, Site};
use whip_core::value::Value;

#[derive(Clone)]
pub(super) struct Binding {
    pub value: Typed,
    pub role: Role,
    /// The parts that each reading of it copies, where that can be many.
    pub size: usize,
    /// If its value would change: the block that it is right in, and the cell that keeps it.
    pub kept: Option<(BlockId, Site)>,
    /// The redactions that it is made of.
    pub projections: Projections,
}

impl Binding {
    pub fn new(value: Typed, role: Role) -> Self {
        Self { value, role, size: 0, kept: None, projections: Vec::new() }
    }
}

#[derive(Clone)]
pub(super) enum Role {
    Value,
    /// The fact that the nth pattern matched.
    Fact(usize),
    RuntimeFact,
    /// What an effect gave.
    Result(Rc<BoundEffect>),
    /// The outcome that a `completes` block saw.
    Completion(BlockId, Rc<BoundEffect>),
}

/// What an effect's name stands for.
pub(super) struct BoundEffect {
    /// Several when arms of a `case` bind the same name.
    pub sites: Vec<Site>,
    pub success: Type,
    pub failure: Type,
    /// Where it was requested, or where the `case` stands.
    pub point: Point,
}

impl BoundEffect {
    pub fn at(site: Site, success: Type, failure: Type) -> Self {
        Self { sites: vec![site], success, failure, point: None }
    }

    pub fn reported() -> Self {
        Self { sites: Vec::new(), success: Type::Any, failure: Type::Any, point: None }
    }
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
    pub names: Names,
    proofs: IndexSet<Proof>,
    /// The row types of the enclosing queries, the outermost first.
    pub rows: Vec<Type>,
    pub unhandled: IndexMap<Site, Unhandled>,
    pub duties: IndexMap<Site, Duties>,
    pub sites: Vec<SiteInfo>,
    pub cursor: Cursor,
    pub noted: Noted,
    /// The levels of nesting in the source, where each link of a chain is one.
    pub depth: usize,
    /// The scopes of the enclosing regions.
    pub regions: Vec<Site>,
    /// The rule's first `on failure`.
    pub failure_handler: Option<Span>,
    pub is_flow: bool,
    /// In a flow's own blocks, each effect is a step.
    pub is_stepping: bool,
    /// An action is being checked by itself, so its calls are not written out.
    pub is_trial: bool,
    /// A test's constants may give a variant in its JSON form.
    pub is_test: bool,
}

/// The names of a rule, or of one call of an action.
#[derive(Default)]
pub(super) struct Names {
    /// Each name's meanings, the innermost last.
    bindings: IndexMap<Text, Vec<Binding>>,
    /// The names in the order in which they were bound.
    bound: Vec<Text>,
    /// The latest effect of each name. Unlike a binding, it outlasts its block.
    pub effects: IndexMap<Text, Rc<BoundEffect>>,
    /// Each binding of an effect, with the one that it replaced.
    pub effect_history: Vec<(Text, Option<Rc<BoundEffect>>)>,
    /// The aliases of the `after` blocks so far.
    pub aliases: IndexSet<Text>,
    /// In a lapse arm, those of its region.
    pub hidden: IndexSet<Text>,
    pub trail: Trail,
    /// Those of the rule's patterns.
    pub patterns: IndexSet<Text>,
    /// The innermost typed call.
    pub call: Option<Call>,
    pub in_action: bool,
}

impl Names {
    pub fn of_call(call: Option<Call>) -> Self {
        Self { call, in_action: true, ..Self::default() }
    }

    pub fn lookup(&self, name: &str) -> Option<&Binding> {
        self.bindings.get(name)?.last()
    }

    pub fn all(&self) -> impl Iterator<Item = &Text> {
        self.bindings.iter().filter(|(_, meanings)| !meanings.is_empty()).map(|(name, _)| name)
    }

    pub fn bind(&mut self, name: Text, binding: Binding) {
        self.trail.bind(&name, &binding);
        self.bound.push(name.clone());
        self.bindings.entry(name).or_default().push(binding);
    }

    /// Makes `name` mean another effect, or none.
    pub fn set_effect(&mut self, name: Text, effect: Option<Rc<BoundEffect>>) {
        let replaced = self.replace_effect(name.clone(), effect);
        self.effect_history.push((name, replaced));
    }

    /// Undoes all but the first `kept` changes of the history.
    pub fn rewind_effects(&mut self, kept: usize) {
        for (name, replaced) in self.effect_history.split_off(kept).into_iter().rev() {
            self.replace_effect(name, replaced);
        }
    }

    fn replace_effect(
        &mut self,
        name: Text,
        effect: Option<Rc<BoundEffect>>,
    ) -> Option<Rc<BoundEffect>> {
        match effect {
            Some(effect) => self.effects.insert(name, effect),
            None => self.effects.swap_remove(&name),
        }
    }
}

impl Scope {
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
        let Scope { context, depth, is_stepping, .. } = self.scope;
        let (bound, proofs) = (self.scope.names.bound.len(), self.scope.proofs.len());
        let point = self.scope.names.trail.here;
        let result = inner(self);
        self.scope.names.trail.here = point;
        for name in self.scope.names.bound.drain(bound..) {
            self.scope.names.bindings[&name].pop();
        }
        self.scope.proofs.truncate(proofs);
        (self.scope.context, self.scope.depth, self.scope.is_stepping) =
            (context, depth, is_stepping);
        result
    }

    /// Binds a name that the author chose.
    pub(super) fn bind(&mut self, name: &Name, value: Typed, role: Role) {
        self.bind_chosen(name, Binding::new(value, role));
    }

    /// Binds a name to what an expression gives now, whatever it would give in a later block.
    /// It takes the redactions that have been noted.
    pub(super) fn bind_as_it_stands(&mut self, name: &Name, value: Typed, role: Role) {
        let kept = can_change(&value.ir)
            .then(|| (self.scope.cursor.commit(), self.keep(value.ir.clone())));
        let (size, projections) = (size(&value.ir, &[]) - 1, self.scope.noted.take());
        self.bind_chosen(name, Binding { value, role, size, kept, projections });
    }

    fn bind_chosen(&mut self, name: &Name, binding: Binding) {
        self.check_chosen(name);
        if let Err(diagnostic) = refuse_generated_name(name) {
            self.diagnostics.push(diagnostic);
        }
        self.scope.names.bind(name.text.clone(), binding);
    }

    /// Checks the name of a binding or of an effect.
    pub(super) fn check_chosen(&mut self, name: &Name) {
        let names = &self.scope.names;
        let is_in_rule = !names.in_action && self.scope.context != Context::TableRow;
        let is_input = is_in_rule && self.inputs.contains_key(&name.text);
        if is_input || names.patterns.contains(&name.text) {
            let hidden = if is_input { "the input" } else { "the matched fact" };
            let message = format!("this hides {hidden} `{name}`");
            self.report(Code::ShadowedBinding, name.span, message, "choose another name");
        }
    }
}

pub(super) fn can_change(expr: &Expr) -> bool {
    match expr {
        // A value is read only once its effect has settled.
        Expr::Field(holder, name) if matches!(**holder, Expr::Effect(_)) && &**name == "value" => {
            false
        }
        Expr::Count(_) | Expr::Aggregate(..) | Expr::Effect(_) => true,
        _ => expr.operands().into_iter().any(can_change),
    }
}
