//! Shrinks a case for a binary. The oracle is cheap and the binary is not, so the oracle first
//! takes out all that it can tell is idle, and no edit that has failed is tried again.

use super::{Pass, edits, reduce, sweep};
use crate::binary::{Action, Probe, Unrunnable};
use crate::target::{Budget, Fault};
use serde_json::json;
use std::collections::BTreeSet;
use whip_conformance::differential::DivergenceKind;
use whip_core::state::Settled;

pub(crate) fn probe(
    probe: &Probe,
    fault: &Fault,
    budget: &Budget,
    run: impl Fn(&Probe) -> Option<Fault>,
) -> Probe {
    let fails = |probe: &Probe| budget.shows(fault, || run(probe));
    let suspect = fault.rule.as_ref().filter(|rule| probe.source.contains(&format!(" {rule}\n")));
    let is_suspect = |rule: &str| suspect.is_none_or(|it| it == rule);
    let is_rejection = fault.kind == DivergenceKind::Rejection;
    // An edit must keep the compiler's verdict, and the suspect firing if it did.
    let outline = |probe: &Probe| match probe.dry_run() {
        Ok(played) => Some(Ok(is_rejection || played.commits.iter().any(|it| is_suspect(&it.0)))),
        Err(Unrunnable::Rejected(codes)) => Some(Err(codes)),
        Err(Unrunnable::Unsuitable) => None,
    };
    let wanted = outline(probe);
    let mut leap = without_idle_parts(probe, is_suspect);
    if is_rejection {
        leap.script.clear();
    }
    let best = if leap != *probe && fails(&leap) { leap } else { probe.clone() };

    let passes: [Pass<Probe>; 9] = [
        shorter_scripts,
        as_service,
        without_items,
        |probe| with_sources(probe, edits::without_lines(&probe.source, 1)),
        without_a_field,
        from_the_start,
        |probe| with_sources(probe, edits::with_less_inside(&probe.source)),
        shorter_scripts,
        plainer_scripts,
    ];
    let mut failed = BTreeSet::new();
    let still_fails = |best: &Probe, smaller: &Probe| {
        let edit = edit_between(best, smaller);
        !failed.contains(&edit)
            && outline(smaller) == wanted
            && (fails(smaller) || !failed.insert(edit))
    };
    reduce(best, &passes, still_fails, &|| budget.is_spent())
}

/// The lines that an edit touches, before and after, which name it whatever else has changed.
fn edit_between(old: &Probe, new: &Probe) -> String {
    let only_in = |one: &str, other: &str| {
        let mut rest: Vec<&str> = other.lines().map(str::trim).collect();
        let is_new =
            |line: &&str| rest.iter().position(|it| it == line).map(|at| rest.remove(at)).is_none();
        one.lines().map(str::trim).filter(is_new).collect::<Vec<_>>().join("\n")
    };
    let scripts = (old.script != new.script).then_some((&old.script, &new.script));
    format!("{:?}", (only_in(&old.source, &new.source), only_in(&new.source, &old.source), scripts))
}

/// Takes out the declarations, fields and commands without which the rules that `matter` commit
/// the same. Those rules stay, even if they never fire.
pub(crate) fn without_idle_parts(probe: &Probe, matters: impl Fn(&str) -> bool) -> Probe {
    let behaviour = |probe: &Probe| {
        let commits = probe.dry_run().ok()?.commits.into_iter();
        let lines = probe.source.lines().map(|line| line.trim_start_matches("@external "));
        let rules =
            lines.filter_map(|line| line.strip_prefix("rule ").or(line.strip_prefix("flow ")));
        let rules = rules.filter(|rule| matters(rule)).count();
        Some((rules, commits.filter(|(rule, _)| matters(rule)).collect::<Vec<_>>()))
    };
    let Some(wanted) = behaviour(probe) else { return probe.clone() };
    let mut probe = probe.clone();
    drop_idle_actions(&mut probe);
    let is_same = |_: &Probe, smaller: &Probe| behaviour(smaller).as_ref() == Some(&wanted);
    let mut probe =
        sweep(probe, &[without_items, without_a_field, without_items], is_same, &|| false);
    drop_idle_actions(&mut probe);
    probe
}

