//! The moves that bring news from outside: admissions, withdrawals and notices.

use super::features::Feature;
use super::resource::{MILESTONES, QUEUE};
use super::schedule::Turn;
use super::types::CLASSES;
use super::values::damaged;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::command::Command;
use whip_core::ir::{Trigger, Type};
use whip_core::state::{Effect, EffectStatus};
use whip_core::value::Value;

impl Turn<'_> {
    /// Admits a few facts, or a burst of one class.
    pub fn admit_some(&mut self) -> Vec<Command> {
        let burst = if self.outside.features.has(Feature::ManyFacts) { 12 } else { 2 };
        let (class, count) =
            (self.dice.below(CLASSES.len()), self.dice.pick(&[0, 0, 1, 1, 1, burst]));
        (0..count).filter_map(|_| self.admit(class)).collect()
    }

    /// Admits a fact of a declared class.
    pub fn admit(&mut self, class: usize) -> Option<Command> {
        let program = self.outside.program;
        // Shrinking may have removed the class that the dice choose; then the next one serves.
        let mut classes = CLASSES.iter().cycle().skip(class).take(CLASSES.len());
        let class = classes.find(|it| program.classes.contains_key(**it))?;
        Some(self.admit_new(class))
    }

    /// Admits a fact whose key or content may have been seen before.
    fn admit_new(&mut self, class: &str) -> Command {
        *self.admissions += 1;
        let key = match self.dice.chance(10) {
            true => 1 + self.dice.below(*self.admissions),
            false => *self.admissions,
        };
        self.admit_under(class, format!("key{key}").into())
    }

    fn admit_under(&mut self, class: &str, key: Text) -> Command {
        let live = self.dice.among(self.state.facts.iter().filter(|fact| *fact.name == *class));
        let mut value = match live.filter(|_| self.dice.fork("duplicate").chance(20)) {
            Some(fact) => fact.value.clone(),
            None if !self.outside.program.classes.contains_key(class) => Value::Null,
            None => self.outside.fitting(&Type::Class(class.into()), self.dice),
        };
        if let Value::Object(issue) = &value
            && !issue.get("queue").is_null()
            && self.dice.chance(90)
        {
            let queue = ("queue".into(), Value::string(QUEUE));
            value = Value::object(issue.fields().iter().cloned().chain([queue]));
        }
        Command::Admit { class: class.into(), value, key }
    }

    /// A move that only some programs or cases have a use for, if its turn has come.
    pub fn news(&mut self, step: &Command) -> Option<Vec<Command>> {
        let features = self.outside.features;
        match self.dice.fork("news").percent() {
            0..15 => self.admit_awaited(),
            15..35 if features.has(Feature::Withdrawals) => self.withdraw(step),
            35..65 => self.notify(self.awaiting_notice()?.request.id),
            65..69 if features.has(Feature::Children) && features.has(Feature::Misuse) => {
                self.notify(self.choice as u64)
            }
            _ => None,
        }
    }

    /// Admits a signal, an issue or an answer that some rule matches.
    fn admit_awaited(&mut self) -> Option<Vec<Command>> {
        let program = self.outside.program;
        let names = program.rules.iter().flat_map(|rule| &rule.patterns).map(|it| &it.fact);
        let admissible = |name: &&Text| name.contains('.') && program.classes.contains_key(*name);
        let class = self.dice.among(names.filter(admissible))?;
        Some(vec![self.admit_new(class)])
    }

    /// Withdraws a key, or admits a withdrawn one again, or both with steps around.
    fn withdraw(&mut self, step: &Command) -> Option<Vec<Command>> {
        let state = self.state;
        let misused = self.outside.features.has(Feature::Misuse) && self.dice.chance(25);
        if let Some((key, fact)) =
            self.dice.among(&state.withdrawn).filter(|_| self.dice.chance(60))
        {
            let class = if misused { self.dice.pick(CLASSES) } else { &fact.name };
            return Some(vec![self.admit_under(class, key.clone())]);
        }
        if let Some(key) = self.dice.among(state.admitted.keys()).filter(|_| self.dice.chance(60)) {
            let key = if misused { "stranger".into() } else { key.clone() };
            return Some(vec![Command::Withdraw { key }]);
        }
        let admission = self.admit_awaited().and_then(|mut commands| commands.pop());
        let admission = admission.or_else(|| self.admit(self.choice % 2))?;
        let Command::Admit { class, key, .. } = &admission else { return None };
        let (withdrawal, again) =
            (Command::Withdraw { key: key.clone() }, self.admit_under(class, key.clone()));
        Some(vec![admission, step.clone(), withdrawal, again])
    }

    /// Tells what a turn has cost, if the case has a use for that.
    pub fn bill(&self, effect: &Effect) -> Vec<Command> {
        let (features, mut dice) = (self.outside.features, self.dice.fork("bill"));
        let is_billed = features.has_usage() && effect.request.is(Kind::Tell);
        let notice = |_| {
            let count = |name| (name, self.outside.fitting(&Type::Int, dice.split()));
            let value = Value::object(["input_tokens", "output_tokens"].map(count));
            let misused = features.has(Feature::Misuse) && dice.chance(30);
            let value = if misused { damaged(&value, dice.split()) } else { value };
            let name = dice.pick(&["usage a", "usage b", "usage ", "usage"]).into();
            Command::Notify { effect: effect.request.id, name, value }
        };
        (0..if is_billed { 2 } else { 0 }).map(notice).collect()
    }

    /// A pending effect of a rule that has a notice block.
    fn awaiting_notice(&self) -> Option<&Effect> {
        let rules = &self.outside.program.rules;
        let listens = |effect: &&Effect| {
            let mut awaits =
                rules.iter().filter(|it| it.name == effect.rule).flat_map(|it| it.awaits());
            awaits.any(|inner| {
                matches!(&inner.trigger, Trigger::Notice { sites, .. } if sites.contains(&effect.request.site))
            })
        };
        let pending =
            self.state.effects.iter().filter(|it| !matches!(it.status, EffectStatus::Settled(_)));
        self.dice.fork("child").among(pending.filter(listens))
    }

    /// Gives notices, and perhaps the outcome before any block has seen them.
    fn notify(&mut self, effect: u64) -> Option<Vec<Command>> {
        let notice = |turn: &mut Self| {
            let value = Value::object([("n", turn.outside.fitting(&Type::Int, turn.dice.split()))]);
            let misused = turn.outside.features.has(Feature::Misuse) && turn.dice.chance(30);
            let value = if misused { damaged(&value, turn.dice) } else { value };
            Command::Notify { effect, name: turn.dice.pick(MILESTONES).into(), value }
        };
        let mut commands: Vec<_> = (0..1 + self.dice.below(2)).map(|_| notice(self)).collect();
        let child = self.state.effects.iter().find(|it| it.request.id == effect);
        if let Some(child) = child.filter(|_| self.dice.chance(40)) {
            commands.extend([
                self.claim_when_due(child),
                self.settle(child, child.attempts + 1, false),
            ]);
            commands.extend(self.dice.chance(30).then(|| notice(self)));
        }
        Some(commands)
    }
}
