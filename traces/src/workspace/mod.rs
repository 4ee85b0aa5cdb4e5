//! Replays a trace of the workspace's models on its tables.

pub mod model;
mod subject;

use crate::trace::{Replay, parting};
use anyhow::{Context, Result, ensure};
use model::{Key, Last, Step, World};
use subject::Subject;

pub struct WorkspaceReplayer;

impl Replay for WorkspaceReplayer {
    type Last = Last;
    type World = World;

    /// The model repeats one write at most. Here every write is also repeated at the end.
    fn conforms(&self, trace: &[Step]) -> Result<()> {
        let mut subject = follow(trace)?;
        subject.reopen();
        let end = &trace[trace.len() - 1].world;
        for (index, step) in trace.iter().enumerate() {
            if step.last.command.key.is_some() {
                take(&mut subject, index, &step.last, end)
                    .with_context(|| format!("repeating step {index} of {}", commands(trace)))?;
            }
        }
        Ok(())
    }

    fn avoids(&self, bad: &[Step], sound: &[Step]) -> Result<Option<String>> {
        let parting = parting(bad, sound)?;
        let mut subject = follow(&sound[..=parting])?;
        let mut answer = sound[parting].last.answer.clone();
        for (index, Step { last, world }) in bad.iter().enumerate().skip(parting + 1) {
            answer = subject.perform(&last.command, key(index, last).as_deref(), world.now)?;
        }
        let Step { last, world } = &bad[bad.len() - 1];
        let taken = answer == last.answer && subject.show(world.now)? == world.shown;
        ensure!(!taken, "it takes the bad step, {:?}", last.command);
        Ok(Some(answer.refusal).filter(|refusal| !refusal.is_empty()))
    }
}

/// A new workspace, taken through the trace.
fn follow(trace: &[Step]) -> Result<Subject> {
    let first = &trace.first().context("the trace is empty")?.world;
    let mut subject = Subject::with_issues(&first.shown.issues)?;
    expect(&mut subject, first).context("at the start")?;
    for (index, step) in trace.iter().enumerate().skip(1) {
        take(&mut subject, index, &step.last, &step.world)
            .with_context(|| format!("at step {index} of {}", commands(&trace[..=index])))?;
    }
    Ok(subject)
}

fn take(subject: &mut Subject, index: usize, last: &Last, after: &World) -> Result<()> {
    let seen = subject.perform(&last.command, key(index, last).as_deref(), after.now)?;
    ensure!(seen == last.answer, "the answer is {seen:?}, and the model's is {:?}", last.answer);
    expect(subject, after)
}

fn expect(subject: &mut Subject, World { shown: wanted, now, .. }: &World) -> Result<()> {
    let seen = subject.show(*now)?;
    ensure!(seen == *wanted, "the state differs\n seen: {seen:?}\nmodel: {wanted:?}");
    Ok(())
}

/// The key of the effect that writes at that step.
fn key(index: usize, last: &Last) -> Option<String> {
    last.command.key.map(|key| match key {
        Key::Fresh => format!("step-{index}"),
        Key::Lost => "lost".into(),
    })
}

fn commands(trace: &[Step]) -> String {
    format!("{:?}", trace[1..].iter().map(|step| &step.last.command).collect::<Vec<_>>())
}
