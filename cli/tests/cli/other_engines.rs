//! Faults that other workflow and rule engines have had. `docs/operator/operations.md` lists them.

use crate::Folder;
use serde_json::json;
use std::collections::BTreeSet;
use std::sync::Arc;
use whip_core::command::Command;
use whip_core::ir::Program;
use whip_core::kernel::Kernel;
use whip_core::state::{Outcome, Settled, Snapshot};
use whip_core::value::Value;
use whip_engine::clock::SystemClock;
use whip_engine::instance::{Environment, Instance};
use whip_engine::log::Log;
use whip_optimized::{Optimized, Switches};
use whip_reference::Reference;
use whip_store::SqlStore;

const STEP: Command = Command::Step { now: 0, limit: 100 };

const SIBLINGS: &str = r#"@service workflow Siblings
    class Job { n int }
    class Seen { n int  by string  said string }
    agent helper { provider fixture  profile "no-repo"  capacity 4 }
    table jobs as Job [ { n 1 } { n 2 } ]
    rule ask when Job as job => {
      tell helper as a "same"
      tell helper as b "same"
      after a succeeds { record Seen { n job.n  by "a"  said a.summary } }
      after b succeeds { record Seen { n job.n  by "b"  said b.summary } }
    }"#;

impl Folder {
    fn sqlite_store(&self) -> SqlStore {
        SqlStore::open(&self.path(".whipplescript/store.sqlite")).unwrap()
    }

    /// Gives kernel commands to a stored instance, for an order that no worker would take. Gives
    /// the live state after each, with the length of the log at that point.
    pub fn execute(
        &self,
        id: &str,
        commands: impl IntoIterator<Item = Command>,
    ) -> Vec<(u64, Snapshot)> {
        let store = self.sqlite_store();
        let kernel = |program| Box::new(Optimized::new(program)) as Box<dyn Kernel>;
        let environment = Environment { store: Some(&store), clock: &SystemClock, kernel: &kernel };
        let mut instance = Instance::open(environment, id).unwrap();
        let execute = |command| {
            instance.execute(&command).unwrap();
            (instance.sequence(), instance.kernel().export().unwrap())
        };
        commands.into_iter().map(execute).collect()
    }
}

pub fn claim(effect: u64) -> Command {
    Command::Claim { effect, now: 0, provider: "p".into(), worker: "w".into() }
}

/// Runs the four turns at once, and settles the last first.
fn settled_in_reverse() -> (Folder, String, Vec<(u64, Snapshot)>) {
    let folder = Folder::with(SIBLINGS);
    let id = folder.instance(&["start", "main.whip"]);
    let settle = |effect| {
        let summary = format!("answer {effect}").into();
        let outcome = Outcome { status: Settled::Completed, summary, value: Value::Null };
        [Command::Settle { effect, attempt: 1, generation: 0, outcome }, STEP]
    };
    let commands =
        [STEP].into_iter().chain((1..=4).map(claim)).chain((1..=4).rev().flat_map(settle));
    let states = folder.execute(&id, commands);
    (folder, id, states)
}

