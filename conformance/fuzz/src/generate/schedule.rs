//! Schedules: abstract moves, each made into commands by looking at the state that it meets.

use super::budget::Budget;
use super::features::{Feature, Features};
use super::opening::{opening, start};
use super::values::{Outside, START_MILLIS, spoiled};
use super::{Plan, any_dice};
use proptest::prelude::*;
use std::sync::Arc;
use whip_conformance::dice::Dice;
use whip_conformance::differential::{Entry, Restart, Schedule, Situation};
use whip_conformance::order::Order;
use whip_core::command::Command;
use whip_core::ir::{Program, Rule};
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

struct Bounds {
    moves: usize,
    effects: usize,
    work: u64,
}

/// Of the rounds after a program's first. The oracle's cost grows faster than a case's length.
const BRIEF: Bounds = Bounds { moves: 10, effects: 40, work: 2000 };

/// The last `choice` of a move, with which it may act on a scope.
const MEDDLING: usize = 11;

#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    /// The effect to act on, counted among those that suit. Shrinks towards the oldest.
    choice: usize,
    dice: Dice,
}

impl Move {
    pub fn strategy() -> impl Strategy<Value = Self> {
        (0..=MEDDLING, any_dice()).prop_map(|(choice, dice)| Self { choice, dice })
    }

    fn in_round(&self, round: u64) -> Self {
        let mut dice = self.dice.nth(round);
        if round == 0 { *self } else { Self { choice: dice.below(MEDDLING + 1), dice } }
    }
}

/// Plays a plan's moves.
pub(super) struct Scheduler<'p> {
    features: Features,
    opening: Option<Dice>,
    moves: std::slice::Iter<'p, Move>,
    /// The move whose steering has been given, and whose own commands come next.
    steered: Option<Move>,
    round: u64,
    now: Millis,
    admissions: usize,
    moves_after_end: usize,
}

/// One move being made.
pub(super) struct Turn<'a> {
    /// The case's programs, and with `outside` the active one.
    pub programs: &'a [Arc<Program>],
    pub outside: Outside<'a>,
    pub state: &'a Snapshot,
    pub now: &'a mut Millis,
    pub admissions: &'a mut usize,
    pub choice: usize,
    pub dice: Dice,
}

impl<'p> Scheduler<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        let Plan { mut features, mut opening, ref moves, round, .. } = *plan;
        if round > 0 {
            opening = opening.nth(round);
            features = features.rescheduled(opening.fork("features"));
        }
        let played = if round > 0 { moves.len().min(BRIEF.moves) } else { moves.len() };
        let (opening, moves) = (Some(opening), moves[..played].iter());
        Self {
            features,
            opening,
            moves,
            steered: None,
            round,
            now: START_MILLIS,
            admissions: 0,
            moves_after_end: 0,
        }
    }

    fn next_move(&mut self, state: &Snapshot) -> Option<Move> {
        // Little can happen to a finished instance, so a few moves test it.
        let goes_on = matches!(state.status, InstanceStatus::Running | InstanceStatus::Paused);
        self.moves_after_end += usize::from(!goes_on);
        self.moves.next().filter(|_| self.moves_after_end <= 4).map(|it| it.in_round(self.round))
    }
}

impl Schedule for Scheduler<'_> {
    fn next(&mut self, Situation { programs, state, work }: Situation) -> Option<Vec<Entry>> {
        let features = self.features;
        let entry = |order| Entry { order, restart: None };
        let Some(state) = state else {
            let commands =
                opening(Outside { program: &programs[0], features }, self.opening.take()?);
            return Some(commands.into_iter().map(Order::Plain).map(entry).collect());
        };
        if self.round > 0 && (state.effects.len() > BRIEF.effects || work > BRIEF.work) {
            return None;
        }
        let steered = self.steered.take();
        let this = steered.or_else(|| self.next_move(state))?;
        let Move { choice, dice } = this;
        let program = program_of(state.timeline.epoch, programs, state);
        let limit = Budget::of(features).limit(program, state, work, dice.fork("limit"))?;

        let dice = if steered.is_some() { dice } else { dice.fork("steering") };
        let (outside, now, admissions) =
            (Outside { program, features }, &mut self.now, &mut self.admissions);
        let mut turn = Turn { programs, outside, state, now, admissions, choice, dice };
        let orders = match steered {
            Some(_) => turn.commands(limit).into_iter().map(Order::Plain).collect(),
            None => {
                self.steered = Some(this);
                turn.steering()
            }
        };
        let mut entries: Vec<Entry> = orders.into_iter().map(entry).collect();
        let mut dice = dice.fork("restart");
        if self.features.has(Feature::Restarts)
            && dice.chance(15)
            && let Some(entry) = dice.among(&mut entries)
        {
            entry.restart = Some(dice.pick(RESTARTS));
        }
        Some(entries)
    }
}

