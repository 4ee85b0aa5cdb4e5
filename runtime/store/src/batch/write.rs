//! Writes a batch.

use super::{Batch, EFFECT_PREFIX, Last, kind, pack};
use foldhash::HashMap;
use whip_core::Text;
use whip_core::binary::Writer;
use whip_core::event::{Commit, Event, Origin};
use whip_core::plain::{Cell, CommitWriter, Describe, Heading};
use whip_core::state::{Fact, FactId, Outcome, Requested, Settled};

/// Reading one event means decompressing its whole batch. Longer ones would shrink little more.
const FULL: usize = 120 << 10;

/// Takes events one at a time. After [`Self::finish`] it begins another batch.
#[derive(Default)]
pub struct Encoder {
    out: Writer,
    events: u64,
    last: Last,
    last_key: Text,
    names: Vec<Name>,
    name_numbers: HashMap<Text, usize>,
    /// The shape of the last outcome's value.
    outcome_guess: usize,
}

/// What went with a name when it was last used.
#[derive(Default)]
struct Name {
    facts: Vec<FactId>,
    guess: usize,
}

impl Encoder {
    pub fn is_empty(&self) -> bool {
        self.events == 0
    }

    /// Whether the batch should end here. It takes more events all the same.
    pub fn is_full(&self) -> bool {
        self.out.written().len() >= FULL
    }

    pub fn finish(&mut self) -> Batch {
        let batch = Batch { events: self.events, bytes: pack(self.out.written()) };
        let mut out = std::mem::take(&mut self.out);
        out.clear();
        *self = Self { out, ..Self::default() };
        batch
    }

    /// Writes what [`Self::event`] would for the commit's event.
    pub fn plain_commit(&mut self, describe: &Describe) {
        self.events += 1;
        self.out.byte(kind::PLAIN_COMMIT);
        describe(self);
        self.out.byte(0);
    }

    pub fn event(&mut self, event: &Event) {
        self.events += 1;
        match event {
            Event::Committed(commit) if commit.terminal.is_none() => self.commit(commit),
            Event::Derived { fact, origin: Origin::Admitted(key) } => {
                self.out.byte(kind::ADMITTED);
                self.fact(fact);
                self.admission_key(key);
            }
            Event::Derived { fact, origin: Origin::Outcome(effect) } => {
                self.out.byte(kind::OUTCOME);
                self.fact(fact);
                self.out.ordinal(*effect, &mut self.last.effect);
            }
            Event::RunStarted { effect, attempt, provider, worker } => {
                self.out.byte(kind::RUN_STARTED);
                self.out.ordinal(*effect, &mut self.last.effect);
                self.out.number((*attempt).into());
                self.name(provider);
                self.name(worker);
            }
            Event::Settled { effect, attempt, outcome } => {
                self.out.byte(kind::SETTLED);
                self.out.ordinal(*effect, &mut self.last.effect);
                self.out.number(attempt.map_or(0, |attempt| u64::from(attempt) + 1));
                self.outcome(outcome);
            }
            _ => {
                self.out.byte(kind::JSON);
                self.out.bytes(&serde_json::to_vec(event).expect("events have only string keys"));
            }
        }
    }

    fn commit(&mut self, Commit { block, recorded, consumed, requested, armed, .. }: &Commit) {
        let is_plain = requested.is_empty() && armed.is_empty();
        self.out.byte(if is_plain { kind::PLAIN_COMMIT } else { kind::COMMIT });
        let (firing, rule, facts) = (block.firing, &block.rule, &block.facts);
        self.begin(Heading { firing, rule, block: block.id, facts, consumed });
        recorded.iter().for_each(|fact| self.fact(fact));
        self.out.byte(0);
        if !is_plain {
            self.out.count(requested.len());
            requested.iter().for_each(|request| self.request(request));
            self.out.count(armed.len());
            armed.iter().for_each(|block| self.out.number((*block).into()));
        }
    }

    fn fact(&mut self, fact: &Fact) {
        let class = self.fact_heading(fact.id, &fact.name);
        self.names[class].guess = self.out.value(&fact.value, self.names[class].guess);
    }

