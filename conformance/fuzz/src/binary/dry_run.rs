//! Plays a probe on the oracle and the fixture alone, which costs no process.

use super::content::{self, Change};
use super::probe::{Action, Probe};
use super::request_of;
use crate::expectation;
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;
use std::sync::Arc;
use whip_conformance::differential::{Exercised, root};
use whip_core::catalogue::Kind;
use whip_core::command::{Command, Reply};
use whip_core::event::Event;
use whip_core::ir::{Program, Type};
use whip_core::kernel::Kernel;
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{Effect, EffectId, Outcome, Settled, Snapshot};
use whip_core::time::Millis;
use whip_core::{Text, decode};
use whip_providers::fixture::Fixture;
use whip_providers::timer::fire as fired_timer;
use whip_reference::Reference;

/// Where the oracle's clock starts: 2026-01-01T00:00:00Z. No generated time is near it.
const START_MILLIS: Millis = 1_767_225_600_000;

/// A sleep is sure to have let the first of these pass, and no run of a case takes the second.
const SLEPT_MILLIS: Millis = 1000;
const FAR_OFF_MILLIS: Millis = 600_000;

/// A binary may be slow on many firings, and a long run makes a poor reproducer.
const MOST_MOVES: usize = 24;

/// The oracle, with what the command line adds to it.
#[derive(Clone)]
pub(super) struct Stage {
    pub program: Arc<Program>,
    pub oracle: Reference,
    pub now: Millis,
}

pub(crate) struct DryRun {
    pub(super) opening: Stage,
    /// Whether each action must be refused.
    pub(super) refused: Vec<bool>,
    /// Whether each action did anything.
    pub(crate) moved: Vec<bool>,
    /// Each commit or discard of a rule other than a table.
    pub(crate) commits: Vec<(Text, String)>,
    /// How the run ends, in the form of a suite case's `expect`.
    pub(super) ending: Json,
    pub(super) exercised: Exercised,
}

/// Why a probe cannot be played.
pub(crate) enum Unrunnable {
    /// The codes of the compiler's errors.
    Rejected(Vec<&'static str>),
    /// Its input does not fit, it runs too long, or a real clock could decide what it does.
    Unsuitable,
}

impl Stage {
    fn open(probe: &Probe) -> Result<Self, Unrunnable> {
        let compiled = whip_compiler::compile(&probe.source, root(&probe.source));
        let errors = compiled.diagnostics.iter().filter(|it| it.is_error()).map(|it| it.code);
        let rejected = Unrunnable::Rejected(errors.collect());
        let program = Arc::new(compiled.program.ok_or(rejected)?);
        let input = decode::input(&program, &probe.input).or(Err(Unrunnable::Unsuitable))?;
        let mut stage =
            Self { oracle: Reference::new(program.clone()), program, now: START_MILLIS };
        let start = Command::Start { instance: "fuzz".into(), version: "1".into(), input };
        stage.execute(&start).map(|_| stage).ok_or(Unrunnable::Unsuitable)
    }

    pub fn state(&self) -> Snapshot {
        self.oracle.export().expect("a stage has started")
    }

    /// The events, or `None` for a refusal.
    pub fn execute(&mut self, command: &Command) -> Option<Vec<Event>> {
        let mut events = vec![];
        self.oracle.execute(command, &mut events).ok().map(|_| events)
    }

    /// Does what an action other than a step or a pass asks. Gives its events unless it is refused.
    pub fn operate(&mut self, action: &Action) -> Option<Vec<Event>> {
        let command = match action {
            Action::Step | Action::Worker(_) => unreachable!("those leave choices open"),
            Action::Sleep => {
                self.now += SLEPT_MILLIS;
                return Some(vec![]);
            }
            Action::Signal { name, data, delivery } => {
                let class = self.program.resources.signals.get(&**name)?.clone();
                let value = decode::typed(&self.program, &Type::Class(class.clone()), data).ok()?;
                Command::Admit { class, value, key: delivery.as_str().into() }
            }
            Action::Pause => Command::Pause,
            Action::Resume => Command::Resume,
            Action::Cancel => Command::Cancel,
            Action::Checkpoint(cut) => Command::Checkpoint { cut: cut.as_str().into() },
            Action::Restore(cut) => Command::Restore { cut: cut.as_str().into() },
        };
        self.execute(&command)
    }

