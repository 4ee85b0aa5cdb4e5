//! Schedules: abstract moves, each made into commands by looking at the state that it meets.

use super::Plan;
use super::budget::Budget;
use super::dice::Dice;
use super::features::{Feature, Features};
use super::types::CLASSES;
use super::values::{DAWN, Outside, spoiled};
use crate::fuzz::case::{Entry, Restart};
use crate::fuzz::trial::{Schedule, Situation};
use proptest::prelude::*;
use whip_core::command::Command;
use whip_core::ir::{Rule, Type};
use whip_core::state::{
    BlockCategory, Effect, EffectStatus, InstanceStatus, Obstacle, Outcome, Settled, Snapshot,
};
use whip_core::time::Millis;
use whip_core::value::Value;

const RESTARTS: &[Restart] = &[
    Restart::OptimizedFromLog,
    Restart::OptimizedFromLog,
    Restart::OptimizedFromSnapshot,
    Restart::OptimizedFromSnapshot,
    Restart::ReferenceFromLog,
    Restart::ReferenceFromSnapshot,
];

#[derive(Clone, Debug)]
pub(super) struct Move {
    /// The effect to act on, counted among those that suit. Shrinks towards the oldest.
    choice: usize,
    dice: Dice,
}

impl Move {
    pub fn strategy() -> impl Strategy<Value = Self> {
        (0..12usize, Dice::strategy()).prop_map(|(choice, dice)| Self { choice, dice })
    }
}

/// Plays a plan's moves.
pub(super) struct Scheduler<'p> {
    features: Features,
    opening: Option<Dice>,
    moves: std::slice::Iter<'p, Move>,
    now: Millis,
    admissions: usize,
    moves_after_end: usize,
}

/// One move being made.
struct Turn<'a> {
    outside: Outside<'a>,
    state: &'a Snapshot,
    now: &'a mut Millis,
    admissions: &'a mut usize,
    choice: usize,
    dice: Dice,
}

impl<'p> Scheduler<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        let Plan { features, opening, ref moves, .. } = *plan;
        let (opening, moves) = (Some(opening), moves.iter());
        Self { features, opening, moves, now: DAWN, admissions: 0, moves_after_end: 0 }
    }
}

impl Schedule for Scheduler<'_> {
    fn next(&mut self, Situation { program, state, work }: Situation) -> Option<Vec<Entry>> {
        let outside = Outside { program, features: self.features };
        let plain = |command| Entry { command, restart: None };
        let Some(state) = state else {
            return Some(opening(outside, self.opening.take()?).into_iter().map(plain).collect());
        };
        // Little can happen to a finished instance, so a few moves test it.
        self.moves_after_end += usize::from(state.status != InstanceStatus::Running);
        let Move { choice, dice } = *self.moves.next().filter(|_| self.moves_after_end <= 4)?;
        let limit = Budget::of(self.features).limit(program, state, work, dice.fork("limit"))?;

        let (now, admissions) = (&mut self.now, &mut self.admissions);
        let mut turn = Turn { outside, state, now, admissions, choice, dice };
        let mut entries: Vec<Entry> = turn.commands(limit).into_iter().map(plain).collect();
        let mut dice = dice.fork("restart");
        if self.features.has(Feature::Restarts) && dice.chance(15) {
            dice.among(&mut entries)?.restart = Some(dice.pick(RESTARTS));
        }
        Some(entries)
    }
}

/// `start`, perhaps after commands that must be refused.
fn opening(outside: Outside, mut dice: Dice) -> Vec<Command> {
    let inputs = outside.program.inputs.iter();
    let input =
        Value::object(inputs.map(|it| (&*it.name, outside.fitting(&it.ty, dice.fork(&it.name)))));
    let mut commands = vec![];
    if outside.features.has(Feature::Misuse) && dice.chance(25) {
        commands.push(dice.pick(&[
            start(spoiled(&input, dice)),
            start(spoiled(&input, dice.fork("again"))),
            Command::Step { now: DAWN, limit: 1 },
            Command::Tick { now: DAWN },
            Command::Assert,
            Command::Admit { class: CLASSES[0].into(), value: Value::Null, key: "key0".into() },
            claim(1, DAWN),
        ]));
    }
    commands.push(start(input));
    commands
}

