//! An instance's status, effects, runs and diagnostics. It does not need the plain commits.

use super::Status;
use super::admissions::Archive;
use super::cuts::Cuts;
use super::{DiagnosticView, InstanceView, RunView, TerminalView, Timeline, stored, unknown};
use crate::Error;
use crate::log::Log;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use whip_core::Text;
use whip_core::event::{Block, Event, Fault, Origin, Unhandled};
use whip_core::ir::{Predicate, Program, Rule, THEN_PREFIX, Trigger};
use whip_core::kernel::Inconsistent;
use whip_core::keys::run_key;
use whip_core::state::{EffectId, EffectStatus, InstanceStatus, Outcome, Settled};
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_store::Entry;

#[derive(Serialize, Deserialize)]
pub struct Lifecycle {
    pub id: Text,
    pub timeline: Timeline,
    #[serde(skip)]
    pub(super) cuts: Cuts<Timeline>,
    pub(super) archive: Archive,
    pub status: InstanceStatus,
    pub input: Value,
    #[serde(serialize_with = "stored::write_terminal", deserialize_with = "stored::read_terminal")]
    pub terminal: Option<TerminalView>,
    /// Why the instance failed with no terminal.
    pub failure: Option<String>,
    /// Those of abandoned timelines too, since they did happen.
    #[serde(serialize_with = "stored::write_runs", deserialize_with = "stored::read_runs")]
    pub runs: Vec<RunView>,
    /// How many settlements, notices and admissions there have been: all that can wake a rule.
    pub movements: u64,
    pub created_at: Millis,
    pub ended_at: Option<Millis>,
    /// The children whose `invoke` ended before they did.
    pub dropped_children: Vec<Text>,
    pub diagnostics: Vec<DiagnosticView>,
    /// How many more there are, if this is not the whole history.
    pub diagnostics_left_out: usize,
}

impl Lifecycle {
    pub(crate) fn new(id: Text, version: Text, program: Arc<Program>) -> Self {
        Self {
            id,
            timeline: Timeline::new(version, program),
            cuts: Cuts::default(),
            archive: Archive::default(),
            status: InstanceStatus::Running,
            input: Value::Null,
            terminal: None,
            failure: None,
            runs: vec![],
            movements: 0,
            created_at: 0,
            ended_at: None,
            dropped_children: vec![],
            diagnostics: vec![],
            diagnostics_left_out: 0,
        }
    }

    /// The lifecycle before the log's first event.
    pub(super) fn before(log: &Log) -> Self {
        Self::new(log.instance.clone(), log.version.clone(), log.program.clone())
    }

    pub fn read(log: &Log) -> Result<Self, Error> {
        let mut lifecycle = Self::before(log);
        log.fold_all(|entry| lifecycle.apply(entry))?;
        Ok(lifecycle)
    }

    pub fn instance(&self) -> InstanceView {
        InstanceView {
            instance_id: self.id.clone(),
            workflow: self.program().workflow.clone(),
            status: self.status,
            version_id: self.timeline.active().id.clone(),
            revision_epoch: self.timeline.epoch(),
            input: self.input.clone(),
        }
    }

    pub fn is_finished(&self) -> bool {
        !matches!(self.status, InstanceStatus::Running | InstanceStatus::Paused)
    }

    /// Why the instance failed, if it did.
    pub fn failure_reason(&self) -> Option<String> {
        let declared = self.terminal.as_ref().filter(|t| t.status == InstanceStatus::Failed);
        let declared = declared.map(|t| format!("{} {}", t.name, t.payload.to_plain()));
        declared.or_else(|| self.failure.clone())
    }

    /// The active program.
    pub fn program(&self) -> &Arc<Program> {
        &self.timeline.active().index.program
    }

