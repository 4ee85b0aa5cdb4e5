//! Schedules: abstract moves, each made into commands by looking at the state that it meets.

use super::Plan;
use super::features::{Feature, Features, Form, Repertoire};
use super::types::CLASSES;
use super::values::{START_MILLIS, ValueSource, damaged};
use std::sync::Arc;
use whip_conformance::dice::Dice;
use whip_conformance::differential::{Entry, Restart, Schedule, Situation};
use whip_conformance::order::Order;
use whip_core::catalogue::Kind;
use whip_core::command::Command;
use whip_core::ir::{Expr, Program, Rule, Source};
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

/// The rounds after a program's first are kept short, because the oracle's cost grows faster than a
/// case's length.
const LATER_ROUNDS: Bounds = Bounds { moves: 10, effects: 40, work: 2000 };

/// The last `choice` of a move, with which it may act on a scope.
const SCOPE_CHOICE: usize = 11;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Move {
    /// The effect to act on, counted among those that suit. The oldest is 0.
    pub choice: usize,
    dice: Dice,
}

impl Move {
    pub fn draw(dice: &mut Dice) -> Self {
        Self { choice: dice.below(SCOPE_CHOICE + 1), dice: dice.split() }
    }

    fn in_round(&self, round: u64) -> Self {
        let mut dice = self.dice.nth(round);
        if round == 0 { *self } else { Self { choice: dice.below(SCOPE_CHOICE + 1), dice } }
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
    pub outside: ValueSource<'a>,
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
        let played = if round > 0 { moves.len().min(LATER_ROUNDS.moves) } else { moves.len() };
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
                opening(ValueSource { program: &programs[0], features }, self.opening.take()?);
            return Some(commands.into_iter().map(Order::Plain).map(entry).collect());
        };
        if self.round > 0
            && (state.effects.len() > LATER_ROUNDS.effects || work > LATER_ROUNDS.work)
        {
            return None;
        }
        let steered = self.steered.take();
        let this = steered.or_else(|| self.next_move(state))?;
        let Move { choice, dice } = this;
        let program = program_of(state.timeline.epoch, programs, state);
        let limit = Budget::of(features).limit(program, state, work, dice.fork("limit"))?;

        let dice = if steered.is_some() { dice } else { dice.fork("steering") };
        let (outside, now, admissions) =
            (ValueSource { program, features }, &mut self.now, &mut self.admissions);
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
            _ if features.form == Form::Handlers && self.dice.chance(50) => self.finish(),
            _ if features.form == Form::Calculation && self.dice.chance(50) => None,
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
        let acts_on_scopes =
            self.outside.features.has(Feature::Misuse) && self.choice == SCOPE_CHOICE;
        let effects =
            self.state.effects.iter().filter(|it| acts_on_scopes || !it.request.is(Kind::Scope));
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
        let mut commands = self.bill(effect);
        if self.dice.chance(15) && self.outside.features.has(Feature::Misuse) {
            commands.push(self.settle(effect, effect.attempts, true));
        }
        commands.push(self.settle(effect, effect.attempts, false));
        Some(commands)
    }

    pub fn settle(&mut self, effect: &Effect, attempt: u32, ill_typed: bool) -> Command {
        let Self { programs, state, dice, .. } = self;
        let firing = state.firings.iter().find(|firing| firing.id == effect.firing);
        let program = program_of(firing.map_or(0, |firing| firing.epoch), programs, state);
        let outside = ValueSource { program, ..self.outside };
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
        let value = if ill_typed { damaged(&value, *dice) } else { value };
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
                    Command::Admit { class, value: damaged(&value, self.dice), key }
                }
                _ => start(Value::Null),
            },
        }
    }
}

