//! What the guards around a place have shown about the values that it can read.

use super::relations::Classes;
use super::types::{Member, Type};
use crate::Text;
use crate::ir::{CompareOp, Expr, Site};
use crate::state::Settled;
use crate::value::Value;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

/// How many levels, and how many operands on each, go into a fingerprint.
const SAMPLED: usize = 4;

/// Equal expressions have equal fingerprints.
pub fn fingerprint(expr: &Expr) -> u64 {
    fn sample(expr: &Expr, levels: usize, state: &mut DefaultHasher) {
        std::mem::discriminant(expr).hash(state);
        match expr {
            Expr::Fact(at) | Expr::Row(at) => at.hash(state),
            Expr::Outcome(block) => block.hash(state),
            Expr::Effect(sites) => sites.first().hash(state),
            Expr::Input(name) | Expr::Field(_, name) => name.hash(state),
            Expr::Constant(Value::String(text)) => text.get(..text.len().min(64)).hash(state),
            _ => {}
        }
        let operands = if levels > 0 { expr.operands() } else { Vec::new() };
        operands.iter().take(SAMPLED).for_each(|operand| sample(operand, levels - 1, state));
    }
    let mut state = DefaultHasher::new();
    sample(expr, SAMPLED, &mut state);
    state.finish()
}

#[derive(PartialEq)]
enum Test {
    Present,
    Among(Vec<Text>),
    /// It has an order with this: a float, a string, a time or a duration.
    Like(Member),
}

impl Test {
    fn apply(&self, ty: &Type) -> Type {
        match self {
            Self::Present => ty.present(),
            Self::Among(texts) => {
                texts.iter().filter(|text| ty.may_be(text)).cloned().map(Member::Literal).collect()
            }
            Self::Like(kind) if ty.has(&Member::Json) => kind.clone().into(),
            Self::Like(kind) => ty.those(|member| member.ordered_with().as_ref() == Some(kind)),
        }
    }
}

/// If the subject has a value, then that passes the test. A `Fit` that is a subject has one.
#[derive(PartialEq)]
struct Atom {
    subject: Expr,
    test: Test,
}

/// The effects that must have completed for an expression to keep its value. `None` if it may
/// change even then.
fn lasts_after(expr: &Expr) -> Option<Vec<Site>> {
    match expr {
        Expr::Effect(sites) => (sites.len() == 1).then(|| sites.clone()),
        Expr::Count(_) | Expr::Aggregate(..) | Expr::Available(_) => None,
        _ => expr.operands().into_iter().try_fold(Vec::new(), |mut all, operand| {
            all.extend(lasts_after(operand)?);
            Some(all)
        }),
    }
}

struct Node {
    atom: Rc<Atom>,
    /// Whether it holds in every later commit of the firing.
    is_lasting: bool,
    /// The node below it on the stack, and its own place there.
    below: Option<usize>,
    depth: usize,
}

/// The lasting atoms of some place.
pub(super) struct Memory {
    top: Option<usize>,
    completed: Vec<Rc<Atom>>,
}

#[derive(Clone, Copy)]
pub(super) struct Mark {
    depth: usize,
    commit: usize,
}

#[derive(Default)]
pub(super) struct Context {
    /// Every atom so far, since a request remembers those of its place.
    nodes: Vec<Node>,
    stack: Vec<usize>,
    /// The nodes on the stack, by the fingerprints of their subjects and of those subjects' holders.
    index: HashMap<u64, Vec<usize>>,
    /// Those of them that would last once some effects have completed.
    waiting: Vec<(usize, Vec<Site>)>,
    /// Below this depth the atoms are from an earlier commit, and only the lasting ones hold.
    commit: usize,
}

fn keys(subject: &Expr) -> impl Iterator<Item = u64> {
    let holder = if let Expr::Field(holder, _) = subject { Some(&**holder) } else { None };
    [subject].into_iter().chain(holder).map(fingerprint)
}

/// The two sides of a comparison, each with the constant that it is compared to, if it is.
fn sides<'e>(left: &'e Expr, right: &'e Expr) -> [(&'e Expr, Option<&'e Value>); 2] {
    let constant = |side: &'e Expr| if let Expr::Constant(it) = side { Some(it) } else { None };
    [(left, constant(right)), (right, constant(left))]
}

/// `narrow-present`, `narrow-equal` and `narrow-order`.
fn test_of(op: CompareOp, other: Option<&Value>) -> Option<Test> {
    match (op, other) {
        (CompareOp::NotEqual, Some(Value::Null)) => Some(Test::Present),
        (CompareOp::NotEqual, _) | (CompareOp::Equal, None | Some(Value::Null)) => None,
        (CompareOp::Equal, Some(Value::String(text))) => Some(Test::Among(vec![text.clone()])),
        (CompareOp::Equal, _) => Some(Test::Present),
        _ => {
            let kind = other.and_then(|constant| Member::of_constant(constant).ordered_with());
            Some(kind.map_or(Test::Present, Test::Like))
        }
    }
}

impl Context {
    pub fn mark(&self) -> Mark {
        Mark { depth: self.stack.len(), commit: self.commit }
    }

    pub fn rewind(&mut self, mark: Mark) {
        for id in self.stack.drain(mark.depth..).rev() {
            for key in keys(&self.nodes[id].atom.subject) {
                self.index.get_mut(&key).and_then(Vec::pop);
            }
            self.waiting.pop_if(|(waiting, _)| *waiting == id);
        }
        self.commit = mark.commit;
    }

    fn holding(&self, id: usize) -> Option<&Atom> {
        let node = &self.nodes[id];
        (node.is_lasting || node.depth >= self.commit).then_some(&node.atom)
    }