    pub(crate) fn apply(&mut self, entry: &Entry) -> Result<(), Inconsistent> {
        if let Event::Restored { .. } = entry.event {
            // An `invoke` that is pending at the cut too gets a new key, and so a new child.
            let pending = self.timeline.effects().filter(|effect| effect.is_pending());
            self.dropped_children.extend(pending.filter_map(|effect| effect.child()));
        }
        self.cuts.follow(entry, &mut self.timeline)?;
        match &entry.event {
            Event::Created { .. } => self.created_at = entry.occurred_at,
            Event::Derived { origin: Origin::Admitted(key), .. } => {
                self.movements += 1;
                self.timeline.admit(key, entry.sequence);
            }
            Event::Derived { .. } | Event::Withdrawn { .. } | Event::Checkpointed { .. } => {}
            Event::Noticed { effect, .. } => {
                self.movements += 1;
                self.timeline.effect_mut(*effect)?.has_notice = true;
            }
            Event::Started { input } => self.input = input.clone(),
            Event::Committed(commit) => self.timeline.commit(commit, entry.occurred_at),
            Event::Discarded { block, subject, fault, statement } => {
                let message = self.discard_message(block, *statement, subject, fault);
                self.diagnose("rule.discarded", message, None);
                self.timeline.last_discard = Some((block.rule.clone(), subject.clone()));
            }
            Event::RunStarted { effect, attempt, provider, worker } => {
                let effect = self.timeline.set_status(*effect, Status::Running, None)?;
                effect.worker = Some(worker.clone());
                if effect.internal {
                    return Ok(());
                }
                effect.current_run = Some(self.runs.len());
                self.runs.push(RunView {
                    run_id: run_key(&effect.effect_id, *attempt),
                    effect_id: effect.effect_id.clone(),
                    provider: provider.clone(),
                    status: effect.status,
                    summary: None,
                    started_at: entry.occurred_at,
                    completed_at: None,
                });
            }
            Event::Blocked { effect, obstacle } => {
                let status = Status::from(&EffectStatus::Blocked(obstacle.clone()));
                self.timeline.set_status(*effect, status, Some(obstacle))?;
            }
            Event::Settled { effect, attempt, outcome } => {
                self.settle(entry, *effect, outcome)?;
                if attempt.is_some() || outcome.status == Settled::TimedOut {
                    self.timeline.note_outcome(*effect, outcome.status);
                }
            }
            Event::Ended { terminal, .. } => {
                let terminal = TerminalView::of(terminal);
                self.status = terminal.status;
                self.terminal = Some(terminal);
            }
            Event::AutoFailed(unhandled) => {
                self.status = InstanceStatus::Failed;
                self.failure = Some(self.report_unhandled(unhandled)?);
            }
            Event::FailureReported(unhandled) => drop(self.report_unhandled(unhandled)?),
            Event::AssertionFailed { assertion } => {
                let assertions = &self.program().assertions;
                let text = &assertions.get(*assertion).ok_or_else(|| unknown("an assertion"))?.text;
                self.diagnose("assertion.failed", format!("assertion failed: {text}"), None);
            }
            Event::RunLost { effect, requeued, .. } => self.lose(entry, *effect, *requeued)?,
            Event::Retried { effect, key, deadline } => {
                let effect = self.timeline.set_status(*effect, Status::Queued, None)?;
                effect.effect_id = key.clone();
                effect.deadline_at = *deadline;
                effect.cancel_requested = false;
                effect.queued_at = entry.occurred_at;
                effect.retries += 1;
            }
            Event::CancelRequested { effect } => {
                self.timeline.effect_mut(*effect)?.cancel_requested = true;
            }
            Event::FiringCancelled { .. } => {}
            Event::Paused => self.status = InstanceStatus::Paused,
            Event::Resumed => self.status = InstanceStatus::Running,
            Event::Cancelled => self.status = InstanceStatus::Cancelled,
            Event::Restored { keys, .. } => {
                self.archive = Archive::after_restore(entry.sequence);
                for (effect, key) in keys {
                    self.timeline.effect_mut(*effect)?.effect_id = key.clone();
                }
            }
            Event::Forked { state, .. } => {
                self.timeline.inherit(state, entry)?;
                self.status = state.status;
                self.terminal = state.terminal.as_ref().map(TerminalView::of);
            }
            Event::Revised(revision) => self.timeline.revise(revision, entry.occurred_at),
        }
        if self.is_finished() {
            self.ended_at.get_or_insert(entry.occurred_at);
        }
        Ok(())
    }

    /// In the place of [`Self::apply`], for the admissions of loaded rows.
    pub(crate) fn count_rows(&mut self, rows: u64) {
        self.movements += rows;
    }