    /// Starts a run, and gives the command that ends it.
    pub fn claim(&mut self, effect: EffectId) -> Option<impl Fn(Outcome) -> Command + use<>> {
        let (provider, worker) = ("fixture".into(), "worker".into());
        let claim = Command::Claim { effect, now: self.now, provider, worker };
        let Ok(Reply::Claimed { attempt, generation, .. }) =
            self.oracle.execute(&claim, &mut vec![])
        else {
            return None;
        };
        Some(move |outcome| Command::Settle { effect, attempt, generation, outcome })
    }

    /// A worker's pass. `None` if something is so nearly due that a slow machine would run it.
    fn work(&mut self, status: Settled) -> Option<()> {
        self.execute(&Command::Tick { now: self.now });
        let (program, pending) = (self.program.clone(), self.oracle.pending());
        for effect in content::listed(&program, &pending) {
            let moments = [effect.request.due, effect.request.deadline].into_iter().flatten();
            if { moments }.any(|moment| (self.now + 1..self.now + FAR_OFF_MILLIS).contains(&moment))
            {
                return None;
            }
            let Some(settle) = self.claim(effect.request.id) else { continue };
            self.execute(&settle(self.fixture_outcome(effect, status)?))?;
        }
        Some(())
    }

    /// How our own worker ends a run, unless that takes another provider.
    pub fn fixture_outcome(&self, effect: &Effect, status: Settled) -> Option<Outcome> {
        let (fixture, program) = (Fixture { status, ..Fixture::default() }, &self.program);
        let request = &effect.request;
        if request.is(Kind::Tell) || request.is(Kind::Coerce) {
            return Some(fixture.outcome(program, request_of(program, effect), request));
        }
        request.is(Kind::Timer).then(fired_timer)
    }

    fn ending(&self) -> Json {
        let state = self.state();
        let mut effects: BTreeMap<String, u64> = BTreeMap::new();
        for it in content::listed(&self.program, &state.effects) {
            *effects.entry(format!("{} {}", it.request.kind, it.status.name())).or_default() += 1;
        }
        let mut ending = expectation::ending(&state);
        ending["effects"] = json!(effects);
        let listed = content::listed(&self.program, &state.effects);
        let mut requests: Vec<_> = listed.map(content::requested_by).collect();
        requests.sort_by_cached_key(Json::to_string);
        ending["requests"] = json!(requests);
        ending
    }
}

impl Probe {
    pub(crate) fn dry_run(&self) -> Result<DryRun, Unrunnable> {
        self.play(Stage::open(self)?, |_| 0).ok_or(Unrunnable::Unsuitable)
    }

    /// `choose` picks one of so many allowed moves.
    pub(super) fn play(&self, opening: Stage, choose: fn(usize) -> usize) -> Option<DryRun> {
        let mut stage = opening.clone();
        let (mut refused, mut moved, mut commits, mut moves) = (vec![], vec![], vec![], 0);
        for action in &self.script {
            let before = (stage.state(), stage.now);
            let mut is_refused = false;
            match action {
                Action::Step => {
                    while let allowed @ [_, ..] = &stage.oracle.allowed()[..] {
                        moves = Some(moves + 1).filter(|moves| *moves <= MOST_MOVES)?;
                        let (before, mut events) = (stage.state(), vec![]);
                        stage.oracle.follow(
                            &allowed[choose(allowed.len())],
                            stage.now,
                            &mut events,
                        );
                        let change = Change::between(&stage.program, &before, &stage.state());
                        let rule = super::block_of(&events).map(|block| block.rule.clone());
                        let rule = rule.filter(|rule| !rule.starts_with("table."));
                        commits.extend(rule.map(|rule| (rule, format!("{change:?}"))));
                    }
                }
                Action::Worker(status) => stage.work(*status)?,
                _ => is_refused = stage.operate(action).is_none(),
            }
            refused.push(is_refused);
            moved.push(before != (stage.state(), stage.now));
        }
        let exercised = std::array::from_fn(|at| stage.oracle.exercised(SemanticRule::ALL[at]));
        Some(DryRun { opening, refused, moved, commits, ending: stage.ending(), exercised })
    }
}
