//! Reads a batch. Nothing is allocated for a count until the bytes of its items have been seen.

use super::{EFFECT_PREFIX, Last, kind, unpack};
use whip_core::Text;
use whip_core::binary::Reader;
use whip_core::event::{Block, Commit, Event, Origin};
use whip_core::state::{Fact, FactId, Outcome, Requested, Settled};

/// A batch's events, each decoded when it is asked for. It ends after an error.
pub struct Events {
    source: Reader<Vec<u8>>,
    has_failed: bool,
    last: Last,
    last_key: Vec<u8>,
    /// Each with the facts of its last commit.
    names: Vec<(Text, Vec<FactId>)>,
}

impl Iterator for Events {
    type Item = Result<Event, String>;

    fn next(&mut self) -> Option<Self::Item> {
        self.source.peek().filter(|_| !self.has_failed)?;
        let event = self.event();
        self.has_failed = event.is_none();
        Some(event.ok_or_else(|| "is damaged: it holds something that is no event".into()))
    }
}

impl Events {
    pub fn new(batch: &[u8]) -> Result<Self, String> {
        let (has_failed, last, last_key, names) = Default::default();
        Ok(Self { source: Reader::new(unpack(batch)?), has_failed, last, last_key, names })
    }

    fn event(&mut self) -> Option<Event> {
        Some(match self.source.byte()? {
            kind::JSON => whip_core::json::read(self.source.text()?).ok()?,
            kind::PLAIN_COMMIT => Event::Committed(self.plain_commit()?),
            kind::COMMIT => {
                let plain = self.plain_commit()?;
                let (requested, armed) =
                    (self.list(Self::request)?, self.list(|this| this.source.narrow())?);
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
                attempt: self.source.narrow()?,
                provider: self.name()?,
                worker: self.name()?,
            },
            kind::SETTLED => Event::Settled {
                effect: self.effect()?,
                attempt: self
                    .source
                    .number()?
                    .checked_sub(1)
                    .map(u32::try_from)
                    .transpose()
                    .ok()?,
                outcome: self.outcome()?,
            },
            _ => return None,
        })
    }

    fn plain_commit(&mut self) -> Option<Commit> {
        let rule = self.name_number()?;
        self.last.firing = self.source.ordinal(self.last.firing)?;
        let mut last = std::mem::take(&mut self.names[rule].1).into_iter();
        let id = self.source.narrow()?;
        let facts = self.list(|this| this.source.ordinal(last.next().unwrap_or(0)))?;
        self.names[rule].1.clone_from(&facts);
        let consumed = self.list(|this| match this.source.narrow::<usize>()? {
            0 => this.source.number(),
            pattern => facts.get(pattern - 1).copied(),
        })?;
        let mut recorded = vec![];
        while self.source.peek()? != 0 {
            recorded.push(self.fact()?);
        }
        self.source.byte()?;
        let block = Block { firing: self.last.firing, rule: self.names[rule].0.clone(), facts, id };
        Some(Commit { block, recorded, consumed, requested: vec![], armed: vec![], terminal: None })
    }

    fn fact(&mut self) -> Option<Fact> {
        let name = self.name()?;
        self.last.fact = self.source.ordinal(self.last.fact)?;
        Some(Fact { id: self.last.fact, name, value: self.source.value()? })
    }

    fn effect(&mut self) -> Option<u64> {
        self.last.effect = self.source.ordinal(self.last.effect)?;
        Some(self.last.effect)
    }

    fn request(&mut self) -> Option<Requested> {
        let (id, site) = (self.effect()?, self.source.narrow()?);
        let flags = self.source.byte().filter(|flags| *flags < 16)?;
        let has = |bit: u8| flags >> bit & 1 == 1;
        let key = match has(0) {
            true => {
                format!("{EFFECT_PREFIX}{:032x}", u128::from_be_bytes(self.source.fixed()?)).into()
            }
            false => self.source.text()?.into(),
        };
        let kind = self.name()?;
        let target = if has(1) { Some(self.name()?) } else { None };
        let input = self.source.value()?;
        let due = if has(2) { Some(self.source.signed()?) } else { None };
        let deadline = if has(3) { Some(self.source.signed()?) } else { None };
        Some(Requested { id, site, key, kind, target, input, due, deadline })
    }

    fn outcome(&mut self) -> Option<Outcome> {
        let statuses = [Settled::Completed, Settled::Failed, Settled::TimedOut, Settled::Cancelled];
        let status = *statuses.get(usize::from(self.source.byte()?))?;
        Some(Outcome { status, summary: self.source.text()?.into(), value: self.source.value()? })
    }

    fn key(&mut self) -> Option<Text> {
        let mut key = std::mem::take(&mut self.last_key);
        key.truncate(self.source.byte().map(usize::from).filter(|shared| *shared <= key.len())?);
        key.extend_from_slice(self.source.bytes()?);
        self.last_key = key;
        str::from_utf8(&self.last_key).ok().map(Text::from)
    }

    fn name(&mut self) -> Option<Text> {
        self.name_number().map(|number| self.names[number].0.clone())
    }

    fn name_number(&mut self) -> Option<usize> {
        let number = self.source.narrow::<usize>()?.checked_sub(1)?;
        if number == self.names.len() {
            let name = self.source.text()?.into();
            self.names.push((name, vec![]));
        }
        (number < self.names.len()).then_some(number)
    }

    /// Each item takes at least a byte.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.source.number()?).map(|_| item(self)).collect()
    }
}