    fn settle(
        &mut self,
        entry: &Entry,
        id: EffectId,
        outcome: &Outcome,
    ) -> Result<(), Inconsistent> {
        let effect = self.timeline.set_status(id, outcome.status.into(), None)?;
        self.movements += 1;
        let Some(run) = effect.current_run.take().map(|run| &mut self.runs[run]) else {
            self.dropped_children.extend(effect.child());
            return Ok(());
        };
        run.status = outcome.status.into();
        run.summary = Some(outcome.summary.clone());
        run.completed_at = Some(entry.occurred_at);
        if outcome.status == Settled::Failed {
            self.diagnostics.push(DiagnosticView {
                code: outcome.value.field("error_class").as_str().unwrap_or("effect.failed").into(),
                severity: "error".into(),
                message: outcome.summary.to_string(),
                effect_id: Some(run.effect_id.clone()),
                run_id: Some(run.run_id.clone()),
            });
        }
        Ok(())
    }

    fn lose(&mut self, entry: &Entry, id: EffectId, requeued: bool) -> Result<(), Inconsistent> {
        let effect = self.timeline.effect_mut(id)?;
        let run = &mut self.runs[effect.current_run.take().ok_or_else(|| unknown("a run"))?];
        run.completed_at = Some(entry.occurred_at);
        run.status = if requeued { Status::Lost } else { Status::Uncertain };
        if requeued {
            self.timeline.set_status(id, Status::Queued, None)?;
        } else {
            self.diagnostics.push(DiagnosticView {
                code: "runtime.recovery_uncertain".into(),
                severity: "error".into(),
                message: "the run's worker is gone, and it may or may not have done its work"
                    .into(),
                effect_id: Some(run.effect_id.clone()),
                run_id: Some(run.run_id.clone()),
            });
        }
        Ok(())
    }

    fn diagnose(&mut self, code: &str, message: String, effect_id: Option<Text>) {
        let code = code.into();
        let diagnostic =
            DiagnosticView { code, severity: "error".into(), message, effect_id, run_id: None };
        self.diagnostics.push(diagnostic);
    }

    fn report_unhandled(&mut self, unhandled: &Unhandled) -> Result<String, Inconsistent> {
        let Unhandled { effect, rule, binding, status } = unhandled;
        let (ended, predicate, taking) = match status {
            Settled::TimedOut => ("timed out", "times out", Predicate::TimesOut),
            _ => ("failed", "fails", Predicate::Fails),
        };
        let effect = self.timeline.effect(*effect)?;
        let index = &self.timeline.versions[effect.revision_epoch as usize].index;
        let stranded = index.rule(rule).into_iter().flat_map(Rule::awaits).find(|inner| {
            matches!(&inner.trigger, Trigger::Outcome { sites, predicate }
                if sites.contains(&effect.site) && [taking, Predicate::Completes].contains(predicate))
        });
        let message = match (binding.strip_prefix(THEN_PREFIX), stranded) {
            (Some(step), _) => {
                format!("`then {step}` {ended} in rule `{rule}`, with no `on failure`")
            }
            (None, Some(inner)) => format!(
                "`{binding}` {ended} in rule `{rule}`, and its `{}` block can no longer run",
                index.heading(rule, inner)
            ),
            (None, None) => format!(
                "`{binding}` {ended} in rule `{rule}`, with no `after {binding} {predicate}` block"
            ),
        };
        let effect_id = (!effect.internal).then(|| effect.effect_id.clone());
        self.diagnose("workflow.unhandled_failure", message.clone(), effect_id);
        Ok(message)
    }

    fn discard_message(
        &self,
        block: &Block,
        statement: Option<u32>,
        subject: &str,
        fault: &Fault,
    ) -> String {
        let (rule, index) = (&block.rule, self.timeline.catalog_of(block));
        let place = match index.path(rule, block.id).last() {
            Some(inner) => format!("`{}` in rule `{rule}`", index.heading(rule, inner)),
            None => format!("rule `{rule}`"),
        };
        let line = statement.and_then(|at| index.rule(rule)?.lines.get(at as usize));
        let line = line.map(|line| format!(" at {line}")).unwrap_or_default();
        format!("{place} committed nothing: in `{subject}`{line}, {fault}")
    }
}
