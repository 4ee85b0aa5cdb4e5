//! Evaluates compiled expressions.

mod inputs;
mod words;

pub(crate) use inputs::Inputs;

use crate::node::{Node, Query, Scan};
use crate::store::{Place, Signal, World};
use crate::value::arithmetic::calculate;
use crate::value::compare::{equal, order};
use crate::value::fit::{assemble, fit};
use smallvec::SmallVec;
use std::borrow::Cow;
use std::cell::RefCell;
use std::cmp::Ordering;
use whip_core::event::Fault;
use whip_core::ir::{BlockId, CompareOp, Site};
use whip_core::limits;
use whip_core::value::Value;

pub(crate) type Key = SmallVec<[Value; 1]>;
pub(crate) type Signals = SmallVec<[Signal; 2]>;

/// What a firing has seen and requested so far.
pub(crate) trait Past {
    fn outcome(&self, block: BlockId) -> &Value;
    fn effect(&self, sites: &[Site]) -> Value;
}

/// All that an expression can read.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub world: &'a World,
    /// The row of each variable.
    rows: &'a [Place],
    past: Option<&'a dyn Past>,
    /// Collects the signal of each count that is read.
    signals: Option<&'a RefCell<Signals>>,
}

impl<'a> Scope<'a> {
    pub(crate) fn new(world: &'a World, rows: &'a [Place]) -> Self {
        Self { world, rows, past: None, signals: None }
    }

    pub(crate) fn with_past(self, past: &'a dyn Past) -> Self {
        Self { past: Some(past), ..self }
    }

    /// Whether a guard holds. That stays so until one of the signals is raised.
    pub(crate) fn verdict(&self, guard: &Node) -> (bool, Signals) {
        let signals = RefCell::default();
        let holds = Scope { signals: Some(&signals), ..*self }.holds(guard);
        let mut signals = signals.into_inner();
        signals.sort_unstable();
        signals.dedup();
        (holds, signals)
    }

    /// `None` on a fault, since nothing then compares equal to the key.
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
            Some(word) => Ok(self.world.arena.pool.value(word)),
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
        let arena = &self.world.arena;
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
                    self.past.map_or(&Value::Null, |past| past.outcome(*block)),
                ));
            }
            Node::Effect(sites) => self.past.map_or(Value::Null, |past| past.effect(sites)),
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
            Node::Count(query) => Value::Int(self.count(query) as i64),
            Node::Fit(inner, ty, epoch) => {
                fit(&self.world.programs[*epoch as usize], ty, &*self.value(inner)?)?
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
            Node::Exists(query) => Ok(self.exists(query)),
            Node::Available(agent, epoch) => {
                let agent = self.value(agent)?;
                let load = self.world.agents.load(&agent).ok_or(Fault::WrongOperand)?;
                self.note(|| load.signal);
                load.is_available(*epoch).ok_or(Fault::WrongOperand)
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

    /// `query`.
    fn count(&self, query: &Query) -> u64 {
        let Some(key) = self.counted(&query.key) else { return 0 };
        let tally = &self.world.tallies[query.tally];
        self.note(|| tally.signal(&key));
        query.scan.as_ref().map_or_else(|| tally.count(&key), |scan| self.scan(scan).count() as u64)
    }

    /// Once a scan has found a row, only the loss of that very row can change the answer.
    fn exists(&self, query: &Query) -> bool {
        let Some(scan) = &query.scan else { return self.count(query) > 0 };
        let Some(key) = self.counted(&query.key) else { return false };
        let (tally, witness) = (&self.world.tallies[query.tally], self.scan(scan).next());
        self.note(|| witness.map_or_else(|| tally.signal(&key), |row| tally.loss_of(row.id)));
        witness.is_some()
    }

    /// The rows that pass a scan's tests, oldest first.
    pub(crate) fn scan(&self, scan: &Scan) -> impl Iterator<Item = Place> {
        let mut rows = SmallVec::<[Place; 4]>::from_slice(self.rows);
        scan.lookup.all(self).filter(move |place| {
            rows.truncate(self.rows.len());
            rows.push(*place);
            scan.tests.iter().all(|test| Scope { rows: &rows, ..*self }.holds(test))
        })
    }

    fn note(&self, signal: impl FnOnce() -> Signal) {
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
    // A bit for each of less, equal and greater, since a table is quicker than a branch.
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
