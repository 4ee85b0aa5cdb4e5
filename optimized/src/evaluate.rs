//! Evaluates compiled expressions.
//!
//! There are two paths. The fast one handles cells, scalar constants and the arithmetic of ints as
//! words, and builds no `Value`. Anything else, including every fault, is left to the general one.

use crate::arena::{Arena, Place};
use crate::history::Epoch;
use crate::node::{AggregateId, Node, QueryId};
use crate::value::arithmetic::{calculate, to_int};
use crate::value::compare::{equal, order};
use crate::value::fit::{assemble, fit};
use crate::value::hash::{fingerprint, hash_key};
use crate::value::key::{Counted, FewInts, Inputs, Key};
use crate::value::word::Word;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::cell::RefCell;
use std::cmp::Ordering;
use whip_core::event::Fault;
use whip_core::ir::{ArithmeticOp, BlockId, CompareOp, Program, Site};
use whip_core::limits;
use whip_core::value::Value;

/// Names one change that a guard can wait for, such as that of a count under one key. It is a hash,
/// and a collision only causes a guard to be tested again needlessly.
pub(crate) type Signal = u64;
pub(crate) type Signals = SmallVec<[Signal; 2]>;

/// What a firing has seen and requested so far.
pub(crate) trait FiringView {
    fn outcome(&self, block: BlockId) -> &Value;
    fn effect(&self, sites: &[Site]) -> Value;
}

/// What the evaluator needs from the store. The store evaluates its own filters and keys, so it
/// depends on this module, and this trait keeps the dependency from going both ways.
pub(crate) trait Environment: Sized {
    fn arena(&self) -> &Arena;
    fn program(&self, epoch: Epoch) -> &Program;
    fn count(scope: &Evaluator<Self>, query: QueryId) -> u64;
    fn exists(scope: &Evaluator<Self>, query: QueryId) -> bool;
    fn aggregate(scope: &Evaluator<Self>, aggregate: AggregateId) -> Result<Value, Fault>;
    /// Gives `None` if the value names no agent of that epoch's program.
    fn is_available(scope: &Evaluator<Self>, agent: &Value, epoch: Epoch) -> Option<bool>;
}

/// Evaluates expressions against one choice of rows.
pub(crate) struct Evaluator<'a, E> {
    pub store: &'a E,
    /// The row of each variable.
    pub rows: &'a [Place],
    firing: Option<&'a dyn FiringView>,
    /// Collects the signal of each count that is read.
    signals: Option<&'a RefCell<Signals>>,
}

impl<'a, E: Environment> Evaluator<'a, E> {
    pub(crate) fn new(store: &'a E, rows: &'a [Place]) -> Self {
        Self { store, rows, firing: None, signals: None }
    }

    pub(crate) fn with_firing(self, firing: &'a dyn FiringView) -> Self {
        Self { firing: Some(firing), ..self }
    }

    pub(crate) fn with_rows(&self, rows: &'a [Place]) -> Self {
        Self { rows, ..*self }
    }

    /// Gives whether a guard holds, and some signals. The verdict cannot change until one of them
    /// is raised.
    pub(crate) fn verdict(&self, guard: &Node) -> (bool, Signals) {
        let signals = RefCell::default();
        let holds = Evaluator { signals: Some(&signals), ..*self }.holds(guard);
        let mut signals = signals.into_inner();
        signals.sort_unstable();
        signals.dedup();
        (holds, signals)
    }

    /// Evaluates a key. A fault gives `None`, since a comparison that faults matches no row.
    pub(crate) fn key(&self, parts: &[Node]) -> Option<Key> {
        let mut key = Key::new();
        for part in parts {
            key.push(self.owned(part).ok()?);
        }
        Some(key)
    }

    pub(crate) fn owned(&self, node: &Node) -> Result<Value, Fault> {
        self.operand(node).map(Cow::into_owned)
    }

    #[inline]
    fn operand<'v>(&'v self, node: &'v Node) -> Result<Cow<'v, Value>, Fault> {
        match self.word(node) {
            Some(word) => Ok(self.store.arena().pool.value(word)),
            None => self.value(node),
        }
    }

    #[inline]
    fn binary<T>(
        &self,
        [left, right]: &[Node; 2],
        apply: impl Fn(&Value, &Value) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        apply(&*self.operand(left)?, &*self.operand(right)?)
    }

