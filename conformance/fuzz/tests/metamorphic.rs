//! Rewriting a program leaves its events as they were.

use whip_conformance::suite;
use whip_fuzz::Driver;
use whip_fuzz::metamorphic::{Finding, first_difference};

#[test]
fn no_rewrite_changes_the_events_of_the_suite_or_of_generated_programs() {
    let report = first_difference(&suite::embedded(), Driver::new(1, 40)).unwrap();
    if let Some(Finding { program, rewrite, difference, before, after }) = report.finding {
        panic!("{program}, by `{rewrite}`: {difference}\n{before}\nbecame\n{after}");
    }
    assert!(report.rewrites.values().all(|count| *count > 0), "{:?}", report.rewrites);
}
