//! How many calls wait for an endpoint at once.

use super::Style;
use crate::Background;
use crate::Folder;
use crate::standin::{Reply, StandIn};
use crate::workers::wait_until;

/// The turn comes last, and goes to another endpoint.
fn source(calls: usize) -> String {
    let rows: String = (0..calls).map(|n| format!("{{ n {n} }} ")).collect();
    format!(
        r#"@service
workflow Main
class Item {{ n int }}
table items as Item [ {rows} ]
agent helper {{ provider owned }}
rule ask when Item as item => {{ prompt "Say {{{{ item.n }}}}" as said }}
rule last when started => {{ tell helper "Go" }}"#
    )
}

/// `model` never answers, and `owned` does.
fn crowd(calls: usize, settings: &str) -> (Folder, StandIn, StandIn) {
    let (folder, slow) =
        Style::Openai.serving_with(settings, &source(calls), vec![Reply::Hang; 99]);
    let quick = StandIn::answering(|_| Style::Openai.says("Gone").into());
    let both = folder.read("whip.toml");
    let (model, owned) = both.split_at(both.find("[endpoints.owned]").unwrap());
    folder.write("whip.toml", model.to_string() + &owned.replace(&slow.url(), &quick.url()));
    (folder, slow, quick)
}

fn work(folder: &Folder, arguments: &[&str]) -> Background {
    let mut command = folder.real_command(arguments);
    Background::of(command.env("WHIPPLESCRIPT_WORKER_CONCURRENCY", "1"))
}

/// The calls of the instance that have been claimed.
fn claimed(folder: &Folder, id: &str) -> usize {
    let runs = folder.json(&["runs", id]);
    runs.as_array().unwrap().iter().filter(|run| run["provider"] == "model").count()
}

#[test]
fn an_endpoint_takes_64_calls_and_holds_up_no_other() {
    let (folder, slow, quick) = crowd(70, "");
    let id = &folder.stepped(&[]);
    let _worker = work(&folder, &["worker", id]);
    wait_until(|| slow.requests().len() >= 64 && quick.requests().len() == 1);
    assert_eq!(claimed(&folder, id), 64);
}

#[test]
fn the_bound_is_shared_by_a_followers_instances() {
    let (folder, slow, quick) = crowd(3, "concurrency = 3");
    let ids = [0; 2].map(|_| folder.instance(&["start", "main.whip"]));
    let _worker = work(&folder, &["worker", "--follow"]);
    wait_until(|| slow.requests().len() >= 3 && quick.requests().len() == 2);
    let counts = ids.each_ref().map(|id| claimed(&folder, id));
    assert_eq!(counts[0] + counts[1], 3);
    folder.json(&["cancel", &ids[usize::from(counts[0] == 0)]]);
    wait_until(|| slow.requests().len() >= 6);
}
