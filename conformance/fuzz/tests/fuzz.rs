//! The fuzzer finds nothing between the two kernels, and finds each fault put between them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use whip_conformance::differential::{DivergenceKind, MakeKernel, Recording, Subject, optimized};
use whip_conformance::intercept::Interceptor;
use whip_conformance::suite::{Binary, Bundle, Case};
use whip_core::command::{Command, Progress, Refusal, Reply};
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::kernel::{Kernel, Sink};
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{Settled, Snapshot};
use whip_fuzz::{Driver, Finding, Kernels, Report, Target};
use whip_optimized::Switches;

const OPTIMIZED: Subject = Subject::Kernel(optimized);

fn fuzz(seed: u64, cases: u64, subject: MakeKernel) -> Report {
    Kernels::Kernel(subject).first_divergence(Driver::new(seed, cases), |_| {}).unwrap()
}

#[test]
fn the_kernels_agree_on_cases_that_exercise_every_rule() {
    // Eight cases share a program, so in one short run the non-trivial share is mostly luck.
    let mut nontrivial = 0;
    for seed in 1..=4 {
        let report = fuzz(seed, 800, optimized);
        if let Some(Finding { case, divergence }) = report.finding {
            panic!("{}\n{}", divergence.report, case.sources.join("\n"));
        }
        assert_eq!((report.cases, report.divergences), (800, 0));
        nontrivial += report.nontrivial;
        for rule in SemanticRule::ALL {
            assert!(report.rules[rule.name()] > 0, "`{}` is never exercised", rule.name());
        }
    }
    assert!(nontrivial >= 3200 * 85 / 100, "only {nontrivial} cases are non-trivial");
}

#[test]
fn the_seed_decides_the_report() {
    assert_eq!(fuzz(2, 20, optimized), fuzz(2, 20, optimized));
    assert_ne!(fuzz(2, 20, optimized).rules, fuzz(3, 20, optimized).rules);
}

/// Leaves the second consumed fact out of a commit's event.
const HIDES_A_CONSUMPTION: u8 = 0;
/// Imports a snapshot without the tuples that have fired.
const IMPORTS_NO_REFRACTION: u8 = 1;
/// Panics when it replays a timeout.
const PANICS_IN_REPLAY: u8 = 2;
/// Leaves the new keys out of a restore's event.
const HIDES_NEW_KEYS: u8 = 3;
/// Forks a cut without its admission keys.
const FORKS_NO_KEYS: u8 = 4;
/// After a revision, fires a carried rule's tuples again.
const CARRIES_NOTHING: u8 = 5;
/// Hands a run no rows.
const SELECTS_NOTHING: u8 = 6;
/// Imports a snapshot without its notices.
const IMPORTS_NO_NOTICES: u8 = 7;
/// Leaves what a rule resolves out of the log.
const HIDES_A_RESOLUTION: u8 = 8;
/// Forgets the tuples of a withdrawn fact.
const FORGETS_THE_WITHDRAWN: u8 = 9;

/// The optimized kernel with one fault.
struct Faulty<const FAULT: u8>;

fn faulty<const FAULT: u8>(program: Arc<Program>, switches: Switches) -> Box<dyn Kernel> {
    Faulty::<FAULT>.around(optimized(program, switches))
}

impl<const FAULT: u8> Interceptor for Faulty<FAULT> {
    fn execute(
        &mut self,
        kernel: &mut dyn Kernel,
        command: &Command,
        sink: &mut dyn Sink,
    ) -> Result<Reply, Refusal> {
        let mut events = vec![];
        let mut command = command.clone();
        if let (FORKS_NO_KEYS, Command::Fork { source, cut: Some(cut), .. }) = (FAULT, &mut command)
            && let Some(state) = source.cuts.get_mut(cut)
        {
            state.admitted.retain(|key, _| state.withdrawn.contains_key(key));
        }
        let mut answer = kernel.execute(&command, &mut events);
        if let (SELECTS_NOTHING, Ok(Reply::Claimed { rows, .. })) = (FAULT, &mut answer) {
            rows.clear();
        }
        if let (FORGETS_THE_WITHDRAWN, [Event::Withdrawn { fact, .. }]) = (FAULT, &events[..]) {
            let mut state = kernel.export().unwrap();
            state.fired.retain(|tuple| !tuple.facts.contains(fact));
            kernel.import(&state).unwrap();
        }
        if let (CARRIES_NOTHING, Command::Revise { carry, .. }, Ok(_)) = (FAULT, &command, &answer)
        {
            let mut state = kernel.export().unwrap();
            let is_carried = |rule| carry.values().any(|heir| *heir == rule);
            state.fired.retain(|tuple| tuple.facts.is_empty() || !is_carried(tuple.rule.clone()));
            kernel.import(&state).unwrap();
        }
        for mut event in events {
            if let (HIDES_A_CONSUMPTION, Event::Committed(commit)) = (FAULT, &mut event) {
                commit.consumed.truncate(1);
            }
            if let (HIDES_NEW_KEYS, Event::Restored { keys, .. }) = (FAULT, &mut event) {
                keys.clear();
            }
            if let (HIDES_A_RESOLUTION, Event::Settled { outcome, .. }) = (FAULT, &event)
                && *outcome.summary == *"resolved by rule"
            {
                continue;
            }
            sink.event(event);
        }
        answer
    }

