//! Replays a trace on each kernel and through the store, and compares every step with the model.

use crate::model::{Action, Last, Run, State, Step, World};
use crate::programs::Programs;
use crate::projection::{MILLIS_PER_SECOND, Projection};
use crate::subject::{Answer, Bare, Database, OPTIMIZED, REFERENCE, Stored, Subject};
use crate::trace::{Replay, parting};
use anyhow::{Context, Result, bail, ensure};
use std::path::Path;
use whip_core::Command;
use whip_core::command::Reply;
use whip_core::state::{BlockCategory, Obstacle, Outcome, Settled};
use whip_core::value::Value;

/// More than any step of the models fires.
const FIRING_LIMIT: u64 = 100;

pub struct Replayer {
    programs: Programs,
    database: Database,
}

/// One subject, part of the way through a trace.
struct Playback<'a> {
    subject: Box<dyn Subject + 'a>,
    programs: &'a Programs,
    projection: Projection<'a>,
}

impl Replayer {
    /// `programs` is the folder of the `.whip` files that the traces name.
    pub fn new(programs: &Path) -> Result<Self> {
        Ok(Self { programs: Programs::compile(programs)?, database: Database::create()? })
    }

    fn on_each_subject<T>(
        &self,
        trace: &[Step],
        play: impl Fn(&mut Playback) -> Result<T>,
    ) -> Result<Vec<T>> {
        let first = trace.first().and_then(|step| step.world.kernel.epochs.first());
        let version = self.programs.named(&first.context("the trace is empty")?.version)?;
        let subjects: [(_, Box<dyn Subject>); 3] = [
            ("the reference kernel", Box::new(Bare::start(REFERENCE, version)?)),
            ("the optimized kernel", Box::new(Bare::start(OPTIMIZED, version)?)),
            ("the store", Box::new(Stored::start(&self.database, version)?)),
        ];
        let results = subjects.into_iter().map(|(name, subject)| {
            let (programs, projection) = (&self.programs, Projection::new(&self.programs));
            play(&mut Playback { subject, programs, projection }).context(name)
        });
        results.collect()
    }
}

impl Replay for Replayer {
    type Last = Last;
    type World = World;

    /// Every subject must do just what the trace says, and rebuild its last state from its log.
    fn conforms(&self, trace: &[Step]) -> Result<()> {
        self.on_each_subject(trace, |playback| {
            playback.conform(trace)?;
            playback.subject.recover()?;
            playback.expect(&trace[trace.len() - 1].world.kernel).context("rebuilt from its log")
        })
        .map(drop)
    }

    fn avoids(&self, bad: &[Step], sound: &[Step]) -> Result<Option<String>> {
        let parting = parting(bad, sound)?;
        let end = &bad[bad.len() - 1];
        let mut refusals = self.on_each_subject(bad, |playback| {
            playback.conform(&sound[..=parting])?;
            let mut refusal = sound[parting].last.refusal.clone();
            for step in &bad[parting + 1..] {
                refusal = refusal_name(&playback.perform(step)?);
            }
            let taken = refusal == end.last.refusal && playback.state()? == end.world.kernel;
            ensure!(!taken, "it takes the bad step, {:?}", end.last.command);
            Ok(refusal)
        })?;
        refusals.dedup();
        ensure!(refusals.len() == 1, "the bad step gets different answers: {refusals:?}");
        Ok(refusals.pop().filter(|refusal| !refusal.is_empty()))
    }
}

