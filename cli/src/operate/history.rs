//! `progressions` and `evidence`.

use crate::cli::Context;
use crate::failure::{Exit, Failure};
use crate::inspect::Arguments;
use crate::output::{abridged, table, word};
use clap::{Args, Subcommand};
use serde_json::json;
use whip_engine::log::Log;
use whip_engine::view;
use whip_engine::view::ProgressionView;

#[derive(Args)]
#[command(subcommand_negates_reqs = true)]
pub struct EvidenceArguments {
    /// An instance id, as `whip instances` lists them
    #[arg(required = true)]
    id: Option<String>,
    #[command(subcommand)]
    subject: Option<Subject>,
}

#[derive(Subcommand)]
enum Subject {
    /// The same as `evidence ID`
    Instance(Arguments),
}

pub fn progressions(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let firings = view::progressions(&Log::open(&*context.host.store()?, &arguments.id)?)?;
    context.output.succeed(&firings, || {
        let heading = ["FIRING", "RULE", "STATE", "EFFECTS", "MATCHED"];
        table(heading, firings.iter().map(row), "No firings.")
    })
}

fn row(firing: &ProgressionView) -> [String; 5] {
    let effects = firing.effects.iter().map(|effect| format!("{} {}", effect.kind, effect.status));
    let matched = firing.context["bindings"].as_array().into_iter().flatten().map(|fact| {
        let gone = if firing.stale_triggers.contains(fact) { " (gone)" } else { "" };
        format!("{}{gone} {}", word(&fact["name"]), fact["value"])
    });
    let list =
        |items: Vec<String>| if items.is_empty() { "-".into() } else { abridged(items.join(", ")) };
    let (id, rule) = (firing.firing_id.clone(), firing.rule.to_string());
    [id, rule, firing.state.into(), list(effects.collect()), list(matched.collect())]
}

pub fn evidence(arguments: &EvidenceArguments, context: &mut Context) -> Result<Exit, Failure> {
    let named = arguments.subject.as_ref().map(|Subject::Instance(instance)| &instance.id);
    let id = named.or(arguments.id.as_ref()).expect("the parser requires one of them");
    let all = view::evidence(&Log::open(&*context.host.store()?, id)?)?;
    context.output.succeed(&json!({"instance_id": id, "evidence": all}), || {
        let rows = all.iter().map(|it| {
            [it.evidence_id.clone(), it.kind.into(), it.subject_id.clone(), abridged(&it.summary)]
        });
        table(["EVIDENCE", "KIND", "SUBJECT", "SUMMARY"], rows, "No evidence.")
    })
}
