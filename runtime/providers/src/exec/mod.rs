//! `exec`: a shell command that the allow-list admits, or a script that a manifest pins.

mod allow;
mod manifest;
mod shell;

pub use allow::AllowList;
pub use manifest::{Manifest, Pinned};

use crate::facts::Facts;
use crate::files::Folder;
use crate::job::Job;
use crate::provider::{Claim, Failure, Provider};
use crate::ran::Ran;
use crate::secrets::Secrets;
use shell::Script;
use std::collections::BTreeMap;
use std::time::Duration;
use whip_core::catalogue::input::{self, Input};
use whip_core::document::{Layout, Row};
use whip_core::ir::{Program, Request, Type};
use whip_core::state::{BlockCategory, Obstacle, Requested, Settled};
use whip_core::value::Value;
use whip_core::{decode, document};
use whip_process::{Exited, Limits, Signal};

/// How much of the end of stdout a failure has.
const STDOUT_TAIL_BYTES: usize = 8 << 10;

/// What may run, and what it may see. With a manifest, that is its scripts and nothing else.
#[derive(Clone, Default)]
pub struct Policy {
    pub allow: AllowList,
    pub manifest: Option<Manifest>,
    /// The worker's environment, where a script's `env:` names look.
    pub variables: BTreeMap<String, String>,
    /// Those of the variables that a shell command does not inherit.
    pub withheld: Vec<String>,
    /// What is scrubbed from all output.
    pub secrets: Secrets,
}

impl std::fmt::Debug for Policy {
    /// The rest holds credentials.
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Policy").field("allow", &self.allow).finish_non_exhaustive()
    }
}

impl Provider for Policy {
    fn obstacle(&self, job: &Job) -> Option<Obstacle> {
        self.lack(&job.effect.request)
    }

    fn perform(&self, job: &Job, Claim { link, folder, .. }: &Claim) -> Ran {
        self.run(folder, job.program(), job.request(), &job.effect.request, &|| link.stop())
    }
}

impl Policy {
    /// Any shell command, with an empty environment.
    pub fn allowing_all() -> Self {
        Self { allow: AllowList(vec!["*".into()]), ..Self::default() }
    }

    /// What this worker lacks to run the effect at all. Another worker may have it.
    pub fn lack(&self, effect: &Requested) -> Option<Obstacle> {
        let detail = match (&effect.target, &self.manifest) {
            (None, Some(_)) => "the hosted profile runs no shell command".into(),
            (None, None) if self.allow.0.is_empty() => {
                "no command is allowed; list some in WHIPPLESCRIPT_EXEC_ALLOW, or in whip.toml"
                    .into()
            }
            (Some(name), None) => {
                format!("the script `{name}` needs `--exec-profile hosted --script-manifest FILE`")
            }
            (Some(name), Some(manifest)) if !manifest.names().any(|known| known == &**name) => {
                format!("the script manifest has no `{name}`")
            }
            _ => return None,
        };
        Some(Obstacle { category: BlockCategory::Capability, detail: detail.into() })
    }

    /// Runs the effect in the folder, until it ends or `stop` gives a signal for it.
    pub fn run(
        &self,
        folder: &Folder,
        program: &Program,
        request: &Request,
        effect: &Requested,
        stop: &dyn Fn() -> Option<Signal>,
    ) -> Ran {
        let input = match input::Exec::read(&effect.input) {
            Ok(input) => input,
            Err(misfit) => return misfit.into(),
        };
        match self.execute(folder, effect, &input, stop) {
            Ok(exited) => self
                .result(program, &request.output, &input, &exited)
                .unwrap_or_else(|failure| self.failed(failure, Some(&exited))),
            Err(failure) => self.failed(failure, None),
        }
    }

