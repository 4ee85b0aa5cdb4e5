//! Reads a batch. Nothing is allocated for a count until the bytes of its items have been seen.

use super::{EFFECT_PREFIX, Last, kind, tag, unpack};
use std::sync::Arc;
use whip_core::Text;
use whip_core::event::{Block, Commit, Event, Origin};
use whip_core::json::MAX_BRACKETS;
use whip_core::state::{Fact, FactId, Outcome, Requested, Settled};
use whip_core::time::{Duration, Time};
use whip_core::value::{Object, Value};

/// A batch's events, each decoded when it is asked for. It ends after an error.
pub struct Events {
    content: Vec<u8>,
    at: usize,
    last: Last,
    last_key: Vec<u8>,
    /// Each with the facts of its last commit.
    names: Vec<(Text, Vec<FactId>)>,
    shapes: Vec<Arc<[Text]>>,
    /// The values of the arrays and objects that are being read.
    stack: Vec<Value>,
}

impl Iterator for Events {
    type Item = Result<Event, String>;

    fn next(&mut self) -> Option<Self::Item> {
        let start = Some(self.at).filter(|at| *at < self.content.len())?;
        Some(self.event().ok_or_else(|| {
            self.at = self.content.len();
            format!("is damaged: no event can be read at byte {start} of its content")
        }))
    }
}

impl Events {
    pub fn new(batch: &[u8]) -> Result<Self, String> {
        let (at, last, last_key, names, shapes, stack) = Default::default();
        Ok(Self { content: unpack(batch)?, at, last, last_key, names, shapes, stack })
    }

    fn event(&mut self) -> Option<Event> {
        Some(match self.byte()? {
            kind::JSON => whip_core::json::read(self.text()?).ok()?,
            kind::PLAIN_COMMIT => Event::Committed(self.plain_commit()?),
            kind::COMMIT => {
                let plain = self.plain_commit()?;
                let (requested, armed) = (self.list(Self::request)?, self.list(Self::narrow)?);
                Event::Committed(Commit { requested, armed, ..plain })
            }
            kind::ADMITTED => {
                Event::Derived { fact: self.fact()?, origin: Origin::Admitted(self.key()?) }
            }
            kind::OUTCOME => {
                Event::Derived { fact: self.fact()?, origin: Origin::Outcome(self.effect()?) }
            }
            kind::RUN_STARTED => Event::RunStarted {
                effect: self.effect()?,
                attempt: self.narrow()?,
                provider: self.name()?,
                worker: self.name()?,
            },
            kind::SETTLED => Event::Settled {
                effect: self.effect()?,
                attempt: self.number()?.checked_sub(1).map(u32::try_from).transpose().ok()?,
                outcome: self.outcome()?,
            },
            _ => return None,
        })
    }

    fn plain_commit(&mut self) -> Option<Commit> {
        let rule = self.name_number()?;
        self.last.firing = self.ordinal(self.last.firing)?;
        let mut last = std::mem::take(&mut self.names[rule].1).into_iter();
        let id = self.narrow()?;
        let facts = self.list(|this| this.ordinal(last.next().unwrap_or(0)))?;
        self.names[rule].1.clone_from(&facts);
        let consumed = self.list(|this| match this.narrow::<usize>()? {
            0 => this.number(),
            pattern => facts.get(pattern - 1).copied(),
        })?;
        let mut recorded = vec![];
        while *self.content.get(self.at)? != 0 {
            recorded.push(self.fact()?);
        }
        self.at += 1;
        let block = Block { firing: self.last.firing, rule: self.names[rule].0.clone(), facts, id };
        Some(Commit { block, recorded, consumed, requested: vec![], armed: vec![], terminal: None })
    }

    fn fact(&mut self) -> Option<Fact> {
        let name = self.name()?;
        self.last.fact = self.ordinal(self.last.fact)?;
        Some(Fact { id: self.last.fact, name, value: self.value(0)? })
    }

    fn effect(&mut self) -> Option<u64> {
        self.last.effect = self.ordinal(self.last.effect)?;
        Some(self.last.effect)
    }

    fn request(&mut self) -> Option<Requested> {
        let (id, site) = (self.effect()?, self.narrow()?);
        let flags = self.byte().filter(|flags| *flags < 16)?;
        let has = |bit: u8| flags >> bit & 1 == 1;
        let key = match has(0) {
            true => format!("{EFFECT_PREFIX}{:032x}", u128::from_be_bytes(self.fixed()?)).into(),
            false => self.text()?.into(),
        };
        let kind = self.name()?;
        let target = if has(1) { Some(self.name()?) } else { None };
        let input = self.value(0)?;
        let due = if has(2) { Some(self.signed()?) } else { None };
        let deadline = if has(3) { Some(self.signed()?) } else { None };
        Some(Requested { id, site, key, kind, target, input, due, deadline })
    }