    fn value<'v>(&'v self, node: &'v Node) -> Result<Cow<'v, Value>, Fault> {
        let arena = self.store.arena();
        let made = match node {
            Node::Scalar(word) => return Ok(arena.pool.value(*word)),
            Node::Constant(value) => return Ok(Cow::Borrowed(value)),
            Node::Cell { variable, column } => {
                return Ok(arena.pool.value(arena.cell(self.rows[*variable].slot(), *column)));
            }
            Node::Row { variable, columns } => {
                let cells = arena.values(self.rows[*variable].slot(), columns.len());
                Value::Object(assemble(columns, cells))
            }
            Node::Outcome(block) => {
                return Ok(Cow::Borrowed(
                    self.firing.map_or(&Value::Null, |firing| firing.outcome(*block)),
                ));
            }
            Node::Effect(sites) => self.firing.map_or(Value::Null, |firing| firing.effect(sites)),
            Node::Field(object, name) => match self.value(object)? {
                Cow::Borrowed(object) => return Ok(Cow::Borrowed(object.field(name))),
                Cow::Owned(object) => object.field(name).clone(),
            },
            Node::Index(pair) => self.binary(pair, index)?,
            Node::Array(items) => {
                Value::Array(items.iter().map(|item| self.owned(item)).collect::<Result<_, _>>()?)
            }
            Node::Object(fields) => {
                let fields = fields.iter().map(|(name, item)| {
                    Ok((name.clone(), self.owned(item).map_err(|fault| fault.in_field(name))?))
                });
                Value::Object(fields.collect::<Result<_, Fault>>()?)
            }
            Node::Template(parts) => self.template(parts)?,
            Node::Arithmetic(op, pair) => self.binary(pair, |l, r| calculate(*op, l, r))?,
            Node::Round(rounding, inner) => Value::Int(to_int(*rounding, &*self.operand(inner)?)?),
            Node::Aggregate(aggregate) => E::aggregate(self, *aggregate)?,
            Node::Length(inner) => Value::Int(length(&*self.value(inner)?)? as i64),
            Node::Count(query) => Value::Int(E::count(self, *query) as i64),
            Node::Fit(inner, ty, epoch) => {
                fit(self.store.program(*epoch), ty, &*self.value(inner)?)?
            }
            Node::Not(_)
            | Node::And(_)
            | Node::Or(_)
            | Node::Compare(..)
            | Node::In(_)
            | Node::Exists(_)
            | Node::Available(..) => Value::Bool(self.truth(node)?),
        };
        Ok(Cow::Owned(made))
    }

    fn truth(&self, node: &Node) -> Result<bool, Fault> {
        match node {
            Node::Compare(op, pair) => self
                .binary(pair, |left, right| compare(*op, left, right).ok_or(Fault::WrongOperand)),
            Node::Not(inner) => Ok(!self.truth(inner)?),
            Node::And(parts) => Ok(!self.any_is(false, parts)?),
            Node::Or(parts) => self.any_is(true, parts),
            Node::In(pair) => self.binary(pair, contains),
            Node::Exists(query) => Ok(E::exists(self, *query)),
            Node::Available(agent, epoch) => {
                E::is_available(self, &*self.value(agent)?, *epoch).ok_or(Fault::WrongOperand)
            }
            _ => match *self.value(node)? {
                Value::Bool(truth) => Ok(truth),
                _ => Err(Fault::WrongOperand),
            },
        }
    }

