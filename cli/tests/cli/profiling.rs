//! `dev --profile`.

use crate::Folder;
use serde_json::{Value as Json, json};

const JOINS: &str = "workflow Joins
    output result Total
    class Total { total int }
    class Num { n int }
    class Pair { a int  b int }
    table nums as Num [{ n 1 } { n 2 } { n 3 } { n 4 }]
    rule hashed when Num as x when Num as y where y.n == x.n + 1
        => { record Pair { a x.n  b y.n } }
    rule scanned when Num as x when Num as y where x.n * y.n == 1
        => { record Pair { a x.n  b y.n } }
    rule finish when started => { complete result { total count(Pair) } }";

fn cost<'a>(report: &'a Json, rule: &str) -> &'a Json {
    report["profile"].as_array().unwrap().iter().find(|cost| cost["rule"] == rule).unwrap()
}

#[test]
fn a_profile_tells_a_scan_from_an_index() {
    let folder = Folder::with(JOINS);
    for store in [&["--no-store"][..], &[]] {
        let report = folder.json(&[&["dev", "main.whip", "--profile"], store].concat());
        assert_eq!(report["terminal"], json!({"total": 4}));
        let read = |method, keys: &[&str]| json!({"query": false, "facts": "Num", "method": method, "keys": keys});
        for (rule, firings, tried, reads) in [
            ("hashed", 3, 4 + 3, [read("walk", &[]), read("hash", &["n"])]),
            ("scanned", 1, 4 + 16, [read("walk", &[]), read("scan", &[])]),
        ] {
            let cost = cost(&report, rule);
            assert_eq!((&cost["firings"], &cost["tried"]), (&json!(firings), &json!(tried)));
            assert_eq!(cost["reads"], json!(reads));
            assert!(cost["seconds"].as_f64().unwrap() > 0.0);
        }
        let tally = json!([{"query": true, "facts": "Pair", "method": "tally", "keys": []}]);
        assert_eq!(cost(&report, "finish")["reads"], tally);
    }
    assert!(folder.json(&["dev", "main.whip"]).get("profile").is_none());
}

#[test]
fn the_text_marks_scans_and_the_oracle_says_that_it_has_no_profile() {
    let folder = Folder::with(JOINS);
    let text = folder.whip(&["dev", "main.whip", "--profile"]).stdout;
    let line = text.lines().find(|line| line.starts_with("scanned")).unwrap();
    assert!(line.ends_with("walk Num; SCAN Num"), "{text}");
    let ran = folder.whip(&["dev", "main.whip", "--profile", "--kernel", "reference"]);
    assert!(ran.code == 0 && ran.stderr.contains("keeps a profile"), "{}", ran.stderr);
}

#[test]
fn a_sum_does_not_read_its_facts_again_for_each_new_one() {
    let folder = Folder::with(
        "workflow Grow() -> int
        class Num { n int }
        table first as Num [{ n 1 }]
        rule enough when started where sum(n for Num) >= 125250 => { complete result count(Num) }
        rule grow when Num as x where x.n < 1000 => { record Num { n x.n + 1 } }",
    );
    let report = folder.json(&["dev", "main.whip", "--profile", "--no-store"]);
    assert_eq!(report["terminal"], 500);
    let tried = cost(&report, "enough")["tried"].as_u64().unwrap();
    assert!((500..1000).contains(&tried), "{tried}");
}
