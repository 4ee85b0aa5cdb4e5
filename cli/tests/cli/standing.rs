//! The standing that `status` and `dev` give, and what they say of a discard.

use crate::Folder;
use serde_json::{Value as Json, json};

const PAY: &str = "class Bill { amount float }
class Paid { cents int }
table bills as Bill [ { amount 12.5 } ]
rule pay when Bill as bill => {
  record Paid { cents 1 }
  record Paid { cents bill.amount }
  complete result 1
}";

fn standing(report: &Json) -> Json {
    json!([report["standing"], report["stalled_after"]])
}

#[test]
fn a_stall_after_a_discard_fails_dev_and_names_the_field_value_type_and_line() {
    let folder = Folder::with(format!("workflow Pay() -> int\n{PAY}"));
    let message = "rule `pay` committed nothing: in `Paid` at line 7, \
                   field `cents` is 12.5, which does not fit `int`";
    let stalled = json!(["stalled", "`pay` is discarded at `Paid`"]);
    for flags in [&["--no-store"][..], &["--kernel", "both"]] {
        let ran = folder.whip(&[&["--json", "dev", "main.whip"], flags].concat());
        ran.assert_fails(1, "stalled after `pay` is discarded");
        assert_eq!(ran.json()["diagnostics"][0]["message"], message);
        assert_eq!(standing(&ran.json()), stalled);
    }
    let instances = folder.json(&["instances"]);
    let id = instances[0]["instance_id"].as_str().unwrap();
    assert_eq!(standing(&folder.json(&["status", id])), stalled);
    assert!(folder.whip(&["status", id]).stdout.contains(message));
    folder.json(&["trace", id, "--check"]);
    let explored = folder.whip(&["--json", "explore", "main.whip"]).json();
    assert_eq!(explored["findings"][0]["after"], stalled[1]);
}

#[test]
fn a_service_waits_after_a_discard() {
    let folder = Folder::with(format!("@service\nworkflow Pay() -> int\n{PAY}"));
    assert_eq!(standing(&folder.json(&["dev", "main.whip"])), json!(["waiting", null]));
}

#[test]
fn a_parent_stalls_with_its_child_and_an_included_line_has_its_file() {
    let folder = Folder::with(
        "include \"pay.whip\"
        workflow Shop() -> int {
          rule go when started => { then paid <- invoke Pay  complete result paid }
        }",
    );
    folder.write("pay.whip", format!("workflow Pay() -> int {{\n{PAY}\n}}"));
    let ran = folder.whip(&["--json", "dev", "main.whip", "--root", "Shop"]);
    ran.assert_fails(1, "`pay` is discarded at `Paid`, in the child `Pay`");
    let effects = folder.json(&["effects", ran.json()["instance_id"].as_str().unwrap()]);
    let child = folder.whip(&["status", effects[0]["child_instance_id"].as_str().unwrap()]);
    assert!(child.stdout.contains("at line 7 of pay.whip"), "{}", child.stdout);
}

#[test]
fn the_standing_follows_an_instance_and_a_restore() {
    let folder = Folder::with(
        "workflow Ask() -> int
        agent scribe { provider fixture }
        rule go when started => {
          tell scribe as turn \"work\"
          after turn succeeds { complete result 1 }
          after turn fails { }
        }",
    );
    let id = &folder.instance(&["start", "main.whip"]);
    let after = |words: &[&str]| {
        folder.json(&[&words[..1], &[id], &words[1..]].concat());
        standing(&folder.json(&["status", id]))
    };
    let (busy, worker) = (json!(["busy", null]), ["worker", "--provider", "fixture"]);
    assert_eq!(after(&["status"]), busy);
    assert_eq!(after(&["pause"]), json!(["waiting", null]));
    assert_eq!(after(&["resume"]), busy);
    assert_eq!(after(&["step"]), busy);
    assert_eq!(after(&["checkpoint", "--cut-id", "asked"]), busy);
    assert_eq!(after(&[&worker[..], &["--fail"]].concat()), busy);
    assert_eq!(after(&["step"]), json!(["stalled", "`turn` of `go` fails"]));
    assert_eq!(after(&["restore", "asked"]), busy);
    assert_eq!(after(&worker), busy);
    assert_eq!(after(&["step"]), json!(["finished", null]));
    assert_eq!(folder.json(&["dev", "main.whip", "--fail"])["standing"], "stalled");
}

#[test]
fn a_stranded_failure_names_the_block_that_cannot_run() {
    let folder = Folder::with(
        "workflow Ask() -> int
        agent scribe { provider fixture }
        rule go when started => {
          tell scribe as turn \"work\"
          after turn succeeds { after turn completes { complete result 1 } }
        }",
    );
    let id = &folder.instance(&["dev", "main.whip", "--fail", "--kernel", "both"]);
    let reason =
        "`turn` failed in rule `go`, and its `after turn completes` block can no longer run";
    assert_eq!(folder.json(&["status", id])["failure_reason"], reason);
    folder.json(&["trace", id, "--check"]);
}
