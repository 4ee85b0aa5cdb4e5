//! Runs a case as a user would: through the commands of `whip`, with `--json`.

use super::Case;
use super::observation::{Ending, Observation};
use serde_json::Value as Json;
use std::path::Path;
use std::time::Duration;

/// A `whip` for one case, with the case's environment and an empty folder, store and workspace.
pub trait Whip {
    /// Writes a file below the working directory.
    fn place(&mut self, path: &Path, contents: &[u8]) -> std::io::Result<()>;

    fn call(&mut self, arguments: &[&str]) -> Output;

    fn sleep(&mut self, length: Duration);
}

pub struct Output {
    pub succeeded: bool,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

pub fn observe(case: &Case, whip: &mut dyn Whip) -> Result<Observation, String> {
    let description = &case.description;
    // Under its own name, since an included file may name it in turn.
    let file = format!("{}.whip", case.name.rsplit('/').next().unwrap_or_default());
    let beside = case.files.iter().map(|(path, contents)| (&**path, *contents));
    for (path, contents) in beside.chain([(Path::new(&file), case.source.as_bytes())]) {
        whip.place(path, contents).map_err(|e| format!("cannot write {}: {e}", path.display()))?;
    }
    if description.expect.tests.is_some() {
        let output = whip.call(&["test", &file]);
        let printed = String::from_utf8_lossy(&output.stdout).into_owned() + &complaint(&output);
        return Ok(Observation::Tested { passed: output.succeeded, printed });
    }
    let mut program = vec![&*file];
    program.extend(description.root.iter().flat_map(|root| ["--root", root]));

    let flags = description.check_args.iter().map(String::as_str);
    let checked =
        &json(whip, "check", &program.iter().copied().chain(flags).collect::<Vec<_>>())?[0];
    if checked["status"] != "ok" {
        let errors = items(&checked["error"]["diagnostics"]).filter(|d| d["severity"] == "error");
        return Ok(Observation::Rejected(errors.map(|d| text(&d["code"]).into()).collect()));
    }
    if description.expect.check.is_some() {
        return Ok(Observation::Accepted);
    }

    let input = description.input.as_ref().map(Json::to_string);
    program.extend(input.iter().flat_map(|input| ["--input", input]));
    program.extend(description.args.iter().map(String::as_str));
    let started = json(whip, if description.start_only { "start" } else { "dev" }, &program)?;
    let id = started["instance_id"].as_str().ok_or(format!("no instance started: {started}"))?;
    description.script.iter().try_for_each(|line| perform(whip, line, id, &file))?;

    let status = json(whip, "status", &[id])?;
    let mut ending = Ending::default();
    ending.status = text(&status["instance"]["status"]).into();
    ending.terminal = status["workflow_terminal"]["payload"].clone();
    for fact in items(&json(whip, "facts", &[id])?) {
        ending.add_fact(text(&fact["name"]), fact["value"].clone());
    }
    for effect in items(&json(whip, "effects", &[id])?) {
        ending.add_effect(text(&effect["kind"]), text(&effect["status"]));
    }
    Ok(Observation::Ran(ending))
}

/// One line of a script: a command, a command that must be refused, or a sleep.
fn perform(whip: &mut dyn Whip, line: &[String], id: &str, program: &str) -> Result<(), String> {
    let filled = |word: &String| word.replace("{id}", id).replace("{program}", program);
    let words: Vec<String> = line.iter().map(filled).collect();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let (arguments, must_succeed) = match words.as_slice() {
        ["sleep", seconds] => {
            let length = seconds.parse().ok().and_then(|s| Duration::try_from_secs_f64(s).ok());
            whip.sleep(length.ok_or(format!("cannot sleep for {seconds} seconds"))?);
            return Ok(());
        }
        ["!", arguments @ ..] => (arguments, false),
        arguments => (arguments, true),
    };
    match whip.call(arguments) {
        output if output.succeeded == must_succeed => Ok(()),
        _ if !must_succeed => Err(format!("`{}` was not refused", arguments.join(" "))),
        output => Err(format!("`{}` failed: {}", arguments.join(" "), complaint(&output))),
    }
}

fn json(whip: &mut dyn Whip, command: &str, arguments: &[&str]) -> Result<Json, String> {
    let output = whip.call(&[&["--json", command], arguments].concat());
    let printed = whip_core::json::read(&String::from_utf8_lossy(&output.stdout));
    printed.map_err(|_| format!("`{command}` printed no JSON: {}", complaint(&output)))
}

fn complaint(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).trim().into()
}

fn items(array: &Json) -> impl Iterator<Item = &Json> {
    array.as_array().into_iter().flatten()
}

fn text(string: &Json) -> &str {
    string.as_str().unwrap_or_default()
}
