//! What users read of an instance follows its restores, forks, revisions and lost runs.

use crate::{World, compile, step};
use serde_json::{Value as Json, json};
use std::ops::ControlFlow;
use whip_core::command::{CancelPolicy, Command};
use whip_engine::instance::Instance;
use whip_engine::log::Log;
use whip_engine::view::Status;
use whip_engine::view::{Lifecycle, LiveFacts, narrate, narrate_sweeping};
use whip_store::Store;

const ASK: &str = r#"@service workflow Main
    class Answer { text string }
    agent helper { provider fixture  profile "no-repo"  capacity 1 }
    rule ask when started => {
      tell helper as turn "Why?"
      after turn succeeds { record Answer { text "old" } }
    }"#;

/// Gives `test` an instance whose turn is queued.
fn with_queued_turn(test: impl Fn(&dyn Store, Instance)) {
    let world = World::new();
    let mut instance = world.start(ASK);
    step(&mut instance);
    test(&*world.store, instance);
}

fn send(instance: &mut Instance, command: Json) {
    let command: Command = serde_json::from_value(command).unwrap();
    instance.execute(&command).unwrap();
}

fn answer(instance: &mut Instance) {
    assert_eq!(World::new().driver().work(instance).unwrap().ran_effects, 1);
    step(instance);
}

fn log<'a>(store: &'a dyn Store, instance: &Instance) -> Log<'a> {
    Log::open(store, &instance.lifecycle().id).unwrap()
}

fn answers(log: &Log) -> Vec<Json> {
    let facts = LiveFacts::read(log).unwrap();
    facts.iter().filter(|fact| &*fact.name == "Answer").map(|fact| fact.value).collect()
}

fn payloads(log: &Log, event_type: &str) -> Vec<Json> {
    let mut payloads = vec![];
    let told = narrate(log, |event| {
        payloads.extend((event.event_type == event_type).then_some(event.payload));
        ControlFlow::Continue(())
    });
    told.map(|()| payloads).unwrap()
}

#[test]
fn a_restore_shows_its_own_timeline_and_the_log_shows_both() {
    with_queued_turn(|store, mut instance| {
        send(&mut instance, json!({"command": "checkpoint", "cut": "asked"}));
        answer(&mut instance);
        send(&mut instance, json!({"command": "restore", "cut": "asked"}));
        let log = log(store, &instance);
        let Lifecycle { timeline, runs, .. } = Lifecycle::read(&log).unwrap();
        let effects: Vec<_> = timeline.effects().collect();
        assert_eq!((effects.len(), effects[0].status), (1, Status::Queued));
        assert_ne!(effects[0].effect_id, runs[0].effect_id);
        assert_eq!(answers(&log), [] as [Json; 0]);
        let pending = [json!({"effect_id": effects[0].effect_id})];
        let restored =
            json!({"cut_id": "asked", "restored_to_sequence": 4, "pending_effects": pending});
        assert_eq!(payloads(&log, "context.restored"), [restored]);
        answer(&mut instance);
        assert_eq!(answers(&log), [json!({"text": "old"})]);
        assert_eq!(payloads(&log, "rule.committed").len(), 3);
    });
}

#[test]
fn a_fork_of_a_revised_instance_finishes_the_old_firing_and_spares_its_source() {
    with_queued_turn(|store, mut source| {
        let edited = ASK.replace("old", "new").replace("fixture", "codex");
        for _ in 0..2 {
            source.revise(compile(&edited), &edited, [].into(), CancelPolicy::Keep).unwrap();
        }
        let mut branch = source.fork(None).unwrap();
        answer(&mut branch);
        assert_eq!(answers(&log(store, &source)), [] as [Json; 0]);
        let log = log(store, &branch);
        assert_eq!(answers(&log), [json!({"text": "old"})]);
        assert_eq!(payloads(&log, "rule.committed")[0]["revision_epoch"], 0);
        assert_eq!(payloads(&log, "effect.terminal")[0]["summary"], "fixture completed");
        let shown = Lifecycle::read(&log).unwrap().instance();
        assert_eq!(shown.revision_epoch, 2);
        assert_eq!(
            store.program(&log.instance, &shown.version_id).unwrap().unwrap().source,
            edited
        );
    });
}

#[test]
fn a_lost_run_is_uncertain_unless_it_can_be_repeated() {
    with_queued_turn(|store, mut instance| {
        for (attempt, repeatable) in [(1, true), (2, false)] {
            let claim =
                json!({"command": "claim", "effect": 1, "now": 0, "provider": "p", "worker": "w"});
            send(&mut instance, claim);
            let lose = json!({"command": "lose", "effect": 1, "attempt": attempt, "repeatable": repeatable});
            send(&mut instance, lose);
        }
        let shown = Lifecycle::read(&log(store, &instance)).unwrap();
        let runs: Vec<_> = shown.runs.iter().map(|run| run.status).collect();
        let codes: Vec<_> = shown.diagnostics.iter().map(|diagnostic| &*diagnostic.code).collect();
        assert_eq!(
            (runs, codes),
            (vec![Status::Lost, Status::Uncertain], vec!["runtime.recovery_uncertain"])
        );
        assert_eq!(shown.timeline.effect(1).unwrap().status, Status::Failed);
    });
}

#[test]
fn a_log_reads_the_same_however_little_of_it_is_held_in_memory() {
    with_queued_turn(|store, mut instance| {
        send(&mut instance, json!({"command": "checkpoint", "cut": "asked"}));
        send(
            &mut instance,
            json!({"command": "claim", "effect": 1, "now": 0, "provider": "p", "worker": "w"}),
        );
        send(
            &mut instance,
            json!({"command": "lose", "effect": 1, "attempt": 1, "repeatable": false}),
        );
        step(&mut instance);
        send(&mut instance, json!({"command": "checkpoint", "cut": "failed"}));
        for cut in ["asked", "failed", "asked", "auto-before-failed", "failed"] {
            send(&mut instance, json!({"command": "restore", "cut": cut}));
            if cut == "failed" {
                send(&mut instance, json!({"command": "retry", "effect": 1, "now": 0}));
            }
            if cut != "auto-before-failed" {
                answer(&mut instance);
            }
        }
        let told = |events_per_sweep| {
            let mut events = vec![];
            let keep = |event| {
                events.push(json!(event));
                ControlFlow::Continue(())
            };
            narrate_sweeping(&log(store, &instance), events_per_sweep, keep)
                .map(|()| events)
                .unwrap()
        };
        let whole = told(u64::MAX);
        assert!(whole.len() > 30);
        (1..8).for_each(|events_per_sweep| assert_eq!(told(events_per_sweep), whole));
    });
}
