//! A trace as a case of the suite: its kernel commands, each with what the model says must follow.

use crate::model::{State, Step};
use crate::programs::{Programs, Version};
use crate::replay::{perform, refusal_name};
use crate::subject::{Answer, Bare, REFERENCE, Subject};
use anyhow::{Result, ensure};
use indexmap::IndexSet;
use serde::Serialize;
use serde_json::{Value as Json, json};
use whip_core::Command;
use whip_core::command::{CancelPolicy, Refusal};
use whip_core::state::{Carry, Snapshot};

/// A subject that notes what it is given. The oracle behind it only adds a refusal's details.
pub struct Transcript {
    oracle: Bare,
    sources: IndexSet<String>,
    /// The command of the present step. A wait, a crash and a torn write have none.
    given: Option<Json>,
    lines: Vec<String>,
    status: String,
}

#[derive(Serialize)]
struct Line {
    command: Json,
    #[serde(flatten)]
    arguments: Json,
    #[serde(flatten)]
    refusal: Option<Refusal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    then: Option<Json>,
}

impl Transcript {
    pub fn of(trace: &[Step], programs: &Programs) -> Result<Self> {
        let first = &trace[0].world.kernel;
        let version = programs.named(&first.epochs[0].version)?;
        let mut transcript = Self {
            oracle: Bare::start(REFERENCE, version)?,
            sources: [version.source.clone()].into(),
            given: Some(json!(Bare::start_command(version))),
            lines: vec![],
            status: String::new(),
        };
        transcript.note(None, first);
        for step in &trace[1..] {
            let answer = perform(&mut transcript, programs, step)?;
            ensure!(refusal_name(&answer) == step.last.refusal, "the oracle parts from the model");
            transcript.note(answer.err(), &step.world.kernel);
        }
        Ok(transcript)
    }

    fn note(&mut self, refusal: Option<Refusal>, after: &State) {
        let Some(Json::Object(mut arguments)) = self.given.take() else { return };
        let effects: Vec<_> = after.effects.iter().map(|it| (&it.status, it.attempts)).collect();
        let then = json!({"status": after.status, "facts": after.facts, "effects": effects});
        let command = arguments.remove("command").unwrap_or_default();
        let then = refusal.is_none().then_some(then);
        let line = Line { command, arguments: arguments.into(), refusal, then };
        self.lines.push(serde_json::to_string(&line).expect("its keys are strings"));
        self.status = after.status.clone();
    }

    /// Each file's extension and text.
    pub fn files(self, model: &str) -> impl Iterator<Item = (String, String)> + use<> {
        let Self { sources, lines, status, .. } = self;
        let (count, schedule) = (lines.len(), lines.join(",\n"));
        let json = format!(
            "{{\"about\": \"The kernel follows the model `{model}` through {count} commands.\",\n\
             \"model\": \"{model}\",\n\"schedule\": [\n{schedule}\n],\n\
             \"expect\": {{\"status\": \"{status}\"}}}}\n"
        );
        let ends =
            ["json".into(), "whip".into()].into_iter().chain((2..).map(|n| format!("{n}.whip")));
        ends.zip([json].into_iter().chain(sources))
    }
}

impl Subject for Transcript {
    fn execute(&mut self, command: &Command) -> Result<Answer> {
        self.given = Some(json!(command));
        self.oracle.execute(command)
    }

    fn fork(&mut self, cut: Option<&str>) -> Result<Answer> {
        let instance = format!("{}_branch", self.export()?.timeline.instance);
        self.given = Some(json!({"command": "fork", "instance": instance, "cut": cut}));
        self.oracle.fork(cut)
    }

    fn revise(&mut self, to: &Version, carry: Carry, cancel: CancelPolicy) -> Result<Answer> {
        let program = self.sources.insert_full(to.source.clone()).0 + 1;
        self.given = Some(json!({
            "command": "revise", "version": to.id, "program": program, "carry": carry, "cancel": cancel
        }));
        self.oracle.revise(to, carry, cancel)
    }

    fn tear(&mut self, _: &Command) -> Result<()> {
        Ok(())
    }

    fn recover(&mut self) -> Result<()> {
        Ok(())
    }

    fn export(&mut self) -> Result<Snapshot> {
        self.oracle.export()
    }
}
