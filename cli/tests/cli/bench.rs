//! `whip bench`: what it checks and reports. No test here judges a time.

use crate::WHIP;
use crate::{Folder, column};
use serde_json::{Value as Json, json};

const SQUARE: &str =
    "workflow Square  input side Side  output result int  class Side { length int }
    rule go when Side as s => { complete result s.length * s.length }";

fn bench(folder: &Folder, arguments: &[&str]) -> (i32, Json) {
    let ran = folder.whip_with(&[], &[&["--json", "bench", "--runs", "1"], arguments].concat());
    (ran.code, ran.json()["series"].clone())
}

#[test]
fn every_built_in_workload_gives_its_total_on_both_kernels() {
    let (code, series) = bench(&Folder::with(""), &["--kernel", "both", "--sizes", "2"]);
    assert_eq!(column(&series, "failure"), json!(vec![Json::Null; 42]));
    assert_eq!(code, 0);
    for pair in series.as_array().unwrap().chunks(2) {
        assert_eq!(column(&json!(pair), "subject"), json!(["optimized", "reference"]));
        assert_eq!(pair[0]["points"][0]["firings"], pair[1]["points"][0]["firings"]);
    }
}

#[test]
fn an_adapter_makes_the_same_firings_as_a_kernel() {
    let adapter = format!("'{WHIP}' adapter");
    let arguments = ["turns", "labelling", "--sizes", "9,3", "--adapter", &adapter];
    let (code, series) = bench(&Folder::with(""), &arguments);
    assert_eq!(code, 0, "{series}");
    let firings = [0, 1, 2, 3].map(|at| column(&series[at]["points"], "firings"));
    assert_eq!(json!(firings), json!([[8, 20], [8, 20], [132, 390], [132, 390]]));
    assert!(series[1]["points"][0]["peak_bytes"].as_u64().unwrap() > 1 << 20);
}

#[test]
fn a_peer_must_agree_on_a_users_workload_and_its_name_stays_text() {
    let folder = Folder::with(SQUARE);
    folder.write(
        "peer.sh",
        r#"echo "{\"terminal\": $(($2 + $2)), \"firings\": 6, \"cpu_seconds\": 3}""#,
    );
    let input = r#"{"side": {"length": N}}"#;
    let peers =
        ["--peer", "<b>&=sh peer.sh", "--peer", "none=sh -c 'exit 3'", "--peer", "mute=true"];
    let own = ["main.whip", "--input", input, "--sizes", "2,3", "--svg", "plot.svg"];
    let (code, series) = bench(&folder, &[&own[..], &peers].concat());
    assert_eq!(code, 1);
    assert_eq!(column(&series[0]["points"], "size"), json!([2, 3]));
    assert_eq!(column(&series[1]["points"], "firings_per_second"), json!([2.0]));
    assert_eq!(series[1]["failure"], "at size 3, its result is 6, and not 9");
    assert_eq!(series[2]["skipped"], "it has no twin of this workload");
    assert!(series[3]["failure"].as_str().unwrap().contains("no result"));
    let plot = folder.read("plot.svg");
    assert!(plot.contains("&lt;b&gt;&amp;") && !plot.contains("<b>"));
}

#[test]
fn variants_are_compared_with_the_fastest_and_the_dropped_ones_say_why() {
    let folder = Folder::with("");
    let (code, series) =
        bench(&folder, &["window", "--variants", "--sizes", "3", "--keep", "kept"]);
    assert_eq!(code, 0, "{series}");
    let (dropped, timed): (Vec<_>, Vec<_>) =
        series.as_array().unwrap().iter().partition(|it| it["skipped"].is_string());
    assert_eq!(column(&json!(dropped), "subject"), json!(["int-keys", "string-keys"]));
    assert!(dropped[1]["skipped"].as_str().unwrap().contains("`Reading.at` is ordered"));
    let figure =
        |name: &'static str| timed.iter().map(move |it| it["points"][0][name].as_f64().unwrap());
    let fastest = figure("cpu_seconds").fold(f64::MAX, f64::min);
    assert!(figure("time_ratio").eq(figure("cpu_seconds").map(|it| it / fastest)), "{series}");
    assert_eq!(timed.len(), 7);
    assert!(folder.read("kept/window.place-2-1.whip").contains("x\n  when Window as w where x.at"));
}

#[test]
fn a_peer_need_not_count_firings() {
    let folder = Folder::with("");
    folder.write("peer.sh", r#"echo '{"terminal": {"total": 10}}'"#);
    let (code, series) = bench(&folder, &["route", "--sizes", "1", "--peer", "sets=sh peer.sh"]);
    assert_eq!((code, column(&series[1]["points"], "firings")), (0, json!([0])));
}

#[test]
fn a_run_that_takes_too_long_fails_by_name() {
    let arguments =
        ["route", "--sizes", "1", "--timeout", "1", "--peer", "slow=sh -c 'exec sleep 60'"];
    let (code, series) = bench(&Folder::with(""), &arguments);
    assert_eq!(code, 1);
    assert!(series[1]["failure"].as_str().unwrap().contains("--timeout"), "{series}");
}

#[test]
fn bad_usage_is_refused_before_anything_runs() {
    let folder = Folder::with(SQUARE);
    for (arguments, cause) in [
        (&["rout"][..], "no file, nor a workload"),
        (&["main.whip"], "needs --sizes"),
        (&["main.whip", "--sizes", "1"], "size"),
        (&["route", "--sizes", "0"], "--sizes"),
        (&["main.whip", "--variants"], "built-in"),
        (&["route", "--variants", "--kernel", "both"], "one kernel"),
        (&["route", "--peer", "clips"], "NAME=CMD"),
    ] {
        folder.whip(&[&["bench"], arguments].concat()).assert_fails(2, cause);
    }
}