    fn before_replay(&self, event: &Event) {
        if let (PANICS_IN_REPLAY, Event::Settled { outcome, .. }) = (FAULT, event) {
            assert!(outcome.status != Settled::TimedOut, "a planted panic");
        }
    }

    fn before_import(&self, snapshot: &mut Snapshot) {
        snapshot.fired.retain(|tuple| FAULT != IMPORTS_NO_REFRACTION || tuple.facts.is_empty());
        if FAULT == IMPORTS_NO_NOTICES {
            snapshot.effects.iter_mut().for_each(|effect| effect.notices.clear());
        }
    }
}

/// Checks that the fault is found, shrunk, saved and replayed, and gives what was found.
fn find(subject: MakeKernel, kind: DivergenceKind, in_report: &str) -> Report {
    let report = fuzz(1, 1000, subject);
    assert_eq!(report.divergences, 1);
    let Finding { case, divergence } = report.finding.as_ref().unwrap();
    assert_eq!(divergence.kind, kind);
    assert!(divergence.report.contains(in_report), "{}", divergence.report);
    for source in &case.sources {
        assert!(source.lines().count() <= 20, "{source}");
    }
    assert!(case.commands().count() <= 5, "{case:?}");
    assert_eq!(case.switches_off, [""; 0]);

    let directory = tempfile::tempdir().unwrap();
    let saved =
        Recording::load(&case.save(&directory.path().join("new"), "found").unwrap()[0]).unwrap();
    assert_eq!(saved, *case);
    assert_eq!(saved.replay(Subject::Kernel(subject)).as_ref(), Some(divergence));
    assert_eq!(saved.replay(OPTIMIZED), None);
    report
}

#[test]
fn a_wrong_event_is_found_at_the_first_case_that_shows_it() {
    let subject = faulty::<HIDES_A_CONSUMPTION>;
    let report = find(subject, DivergenceKind::Difference, "first at .committed.consumed[1]");
    assert_eq!(fuzz(1, report.cases - 1, subject).divergences, 0);
    assert_eq!(fuzz(1, report.cases, subject), report);
}

#[test]
fn a_difference_is_found_in_each_part_of_a_kernel() {
    for (subject, in_report) in [
        (faulty::<IMPORTS_NO_REFRACTION> as MakeKernel, "first at .fired[0]"),
        (faulty::<HIDES_NEW_KEYS>, ".restored.keys[0]"),
        (faulty::<FORKS_NO_KEYS>, ".admitted.key"),
        (faulty::<SELECTS_NOTHING>, ".claimed.rows"),
        (faulty::<IMPORTS_NO_NOTICES>, ".notices"),
        (faulty::<HIDES_A_RESOLUTION>, "resolved by rule"),
        (faulty::<FORGETS_THE_WITHDRAWN>, ".fired["),
    ] {
        println!("looking for `{in_report}`");
        find(subject, DivergenceKind::Difference, in_report);
    }
}

#[test]
fn a_panic_is_found() {
    find(faulty::<PANICS_IN_REPLAY>, DivergenceKind::Panic, "a planted panic");
}

#[test]
fn a_wrong_carry_is_found_and_saved_with_both_programs() {
    let report = find(faulty::<CARRIES_NOTHING>, DivergenceKind::Difference, ".fired[");
    assert_eq!(report.finding.unwrap().case.sources.len(), 2);
}

fn load(source: &str, schedule: &str) -> Result<Recording, String> {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("case.whip"), source).unwrap();
    std::fs::write(directory.path().join("case.json"), schedule).unwrap();
    Recording::load(&directory.path().join("case.whip"))
}

const REVISION: &str = r#"[{"command": "revise", "version": "2", "program": 2}]}"#;
const EMPTY: &str = r#"{"fuzz_case_version": 1, "about": "", "switches_off": [], "schedule": []}"#;

