//! What a policy must remember outlasts pruning, and goes with its instances to another store.

use super::{HEAD, office, sending};
use crate::Folder;
use serde_json::json;

const PRUNE: [&str; 3] = ["prune", "--older-than", "0.001s"];

#[test]
fn a_policy_goes_with_its_instance_and_a_governed_shell_imports_no_other() {
    let folder = office(HEAD);
    folder.write("leaky.whip", sending("pay", "hr/pay", "press"));
    let (id, free) =
        (&folder.admitted(&["start", "main.whip"]), &folder.instance(&["start", "leaky.whip"]));
    folder.json(&["export", "own", id]);
    folder.json(&["export", "all"]);
    let under =
        |policy, words: &[&str]| folder.under(policy, &[words, &["--store", "other/s"]].concat());
    under("policy", &["import", "all"]).assert_fails(1, &format!("{free} is not under the policy"));
    under("policy", &["import", "own"]).assert_prints(0, "Imported 1 instance");
    under("", &["revise", id, "leaky.whip"]).assert_fails(1, "security.confidentiality_leak");
}

#[test]
fn a_fork_of_a_child_keeps_the_caller_that_it_is_judged_beside() {
    let folder = office(
        "@service workflow Office { rule go when started => { invoke Clerk { } as job } }
        workflow Clerk() -> int { rule wait when started => { then nap <- timer 1h  complete result 1 } }",
    );
    let caller = &folder.admitted(&["dev", "main.whip", "--root", "Office"]);
    let child = folder.listed(&["instances"], "instance_id")[1].take();
    let fork = &folder.instance(&["fork", child.as_str().unwrap()]);
    folder.whip(&["export", "out", caller, "--remove"]).assert_fails(1, "export them together");
    folder.json(&["cancel", caller]);
    assert_eq!(folder.json(&PRUNE)["pruned"], json!([child]));
    assert_eq!(folder.json(&["export", "out", fork])["exported"], json!([caller, fork]));
    folder.json(&["fork", fork]);
}

#[test]
fn the_sharers_of_a_counter_are_remembered_and_never_mixed_unjudged() {
    let spending = |key: &str| {
        format!(
            "{HEAD}class Key {{ name string }}
            counter pages {{ key Key  cap 9  reset monthly }}
            rule go when started => {{ consume pages for \"{key}\" amount 1 as spent
              after spent ok {{ }}  after spent over {{ }} }}"
        )
    };
    let [one, other, empty] = [&spending("a"), &spending("b"), ""].map(office);
    let finished = other.admitted(&["start", "main.whip"]);
    other.json(&["cancel", &finished]);
    assert_eq!(other.json(&PRUNE)["pruned"], json!([finished]));
    other.json(&["export", "out"]);
    one.admitted(&["start", "main.whip"]);
    one.json(&["export", "out"]);
    let import = |into: &Folder, from: &Folder| {
        into.whip(&["import", from.path("out").to_str().unwrap(), "--keep-workspace"])
    };
    import(&other, &one).assert_fails(1, "neither was judged beside the other");
    import(&empty, &other).assert_prints(0, "Imported 0 instances");
    import(&empty, &one).assert_fails(1, "neither was judged beside the other");
}
