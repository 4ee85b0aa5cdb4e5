//! The `scale` tier of `whip conform`.

use crate::{Folder, WHIP};

#[test]
fn the_indexed_kernel_passes_and_the_oracle_is_left_out() {
    let report = Folder::with("").json(&["conform", "--tier", "scale"]);
    assert_eq!((&report["passed"], &report["cases"]), (&16.into(), &16.into()));
    assert!(report["results"][0]["note"].is_null());
    let flags = ["conform", "--tier", "scale", "--kernel", "both"];
    Folder::with("").whip(&flags).assert_fails(1, "every case was skipped");
}

#[test]
fn an_adapter_passes_unless_it_goes_wrong_past_a_size() {
    let ours = format!("'{WHIP}' adapter");
    let judge = |adapter: &str, case| {
        let flags = ["--json", "conform", "--tier", "scale", "--timeout", "5m", "--adapter"];
        Folder::with("").whip(&[&flags[..], &[adapter, case]].concat()).json()
    };
    for case in ["scale/restores", "scale/sites"] {
        assert_eq!(judge(&ours, case)["passed"], 1, "{case}");
    }
    for (adapter, case, problem) in [
        (format!(r#"sed -u 's/"k1025"/"k1"/' | {ours}"#), "scale/restores", "facts: expected"),
        (
            format!(r#"{ours} | sed -u 's/"id":257,"name"/"id":1,"name"/'"#),
            "scale/sites",
            "gives fact 257 the ordinal 1",
        ),
    ] {
        let report = judge(&adapter, case);
        let seen = report["failures"][0]["problem"].as_str().unwrap_or_default();
        assert!(seen.contains(problem), "{case}: {report}");
    }
}