/// `start`, perhaps after commands that must be refused.
pub(super) fn opening(outside: ValueSource, mut dice: Dice) -> Vec<Command> {
    let inputs = outside.program.inputs.iter();
    let input =
        Value::object(inputs.map(|it| (&*it.name, outside.fitting(&it.ty, dice.fork(&it.name)))));
    let mut commands = vec![];
    if outside.features.has(Feature::Misuse) && dice.chance(25) {
        commands.push(dice.pick(&[
            start(damaged(&input, dice)),
            start(damaged(&input, dice.fork("again"))),
            Command::Step { now: START_MILLIS, limit: 1 },
            Command::Tick { now: START_MILLIS },
            Command::Assert,
            Command::Admit { class: CLASSES[0].into(), value: Value::Null, key: "key0".into() },
            claim(1, START_MILLIS),
        ]));
    }
    if outside.features.has(Feature::Misuse) && dice.chance(10) {
        let early = [
            (Feature::Withdrawals, Command::Withdraw { key: "key0".into() }),
            (Feature::Children, Command::Notify { effect: 1, name: "".into(), value: Value::Null }),
            (Feature::Pauses, Command::Resume),
            (Feature::Cancellation, Command::Cancel),
            (Feature::Retries, Command::Retry { effect: 1, now: START_MILLIS }),
            (Feature::Cuts, Command::Checkpoint { cut: "a".into() }),
            (Feature::Cuts, Command::Restore { cut: "a".into() }),
        ];
        let early = early.into_iter().filter(|(feature, _)| outside.features.has(*feature));
        commands.extend(dice.among(early).map(|(_, command)| command));
    }
    commands.push(start(input));
    commands
}

pub(super) fn start(input: Value) -> Command {
    Command::Start { instance: "fuzz".into(), version: "1".into(), input }
}

pub(super) struct Budget {
    /// The firing limits that a step may have, in ascending order.
    limits: &'static [u64],
    firings: u64,
    /// How often the oracle may apply a semantic rule.
    work: u64,
    /// How many effects there may be, if every firing requests all that its rule can.
    effects: u64,
}

impl Budget {
    pub fn of(features: Features) -> Self {
        // Maude looks through all effects for each block at each move, which is cubic.
        let effects = if features.repertoire == Repertoire::Basic { 200 } else { u64::MAX };
        match features.has(Feature::ManyFacts) {
            _ if matches!(features.form, Form::Pipeline | Form::Calculation) => {
                Self { limits: &[1, 7, 25, 60], firings: 200, work: 40_000, effects }
            }
            true => Self { limits: &[1, 5, 10, 20, 40], firings: 200, work: 40_000, effects },
            false => {
                Self { limits: &[0, 1, 1, 2, 3, 3, 5, 8, 14], firings: 60, work: 6_000, effects }
            }
        }
    }

    /// A firing limit for the next step, or `None` if the case has cost enough.
    pub fn limit(
        &self,
        program: &Program,
        state: &Snapshot,
        work: u64,
        mut dice: Dice,
    ) -> Option<u64> {
        if work > self.work || state.last_firing > self.firings {
            return None;
        }
        // A long first step gets several rules going before a failure can end the instance.
        let is_long = state.last_firing == 0 && dice.chance(70);
        let wished =
            if is_long { self.limits[self.limits.len() - 1] } else { dice.pick(self.limits) };
        let requests = program.rules.iter().map(|rule| rule.requests().count() as u64).max();
        let affordable = |limit: &u64| {
            longest_search(program, state, *limit) <= 4 * self.work
                && (state.firings.len() as u64 + limit) * requests.unwrap_or(0) <= self.effects
        };
        [wished, wished.div_ceil(4)].into_iter().find(affordable)
    }
}

/// About how many rows a search for a ready tuple can visit, once each class has `growth` more.
fn longest_search(program: &Program, state: &Snapshot, growth: u64) -> u64 {
    let facts =
        |name: &str| state.facts.iter().filter(|fact| *fact.name == *name).count() as u64 + growth;
    let rows = |source: &Source| match source {
        Source::Facts(name) => facts(name),
        Source::Effects(_) => state.effects.len() as u64 + growth,
    };
    let of_rules = program.rules.iter().map(|rule| {
        let tuples: u64 = rule.patterns.iter().map(|pattern| facts(&pattern.fact)).product();
        tuples * (1 + rule.guards.iter().map(|guard| visits(guard, &rows)).sum::<u64>())
    });
    of_rules.sum()
}

/// The rows that the queries in an expression visit.
fn visits(expression: &Expr, rows: &dyn Fn(&Source) -> u64) -> u64 {
    let inside: u64 = expression.operands().into_iter().map(|it| visits(it, rows)).sum();
    expression.query().map_or(inside, |query| rows(&query.source) * (1 + inside))
}
