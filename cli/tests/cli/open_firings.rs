//! `revise` and `retry`, where a firing of the old program could still record something.

use crate::{Folder, column};
use serde_json::{Value as Json, json};

const NOTE: &str = "class Note { n int  mood Mood  by Author  tag string?  kind string }";
const MOOD: &str = "enum Mood {\nCalm\nLoud { level int }\n}";
const AUTHOR: &str = "class Author { name string  boss Author? }";
const RULE: &str = "rule ask when started => {
  tell scribe as turn \"work\"
  after turn succeeds { record Note { n 1  mood Calm  by { name turn }  kind \"memo\" } }
  after turn fails { }
  on failure as f { record Note { n 0  mood Loud { level 2 }  by { name f.summary }  kind \"memo\" } }
}";

/// An instance whose turn is queued.
fn asked(rule: &str) -> (Folder, String) {
    let folder = Folder::with(format!("{}\n{rule}", declarations()));
    let id = folder.instance(&["start", "main.whip"]);
    folder.json(&["step", &id]);
    (folder, id)
}

fn declarations() -> String {
    format!(
        "@service\nworkflow Desk\nagent scribe {{ provider fixture }}\n{NOTE}\n{MOOD}\n{AUTHOR}"
    )
}

/// The problems with a program that has no rule, and one change to the declarations.
fn problems(folder: &Folder, id: &str, (old, new): (&str, &str), flags: &[&str]) -> Json {
    folder.write("next.whip", declarations().replace(old, new));
    let ran = folder.whip(&[&["--json", "revise", id, "next.whip"], flags].concat());
    column(&ran.json()["compatibility"]["diagnostics"], "message")
}

#[test]
fn a_class_may_change_only_so_that_an_open_firings_record_still_fits() {
    let (folder, id) = asked(RULE);
    for (change, cause) in [
        (("n int  mood", "n string  mood"), Some("field `n`")),
        (("n int  mood", "mood"), Some("field `n`")),
        (("kind string", "kind string  due time"), Some("field `due`")),
        (("tag string?", "tag string"), Some("field `tag`")),
        (("kind string", "kind \"call\" | \"mail\""), Some("field `kind`")),
        (("Calm\n", ""), Some("field `mood`")),
        (("level int", "level bool"), Some("field `mood`")),
        (("name string", "name int"), Some("field `by`")),
        (("class Note", "class Memo"), Some("that class is gone")),
        (("n int  mood", "n float?  mood"), None),
        (("kind string", "kind string  due time?"), None),
        (("tag string?", ""), None),
        (("kind string", "kind \"memo\" | \"mail\""), None),
        (("Calm\n", "Calm\nGlad\n"), None),
        (("Author", "Writer"), None),
    ] {
        let found = problems(&folder, &id, change, &["--dry-run"]);
        match cause {
            Some(cause) => {
                assert!(found[0].as_str().unwrap().contains(cause), "{change:?}: {found}")
            }
            None => assert_eq!(found, json!([]), "{change:?}"),
        }
    }
}

#[test]
fn a_firing_that_can_record_no_more_allows_the_change_but_no_retry() {
    let change = ("n int  mood", "n string  mood");
    let (folder, id) = asked(RULE);
    assert_ne!(problems(&folder, &id, change, &["--cancel", "queued"]), json!([]));
    folder.json(&["worker", &id, "--provider", "fixture", "--fail"]);
    folder.json(&["step", &id]);
    assert_eq!(problems(&folder, &id, change, &[]), json!([]));
    let effects = folder.json(&["effects", &id]);
    let retried = folder.whip(&["retry", &id, effects[0]["effect_id"].as_str().unwrap()]);
    retried.assert_fails(1, "could still record a `Note`");
    assert_eq!(folder.json(&["effects", &id]), effects);
}

#[test]
fn a_pending_list_of_facts_counts_until_it_is_cancelled() {
    let (folder, id) = asked("rule ask when started => { decide \"Who?\" -> each Author }");
    let change = ("name string", "name int");
    assert_ne!(problems(&folder, &id, change, &[]), json!([]));
    assert_eq!(problems(&folder, &id, change, &["--cancel", "queued"]), json!([]));
}