    fn outcome(&mut self) -> Option<Outcome> {
        let statuses = [Settled::Completed, Settled::Failed, Settled::TimedOut, Settled::Cancelled];
        let status = *statuses.get(usize::from(self.byte()?))?;
        Some(Outcome { status, summary: self.text()?.into(), value: self.value(0)? })
    }

    fn key(&mut self) -> Option<Text> {
        let mut key = std::mem::take(&mut self.last_key);
        key.truncate(self.byte().map(usize::from).filter(|shared| *shared <= key.len())?);
        key.extend_from_slice(self.bytes()?);
        self.last_key = key;
        str::from_utf8(&self.last_key).ok().map(Text::from)
    }

    fn name(&mut self) -> Option<Text> {
        self.name_number().map(|number| self.names[number].0.clone())
    }

    fn name_number(&mut self) -> Option<usize> {
        let number = self.narrow::<usize>()?.checked_sub(1)?;
        if number == self.names.len() {
            let name = self.text()?.into();
            self.names.push((name, vec![]));
        }
        (number < self.names.len()).then_some(number)
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        let (shape, count) = match self.byte()? {
            tag::ARRAY => (None, self.narrow()?),
            tag::OBJECT => self.shape().map(|shape| (Some(shape), self.shapes[shape].len()))?,
            tag => return self.scalar(tag),
        };
        if depth == MAX_BRACKETS {
            return None;
        }
        let start = self.stack.len();
        for _ in 0..count {
            let value = self.value(depth + 1)?;
            self.stack.push(value);
        }
        self.nested(shape, start)
    }

    /// An array or object of the values from `start` on the stack.
    fn nested(&mut self, shape: Option<usize>, start: usize) -> Option<Value> {
        let values = self.stack.drain(start..);
        let Some(shape) = shape else { return Some(Value::Array(values.collect())) };
        let is_sound = !values.as_slice().iter().any(Value::is_null);
        let fields = self.shapes[shape].iter().cloned().zip(values);
        is_sound.then(|| Value::Object(Object::from_sorted(fields)))
    }

    fn scalar(&mut self, tag: u8) -> Option<Value> {
        Some(match tag {
            tag::NULL => Value::Null,
            tag::FALSE => Value::Bool(false),
            tag::TRUE => Value::Bool(true),
            tag::INT => Value::Int(self.signed()?),
            tag::FLOAT => {
                Value::Float(self.fixed().map(f64::from_le_bytes).filter(|it| it.is_finite())?)
            }
            tag::STRING => Value::string(self.text()?),
            tag::TIME => Time::parse_stored(self.text()?)?.into(),
            tag::DURATION => Duration::parse(self.text()?)?.into(),
            _ => return None,
        })
    }

    fn shape(&mut self) -> Option<usize> {
        let number: usize = self.narrow()?;
        if number == self.shapes.len() {
            let names = self.list(|this| this.text().map(Text::from))?;
            self.shapes.push(names.is_sorted_by(|a, b| a < b).then(|| names.into())?);
        }
        (number < self.shapes.len()).then_some(number)
    }

    /// Each item takes at least a byte.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|_| item(self)).collect()
    }

    fn byte(&mut self) -> Option<u8> {
        self.fixed().map(|[byte]| byte)
    }

    fn fixed<const N: usize>(&mut self) -> Option<[u8; N]> {
        let bytes = *self.content[self.at..].first_chunk()?;
        self.at += N;
        Some(bytes)
    }

    fn number(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte().filter(|byte| shift < 63 || *byte <= 1)?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
        }
        Some(number)
    }

    fn narrow<T: TryFrom<u64>>(&mut self) -> Option<T> {
        self.number()?.try_into().ok()
    }

    fn signed(&mut self) -> Option<i64> {
        self.number().map(|number| (number >> 1) as i64 ^ -((number & 1) as i64))
    }

    fn ordinal(&mut self, last: u64) -> Option<u64> {
        self.signed().map(|difference| last.wrapping_add_signed(difference))
    }

    fn bytes(&mut self) -> Option<&[u8]> {
        let length: usize = self.narrow()?;
        let bytes = self.content[self.at..].get(..length)?;
        self.at += length;
        Some(bytes)
    }

    fn text(&mut self) -> Option<&str> {
        str::from_utf8(self.bytes()?).ok()
    }
}