    fn about(&self, expr: &Expr) -> impl Iterator<Item = &Atom> {
        let listed = if self.stack.is_empty() { None } else { self.index.get(&fingerprint(expr)) };
        listed.into_iter().flatten().filter_map(|id| self.holding(*id))
    }

    fn knows(&self, subject: &Expr, test: &Test) -> bool {
        self.about(subject).any(|atom| atom.test == *test && atom.subject == *subject)
    }

    fn push(&mut self, atom: Rc<Atom>, is_known_to_last: bool) {
        if self.knows(&atom.subject, &atom.test) {
            return;
        }
        let id = self.nodes.len();
        let needs = if is_known_to_last { Some(Vec::new()) } else { lasts_after(&atom.subject) };
        let is_lasting = needs.as_ref().is_some_and(Vec::is_empty);
        self.waiting.extend(needs.filter(|_| !is_lasting).map(|sites| (id, sites)));
        keys(&atom.subject).for_each(|key| self.index.entry(key).or_default().push(id));
        let (below, depth) = (self.stack.last().copied(), self.stack.len());
        self.nodes.push(Node { atom, is_lasting, below, depth });
        self.stack.push(id);
    }

    /// The subject has been evaluated. Nothing is found inside a value that is absent.
    fn add(&mut self, subject: &Expr, test: Test) {
        if !matches!(subject, Expr::Constant(_)) {
            self.push(Atom { subject: subject.clone(), test }.into(), false);
        }
        if let Expr::Field(holder, _) | Expr::Index(holder, _) = subject {
            self.add(holder, Test::Present);
        }
    }

    /// Adds what a guard shows by being true.
    pub fn holds(&mut self, guard: &Expr) {
        match guard {
            // `narrow-and` and `narrow-not`.
            Expr::And(operands) => operands.iter().for_each(|operand| self.holds(operand)),
            Expr::Not(operand) => self.fails(operand),
            Expr::Compare(op, left, right) => {
                for (side, other) in sides(left, right) {
                    if let Some(test) = test_of(*op, other) {
                        self.add(side, test);
                    }
                }
            }
            // `narrow-in`.
            Expr::In(item, within) => match &**within {
                Expr::Constant(Value::Array(items)) => {
                    let texts = items.iter().map(|item| match item {
                        Value::String(text) => Some(text.clone()),
                        _ => None,
                    });
                    if let Some(texts) = texts.collect() {
                        self.add(item, Test::Among(texts));
                    }
                }
                Expr::Constant(_) => {}
                _ => self.add(&Expr::Index(within.clone(), item.clone()), Test::Present),
            },
            _ => {}
        }
    }

    /// `narrow-absent`: adds what a guard shows by not being true. It may have faulted.
    pub fn fails(&mut self, guard: &Expr) {
        let Expr::Compare(CompareOp::Equal, left, right) = guard else { return };
        for (side, _) in sides(left, right).into_iter().filter(|it| it.1 == Some(&Value::Null)) {
            let path = std::iter::successors(Some(side), |subject| match subject {
                Expr::Field(holder, _) => Some(holder),
                _ => None,
            });
            for subject in path.filter(|it| !matches!(it, Expr::Fit(..) | Expr::Constant(_))) {
                self.push(Atom { subject: subject.clone(), test: Test::Present }.into(), false);
            }
        }
    }

    pub fn is_present(&self, expr: &Expr) -> bool {
        self.knows(expr, &Test::Present)
    }

    /// What is left of an expression's type, given the atoms about it and about its fields.
    pub fn narrow(&self, expr: &Expr, mut ty: Type, classes: &Classes) -> Type {
        for Atom { subject, test } in self.about(expr) {
            match subject {
                _ if subject == expr => ty = test.apply(&ty),
                Expr::Field(holder, name) if **holder == *expr => {
                    ty = ty.those(|member| !test.apply(&classes.field(member, name)).is_empty());
                }
                _ => {}
            }
        }
        ty
    }

    /// The atoms that last because their effects have completed, and so can change no more.
    fn completed(&self) -> Vec<Rc<Atom>> {
        let has_completed = |site: &Site| {
            let tag = Expr::Field(Expr::Effect(vec![*site]).into(), "tag".into());
            self.knows(&tag, &Test::Among(vec![Settled::Completed.tag().into()]))
        };
        let own = self.waiting.iter().rev().take_while(|(id, _)| self.holding(*id).is_some());
        let settled = own.filter(|(_, sites)| sites.iter().all(has_completed));
        settled.map(|(id, _)| self.nodes[*id].atom.clone()).collect()
    }

    pub fn remember(&self) -> Memory {
        Memory { top: self.stack.last().copied(), completed: self.completed() }
    }

    /// The atoms of another place, but for those that are on the stack anyway.
    fn recall(&self, memory: &Memory) -> Vec<Rc<Atom>> {
        let down = std::iter::successors(memory.top, |id| self.nodes[*id].below);
        let apart = down.take_while(|id| self.stack.get(self.nodes[*id].depth) != Some(id));
        let lasting = apart.map(|id| &self.nodes[id]).filter(|node| node.is_lasting);
        lasting.map(|node| &node.atom).chain(&memory.completed).cloned().collect()
    }

    /// `scope-await`: goes on to a later commit, which follows one of these requests.
    pub fn advance(&mut self, requests: &[&Memory]) {
        let mut shared = requests.first().map(|first| self.recall(first)).unwrap_or_default();
        for other in requests.iter().skip(1) {
            let other = self.recall(other);
            shared.retain(|atom| other.contains(atom));
        }
        shared.extend(self.completed());
        self.commit = self.stack.len();
        shared.into_iter().for_each(|atom| self.push(atom, true));
    }
}
