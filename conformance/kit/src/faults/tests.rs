//! Each check has a history that fails it, beside a twin that passes them all.

use super::check::check;
use super::history::{Effect, Event, History, Reading};
use super::schedule::Step;
use super::violation::Violation;
use serde_json::json;
use whip_engine::audit::printed::Printed;

/// Reads steps that are set apart by commas. Besides a schedule's, there are `began JOB RUN`,
/// `ended JOB RUN` and `read STATUS …`.
fn history(text: &str) -> Vec<Event> {
    let (mut events, mut instance) = (vec![], "main".to_string());
    for line in text.split(',') {
        let called = |process: &str, operation| Event::Called {
            process: process.into(),
            instance: instance.clone(),
            operation,
        };
        let process = format!("p{}", History(&events).calls().count() + 1);
        let returned = |refusal| Event::Returned { process: process.clone(), refusal };
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            ["began", job, run] => events.push(Event::Began { job: job.into(), run: run.into() }),
            ["ended", job, run] => events.push(Event::Ended { job: job.into(), run: run.into() }),
            ["read", status, ref parts @ ..] => events.push(reading(&instance, status, parts)),
            _ => match Step::try_from(line.to_string()).unwrap() {
                Step::Run(it) => events.extend([called(&process, it), returned(None)]),
                Step::Try(it) => events.extend([called(&process, it), returned(Some("no".into()))]),
                Step::Spawn(name, it) => events.push(called(&name, it)),
                Step::Kill(name) => events.push(Event::Killed(name)),
                Step::Bound(bound) => events.push(Event::Bounded(bound)),
                Step::Use(name) => instance = name,
                Step::Drain(due) => {
                    events.push(Event::Rested { due: due.map(|it| (instance.clone(), it)) })
                }
                other => panic!("{other:?}"),
            },
        }
    }
    events
}

/// `JOB=STATUS` is an effect with its `Asked`, and `JOB=STATUS=ID` one without. `CLASS:JOB:RUN` is a
/// fact, which the log has unless it ends in `:unlogged`. A word with a dot is an event.
fn reading(instance: &str, status: &str, parts: &[&str]) -> Event {
    let mut reading =
        Reading { instance: instance.into(), status: status.into(), ..Default::default() };
    for part in parts {
        let mut log = |event_type: &str, payload| {
            let (sequence, event_type) = (reading.log.len() as u64 + 1, event_type.into());
            reading.log.push(Printed { sequence, event_type, payload, occurred_at: None });
        };
        let words: Vec<_> = part.split(['=', ':']).collect();
        let fact = match words[..] {
            [event_type] => {
                log(event_type, json!({}));
                continue;
            }
            [job, status, ref id @ ..] if part.contains('=') => {
                let is_asked = id.is_empty();
                let id = id.first().map_or(format!("{instance}{job}"), |id| id.to_string());
                reading.effects.push(Effect {
                    id,
                    job: job.into(),
                    is_job: true,
                    status: status.into(),
                });
                if !is_asked {
                    continue;
                }
                ("Asked", json!({"job": job}))
            }
            [class, job] => (class, json!({"job": job})),
            [class, job, run, ..] => (class, json!({"job": job, "run": run})),
            [] => unreachable!(),
        };
        if !part.ends_with(":unlogged") {
            log("rule.committed", json!({"facts": [{"name": fact.0, "value": fact.1}]}));
        }
        reading.facts.push((fact.0.into(), fact.1));
    }
    Event::Read(reading)
}

/// `WRONG` stands between brackets in the history, as in `[RIGHT|WRONG]`.
#[track_caller]
fn assert_broken(guarantee: &str, message: &str, text: &str) {
    let [before, right, wrong, after] = text.split(['[', '|', ']']).collect::<Vec<_>>()[..] else {
        panic!("it needs one choice");
    };
    let verdict = |choice| check(History(&history(&format!("{before}{choice}{after}"))), 0);
    assert_eq!(verdict(right), None);
    let Violation { guarantee: broken, message: said, .. } = verdict(wrong).expect("it is broken");
    assert!(broken == guarantee && said.contains(message), "{broken}: {said}");
    for page in ["researcher/guarantees.md", "implementer/faults.md"] {
        let page =
            std::fs::read_to_string(format!("{}/../../docs/{page}", env!("CARGO_MANIFEST_DIR")));
        assert!(page.unwrap().contains(&format!("`{guarantee}`")));
    }
}

#[test]
fn a_job_runs_again_only_if_that_is_asked_for() {
    assert_broken("OneRunAtATime", "under way", "began a 1, began [b|a] 2");
    let broken = |message, text| assert_broken("NeverRepeatedUnasked", message, text);
    broken(
        "ran twice",
        "spawn w worker, began a 1, kill w, read running a=failed, [retry a|recover], began a 2",
    );
    broken("ran twice", "began a 1, ended a 1, read running a=failed, [|try] retry a, began a 2");
    broken(
        "ran twice",
        "began a 1, ended a 1, read running a=[failed|completed], retry a, began a 2",
    );
    broken(
        "ran twice",
        "began a 1, ended a 1, read running a=[queued|completed], fork twin, began a 2",
    );
    broken(
        "3 times, for 2",
        "began a 1, read running a=failed, retry a, began a 2, ended a 2, began [b|a] 3",
    );
}