#[test]
fn a_rewound_timeline_inherits_no_answer() {
    let folder = Folder::with(
        r#"use std.script  @service workflow Ask
        class Answer { says string }
        rule ask when started => {
          exec "cat answer.json" -> Answer as asked
          after asked succeeds as it { record Answer { says it.says } }
        }"#,
    );
    let id = &folder.instance(&["start", "main.whip"]);
    folder.json(&["checkpoint", id, "--cut-id", "unasked"]);
    folder.json(&["step", id]);
    folder.json(&["checkpoint", id, "--cut-id", "asked"]);
    let answer = |says: &str| {
        folder.write("answer.json", json!({"says": says}).to_string());
        folder.json(&["step", id]);
        folder.whip_with(&[(crate::ALLOW, "cat *")], &["worker", id]).assert_fails(0, "");
        folder.json(&["step", id]);
        assert_eq!(folder.facts(id, "Answer"), json!([{"says": says}]));
        folder.effect(id, "effect_id")
    };
    let mut keys = BTreeSet::from([answer("yes")]);
    for cut in ["asked", "unasked"] {
        folder.json(&["restore", id, cut]);
        assert!(keys.insert(answer("no")));
    }
    assert_eq!(folder.count(&["runs", id]), 3);
    folder.assert_prints(&["log", id], r#"record Answer {"says":"yes"}"#);
}

#[test]
fn siblings_share_no_identity() {
    let (folder, id, _) = &settled_in_reverse();
    let keys = folder.listed(&["effects", id], "effect_id");
    assert_eq!(
        BTreeSet::from_iter(keys.as_array().unwrap().iter().map(|key| key.as_str())).len(),
        4
    );
    let seen = |n, by, said| json!({"n": n, "by": by, "said": format!("answer {said}")});
    let all = json!([seen(2, "b", 4), seen(2, "a", 3), seen(1, "b", 2), seen(1, "a", 1)]);
    assert_eq!(folder.facts(id, "Seen"), all);
}

#[test]
fn replay_reorders_no_completions() {
    let (folder, id, states) = &settled_in_reverse();
    let store = folder.sqlite_store();
    let log = Log::open(&store, id).unwrap();
    for (length, live) in states {
        for mut kernel in kernels(&log.program) {
            let replay = |entry: &whip_store::Entry| match entry.sequence <= *length {
                true => kernel.replay(&entry.event),
                false => Ok(()),
            };
            log.fold_all(replay).unwrap();
            assert_eq!(kernel.export().as_ref(), Some(live), "after {length} events");
        }
    }
    folder.assert_lawful(id);
}

/// The oracle, and the optimized kernel with and without its indexes.
fn kernels(program: &Arc<Program>) -> [Box<dyn Kernel>; 3] {
    let unindexed =
        Switches::NAMES.iter().fold(Switches::default(), |all, it| all.without(it).unwrap());
    [
        Box::new(Reference::new(program.clone())),
        Box::new(Optimized::new(program.clone())),
        Box::new(Optimized::with_switches(program.clone(), unindexed)),
    ]
}

#[test]
fn the_index_agrees_with_equality() {
    // 2^53 + 1 is no double, and rounds to 2^53. The second rule looks up -0.0.
    let source = "@service workflow Join
        class Whole { n int }
        class Real { x float }
        class Pair { n int }
        table wholes as Whole [ { n 2 } { n 3 } { n 0 } { n 9007199254740992 } { n 9007199254740993 } ]
        table reals as Real [ { x 2.0 } { x 3.5 } { x 0.0 } { x 9007199254740992.0 } ]
        rule join when Real as r when Whole as w where w.n == r.x => { record Pair { n w.n } }
        rule negated when Real as r when Whole as w where w.n == r.x * (0 - 1) => { record Pair { n w.n + 100 } }";
    let program = Arc::new(whip_compiler::compile(source, None).program.unwrap());
    for mut kernel in kernels(&program) {
        let input = Value::Object(Default::default());
        for command in [Command::Start { instance: "i".into(), version: "v".into(), input }, STEP] {
            kernel.execute(&command, &mut vec![]).unwrap();
        }
        let facts = kernel.export().unwrap().facts;
        let pairs = facts.iter().filter(|fact| &*fact.name == "Pair");
        let pairs: Vec<_> = pairs.map(|fact| fact.value.field("n").to_plain()).collect();
        assert_eq!(pairs, [2, 0, 1_i64 << 53, 100]);
    }
}

#[test]
fn negation_does_not_go_stale() {
    let folder = Folder::with(
        "use std.ingress  @service workflow Gate
        signal gate.lift { n int }
        signal job.add { n int }
        class Job { n int }
        class Blocker { n int }
        class Ran { n int }
        table jobs as Job [ { n 1 } ]
        table blockers as Blocker [ { n 1 } { n 2 } ]
        rule work when Job as job where empty(Blocker) => { record Ran { n job.n } }
        rule lift when gate.lift as it when Blocker as b where b.n == it.n => { done b }
        rule add when job.add as it => { record Job { n it.n } }",
    );
    let id = &folder.instance(&["dev", "main.whip"]);
    for (name, n, firings) in [("gate.lift", 1, 0), ("gate.lift", 2, 1), ("job.add", 2, 2)] {
        folder.signal(id, name, json!({"n": n}));
        folder.json(&["step", id, "--kernel", "both"]);
        let rules = folder.listed(&["progressions", id], "rule");
        assert_eq!(
            rules.as_array().unwrap().iter().filter(|rule| *rule == "work").count(),
            firings
        );
    }
}