impl Playback<'_> {
    fn conform(&mut self, trace: &[Step]) -> Result<()> {
        self.expect(&trace[0].world.kernel).context("at the start")?;
        for (index, step) in trace.iter().enumerate().skip(1) {
            self.take(step).with_context(|| {
                let commands = trace[1..=index].iter().map(|step| &step.last.command);
                format!("at step {index} of {:?}", commands.collect::<Vec<_>>())
            })?;
        }
        Ok(())
    }

    fn take(&mut self, step: &Step) -> Result<()> {
        let answer = self.perform(step)?;
        let (seen, wanted) = (refusal_name(&answer), &step.last.refusal);
        ensure!(seen == *wanted, "the refusal is {seen:?}, and the model's is {wanted:?}");
        if let (Ok(reply), &Action::Claim { worker, .. }) = (answer, &step.last.command) {
            let held = worker.checked_sub(1).and_then(|index| step.world.held.get(index));
            let &Run { attempt, generation, .. } = held.context("there is no such worker")?;
            let wanted = Reply::Claimed { attempt, generation, rows: vec![] };
            ensure!(reply == wanted, "the reply is {reply:?}, and the model's is {wanted:?}");
        }
        self.expect(&step.world.kernel)
    }

    fn state(&mut self) -> Result<State> {
        self.projection.of(&self.subject.export()?)
    }

    fn expect(&mut self, wanted: &State) -> Result<()> {
        let seen = self.state()?;
        ensure!(seen == *wanted, "the state differs\n seen: {seen:?}\nmodel: {wanted:?}");
        Ok(())
    }

    fn perform(&mut self, step: &Step) -> Result<Answer> {
        perform(&mut *self.subject, self.programs, step)
    }
}

/// Gives the subject the command that led to a step.
pub(crate) fn perform(
    subject: &mut dyn Subject,
    programs: &Programs,
    step: &Step,
) -> Result<Answer> {
    let now = step.world.now * MILLIS_PER_SECOND;
    let stepping = Command::Step { now, limit: FIRING_LIMIT };
    let command = match step.last.command.clone() {
        Action::Start => bail!("only a trace's first state may be its start"),
        Action::Wait => return Ok(Ok(Reply::Done)),
        Action::Crash { .. } => return subject.recover().map(|()| Ok(Reply::Done)),
        Action::Tear => return subject.tear(&stepping).map(|()| Ok(Reply::Done)),
        Action::Fork { cut } => return subject.fork((!cut.is_empty()).then_some(&cut)),
        Action::Revise { version, carry, policy } => {
            let carry = carry.into_iter().map(|(old, new)| (old.into(), new.into())).collect();
            return subject.revise(programs.named(&version)?, carry, policy);
        }
        Action::Step => stepping,
        Action::Tick => Command::Tick { now },
        Action::Claim { effect, worker } => {
            let worker = format!("worker-{worker}").into();
            Command::Claim { effect, now, provider: "fixture".into(), worker }
        }
        Action::Block { effect } => {
            let (category, detail) = (BlockCategory::Provider, "it is away".into());
            Command::Block { effect, obstacle: Obstacle { category, detail } }
        }
        Action::Settle { run: Run { effect, attempt, generation }, status, .. } => {
            Command::Settle { effect, attempt, generation, outcome: report(status) }
        }
        Action::Lose { run: Run { effect, attempt, generation }, repeatable } => {
            Command::Lose { effect, attempt, generation, repeatable }
        }
        Action::Retry { effect } => Command::Retry { effect, now },
        Action::Pause => Command::Pause,
        Action::Resume => Command::Resume,
        Action::Cancel => Command::Cancel,
        Action::CancelFiring { firing } => Command::CancelFiring { firing, reason: None },
        Action::Checkpoint { cut } => Command::Checkpoint { cut: cut.into() },
        Action::Restore { cut } => Command::Restore { cut: cut.into() },
    };
    subject.execute(&command)
}

/// The value is what a timer must complete with. A turn takes any.
fn report(status: Settled) -> Outcome {
    let fields = [("status", Value::string(status.name())), ("fired", Value::Bool(true))];
    Outcome { status, summary: "reported".into(), value: Value::object(fields) }
}

/// As the model writes it: empty for none.
pub(crate) fn refusal_name(answer: &Answer) -> String {
    let Err(refusal) = answer else { return String::new() };
    serde_json::json!(refusal)["refusal"].as_str().expect("a refusal is tagged").into()
}