    fn any_is(&self, decisive: bool, parts: &[Node]) -> Result<bool, Fault> {
        for part in parts {
            if self.truth(part)? == decisive {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn template(&self, parts: &[Node]) -> Result<Value, Fault> {
        let mut text = String::new();
        for part in parts {
            match &*self.value(part)? {
                Value::String(part) => text.push_str(part),
                Value::Time(time) => text.push_str(time.text()),
                Value::Duration(duration) => text.push_str(duration.text()),
                other => text.push_str(&other.to_plain().to_string()),
            }
            if text.len() > limits::VALUE_BYTES {
                return Err(Fault::TooLarge);
            }
        }
        Ok(Value::string(text))
    }

    /// Records a signal on which the verdict in hand depends.
    pub(crate) fn depend_on(&self, signal: impl FnOnce() -> Signal) {
        if let Some(signals) = self.signals {
            signals.borrow_mut().push(signal());
        }
    }
}

/// `None` if the operands have no order.
#[inline]
fn compare(op: CompareOp, left: &Value, right: &Value) -> Option<bool> {
    match op {
        CompareOp::Equal => Some(equal(left, right)),
        CompareOp::NotEqual => Some(!equal(left, right)),
        _ => order(left, right)
            .map(|ordering| accepts(op, ordering))
            .or_else(|| (left.is_null() || right.is_null()).then_some(false)),
    }
}

#[inline]
fn accepts(op: CompareOp, ordering: Ordering) -> bool {
    // Each operator has one bit for each of less, equal and greater, since a table is quicker than
    // a branch.
    let accepted: u8 = match op {
        CompareOp::Less => 0b001,
        CompareOp::Equal => 0b010,
        CompareOp::LessOrEqual => 0b011,
        CompareOp::Greater => 0b100,
        CompareOp::NotEqual => 0b101,
        CompareOp::GreaterOrEqual => 0b110,
    };
    accepted >> (ordering as i8 + 1) & 1 == 1
}

fn index(map: &Value, key: &Value) -> Result<Value, Fault> {
    match (map, key) {
        (Value::Object(object), Value::String(key)) => Ok(object.get(key).clone()),
        (Value::Null, _) | (Value::Object(_), Value::Null) => Ok(Value::Null),
        _ => Err(Fault::WrongOperand),
    }
}

fn contains(item: &Value, collection: &Value) -> Result<bool, Fault> {
    match collection {
        Value::Array(items) => Ok(items.iter().any(|each| equal(item, each))),
        Value::Object(object) => Ok(item.as_str().is_some_and(|key| !object.get(key).is_null())),
        Value::Null => Ok(false),
        _ => Err(Fault::WrongOperand),
    }
}

fn length(value: &Value) -> Result<usize, Fault> {
    match value {
        Value::Array(items) => Ok(items.len()),
        Value::Object(object) => Ok(object.fields().len()),
        Value::String(text) => Ok(text.chars().count()),
        Value::Null => Ok(0),
        _ => Err(Fault::WrongOperand),
    }
}

impl<E: Environment> Evaluator<'_, E> {
    /// Evaluates on the fast path, or gives `None` if the general path is needed. The caller gets
    /// no reference to a pooled word: a row or the program already holds it.
    #[inline(always)]
    pub(crate) fn word(&self, node: &Node) -> Option<Word> {
        match node {
            Node::Cell { variable, column } => {
                Some(self.store.arena().cell(self.rows[*variable].slot(), *column))
            }
            Node::Scalar(word) => Some(*word),
            Node::Arithmetic(op, operands) => self.calculated(*op, operands),
            _ => None,
        }
    }

    #[inline(never)]
    fn calculated(&self, op: ArithmeticOp, [left, right]: &[Node; 2]) -> Option<Word> {
        self.word(left)?.calculate(op, self.word(right)?)
    }

    /// `guard-error`: a fault means no.
    #[inline(always)]
    pub(crate) fn holds(&self, guard: &Node) -> bool {
        if let Node::Compare(op, operands) = guard
            && let Some(left) = self.word(&operands[0])
            && let Some(right) = self.word(&operands[1])
        {
            return match (left.as_int(), right.as_int(), op) {
                (Some(left), Some(right), _) => accepts(*op, left.cmp(&right)),
                (_, _, CompareOp::Equal) => self.store.arena().pool.equal(left, right),
                (_, _, CompareOp::NotEqual) => !self.store.arena().pool.equal(left, right),
                _ => self.is_true(guard),
            };
        }
        self.is_true(guard)
    }

    #[inline(never)]
    fn is_true(&self, guard: &Node) -> bool {
        self.truth(guard).unwrap_or(false)
    }

    /// The hash of [`Self::key`], without a copy of its values.
    #[inline(always)]
    pub(crate) fn hash(&self, parts: &[Node]) -> Option<u64> {
        match parts {
            [only] => Some(hash_key([self.fingerprint(only)?])),
            _ => self.hash_several(parts),
        }
    }

    #[inline(never)]
    fn hash_several(&self, parts: &[Node]) -> Option<u64> {
        let mut faults = false;
        let hash = hash_key(parts.iter().map(|part| {
            let fingerprint = self.fingerprint(part);
            faults |= fingerprint.is_none();
            fingerprint.unwrap_or(0)
        }));
        (!faults).then_some(hash)
    }

    #[inline(always)]
    fn fingerprint(&self, part: &Node) -> Option<u64> {
        match self.word(part) {
            Some(word) => Some(self.store.arena().pool.fingerprint(word)),
            None => self.fingerprint_computed(part),
        }
    }

    #[inline(never)]
    fn fingerprint_computed(&self, part: &Node) -> Option<u64> {
        Some(fingerprint(&*self.value(part).ok()?))
    }

    /// [`Self::key`], as a tally takes it.
    #[inline(always)]
    pub(crate) fn counted(&self, parts: &[Node]) -> Option<Counted> {
        match parts {
            [] => return Some(Counted::All),
            [only] => {
                if let Some(int) = self.word(only).and_then(Word::as_int) {
                    return Some(Counted::Int(int));
                }
            }
            _ => {
                if let Some(ints) = self.few_ints(parts) {
                    return Some(Counted::Ints(ints));
                }
            }
        }
        self.key(parts).map(Counted::new)
    }

    /// The parts as ints, if there are few enough and the fast path gives an int for each.
    fn few_ints(&self, parts: &[Node]) -> Option<FewInts> {
        let mut ints = FewInts::default();
        for (int, part) in ints.get_mut(..parts.len())?.iter_mut().zip(parts) {
            *int = self.word(part)?.as_int()?;
        }
        Some(ints)
    }

    #[inline]
    pub(crate) fn inputs(&self, paths: &[Node]) -> Inputs {
        let values = || Inputs::Values(self.key(paths).expect("a path never faults"));
        self.few_ints(paths).map_or_else(values, Inputs::Ints)
    }
}