fn start(input: Value) -> Command {
    Command::Start { instance: "fuzz".into(), version: "1".into(), input }
}

fn claim(effect: u64, now: Millis) -> Command {
    Command::Claim { effect, now, provider: "fixture".into(), worker: "worker".into() }
}

impl<'a> Turn<'a> {
    /// The move's commands. If it steps, it fires at most `limit` tuples.
    fn commands(&mut self, limit: u64) -> Vec<Command> {
        let features = self.outside.features;
        let chosen = match self.dice.percent() {
            _ if self.state.last_firing == 0 && self.dice.chance(70) => Some(vec![]),
            0..10 => Some(vec![]),
            10..38 => self.finish(),
            38..48 => self.claim(),
            48..60 => self.report(),
            60..68 => self.tick(),
            68..73 if features.has(Feature::Obstacles) => self.block(),
            73..83 if features.has(Feature::Misuse) => Some(vec![self.misuse()]),
            83..88 if !self.outside.program.assertions.is_empty() => Some(vec![Command::Assert]),
            _ => None,
        };
        let mut commands = chosen.unwrap_or_else(|| self.admit_some());
        if commands.is_empty() || self.dice.fork("then step").chance(50) {
            commands.push(Command::Step { now: *self.now, limit });
        }
        commands
    }

