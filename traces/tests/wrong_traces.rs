//! Replay fails on a trace that the code does not follow.

use std::rc::Rc;
use whip_traces::model::{State, Step};
use whip_traces::trace::Replay;
use whip_traces::{corpus, itf};

/// Without `run-attempt`, a run settles an effect that a later run has taken over.
fn counterexample() -> Vec<Step> {
    itf::read(include_str!("../counterexamples/StaleRunNeverSettles.run-attempt.leases.itf.json"))
        .unwrap()
}

fn sound_trace() -> Vec<Step> {
    corpus::graph("leases").unwrap().decode().unwrap().follow(&counterexample())
}

fn complaint<T: std::fmt::Debug>(result: anyhow::Result<T>) -> String {
    format!("{:#}", result.unwrap_err())
}

#[test]
fn a_missing_refusal_is_found() {
    let found = complaint(corpus::replayer().unwrap().conforms(&counterexample()));
    assert!(found.contains(r#"the refusal is "stale_run", and the model's is """#), "{found}");
}

#[test]
fn a_difference_in_the_state_is_found() {
    let changes: [fn(&mut State); 7] = [
        |state| state.status = "paused".into(),
        |state| state.outcomes += 1,
        |state| state.fired.clear(),
        |state| state.firings[0].armed.clear(),
        |state| state.effects[0].attempts += 1,
        |state| state.effects[0].key.generation += 1,
        |state| state.effects[0].key.instance = "branch".into(),
    ];
    let (replayer, sound) = (corpus::replayer().unwrap(), sound_trace());
    replayer.conforms(&sound).unwrap();
    for change in changes {
        let mut trace = sound.clone();
        change(&mut Rc::make_mut(&mut trace[2].world).kernel);
        let found = complaint(replayer.conforms(&trace));
        assert!(found.contains("at step 2 ") && found.contains("the state differs"), "{found}");
    }
}

#[test]
fn a_trace_that_the_model_allows_is_no_counterexample() {
    let sound = sound_trace();
    let found = complaint(corpus::replayer().unwrap().avoids(&sound, &sound));
    assert_eq!(found, "the whole model allows the counterexample");
}

#[test]
fn a_bad_step_that_the_code_takes_is_found() {
    let sound = sound_trace();
    let mut bad = sound.clone();
    Rc::make_mut(&mut bad[1].world).kernel.outcomes += 1;
    let found = complaint(corpus::replayer().unwrap().avoids(&bad, &sound));
    assert!(found.contains("it takes the bad step"), "{found}");
}
