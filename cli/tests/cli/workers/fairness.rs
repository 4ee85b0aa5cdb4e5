//! No instance can take a follower, a lease or the disk for itself.

use super::{LONG, Signal, holding, wait_until};
use serde_json::json;

/// The classes `A`, `B` and `C`, each with that many facts, whose one field is `a`, `b` or `c`.
fn tables(rows: usize) -> String {
    let table = |class: &str| {
        let field = class.to_lowercase();
        let rows: String = (0..rows).map(|n| format!("{{ {field} {n} }} ")).collect();
        format!("class {class} {{ {field} int }}  table all_{field} as {class} [ {rows} ]\n")
    };
    ["A", "B", "C"].map(table).concat()
}

#[test]
fn a_costly_match_holds_up_no_neighbour_and_can_be_cancelled() {
    let guards = [
        "when A as x when B as y when C as z where it.a * x.a + y.b * z.c < 0",
        "where exists(A where exists(B where exists(C where it.a * a + b * c < 0)))",
    ];
    for guard in guards {
        let folder = holding(&format!(
            "@service workflow Main  {}  rule never when A as it {guard} => {{ done it }}",
            tables(1000)
        ));
        folder.write(
            "light.whip",
            "workflow Main() -> int  rule go when started => { complete result 1 }",
        );
        let costly = folder.instance(&["start", "main.whip"]);
        let mut follower = folder.spawn(LONG, &["worker", "--follow"]);
        follower.says("Serving");
        for _ in 0..2 {
            follower.says(&format!("{} completed", folder.instance(&["start", "light.whip"])));
        }
        folder.json(&["cancel", &costly]);
        follower.says(&format!("{costly} cancelled"));
        folder.instance(&["start", "main.whip"]);
        follower.says(&format!("{} completed", folder.instance(&["start", "light.whip"])));
        follower.signal(Signal::TERM);
        follower.succeeds();
    }
}

#[test]
fn a_guard_that_outlasts_a_turn_still_gives_its_answer() {
    let folder = holding(&format!(
        "workflow Main() -> int  {}
         rule go when started where count(A where exists(B where exists(C where a * b * c == 12))) == 6 => {{
           then nap <- timer 1s  complete result 6 }}",
        tables(220)
    ));
    let id = folder.instance(&["start", "main.whip"]);
    folder.spawn(LONG, &["worker", "--follow"]).says(&format!("{id} completed"));
    assert_eq!(folder.result(&id), 6);
}

#[test]
fn the_firing_limit_stops_a_loop_through_effects_or_children_and_not_one_that_waits() {
    let looping = |effect: &str, end| {
        format!(
            "@service workflow Main {{ class N {{ n int }}  table first as N [ {{ n 0 }} ]
               agent helper {{ provider fixture }}
               rule again when N as it where it.n < {end} => {{ {effect}
                 after e completes {{ done it -> record N {{ n it.n + 1 }} }} }} }}
             workflow Kid() -> int {{ rule go when started => {{ complete result 1 }} }}"
        )
    };
    let folder = holding(&looping("exec \"echo >> ran\" as e", 30));
    folder.write("turns.whip", looping("tell helper as e \"go\"", 1_000_000));
    folder.write("children.whip", looping("invoke Kid {} as e", 1_000_000));
    let start = |file| folder.instance(&["start", file, "--root", "Main"]);
    let mut follower = folder.spawn(LONG, &["worker", "--follow", "--max-firings", "10"]);
    for file in ["turns.whip", "children.whip"] {
        let id = start(file);
        follower.says(&format!("{id} stopped at the limit of 10 firings"));
        assert_eq!(folder.count(&["effects", &id]), 10);
    }
    let waiting = start("main.whip");
    wait_until(|| folder.facts(&waiting, "N") == json!([{"n": 30}]));
}

#[test]
fn waiters_get_a_lease_in_the_order_in_which_they_came() {
    let folder = holding(
        "workflow Main(name: string) -> string  class K { n int }  lease gate { shared key K  ttl 1h }
         rule go when started => { acquire gate for \"g\" wait 1h as h
           after h contended { complete result \"starved\" }
           after h held { exec \"echo {{ name }} >> ran; while test -e hold; do sleep 0.02; done\" as e
             after e completes { complete result \"held\" } } }",
    );
    let names = ["f", "c", "e", "a", "d", "b"];
    let start = |name| {
        folder.instance(&["start", "main.whip", "--input", &json!({"name": name}).to_string()])
    };
    let ids = names.map(start);
    // They get in line in another order than they were started in.
    for id in ids.iter().rev() {
        folder.json(&["step", id]);
        folder.pass(id);
    }
    folder.let_go();
    let mut follower = folder.spawn(LONG, &["worker", "--follow"]);
    follower.says(&format!("{} completed", ids[0]));
    assert_eq!(folder.ran(), Vec::from_iter(names.into_iter().rev()));
}

#[test]
fn instances_beyond_its_room_all_get_their_turn() {
    let folder = holding(
        "workflow Main(n: int) -> int  rule go when started => {
           then e <- exec \"echo {{ n }} >> ran; while test -e hold; do sleep 0.2; done\"  complete result n }",
    );
    folder.write("inputs", (0..50).map(|n| format!("{{\"n\": {n}}}\n")).collect::<String>());
    assert_eq!(folder.count(&["start", "main.whip", "--each-input", "inputs"]), 50);
    let mut follower = folder.spawn(LONG, &["worker", "--follow"]);
    wait_until(|| folder.ran().len() == 32);
    // Its line for room is lost with it, and the next follower finds them in the store.
    follower.signal(Signal::TERM);
    follower.says("Waiting for 32 runs");
    folder.let_go();
    assert!(follower.end().0.success());
    let _next = folder.spawn(LONG, &["worker", "--follow"]);
    wait_until(|| folder.listed(&["instances"], "status") == json!(vec!["completed"; 50]));
    assert_eq!(folder.ran().len(), 50);
}