fn program_of<'a>(epoch: u32, programs: &'a [Arc<Program>], state: &'a Snapshot) -> &'a Program {
    epoch.checked_sub(1).map_or(&programs[0], |at| &state.revisions[at as usize].program)
}

pub(super) fn claim(effect: u64, now: Millis) -> Command {
    Command::Claim { effect, now, provider: "fixture".into(), worker: "worker".into() }
}

impl<'a> Turn<'a> {
    /// The move's commands. If it steps, it fires at most `limit` tuples.
    fn commands(&mut self, limit: u64) -> Vec<Command> {
        let features = self.outside.features;
        let step = |now| Command::Step { now, limit };
        let news = if self.state.last_firing > 0 { self.news(&step(*self.now)) } else { None };
        let chosen = match self.dice.percent() {
            _ if news.is_some() => news,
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
            commands.push(step(*self.now));
        }
        commands
    }

    pub fn effect(&self, suits: impl Fn(&EffectStatus) -> bool) -> Option<&'a Effect> {
        // No worker touches a scope, but a kernel must cope with one that does.
        let meddles = self.outside.features.has(Feature::Misuse) && self.choice == MEDDLING;
        let effects =
            self.state.effects.iter().filter(|it| meddles || *it.request.kind != *"scope");
        let suitable: Vec<_> = effects.filter(|it| suits(&it.status)).collect();
        suitable.get(self.choice % suitable.len().max(1)).copied()
    }

    pub fn waiting_effect(&self) -> Option<&'a Effect> {
        self.effect(|status| matches!(status, EffectStatus::Queued | EffectStatus::Blocked(_)))
    }

    /// Claims a waiting effect once it is due, and reports its outcome.
    fn finish(&mut self) -> Option<Vec<Command>> {
        let Some(effect) = self.waiting_effect() else { return self.report() };
        let begun = [vec![self.claim_when_due(effect)], self.bill(effect)].concat();
        Some([begun, vec![self.settle(effect, effect.attempts + 1, false)]].concat())
    }

    pub fn claim_when_due(&self, effect: &Effect) -> Command {
        claim(effect.request.id, effect.request.due.unwrap_or(*self.now).max(*self.now))
    }

    fn claim(&mut self) -> Option<Vec<Command>> {
        let request = &self.waiting_effect()?.request;
        let now = request.due.map_or(*self.now, |due| self.around(due));
        Some(vec![claim(request.id, now)])
    }

    fn report(&mut self) -> Option<Vec<Command>> {
        let effect = self.effect(|status| *status == EffectStatus::Running)?;
        Some([self.bill(effect), vec![self.settle(effect, effect.attempts, false)]].concat())
    }

    pub fn settle(&mut self, effect: &Effect, attempt: u32, ill_typed: bool) -> Command {
        let Self { programs, state, dice, .. } = self;
        let firing = state.firings.iter().find(|firing| firing.id == effect.firing);
        let program = program_of(firing.map_or(0, |firing| firing.epoch), programs, state);
        let outside = Outside { program, ..self.outside };
        let status = match dice.chance(45) && outside.features.has(Feature::Failures) {
            true => dice.pick(&[
                Settled::Failed,
                Settled::Failed,
                Settled::TimedOut,
                Settled::Cancelled,
            ]),
            false => Settled::Completed,
        };
        let rule = program.rules.iter().filter(|rule| rule.name == effect.rule);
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
        let generation = state.timeline.generation;
        Command::Settle { effect: effect.request.id, attempt, generation, outcome }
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