/// A step after something that moved stays, and so does a pass on a held instance, to show that
/// the binary does nothing either.
fn drop_idle_actions(probe: &mut Probe) {
    let Ok(dry_run) = probe.dry_run() else { return };
    let (mut script, mut has_changed) = (vec![], true);
    let has_signals = probe.source.contains("\nsignal ");
    for (at, action) in probe.script.iter().enumerate() {
        let is_kept = match action {
            Action::Step => std::mem::take(&mut has_changed) || dry_run.moved[at],
            Action::Worker(_) => {
                dry_run.moved[at] || matches!(script.last(), Some(Action::Pause | Action::Cancel))
            }
            Action::Sleep => dry_run.moved.get(at + 1) == Some(&true),
            Action::Signal { .. } => has_signals,
            _ => true,
        };
        has_changed |= is_kept && *action != Action::Step;
        script.extend(is_kept.then(|| action.clone()));
    }
    probe.script = script;
}

/// An input goes with its declaration, and a field of one with the class's field.
fn with_sources(probe: &Probe, sources: Vec<String>) -> Vec<Probe> {
    let with = |source: String| {
        let words: BTreeSet<_> =
            source.split(|it: char| !it.is_alphanumeric() && it != '_').collect();
        let mut input = probe.input.clone();
        if let Some(inputs) = input.as_object_mut() {
            inputs.retain(|name, _| words.contains(&**name));
            let classes = inputs.values_mut().filter_map(|it| it.as_object_mut());
            classes.for_each(|fields| fields.retain(|name, _| words.contains(&**name)));
        }
        Probe { source: source.clone(), input, script: probe.script.clone() }
    };
    sources.into_iter().map(with).collect()
}

fn without_items(probe: &Probe) -> Vec<Probe> {
    with_sources(probe, edits::without_items(&probe.source))
}

fn without_a_field(probe: &Probe) -> Vec<Probe> {
    with_sources(probe, edits::without_a_field(&probe.source))
}

/// A service needs no terminal, so the rule that has one can then go.
fn as_service(probe: &Probe) -> Vec<Probe> {
    let source = probe.source.starts_with("workflow").then(|| format!("@service {}", probe.source));
    with_sources(probe, Vec::from_iter(source))
}

/// A rule with no clause fires once, and needs no table.
fn from_the_start(probe: &Probe) -> Vec<Probe> {
    let clauses =
        probe.source.lines().filter(|line| line.starts_with("  when ") && line.contains(" as "));
    let sources = clauses.map(|line| probe.source.replacen(line, "  when started", 1));
    with_sources(probe, sources.collect())
}

fn shorter_scripts(probe: &Probe) -> Vec<Probe> {
    let script = &probe.script;
    let prefixes = (1..script.len()).filter(|end| script[end - 1] == Action::Step);
    let prefixes = prefixes.map(|end| script[..end].to_vec());
    let gaps = (0..script.len()).rev().filter(|_| script.len() > 1);
    let gaps = gaps.map(|at| [&script[..at], &script[at + 1..]].concat());
    prefixes.chain(gaps).map(|script| Probe { script, ..probe.clone() }).collect()
}

fn plainer_scripts(probe: &Probe) -> Vec<Probe> {
    let plain = |action: &Action| match action {
        Action::Worker(_) => Action::Worker(Settled::Completed),
        other => other.clone(),
    };
    let script = probe.script.iter().map(plain).collect();
    let plainer = [Probe { script, ..probe.clone() }, Probe { input: json!({}), ..probe.clone() }];
    plainer.into_iter().filter(|plainer| plainer != probe).collect()
}
