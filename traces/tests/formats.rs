//! Graph files, ITF traces and TLC's output.

use serde_json::json;
use std::process::Command;
use whip_traces::graph::Graph;
use whip_traces::model::{Last, World};
use whip_traces::{corpus, itf, tlc};

const GRAPH: &str = include_str!("../graphs/branches.jsonl");

#[test]
fn a_graph_is_written_as_it_was_read() {
    assert_eq!(Graph::read(GRAPH).unwrap().write().unwrap(), GRAPH);
}

#[test]
fn a_graph_that_lacks_its_end_is_refused() {
    let lines: Vec<_> = GRAPH.lines().collect();
    for kept in [0, 1, lines.len() / 2, lines.len() - 1] {
        assert!(Graph::read(&lines[..kept].join("\n")).is_err(), "{kept} lines");
    }
}

#[test]
fn an_unknown_version_is_refused_by_name() {
    let graph = GRAPH.replace(r#""graph_version":1"#, r#""graph_version":2"#);
    assert_eq!(
        Graph::read(&graph).unwrap_err().to_string(),
        "the graph has version 2, and this release reads version 1"
    );
    assert_eq!(
        itf::read::<Last, World>(r##"{"#meta": {"trace_version": 2}}"##).unwrap_err().to_string(),
        "the trace has version 2, and this release reads version 1"
    );
}

#[test]
fn the_binary_writes_the_traces_that_are_replayed() {
    let folder = tempfile::tempdir().unwrap();
    let whip_traces = || Command::new(env!("CARGO_BIN_EXE_whip-traces"));
    let written = whip_traces().arg("write").arg(folder.path()).arg("branches").output().unwrap();
    assert!(written.status.success(), "{written:?}");

    let graph = corpus::graph("branches").unwrap();
    let decoded = graph.decode::<Last, World>().unwrap();
    let file = |number| folder.path().join(format!("branches/{number}.itf.json"));
    for (number, path) in graph.cover().iter().enumerate() {
        let text = std::fs::read_to_string(file(number)).unwrap();
        assert_eq!(itf::read(&text).unwrap(), decoded.steps(path));
    }
    let replayed = whip_traces().arg("replay").arg(file(0)).output().unwrap();
    assert!(replayed.status.success() && replayed.stdout.starts_with(b"ok "), "{replayed:?}");
}

#[test]
fn a_trace_whose_version_is_a_number_still_loads() {
    let graph = Graph::read(GRAPH).unwrap();
    let text = itf::write(&graph.trace(&graph.cover()[0]));
    let stored = text.replace(r#""trace_version":"1""#, r#""trace_version":1"#);
    assert_ne!(stored, text);
    assert_eq!(itf::read::<Last, World>(&stored).unwrap(), itf::read(&text).unwrap());
}

#[test]
fn the_itf_crate_reads_every_counterexample_and_a_trace_of_every_graph() {
    let texts = |folder| {
        let files = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).read_dir();
        let read = |file: std::fs::DirEntry| std::fs::read_to_string(file.path()).unwrap();
        let texts = Vec::from_iter(files.unwrap().map(|file| read(file.unwrap())));
        assert!(!texts.is_empty());
        texts.into_iter()
    };
    let covering = texts("graphs").map(|text| {
        let graph = Graph::read(&text).unwrap();
        itf::write(&graph.trace(graph.cover().last().unwrap()))
    });
    for text in texts("counterexamples").chain(covering) {
        let trace = ::itf::trace_from_str::<::itf::Value>(&text).unwrap();
        assert_eq!(trace.meta.other["trace_version"], "1");
        assert_eq!(trace.states.len(), text.lines().count() - 2);
        for state in trace.states {
            let ::itf::Value::Record(variables) = state.value else { panic!("{text}") };
            assert!(variables.iter().map(|(name, _)| name).eq(&trace.vars), "{text}");
        }
    }
}

#[test]
fn values_become_itf() {
    let (one, two) = (json!({"#bigint": "1"}), json!({"#bigint": "2"}));
    assert_eq!(
        tlc::value("[b |-> <<TRUE, \"x-y\">>,\n a |-> {2, 1}, c |-> 1..2, d |-> {-1}, e |-> {}]")
            .unwrap(),
        json!({
            "a": {"#set": [one, two]}, "b": [true, "x-y"],
            "c": {"#set": [one, two]}, "d": {"#set": [{"#bigint": "-1"}]}, "e": {"#set": []}
        })
    );
    for unreadable in ["(1 :> 2)", "<<1", "\"open", "name"] {
        assert!(tlc::value(unreadable).is_err(), "{unreadable}");
    }
}

#[test]
fn a_graph_does_not_depend_on_the_order_of_tlc() {
    let graph = |edges: [&str; 3]| {
        tlc::graph(&edges.map(|edge| format!("\"EDGE;{edge}\"\n")).concat()).unwrap()
    };
    let one = graph(["{};1;{1, 2}", "{};2;{3}", "{3};1;{2, 1}"]);
    assert_eq!(one, graph(["{};2;{3}", "{3};1;{1, 2}", "{};1;{1, 2}"]));
    assert_eq!((one.state_count(), one.edge_count()), (3, 3));
}

#[test]
fn output_with_no_result_is_an_error() {
    let output = "Model checking completed. No error has been found.\n";
    assert_eq!(tlc::graph(output).unwrap_err().to_string(), "TLC printed no edge");
    assert_eq!(
        tlc::counterexample(output).unwrap_err().to_string(),
        "TLC printed no counterexample"
    );
}