#[test]
fn a_held_instance_stands_still() {
    assert_broken(
        "PauseHolds",
        "began while",
        "read paused a=queued, [resume|try resume], began a 1",
    );
    assert_broken("PauseHolds", "moved", "read paused, [resume|step], read paused a=queued");
    assert_broken("TerminalIsFinal", "began while", "read cancelled a=[running|queued], began a 1");
    assert_broken("TerminalIsFinal", "is now running", "read completed, read [completed|running]");
}

#[test]
fn a_job_is_requested_once_and_settled_once() {
    assert_broken("RequestedOnce", "again", "read running a=queued [b|a]=queued");
    assert_broken("admittedOnce", "again", "signal a, signal a, read running a=queued [|a=queued]");
    assert_broken(
        "SettledOnce",
        "changed",
        "read running a=failed, [retry a|recover], read running a=queued",
    );
    assert_broken(
        "SettledOnce",
        "changed",
        "read running a=completed, retry a, read running a=[completed|queued]",
    );
}

#[test]
fn only_the_current_run_gives_the_result() {
    let done = "read running a=completed Done:a:";
    let retried = "began a 1, ended a 1, read running a=failed, retry a, began a 2, ended a 2";
    assert_broken("StaleRunNeverSettles", "before its retry", &format!("{retried}, {done}[2|1]"));
    assert_broken(
        "StaleRunNeverSettles",
        "no finished run",
        &format!("began a 1, [ended a 1|], {done}1"),
    );
}

#[test]
fn a_commit_is_whole_and_stays() {
    assert_broken("AtomicCommit", "half", "read running Asked:a [a=queued=k|]");
    assert_broken("AtomicCommit", "half", "read running a=queued=k [Asked:a|]");
    assert_broken("AtomicCommit", "lost an event", "read running x.y, read running [x.y|]");
    assert_broken(
        "AtomicCommit",
        "is gone",
        "read running Asked:a a=queued=k, read running Asked:a a=queued=[k|l]",
    );
    assert_broken(
        "RebuildGivesLive",
        "does not give",
        "began a 1, ended a 1, read running Done:a:1[|:unlogged]",
    );
    assert_broken(
        "TerminalIsFinal",
        "in the log",
        "read completed workflow.completed [|workflow.failed]",
    );
}

#[test]
fn a_new_timeline_has_its_cuts_state_and_keys_of_its_own() {
    let forked = "read running a=queued, checkpoint c, read running a=failed, fork twin c, use twin, read running";
    assert_broken("CutsStand", "state of its cut", &format!("{forked} a=[queued|failed]"));
    assert_broken("CutsStand", "state of its cut", &format!("{forked} a=queued [|b=queued]"));
    assert_broken(
        "NoKeyIsShared",
        "two timelines",
        &format!("{forked} Asked:a a=queued=[new|maina]"),
    );
}

#[test]
fn what_instances_share_keeps_its_bounds() {
    assert_broken(
        "OneLiveClaim",
        "two claims",
        "issue a, read running a=queued, use two, read running [|a=queued]",
    );
    assert_broken("CapHolds", "2 was spent", "cap 1, read running Spent:a [Over|Spent]:b, drain");
    assert_broken(
        "RepeatChangesNothing",
        "was full",
        "cap 2, read running Spent:a [Spent|Over]:b, drain",
    );
    let (holder, second) =
        ("slots 1, start a, read running a=failed", "use b, start b, read running");
    assert_broken(
        "SlotsHold",
        "2 holders",
        &format!("{holder}, {second} [Contended:b|b=failed], drain"),
    );
    assert_broken(
        "RepeatChangesNothing",
        "0 holders",
        &format!("slots 1, {second} [b=failed|Contended:b], drain"),
    );
    let gone = format!("{holder}, [|read cancelled a=failed], {second} Contended:b, drain");
    assert_broken("GoneHoldsNothing", "0 holders", &gone);
}

#[test]
fn nothing_is_left_over_at_rest() {
    assert_broken("NoEffectStalls", "for good", "read running a=[failed|running], drain");
    assert_broken(
        "NoEffectStalls",
        "never ran",
        "began a 1, ended a 1, read running a=completed [Done:a:1|], drain",
    );
    assert_broken("NoEffectStalls", "never completed", "read [completed|running], drain completed");
}

#[test]
fn a_report_shows_only_the_events_that_matter() {
    let events = history(
        "start, step, worker, began b 5, ended b 5, spawn one worker, began a 6, kill one, step, recover,
         step, recover, read running, spawn two worker, began c 7, ended c 7, began a 8, began c 9",
    );
    let report = check(History(&events), 0).unwrap().report(History(&events));
    let expected = "NeverRepeatedUnasked: job a ran twice, and nothing asked for that
6 of the history's 25 events show it:
   9  one calls `worker` on main
  10  job a begins, as run 6
  11  one gets SIGKILL
  14  p6 calls `recover` on main
  21  two calls `worker` on main
  24  job a begins, as run 8";
    assert_eq!(report, expected);
}
