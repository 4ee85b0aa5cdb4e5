//! `exec`: a shell command that the allow-list admits, or a script that a manifest pins.

mod manifest;
mod process;
mod shell;

pub use manifest::{Manifest, Pinned};
pub use process::run as run_command;
pub use process::{
    Exited, GRACE, PATIENCE, kill_group, last_errors, own_group, signal_group, supervise,
};

use crate::document;
use crate::ran::Ran;
use rustix::process::Signal;
use shell::Script;
use std::collections::BTreeMap;
use std::path::Path;
use whip_core::decode;
use whip_core::ir::{Program, Request, Type};
use whip_core::state::{BlockCategory, Obstacle, Requested, Settled};
use whip_core::value::Value;

/// What may run. With a manifest, that is its scripts and nothing else.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    allow: Vec<String>,
    manifest: Option<Manifest>,
    variables: BTreeMap<String, String>,
}

/// Why a command gave no result.
pub struct Failure {
    pub class: &'static str,
    pub summary: String,
    exit_code: Option<i64>,
}

impl Failure {
    fn new(class: &'static str, summary: impl Into<String>) -> Self {
        Self { class, summary: summary.into(), exit_code: None }
    }
}

impl Policy {
    /// `variables` is the whole environment of a command, and where a script's `env:` names look.
    pub fn new(
        allow: Option<&str>,
        manifest: Option<Manifest>,
        variables: BTreeMap<String, String>,
    ) -> Self {
        let entries = allow.unwrap_or_default().split(':').map(str::trim);
        let allow = entries.filter(|entry| !entry.is_empty()).map(String::from).collect();
        Self { allow, manifest, variables }
    }

    /// What this worker lacks to run the effect at all. Another worker may have it.
    pub fn obstacle(&self, effect: &Requested) -> Option<Obstacle> {
        let detail = match (&effect.target, &self.manifest) {
            (None, Some(_)) => "the hosted profile runs no shell command".into(),
            (None, None) if self.allow.is_empty() => {
                "no command is allowed; list some in WHIPPLESCRIPT_EXEC_ALLOW".into()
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

    /// Runs the effect in `directory`, until it ends or `stop` gives a signal for it.
    pub fn run(
        &self,
        directory: &Path,
        program: &Program,
        request: &Request,
        effect: &Requested,
        stop: &dyn Fn() -> Option<Signal>,
    ) -> Ran {
        let exited = self.execute(directory, effect, stop);
        let result = exited.and_then(|exited| result(program, &request.output, effect, exited));
        result.unwrap_or_else(|Failure { class, summary, exit_code }| {
            let details = Value::object([
                ("kind", Value::string("exec")),
                ("error_class", Value::string(class)),
                ("exit_code", exit_code.map_or(Value::Null, Value::Int)),
            ]);
            Ran::ended(Settled::Failed, summary, details)
        })
    }

    fn execute(
        &self,
        directory: &Path,
        effect: &Requested,
        stop: &dyn Fn() -> Option<Signal>,
    ) -> Result<Exited, Failure> {
        if let Some(obstacle) = self.obstacle(effect) {
            return Err(Failure::new("not_allowed", &*obstacle.detail));
        }
        if let (Some(name), Some(manifest)) = (&effect.target, &self.manifest) {
            let (command, _copy) = manifest.verified(name, directory, &self.variables)?;
            let stdin = effect.input.field("stdin").to_plain().to_string();
            return process::run(&command.dir(directory).stdin_bytes(stdin), stop);
        }
        let script = Script::new(effect.input.field("parts"))?;
        script.check_allowed(&self.allow)?;
        process::run(&script.command(&self.variables).dir(directory).stdin_null(), stop)
    }
}

fn result(
    program: &Program,
    output: &Type,
    effect: &Requested,
    Exited { status, stdout, last_errors }: Exited,
) -> Result<Ran, Failure> {
    if !status.success() {
        let summary = format!("the command ended with {status}\n{last_errors}").trim_end().into();
        let exit_code = status.code().map(i64::from);
        return Err(Failure { class: "nonzero_exit", summary, exit_code });
    }
    let misfit = |problem| Failure {
        exit_code: Some(0),
        ..Failure::new("invalid_output", format!("the command's output does not fit: {problem}"))
    };
    let mut facts = vec![];
    let text = || document::text(&stdout).map_err(misfit);
    let value = if let Some(class) = effect.input.field("each").as_str() {
        let (text, ty) = (text()?, Type::Class(class.into()));
        let is_array = text.trim_start().starts_with('[');
        let rows = if is_array { document::array(text) } else { document::lines(text) };
        for (place, row) in rows.map_err(misfit)? {
            let row = decode::typed(program, &ty, &row);
            facts.push((class.into(), row.map_err(|why| misfit(format!("{place}: {why}")))?));
        }
        plain(&stdout)
    } else if *effect.input.field("parse") == Value::Bool(true) {
        let json = document::value(text()?).map_err(misfit)?;
        decode::typed(program, output, &json).map_err(|why| misfit(why.to_string()))?
    } else {
        plain(&stdout)
    };
    Ok(Ran { facts, ..Ran::completed("the command succeeded".into(), value) })
}

fn plain(stdout: &[u8]) -> Value {
    let stdout = Value::string(String::from_utf8_lossy(stdout));
    Value::object([("exit_code", Value::Int(0)), ("stdout", stdout)])
}