    fn effect(&self, suits: impl Fn(&EffectStatus) -> bool) -> Option<&'a Effect> {
        let suitable: Vec<_> = self.state.effects.iter().filter(|it| suits(&it.status)).collect();
        suitable.get(self.choice % suitable.len().max(1)).copied()
    }

    fn waiting_effect(&self) -> Option<&'a Effect> {
        self.effect(|status| matches!(status, EffectStatus::Queued | EffectStatus::Blocked(_)))
    }

    /// Claims a waiting effect once it is due, and reports its outcome.
    fn finish(&mut self) -> Option<Vec<Command>> {
        let Some(effect) = self.waiting_effect() else { return self.report() };
        let now = effect.request.due.unwrap_or(*self.now).max(*self.now);
        Some(vec![claim(effect.request.id, now), self.settle(effect, effect.attempts + 1, false)])
    }

    fn claim(&mut self) -> Option<Vec<Command>> {
        let request = &self.waiting_effect()?.request;
        let now = request.due.map_or(*self.now, |due| self.around(due));
        Some(vec![claim(request.id, now)])
    }

    fn report(&mut self) -> Option<Vec<Command>> {
        let effect = self.effect(|status| *status == EffectStatus::Running)?;
        Some(vec![self.settle(effect, effect.attempts, false)])
    }

    fn settle(&mut self, effect: &Effect, attempt: u32, ill_typed: bool) -> Command {
        let Self { outside, dice, .. } = self;
        let status = match dice.chance(45) && outside.features.has(Feature::Failures) {
            true => dice.pick(&[
                Settled::Failed,
                Settled::Failed,
                Settled::TimedOut,
                Settled::Cancelled,
            ]),
            false => Settled::Completed,
        };
        let rule = outside.program.rules.iter().filter(|rule| rule.name == effect.rule);
        let request = rule.flat_map(Rule::requests).find(|it| it.site == effect.request.site);
        let value = match (status, request) {
            (Settled::Completed, Some(request)) => outside.fitting(&request.output, *dice),
            _ if dice.chance(30) => Value::Null,
            _ => {
                let detail =
                    dice.pick(&[("http_status", Value::Int(503)), ("reason", Value::string("q"))]);
                Value::object([("error_class", Value::string("p")), detail])
            }
        };
        let value = if ill_typed { spoiled(&value, *dice) } else { value };
        let summary = dice.pick(&["p", "q", "é", "", "{{ a.n }}"]).into();
        let outcome = Outcome { status, summary, value };
        Command::Settle { effect: effect.request.id, attempt, generation: 0, outcome }
    }

    /// Moves the clock, mostly to the edge of a deadline. It may go backwards.
    fn tick(&mut self) -> Option<Vec<Command>> {
        let effect = self.effect(|status| !matches!(status, EffectStatus::Settled(_)))?;
        *self.now = match (effect.request.deadline, self.dice.percent()) {
            (Some(deadline), 0..65) => self.around(deadline),
            (_, 65..75) if self.outside.features.has(Feature::Extremes) => {
                self.dice.pick(&[Millis::MAX, Millis::MAX - 1500, Millis::MIN, 0])
            }
            _ => self.now.saturating_add(self.dice.pick(&[1, 1000, 1000, 2000, 60_000])),
        };
        Some(vec![Command::Tick { now: *self.now }])
    }

    fn around(&mut self, moment: Millis) -> Millis {
        moment.saturating_add(self.dice.pick(&[-1, 0, 0, 1]))
    }

    fn block(&mut self) -> Option<Vec<Command>> {
        let effect = self.waiting_effect()?.request.id;
        Some((0..1 + self.dice.below(2)).map(|_| self.obstruct(effect)).collect())
    }

    fn obstruct(&mut self, effect: u64) -> Command {
        use BlockCategory::{Capability, Capacity, Profile, Provider};
        let category =
            self.dice.pick(&[Capacity, Capacity, Capacity, Profile, Capability, Provider]);
        let detail = self.dice.pick(&["busy", "busy", "away"]).into();
        Command::Block { effect, obstacle: Obstacle { category, detail } }
    }

    /// Admits a few facts, or a burst of one class.
    fn admit_some(&mut self) -> Vec<Command> {
        let burst = if self.outside.features.has(Feature::Crowds) { 12 } else { 2 };
        let (class, count) =
            (self.dice.below(CLASSES.len()), self.dice.pick(&[0, 0, 1, 1, 1, burst]));
        (0..count).filter_map(|_| self.admit(class)).collect()
    }

    /// Admits a fact, whose key or content may have been seen before.
    fn admit(&mut self, class: usize) -> Option<Command> {
        let program = self.outside.program;
        // Shrinking may have removed the class that the dice choose; then the next one serves.
        let mut classes = CLASSES.iter().cycle().skip(class);
        let class =
            classes.by_ref().take(CLASSES.len()).find(|it| program.classes.contains_key(**it))?;
        let live = self.dice.among(self.state.facts.iter().filter(|fact| *fact.name == **class));
        let value = match live.filter(|_| self.dice.fork("duplicate").chance(20)) {
            Some(fact) => fact.value.clone(),
            None => self.outside.fitting(&Type::Class((*class).into()), self.dice),
        };
        *self.admissions += 1;
        let key = match self.dice.chance(10) {
            true => 1 + self.dice.below(*self.admissions),
            false => *self.admissions,
        };
        Some(Command::Admit { class: (*class).into(), value, key: format!("key{key}").into() })
    }

    /// A command that is stale, repeated, ill-typed or about nothing.
    fn misuse(&mut self) -> Command {
        let running = self.effect(|status| *status == EffectStatus::Running);
        let unknown = self.dice.pick(&[0, self.state.effects.len() as u64 + 1, u64::MAX]);
        match (self.dice.percent(), running, self.effect(|_| true)) {
            (0..25, Some(effect), _) => self.settle(effect, effect.attempts, true),
            (0..50, _, Some(effect)) => {
                let attempt = self.dice.pick(&[0, 1, 1, 2]);
                self.settle(effect, attempt, false)
            }
            (50..62, _, Some(effect)) => claim(effect.request.id, *self.now),
            (62..70, _, Some(effect)) => self.obstruct(effect.request.id),
            (70..73, ..) => claim(unknown, *self.now),
            (73..76, ..) => self.obstruct(unknown),
            (76..79, ..) => {
                let outcome =
                    Outcome { status: Settled::Failed, summary: "".into(), value: Value::Null };
                Command::Settle { effect: unknown, attempt: 1, generation: 0, outcome }
            }
            (79..82, ..) => start(Value::Null),
            _ => match self.admit(self.choice) {
                Some(Command::Admit { value, key, .. }) if self.dice.chance(15) => {
                    let class = self.dice.pick(&["Stranger", "agent.turn.completed"]).into();
                    Command::Admit { class, value, key }
                }
                Some(Command::Admit { class, value, key }) => {
                    Command::Admit { class, value: spoiled(&value, self.dice), key }
                }
                _ => start(Value::Null),
            },
        }
    }
}