    #[inline]
    fn fact_heading(&mut self, id: FactId, class: &Text) -> usize {
        let class = self.name(class);
        self.out.ordinal(id, &mut self.last.fact);
        class
    }

    fn request(&mut self, request: &Requested) {
        let Requested { id, site, key, kind, target, input, due, deadline } = request;
        self.out.ordinal(*id, &mut self.last.effect);
        self.out.number((*site).into());
        let digits = key.strip_prefix(EFFECT_PREFIX).and_then(hexadecimal);
        let present = [digits.is_some(), target.is_some(), due.is_some(), deadline.is_some()];
        self.out.byte(present.into_iter().rfold(0, |flags, it| flags << 1 | u8::from(it)));
        match digits {
            Some(digits) => self.out.fixed(digits.to_be_bytes()),
            None => self.out.bytes(key.as_bytes()),
        }
        let kind = self.name(kind);
        if let Some(target) = target {
            self.name(target);
        }
        self.names[kind].guess = self.out.value(input, self.names[kind].guess);
        [due, deadline].into_iter().flatten().for_each(|time| self.out.signed(*time));
    }

    fn outcome(&mut self, Outcome { status, summary, value }: &Outcome) {
        self.out.byte(match status {
            Settled::Completed => 0,
            Settled::Failed => 1,
            Settled::TimedOut => 2,
            Settled::Cancelled => 3,
        });
        self.out.bytes(summary.as_bytes());
        self.outcome_guess = self.out.value(value, self.outcome_guess);
    }

    /// The keys of an import's rows differ only in their last digits.
    fn admission_key(&mut self, key: &Text) {
        let pairs = key.bytes().zip(self.last_key.bytes()).take(u8::MAX.into());
        let shared = pairs.take_while(|(new, old)| new == old).count();
        self.out.byte(shared as u8);
        self.out.bytes(&key.as_bytes()[shared..]);
        self.last_key = key.clone();
    }

    /// Gives its place in `names`.
    #[inline]
    fn name(&mut self, name: &Text) -> usize {
        let Some(&number) = self.name_numbers.get(name) else { return self.new_name(name) };
        self.out.count(number + 1);
        number
    }

    #[cold]
    fn new_name(&mut self, name: &Text) -> usize {
        let number = self.names.len();
        self.names.push(Name::default());
        self.name_numbers.insert(name.clone(), number);
        self.out.count(number + 1);
        self.out.bytes(name.as_bytes());
        number
    }
}

impl CommitWriter for Encoder {
    fn begin(&mut self, Heading { firing, rule, block, facts, consumed }: Heading) {
        let rule = self.name(rule);
        self.out.ordinal(firing, &mut self.last.firing);
        self.out.number(block.into());
        self.out.count(facts.len());
        let last = &mut self.names[rule].facts;
        last.resize(facts.len(), 0);
        facts.iter().zip(last).for_each(|(fact, last)| self.out.ordinal(*fact, last));
        self.out.count(consumed.len());
        for fact in consumed {
            let pattern = facts.iter().position(|matched| matched == fact);
            self.out.count(pattern.map_or(0, |pattern| pattern + 1));
            if pattern.is_none() {
                self.out.number(*fact);
            }
        }
    }

    fn record(&mut self, id: FactId, class: &Text, fields: &[(&Text, Cell)]) {
        let class = self.fact_heading(id, class);
        self.names[class].guess = self.out.fields(fields, self.names[class].guess);
    }
}

/// The number that exactly 32 lowercase digits spell.
fn hexadecimal(digits: &str) -> Option<u128> {
    let digits: &[u8; 32] = digits.as_bytes().try_into().ok()?;
    // With no branch on a digit, since those of a hash cannot be predicted.
    let is_digit = |it: &u8| it.is_ascii_digit() | (b'a'..=b'f').contains(it);
    let worth = |it: &u8| u128::from((it & 15) + 9 * (it >> 6));
    let is_valid = digits.iter().fold(true, |all, it| all & is_digit(it));
    is_valid.then(|| digits.iter().fold(0, |number, it| number << 4 | worth(it)))
}
