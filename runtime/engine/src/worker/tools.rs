//! A turn's tools. They need the store, so its thread sends them to the worker as requests.

use super::Pass;
use super::child;
use crate::Error;
use crate::driver::Driver;
use crate::instance::Instance;
use crate::runs::{Cache, Children, Running};
use crate::view::child_id;
use serde_json::json;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::state::{BlockCategory, EffectStatus, InstanceStatus};
use whip_providers::job::Job;
use whip_providers::link::{Report, ToolRequest};

/// From the effect's key and the call's number, so that no call is started twice, and whoever
/// finds the run lost can find its children.
fn tool_id(job: &Job, number: u32) -> Text {
    child_id(&format!("{}/tool/{number}", job.key))
}

impl<'a> Driver<'a> {
    /// Takes up the tool requests of the instance's runs, and reports the children that have ended.
    pub(super) fn serve_tools(&mut self, instance: &str) -> Result<(), Error> {
        for at in 0..self.worker.running.len() {
            let running = &self.worker.running[at];
            if *running.job.instance != *instance || running.link.stop().is_some() {
                continue;
            }
            let link = running.link.clone();
            let report = match (running.children.awaited.clone(), link.take_tool_request()) {
                (_, Some(tool_request)) => self.begin(at, tool_request),
                (Some(child), None) => self.result_of(&child)?,
                (None, None) => None,
            };
            if let Some(report) = report {
                self.worker.running[at].children.awaited = None;
                link.report(report);
            }
        }
        Ok(())
    }

    /// `None` if it has started a child.
    fn begin(&mut self, at: usize, tool_request: ToolRequest) -> Option<Report> {
        let Running { job, link, children, .. } = &self.worker.running[at];
        let (job, link, number) = (job.clone(), link.clone(), children.started + 1);
        let (name, input) = match tool_request {
            ToolRequest::Workflow { name, input } => (name, input),
            ToolRequest::File(file_use) => {
                let mut resources = job.program().resources.clone();
                resources.grants.push(job.grants());
                let keeper = self.keeper(&job.instance, &job.provenance);
                let folder = self.providers.folder(&job.provenance);
                return Some(file_use.perform(&folder, &resources, &|root, file| {
                    let kept = keeper.as_ref().map_or(Ok(()), |it| it.take_in(root, file));
                    kept.map_err(|error| error.to_string())
                }));
            }
        };
        let id = tool_id(&job, number);
        match child::start(&job, &name, id.clone(), input, self) {
            Ok(child) => self.keep_open(child),
            Err(error) => return Some(Err(format!("the workflow cannot start: {error}"))),
        }
        link.record(&json!({"type": "child", "workflow": name, "instance_id": id}));
        self.worker.running[at].children = Children { started: number, awaited: Some(id) };
        None
    }

    fn result_of(&mut self, id: &str) -> Result<Option<Report>, Error> {
        let child = self.take_open(id)?;
        let lifecycle = child.lifecycle();
        let payload = || lifecycle.terminal.as_ref().map(|it| it.payload.to_plain().to_string());
        let report = match lifecycle.status {
            InstanceStatus::Running | InstanceStatus::Paused => None,
            InstanceStatus::Completed => payload().map(Ok),
            InstanceStatus::Cancelled => Some(Err("the workflow was cancelled".into())),
            InstanceStatus::Failed => {
                let diagnostic = || lifecycle.diagnostics.last().map(|it| it.message.clone());
                let cause = payload().or_else(diagnostic).unwrap_or_default();
                Some(Err(format!("the workflow failed: {cause}")))
            }
        };
        self.keep_if_busy(child);
        Ok(report)
    }

    fn keep_if_busy(&mut self, child: Instance<'a>) {
        let lifecycle = child.lifecycle();
        if !lifecycle.is_finished() || self.worker.runs_of(&lifecycle.id).next().is_some() {
            self.keep_open(child);
        }
    }

    /// While a pass waits for its runs, gives each of their children a turn, as a follower would.
    /// Says whether any moved.
    pub(super) fn serve_children(&mut self) -> Result<bool, Error> {
        let ids = self.worker.kept.as_ref().map(Cache::ids).unwrap_or_default();
        let mut moved = false;
        for id in ids {
            let mut child = self.take_open(&id)?;
            self.tend(&mut child)?;
            let mut total = std::mem::take(&mut self.descendants);
            self.step(&mut child, &mut total)?;
            self.descendants = total;
            let pass = self.work(&mut child)?;
            moved |= pass.moved;
            if let Some(cause) = self.why_stuck(&child, &pass)
                && self.paused_ancestor(&child)?.is_none()
            {
                self.abandon(&id)?;
                let awaits = |it: &&mut Running| it.children.awaited.as_ref() == Some(&id);
                if let Some(caller) = self.worker.running.iter_mut().find(awaits) {
                    caller.children.awaited = None;
                    caller.link.report(Err(format!("the workflow cannot go on: {cause}")));
                }
            }
            self.keep_if_busy(child);
        }
        self.descendant_movements += u64::from(moved);
        Ok(moved)
    }

    /// No later pass can help a child that this one cannot move, since its turn ends with this one.
    fn why_stuck(&self, child: &Instance, pass: &Pass) -> Option<String> {
        let lifecycle = child.lifecycle();
        if lifecycle.status != InstanceStatus::Running {
            return None;
        }
        if self.descendants.limited {
            return Some("it has reached the limit of firings".into());
        }
        let resources = &lifecycle.program().resources;
        if pass.moved || !resources.sources.is_empty() || !resources.watched_trackers.is_empty() {
            return None;
        }
        let mut cause = "no rule is ready, and it waits for nothing".into();
        for effect in child.kernel().pending().iter().filter(|it| !it.request.is(Kind::Scope)) {
            match &effect.status {
                EffectStatus::Blocked(obstacle)
                    if obstacle.category != BlockCategory::Capacity
                        && effect.request.deadline.is_none() =>
                {
                    cause = obstacle.detail.to_string()
                }
                _ => return None,
            }
        }
        Some(cause)
    }

    /// Cancels the child that a lost turn may have been waiting for.
    pub(super) fn abandon_tools(&mut self, job: &Job) -> Result<(), Error> {
        if job.agent().is_some_and(|agent| !agent.tools.is_empty()) {
            let mut number = 1;
            while self.abandon(&tool_id(job, number))? {
                number += 1;
            }
        }
        Ok(())
    }
}
