//! Replay fails on a trace that the workspace does not follow.

use std::rc::Rc;
use whip_traces::trace::Replay;
use whip_traces::workspace::WorkspaceReplayer;
use whip_traces::workspace::model::{Hold, Shown, Step};
use whip_traces::{corpus, itf};

/// Without `claim-once`, a claimed issue is claimed again.
const COUNTEREXAMPLE: &str =
    include_str!("../counterexamples/OneLiveClaim.claim-once.workspace-claims.itf.json");

fn sound_trace() -> Vec<Step> {
    let graph = corpus::graph("workspace-claims").unwrap();
    graph.decode().unwrap().follow(&itf::read(COUNTEREXAMPLE).unwrap())
}

fn complaint<T: std::fmt::Debug>(result: anyhow::Result<T>) -> String {
    format!("{:#}", result.unwrap_err())
}

#[test]
fn a_missing_refusal_is_found() {
    let found = complaint(corpus::replay_trace(COUNTEREXAMPLE));
    assert!(found.contains(r#"the answer is Answer { refusal: "claimed""#), "{found}");
}

#[test]
fn a_wrong_value_is_found() {
    let mut trace = sound_trace();
    Rc::make_mut(&mut trace[1].last).answer.value += 1;
    let found = complaint(WorkspaceReplayer.conforms(&trace));
    assert!(found.contains("at step 1 ") && found.contains("the answer is"), "{found}");
}

#[test]
fn a_difference_in_the_state_is_found() {
    let changes: [fn(&mut Shown); 7] = [
        |shown| shown.issues[0].status = "closed".into(),
        |shown| shown.issues[0].releases += 1,
        |shown| shown.issues[0].ready = true,
        |shown| shown.issues[1].blockers.clear(),
        |shown| shown.claims.clear(),
        |shown| shown.holds.extend([Hold { holder: 1, expires: 1 }]),
        |shown| shown.used += 1,
    ];
    let sound = sound_trace();
    WorkspaceReplayer.conforms(&sound).unwrap();
    for change in changes {
        let mut trace = sound.clone();
        change(&mut Rc::make_mut(&mut trace[1].world).shown);
        let found = complaint(WorkspaceReplayer.conforms(&trace));
        assert!(found.contains("at step 1 ") && found.contains("the state differs"), "{found}");
    }
}

#[test]
fn a_bad_step_that_the_workspace_takes_is_found() {
    let sound = sound_trace();
    let mut bad = sound.clone();
    Rc::make_mut(&mut bad[1].world).shown.used += 1;
    let found = complaint(WorkspaceReplayer.avoids(&bad, &sound));
    assert!(found.contains("it takes the bad step"), "{found}");
}
