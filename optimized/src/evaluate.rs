//! Evaluates compiled expressions.

use crate::node::{Node, Query};
use crate::store::{Place, Signal, World};
use crate::value::arithmetic::calculate;
use crate::value::compare::{equal, hash, order};
use crate::value::fit::{assemble, fit};
use smallvec::SmallVec;
use std::borrow::Cow;
use std::cell::RefCell;
use whip_core::event::Fault;
use whip_core::ir::{BlockId, CompareOp};
use whip_core::limits;
use whip_core::value::Value;

/// The row of each variable.
pub(crate) type Rows<'a> = SmallVec<[&'a [Value]; 4]>;
pub(crate) type Key = SmallVec<[Value; 1]>;
pub(crate) type Signals = SmallVec<[Signal; 2]>;

/// All that an expression can read.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub world: &'a World,
    rows: &'a [&'a [Value]],
    outcomes: &'a [(BlockId, Value)],
    /// Collects the signal of each count that is read.
    signals: Option<&'a RefCell<Signals>>,
}

impl<'a> Scope<'a> {
    pub(crate) fn new(world: &'a World, rows: &'a [&'a [Value]]) -> Self {
        Self { world, rows, outcomes: &[], signals: None }
    }

    pub(crate) fn with_outcomes(self, outcomes: &'a [(BlockId, Value)]) -> Self {
        Self { outcomes, ..self }
    }

    /// `guard-error`: a fault means no.
    #[inline]
    pub(crate) fn holds(&self, guard: &Node) -> bool {
        matches!(self.truth(guard), Ok(true))
    }

    /// A guard keeps its present value until one of these is raised.
    pub(crate) fn signals_of(&self, guard: &Node) -> Signals {
        let signals = RefCell::default();
        Scope { signals: Some(&signals), ..*self }.holds(guard);
        let mut signals = signals.into_inner();
        signals.sort_unstable();
        signals.dedup();
        signals
    }

    /// `None` on a fault, since nothing then compares equal to the key.
    pub(crate) fn key(&self, parts: &[Node]) -> Option<Key> {
        let mut key = Key::new();
        for part in parts {
            key.push(self.owned(part).ok()?);
        }
        Some(key)
    }

    /// The hash of [`Self::key`], without a copy of its values.
    #[inline]
    pub(crate) fn hash(&self, parts: &[Node]) -> Option<u64> {
        parts.iter().try_fold(0, |seed, part| match self.leaf(part) {
            Some(value) => Some(hash(seed, value)),
            None => Some(hash(seed, &*self.value(part).ok()?)),
        })
    }

    #[inline]
    pub(crate) fn owned(&self, node: &Node) -> Result<Value, Fault> {
        match (self.leaf(node), node) {
            (Some(value), _) => Ok(value.clone()),
            (None, Node::Arithmetic(op, pair)) => self.binary(pair, |l, r| calculate(*op, l, r)),
            (None, _) => self.value(node).map(Cow::into_owned),
        }
    }

    /// Most operands are leaves, which need no call and no copy.
    #[inline]
    fn leaf<'v>(&'v self, node: &'v Node) -> Option<&'v Value> {
        match node {
            Node::Constant(value) => Some(value),
            Node::Cell { variable, column } => Some(&self.rows[*variable][*column]),
            _ => None,
        }
    }

    #[inline]
    fn binary<T>(
        &self,
        [left, right]: &[Node; 2],
        apply: impl Fn(&Value, &Value) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        match (self.leaf(left), self.leaf(right)) {
            (Some(left), Some(right)) => apply(left, right),
            _ => apply(&*self.value(left)?, &*self.value(right)?),
        }
    }

    fn value<'v>(&'v self, node: &'v Node) -> Result<Cow<'v, Value>, Fault> {
        let made = match node {
            Node::Constant(value) => return Ok(Cow::Borrowed(value)),
            Node::Cell { variable, column } => {
                return Ok(Cow::Borrowed(&self.rows[*variable][*column]));
            }
            Node::Row { variable, columns } => {
                Value::Object(assemble(columns, self.rows[*variable]))
            }
            Node::Outcome(block) => {
                let seen = self.outcomes.iter().find(|(each, _)| each == block);
                return Ok(Cow::Borrowed(seen.map_or(&Value::Null, |(_, outcome)| outcome)));
            }
            Node::Field(object, name) => match self.value(object)? {
                Cow::Borrowed(object) => return Ok(Cow::Borrowed(object.field(name))),
                Cow::Owned(object) => object.field(name).clone(),
            },
            Node::Index(pair) => self.binary(pair, index)?,
            Node::Array(items) => {
                Value::Array(items.iter().map(|item| self.owned(item)).collect::<Result<_, _>>()?)
            }
            Node::Object(fields) => {
                let fields =
                    fields.iter().map(|(name, item)| Ok((name.clone(), self.owned(item)?)));
                Value::Object(fields.collect::<Result<_, Fault>>()?)
            }
            Node::Template(parts) => self.template(parts)?,
            Node::Arithmetic(op, pair) => self.binary(pair, |l, r| calculate(*op, l, r))?,
            Node::Length(inner) => Value::Int(length(&*self.value(inner)?)? as i64),
            Node::Count(query) => Value::Int(self.count(query, u64::MAX) as i64),
            Node::Fit(inner, ty) => fit(&self.world.program, ty, &*self.value(inner)?)?,
            Node::Not(_)
            | Node::And(_)
            | Node::Or(_)
            | Node::Compare(..)
            | Node::In(_)
            | Node::Exists(_)
            | Node::Available(_) => Value::Bool(self.truth(node)?),
        };
        Ok(Cow::Owned(made))
    }

    fn truth(&self, node: &Node) -> Result<bool, Fault> {
        match node {
            Node::Compare(op, pair) => self.binary(pair, |left, right| compare(*op, left, right)),
            Node::Not(inner) => Ok(!self.truth(inner)?),
            Node::And(parts) => Ok(!self.any_is(false, parts)?),
            Node::Or(parts) => self.any_is(true, parts),
            Node::In(pair) => self.binary(pair, contains),
            Node::Exists(query) => Ok(self.count(query, 1) > 0),
            Node::Available(agent) => {
                let agent = self.value(agent)?;
                let load = self.world.agents.load(&agent).ok_or(Fault::WrongOperand)?;
                self.note(|| load.signal);
                Ok(load.is_available())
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

    /// `query`. The count may stop short once it has reached `enough`.
    fn count(&self, query: &Query, enough: u64) -> u64 {
        let Some(key) = self.key(&query.key) else { return 0 };
        let tally = &self.world.tallies[query.tally];
        self.note(|| tally.signal(&key));
        let Some(scan) = &query.scan else { return tally.count(&key) };

        let relation = self.world.relation_of(scan.lookup.memory);
        let mut rows = Rows::from_slice(self.rows);
        let (mut count, mut from) = (0, Place::START);
        while count < enough
            && let Some(place) = scan.lookup.next(self, from)
        {
            rows.truncate(self.rows.len());
            rows.push(relation.row(place.slot));
            let scope = Scope { rows: &rows, ..*self };
            count += u64::from(scan.tests.iter().all(|test| scope.holds(test)));
            from = place.past();
        }
        count
    }

    fn note(&self, signal: impl FnOnce() -> Signal) {
        if let Some(signals) = self.signals {
            signals.borrow_mut().push(signal());
        }
    }
}

#[inline]
fn compare(op: CompareOp, left: &Value, right: &Value) -> Result<bool, Fault> {
    let accepts = match op {
        CompareOp::Equal => return Ok(equal(left, right)),
        CompareOp::NotEqual => return Ok(!equal(left, right)),
        CompareOp::Less => -1..=-1,
        CompareOp::LessOrEqual => -1..=0,
        CompareOp::Greater => 1..=1,
        CompareOp::GreaterOrEqual => 0..=1,
    };
    match order(left, right) {
        Some(ordering) => Ok(accepts.contains(&(ordering as i8))),
        None if left.is_null() || right.is_null() => Ok(false),
        None => Err(Fault::WrongOperand),
    }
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
