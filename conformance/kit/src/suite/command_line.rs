//! Runs a case as a user would: through the commands of `whip`, with `--json`.

use super::observation::{Ending, Observation};
use super::{Case, write_file};
use crate::adapter::Source;
use serde_json::Value as Json;
use std::path::Path;
use std::time::Duration;

/// A `whip` for one case, with the case's environment and an empty folder, store and workspace.
pub trait Whip {
    /// The working directory.
    fn folder(&self) -> &Path;

    /// Writes a file below the working directory.
    fn place(&mut self, path: &Path, contents: &[u8]) -> std::io::Result<()> {
        write_file(&self.folder().join(path), contents)
    }

    /// The error is a crash, a hang or a flood of output, which is never a refusal.
    fn call(&mut self, arguments: &[&str]) -> Result<Output, String>;

    fn sleep(&mut self, length: Duration);
}

pub struct Output {
    pub succeeded: bool,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

pub fn observe(case: &Case, whip: &mut dyn Whip) -> Result<Observation, String> {
    let description = &case.description;
    let file = case.file_name();
    let beside = case.files.iter().map(|(path, contents)| (&**path, &**contents));
    for (path, contents) in beside.chain([(Path::new(&file), case.source.as_bytes())]) {
        whip.place(path, contents).map_err(|e| format!("cannot write {}: {e}", path.display()))?;
    }
    if description.expect.tests.is_some() {
        let output = whip.call(&["test", &file])?;
        let printed = String::from_utf8_lossy(&output.stdout).into_owned() + &complaint(&output);
        return Ok(Observation::Tested { passed: output.succeeded, printed });
    }
    let mut program = vec![&*file];
    program.extend(description.root.iter().flat_map(|root| ["--root", root]));

    let flags = description.check_args.iter().map(String::as_str);
    let checked: Vec<&str> = program.iter().copied().chain(flags).collect();
    if let Some(codes) = check(whip, &checked)? {
        return Ok(Observation::Rejected(codes));
    }
    if description.expect.warning.is_some() {
        // Not every implementation has them in its JSON.
        let shown = complaint(&whip.call(&[&["check"], &checked[..]].concat())?);
        let code = |line: &str| Some(line.strip_prefix("warning[")?.split_once(']')?.0.into());
        return Ok(Observation::Accepted(shown.lines().filter_map(code).collect()));
    }
    if case.is_about_checking() {
        return Ok(Observation::Accepted(vec![]));
    }

    let input = description.input.as_ref().map(Json::to_string);
    program.extend(input.iter().flat_map(|input| ["--input", input]));
    program.extend(description.args.iter().map(String::as_str));
    // Not every implementation has `dev`.
    if !description.start_only {
        program.extend(["--until", "idle"]);
        if !program.contains(&"--provider") {
            program.extend(["--provider", "fixture"]);
        }
    }
    let started = json(whip, if description.start_only { "start" } else { "run" }, &program)?;
    let id = started["instance_id"].as_str().ok_or(format!("no instance started: {started}"))?;
    description.script.iter().try_for_each(|line| perform(whip, line, id, &file))?;

    let status = json(whip, "status", &[id])?;
    let mut ending = Ending::default();
    let name = status["instance"]["status"].as_str();
    ending.status = name.ok_or("`status` printed no `instance.status`")?.into();
    ending.terminal = status["workflow_terminal"]["payload"].clone();
    for fact in &list(whip, "facts", id)? {
        ending.add_fact(text(&fact["name"]), fact["value"].clone());
    }
    for effect in &list(whip, "effects", id)? {
        ending.add_effect(text(&effect["kind"]), text(&effect["status"]));
        ending.requests.push(super::request(
            text(&effect["kind"]),
            &effect["target"],
            &effect["input"],
        ));
    }
    Ok(Observation::Ran(ending))
}

/// Writes a source's files, and gives the arguments that name its program.
pub fn place_source<'a>(whip: &mut dyn Whip, source: &'a Source) -> Result<Vec<&'a str>, String> {
    for (path, text) in source.files.iter().chain([(&source.path, &source.text)]) {
        let placed = whip.place(Path::new(path), text.as_bytes());
        placed.map_err(|error| format!("cannot write {path}: {error}"))?;
    }
    let root = source.root.iter().flat_map(|root| ["--root", root]);
    Ok([&*source.path].into_iter().chain(root).collect())
}

pub(super) fn check_source(
    whip: &mut dyn Whip,
    source: &Source,
) -> Result<Option<Vec<String>>, String> {
    let arguments = place_source(whip, source)?;
    check(whip, &arguments)
}

/// The codes of the errors, if `check` rejects the program. Its JSON and its exit code must agree.
pub fn check(whip: &mut dyn Whip, arguments: &[&str]) -> Result<Option<Vec<String>>, String> {
    let output = whip.call(&[&["--json", "check"], arguments].concat())?;
    let checked = &parsed("check", &output)?[0];
    match (text(&checked["status"]), output.succeeded) {
        ("ok", true) => Ok(None),
        ("error", false) => {
            let errors =
                items(&checked["error"]["diagnostics"]).filter(|d| d["severity"] == "error");
            Ok(Some(errors.map(|d| text(&d["code"]).into()).collect()))
        }
        (_, true) => Err("`check` succeeded, but printed no status `ok`".into()),
        (_, false) => {
            Err(format!("`check` failed, but printed no status `error`: {}", complaint(&output)))
        }
    }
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
    match whip.call(&with_fixture(arguments))? {
        output if output.succeeded == must_succeed => Ok(()),
        _ if !must_succeed => Err(format!("`{}` was not refused", arguments.join(" "))),
        output => Err(format!("`{}` failed: {}", arguments.join(" "), complaint(&output))),
    }
}

/// A case's worker is given the fixture, unless it names its provider.
pub fn with_fixture<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    let lacks = arguments.first() == Some(&"worker") && !arguments.contains(&"--provider");
    [arguments, if lacks { &["--provider", "fixture"] } else { &[] }].concat()
}

/// What a command prints with `--json`, whatever its exit code.
pub fn json(whip: &mut dyn Whip, command: &str, arguments: &[&str]) -> Result<Json, String> {
    parsed(command, &whip.call(&[&["--json", command], arguments].concat())?)
}

fn list(whip: &mut dyn Whip, command: &str, id: &str) -> Result<Vec<Json>, String> {
    match json(whip, command, &[id])? {
        Json::Array(items) => Ok(items),
        other => Err(format!("`{command}` printed no array: {:.200}", other.to_string())),
    }
}

pub fn parsed(command: &str, output: &Output) -> Result<Json, String> {
    let printed = whip_core::json::read(&String::from_utf8_lossy(&output.stdout));
    printed.map_err(|_| format!("`{command}` printed no JSON: {}", complaint(output)))
}

pub fn complaint(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).trim().into()
}

fn items(array: &Json) -> impl Iterator<Item = &Json> {
    array.as_array().into_iter().flatten()
}

fn text(string: &Json) -> &str {
    string.as_str().unwrap_or_default()
}