#[test]
fn a_rejected_program_is_a_finding_only_if_that_is_what_was_found() {
    assert!(load("workflow Endless", EMPTY).unwrap_err().contains("damaged or out of date"));
    let found = EMPTY.replace(r#""about": """#, r#""about": "program 1 is rejected\n""#);
    let divergence = load("workflow Endless", &found).unwrap().replay(OPTIMIZED).unwrap();
    assert_eq!(divergence.kind, DivergenceKind::Rejection);
    assert!(divergence.report.contains("graph.unreachable_terminal"), "{}", divergence.report);
}

#[test]
fn a_bad_case_file_is_refused_with_its_cause() {
    for (schedule, cause) in [
        ("[", "this is not a fuzz case"),
        (r#"{"about": ""}"#, "missing field `fuzz_case_version`"),
        (r#"{"fuzz_case_version": 2}"#, "the case has version 2"),
        (&EMPTY.replacen("[]", r#"["warp"]"#, 1), "there is no switch `warp`"),
        (&EMPTY.replace("[]}", r#"[{"command": "dance"}]}"#), "unknown variant `dance`"),
        (&EMPTY.replace("[]}", r#"[{"command": "fork"}]}"#), "missing field `instance`"),
        (&EMPTY.replace("[]}", REVISION), "the case has no program 2"),
    ] {
        let error = load("", schedule).unwrap_err();
        assert!(error.contains("case.json: ") && error.contains(cause), "{error}");
    }
    let error = load("", &EMPTY.replace(r#""about""#, r#""programs": 2, "about""#)).unwrap_err();
    assert!(error.contains("case.2.whip: "), "{error}");
    let error = Recording::load(Path::new("absent.whip")).unwrap_err();
    assert!(error.starts_with("absent.whip: "), "{error}");
}

#[test]
fn the_findings_and_the_corpus_of_the_last_release_still_load() {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let corpus = repository.join("conformance/kit/corpus");
    for bundle in Bundle::read(&corpus).unwrap() {
        let case = Recording::load(&corpus.join(format!("{}.whip", bundle.name))).unwrap();
        assert_eq!(
            case.files().last().unwrap().1,
            bundle.json,
            "{} is written as it was",
            bundle.name
        );
        assert_eq!(case.replay(OPTIMIZED), None, "{}", bundle.name);
    }
    let findings = Bundle::read(&repository.join("docs/original/findings")).unwrap();
    let binary = Binary::locate(&std::env::current_exe().unwrap(), Duration::ZERO).unwrap();
    for bundle in findings {
        let path = repository.join(format!("docs/original/findings/{}.whip", bundle.name));
        // A finding about checking is only a case of the suite: it has no commands to replay.
        if Case::try_from(bundle).unwrap().description.start_only {
            binary.load(&path).unwrap();
        }
    }
}

/// Makes each step of many that stop as soon as they may, as a follower's do on a costly rule.
struct Interrupted(Arc<Program>);

static INTERRUPTIONS: AtomicU64 = AtomicU64::new(0);

impl Interceptor for Interrupted {
    fn execute(
        &mut self,
        kernel: &mut dyn Kernel,
        command: &Command,
        sink: &mut dyn Sink,
    ) -> Result<Reply, Refusal> {
        let Command::Step { now, mut limit } = *command else {
            return kernel.execute(command, sink);
        };
        let (mut whole, mut firings) = (Progress::default(), HashMap::new());
        for part in 0.. {
            // Only a step with no bound on its work says whether the limit holds a tuple back.
            let is_last = limit == 0;
            (!is_last).then(|| kernel.limit_work(part % 3, None));
            let Reply::Stepped(progress) = kernel.execute(&Command::Step { now, limit }, sink)?
            else {
                unreachable!()
            };
            whole.commits += progress.commits;
            whole.facts_created += progress.facts_created;
            whole.facts_consumed += progress.facts_consumed;
            whole.effects_created += progress.effects_created;
            whole.at_rest = progress.at_rest;
            for (rule, count) in progress.firings {
                *firings.entry(rule).or_insert(0) += count;
                limit -= count;
            }
            if is_last || progress.at_rest {
                break;
            }
            INTERRUPTIONS.fetch_add(u64::from(limit > 0), Ordering::Relaxed);
        }
        let revisions = kernel.export().unwrap().revisions;
        let rules = &revisions.last().map_or(&self.0, |it| &it.program).rules;
        whole.firings = rules.iter().filter_map(|rule| firings.remove_entry(&rule.name)).collect();
        Ok(Reply::Stepped(whole))
    }
}

#[test]
fn a_step_that_stops_at_its_share_of_work_goes_on_as_if_it_had_not() {
    let report = fuzz(5, 400, |program, switches| {
        Interrupted(program.clone()).around(optimized(program, switches))
    });
    if let Some(Finding { case, divergence }) = report.finding {
        panic!("{}\n{}", divergence.report, case.sources.join("\n"));
    }
    assert!(INTERRUPTIONS.load(Ordering::Relaxed) > 1000);
}
