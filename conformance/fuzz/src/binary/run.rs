//! Runs a probe through a binary's commands, and gives the first thing that is wrong.

use super::content::{self, difference};
use super::differing;
use super::dry_run::Stage;
use super::judge::Judge;
use super::log::log_entries;
use super::probe::{Action, Probe, SLEEP};
use crate::campaign::gist;
use crate::target::Fault;
use serde_json::{Value as Json, json};
use whip_conformance::differential::DivergenceKind;
use whip_conformance::suite::Whip;
use whip_conformance::suite::command_line::{self, complaint};

pub(super) const FILE: &str = "case.whip";

/// The log is read once, at the end, and the other views only if it is right.
pub(super) fn valid(whip: &mut dyn Whip, probe: &Probe, stage: Stage) -> Result<(), Fault> {
    accepted(whip, &[FILE])?;
    if probe.script.is_empty() {
        return Ok(());
    }
    let id = &start(whip, probe)?;
    let mut outcomes = vec![];
    let mut stopped = None;
    for action in &probe.script {
        if *action == Action::Sleep {
            whip.sleep(SLEEP);
            outcomes.push(true);
            continue;
        }
        let fill = |word: String| word.replace("{id}", id).replace("{program}", FILE);
        let words: Vec<_> = action.words().into_iter().map(fill).collect();
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let output = whip.call(&command_line::with_fixture(&words)).map_err(broken)?;
        if !output.succeeded && matches!(action, Action::Step | Action::Worker(_)) {
            stopped = Some(aborted(words[0], &complaint(&output)));
            break;
        }
        outcomes.push(output.succeeded);
    }

    let log = command_line::json(whip, "log", &[id]).map_err(broken)?;
    let signals = stage.program.resources.signals.clone();
    let log = log_entries(&log, |name| signals.contains(name)).map_err(broken)?;
    let mut judge = Judge::new(stage, &log);
    let mut done = probe.script.iter().zip(outcomes);
    while let Some((action, succeeded)) = done.next() {
        let later = done.clone().filter(|(action, succeeded)| *succeeded && action.is_operation());
        judge.follow(action, succeeded, later.count())?;
    }
    stopped.map_or(Ok(()), Err)?;
    let stages = judge.finish()?;

    let mut view = |command| command_line::json(whip, command, &[id]).map_err(broken);
    let views = [view("status")?, view("facts")?, view("effects")?];
    let differences: Option<Vec<_>> = stages.iter().map(|it| view_difference(it, &views)).collect();
    differences.map_or(Ok(()), |mut all| Err(differing(all.swap_remove(0))))
}

fn start(whip: &mut dyn Whip, probe: &Probe) -> Result<String, Fault> {
    let input = probe.input.to_string();
    let output = whip.call(&["--json", "start", FILE, "--input", &input]).map_err(broken)?;
    if !output.succeeded {
        return Err(aborted("start", &complaint(&output)));
    }
    let started = command_line::parsed("start", &output).map_err(broken)?;
    let id = started["instance_id"].as_str().map(String::from);
    id.ok_or_else(|| broken("`start` printed no `instance_id`".into()))
}

/// `check` must accept the program that these arguments name.
pub(crate) fn accepted(whip: &mut dyn Whip, program: &[&str]) -> Result<(), Fault> {
    let Some(codes) = command_line::check(whip, program).map_err(broken)? else { return Ok(()) };
    let code = codes.first().map_or("", String::as_str);
    let parts: Vec<_> = code.split('.').take(3).map(gist).collect();
    let message =
        first_line(&complaint(&whip.call(&[&["check"], program].concat()).map_err(broken)?));
    let report = format!("a valid program is rejected: {message}");
    Err(Fault::new(DivergenceKind::Rejection, format!("rejected.{}", parts.join(".")), report))
}

fn aborted(command: &str, message: &str) -> Fault {
    let line = first_line(message);
    // A message goes from what was being done to what went wrong, which may be a list.
    let reason = gist(line.rsplit(": ").flat_map(|it| it.split("; ")).next().unwrap_or_default());
    differing((format!("aborted.{command}.{reason}"), format!("`{command}` fails: {line}")))
}

fn first_line(message: &str) -> String {
    let is_warning = |line: &&str| line.starts_with("warning") || line.starts_with(' ');
    let mut lines = message.lines().filter(|line| !line.is_empty());
    format!("{:.300}", lines.find(|line| !is_warning(line)).unwrap_or(message))
}

/// A command that crashed, hung or printed garbage. The problem starts with its name in backticks.
pub(crate) fn broken(problem: String) -> Fault {
    let command = gist(problem.split('`').nth(1).unwrap_or_default());
    let (kind, symptom) = match problem.lines().next().unwrap_or_default() {
        line if line.contains("` gave no answer") => (DivergenceKind::Unanswered, "hang"),
        line if line.contains("` crashed") => (DivergenceKind::Panic, "crash"),
        _ => (DivergenceKind::Difference, "garbage"),
    };
    Fault::new(kind, format!("{symptom}.{command}"), problem)
}

fn view_difference(
    stage: &Stage,
    [status, facts, effects]: &[Json; 3],
) -> Option<(String, String)> {
    let state = stage.state();
    let rows = |view: &Json| view.as_array().cloned().unwrap_or_default().into_iter();
    let end = |status: Json, payload: &Json| {
        [json!([status, whip_conformance::suite::canonical(payload)])]
    };
    let payload = state.terminal.as_ref().map_or(Json::Null, |it| it.payload.to_plain());
    let ours = end(json!(state.status), &payload);
    let theirs = end(status["instance"]["status"].clone(), &status["workflow_terminal"]["payload"]);
    let seen_facts = rows(facts).filter_map(|fact| {
        let name = fact["name"].as_str().unwrap_or_default();
        content::is_declared(name).then(|| content::fact(name, &fact["value"]))
    });
    let listed = content::listed(&stage.program, &state.effects);
    let our_effects: Vec<_> = listed.map(|it| json!([it.request.kind, it.status.name()])).collect();
    let seen_effects: Vec<_> = rows(effects).map(|it| json!([it["kind"], it["status"]])).collect();
    let views = [
        ("status", difference("ending", &ours, &theirs)),
        (
            "facts",
            difference("fact", &content::declared_facts(&state), &Vec::from_iter(seen_facts)),
        ),
        ("effects", difference("effect", &our_effects, &seen_effects)),
    ];
    views.into_iter().find_map(|(view, difference)| {
        let (symptom, report) = difference?;
        Some((format!("view.{symptom}"), format!("the log is right, but in `{view}` {report}")))
    })
}
