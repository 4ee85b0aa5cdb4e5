//! A store of each released version, which must open whole and run on.

use crate::{Folder, column};
use serde_json::json;

/// Three instances of one program, whose source is in the store: completed, auto-failed, and
/// stopped after its first worker pass.
const VERSION_1: &[u8] = include_bytes!("../golden/version-1.sqlite");

const RESULT: &str = concat!(
    r#"{"budget":"P1D","due":"2030-01-01T09:00:00+02:00","labels":{"$time":1},"#,
    r#""shape":{"side":2.0,"variant":"Square"},"title":"é"} fixture completed true"#,
);

#[test]
fn a_version_1_store_opens_whole_and_runs_on() {
    let folder = Folder::with("");
    folder.write("old.sqlite", VERSION_1);
    let whip = |words: &[&str]| {
        folder.json(&[words, &["--store", "old.sqlite", "--kernel", "both"]].concat())
    };
    let instances = whip(&["instances"]);
    assert_eq!(column(&instances, "status"), json!(["completed", "failed", "running"]));
    let [completed, failed, running] =
        [0, 1, 2].map(|at| instances[at]["instance_id"].as_str().unwrap());

    let lengths =
        [completed, failed, running].map(|id| whip(&["log", id]).as_array().unwrap().len());
    assert_eq!(lengths, [19, 14, 13]);
    let codes =
        ["rule.discarded", "nonzero_exit", "workflow.unhandled_failure", "assertion.failed"];
    assert_eq!(column(&whip(&["diagnostics", failed]), "code"), json!(codes));

    let keys_before = column(&whip(&["effects", running]), "effect_id");
    for command in ["step", "worker", "step"] {
        whip(&[command, running]);
    }
    let effects = whip(&["effects", running]);
    assert_eq!(
        column(&effects, "effect_id").as_array().unwrap()[..3],
        keys_before.as_array().unwrap()[..]
    );
    assert_eq!(
        column(&effects, "status"),
        json!(["blocked_by_profile", "cancelled", "completed", "completed"])
    );
    for id in [completed, running] {
        assert_eq!(whip(&["status", id])["workflow_terminal"]["payload"], RESULT);
    }
}
