//! The tier `faults` on real processes. `.ci/run` puts the whole of it to this binary.

use crate::conforming::wrap;
use crate::{Folder, Ran, WHIP};
use serde_json::json;

fn under_faults(folder: &Folder, binary: &str, case: &str) -> Ran {
    folder.whip(&["conform", "--whip", binary, "--tier", "faults", case])
}

#[test]
fn our_binary_outlasts_a_killed_worker() {
    let ran = under_faults(&Folder::with(""), WHIP, "faults/kill-then-recover");
    ran.assert_prints(0, "1 passed, 0 failed");
}

#[test]
fn a_recover_that_does_nothing_stalls() {
    let folder = Folder::with("");
    wrap(&folder, "recover", "echo {}");
    let ran = under_faults(&folder, "./wrapper", "faults/kill-then-recover");
    ran.assert_prints(1, "NoEffectStalls: job a is running for good\n");
    ran.assert_prints(1, "gets SIGKILL\n");
}

#[test]
fn a_recover_that_retries_repeats_a_command() {
    let folder = Folder::with("");
    let first = r#"whip $1 $2 --json effects $5 | grep -o 'eff_[0-9a-z]*' | head -n 1"#;
    wrap(&folder, "recover", &format!(r#"whip "$@"; whip $1 $2 retry $5 "$({first})""#));
    let ran = under_faults(&folder, "./wrapper", "faults/kill-then-recover");
    ran.assert_prints(
        1,
        "NeverRepeatedUnasked: job a ran twice, and nothing asked for that\n  6 of ",
    );
}

#[test]
fn a_missing_command_is_a_skip_and_a_crash_or_a_refusal_is_a_failure() {
    let folder = Folder::with("");
    for (instead, said) in [
        ("exit 2", "1 skipped: the binary lacks `step`"),
        ("exit 101", "`step` crashed"),
        ("echo no >&2; exit 1", "`step` failed: no"),
    ] {
        wrap(&folder, "step", instead);
        under_faults(&folder, "./wrapper", "faults/racing-workers").assert_prints(1, said);
    }
    let ran = folder.whip(&["conform", "--tier", "faults"]);
    ran.assert_prints(1, "so they need --whip");
}

#[test]
fn an_exported_case_can_be_changed_and_a_wrong_step_is_named() {
    let folder = Folder::with("");
    folder.json(&["conform", "--tier", "faults", "faults/no-fault", "--export", "cases"]);
    for (steps, code, said) in [
        (json!(["start", "step"]), 0, "1 passed"),
        (json!(["start", "kill one"]), 1, "the schedule has spawned no `one`"),
        (json!(["hold ../gate"]), 2, "`hold ../gate` is no step"),
        (json!(["race 0 step"]), 2, "is no step"),
    ] {
        folder
            .write("cases/faults/no-fault.json", json!({"about": "", "faults": steps}).to_string());
        let ran = folder.whip(&["conform", "--whip", WHIP, "--cases", "cases"]);
        assert!(ran.code == code && (ran.stdout + &ran.stderr).contains(said), "{said}");
    }
}