    fn execute(
        &self,
        folder: &Folder,
        effect: &Requested,
        input: &input::Exec,
        stop: &dyn Fn() -> Option<Signal>,
    ) -> Result<Exited, Failure> {
        if let Some(obstacle) = self.lack(effect) {
            return Err(Failure::new("not_allowed", &*obstacle.detail));
        }
        // The worker enforces the effect's deadline, through `stop`.
        let limits = Limits::within(Duration::MAX);
        if let (Some(name), Some(manifest)) = (&effect.target, &self.manifest) {
            let (command, _copy) = manifest.verified(name, folder, &self.variables)?;
            let (command, stdin) = (command.dir(&folder.path), input.stdin.to_plain().to_string());
            return Ok(whip_process::run(&command, stdin.as_bytes(), limits, stop)?);
        }
        let script = Script::new(&input.parts)?;
        script.check_allowed(&self.allow.0)?;
        let mut inherited = self.variables.clone();
        inherited.retain(|name, _| !self.withheld.contains(name));
        let command = script.command(inherited).dir(&folder.path).stdin_null();
        Ok(whip_process::run(&command, b"", limits, stop)?)
    }

    fn result(
        &self,
        program: &Program,
        output: &Type,
        input: &input::Exec,
        exited: &Exited,
    ) -> Result<Ran, Failure> {
        if !exited.status.success() {
            let summary = format!(
                "the command ended with {}\n{}",
                exited.status,
                exited.whole_words_of_stderr()
            );
            return Err(Failure::new("nonzero_exit", summary.trim_end()));
        }
        let misfit = |problem: String| {
            Failure::new("invalid_output", format!("the command's output does not fit: {problem}"))
        };
        // Parsed and then scrubbed, so that no mask can break the JSON.
        let typed = |ty, json| decode::typed(program, ty, &self.secrets.scrub_json(&json));
        let plain = || {
            let stdout = Value::string(self.scrubbed_stdout(exited));
            Value::object([("exit_code", Value::Int(0)), ("stdout", stdout)])
        };
        let mut facts = Facts::default();
        let text = || document::text(&exited.stdout).map_err(misfit);
        let class = input.each.map(|it| (it, Type::Class(it.into())));
        let value = if let Some((class, ty)) = &class {
            let (text, mut fault) = (text()?, None);
            let fields = program.classes.get(*class).map_or(&[][..], |it| &it.fields);
            let is_array = text.trim_start().starts_with('[');
            let layout = if is_array { Layout::Array } else { Layout::Lines };
            facts = Facts::new(&(*class).into(), fields);
            document::check_sizes(text, layout).map_err(misfit)?;
            // No field is asked for by name, since keys are scrubbed too.
            let read = document::rows(text, layout, &[], &mut |place, row| {
                let row = match row {
                    Row::Object(_, entries) => entries.into(),
                    Row::Other(json) => json,
                };
                if fault.is_none() {
                    let row = typed(ty, row).map_err(|why| why.to_string());
                    let added = row.and_then(|row| facts.push(&row));
                    fault = added.err().map(|why| format!("{place}: {why}"));
                }
            });
            read.and(fault.map_or(Ok(()), Err)).map_err(misfit)?;
            plain()
        } else if input.parse {
            let json = document::value(text()?).map_err(misfit)?;
            typed(output, json).map_err(|why| misfit(why.to_string()))?
        } else {
            plain()
        };
        Ok(Ran { facts, ..Ran::completed("the command succeeded".into(), value) })
    }

    fn scrubbed_stdout(&self, exited: &Exited) -> String {
        self.secrets.scrub(&String::from_utf8_lossy(&exited.stdout))
    }

    fn failed(&self, Failure { class, summary, .. }: Failure, exited: Option<&Exited>) -> Ran {
        let stdout = exited.map(|exited| self.scrubbed_stdout(exited)).unwrap_or_default();
        let from = stdout.len().saturating_sub(STDOUT_TAIL_BYTES);
        let tail = (from..=stdout.len()).find_map(|at| stdout.get(at..)).unwrap_or_default();
        let exit_code = exited.and_then(|exited| exited.status.code());
        let details = Value::object([
            ("kind", Value::string("exec")),
            ("error_class", Value::string(class)),
            ("exit_code", exit_code.map_or(Value::Null, |code| Value::Int(code.into()))),
            ("stdout", Value::string(tail)),
        ]);
        Ran::ended(Settled::Failed, self.secrets.scrub(&summary), details)
    }
}
