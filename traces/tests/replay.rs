//! Every committed graph and counterexample, on both kernels, the store and the workspace.

use std::collections::HashSet;
use std::io::Write;
use whip_traces::corpus::{self, Verdict};
use whip_traces::tier;

/// It writes past the test harness's capture, so that a run that passes shows its counts.
fn report(verdicts: Vec<Verdict>) {
    let (mut stderr, mut failures) = (std::io::stderr(), String::new());
    for (file, account) in verdicts {
        match account {
            Ok(account) => writeln!(stderr, "{file}: {account}").unwrap(),
            Err(error) => failures += &format!("{file}: {error:#}\n"),
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn the_code_takes_every_edge_as_the_models_do() {
    report(corpus::replay_graphs().unwrap());
}

#[test]
fn the_code_takes_the_bad_step_of_no_counterexample() {
    report(corpus::replay_counterexamples().unwrap());
}

#[test]
fn the_traces_take_every_edge() {
    for model in corpus::models().unwrap() {
        let graph = corpus::graph(&model).unwrap();
        let mut taken = HashSet::new();
        for path in graph.cover() {
            let mut state = 0;
            for edge in path {
                assert!(graph.edges_from(state).contains(&edge), "{model}: {state} lacks {edge:?}");
                taken.insert((state, edge));
                state = edge.to;
            }
        }
        assert_eq!(taken.len(), graph.edge_count(), "{model}");
    }
}

#[test]
fn the_tier_of_the_suite_is_what_the_graphs_give() {
    let (files, advice) = (tier::files().unwrap(), "run `cargo run -p whip-traces -- tier`");
    for (name, text) in &files {
        let committed = std::fs::read_to_string(tier::folder().join(name)).unwrap_or_default();
        assert!(committed == *text, "{name} is out of date: {advice}");
    }
    assert_eq!(tier::folder().read_dir().unwrap().count(), files.len(), "{advice}");
}
