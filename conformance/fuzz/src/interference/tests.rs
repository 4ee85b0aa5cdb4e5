use super::*;

#[test]
fn every_draft_compiles() {
    for number in 0..200 {
        let draft = generate::draft(Dice::new(1).nth(number));
        assert_eq!(Programs::of(&draft.sources).err(), None, "draft {number}");
    }
}

/// The first case of seed 1 that leaked without each premise, when this was written. It is tried
/// first, so one that is out of date only makes the test slower.
const LIKELY_CASES: &[(Premise, u64)] = &[
    (Premise::Reach, 231),
    (Premise::GuardQueries, 45),
    (Premise::OutcomeFacts, 196),
    (Premise::Seeing, 8),
    (Premise::Shaping, 11),
    (Premise::FieldLabels, 12),
    (Premise::Children, 43),
    (Premise::CrossingSelectors, 410),
    (Premise::Robustness, 241),
    (Premise::Done, 97),
    (Premise::Discards, 19),
    (Premise::Counters, 2),
    (Premise::Leases, 51),
    (Premise::Ledgers, 64),
    (Premise::Capacity, 23),
    (Premise::Acceptance, 244),
    (Premise::FailureReasons, 993),
    (Premise::Failures, 934),
    (Premise::Terminals, 53),
    (Premise::AutoFail, 41),
    (Premise::RawCommands, 115),
    (Premise::Folders, 8),
    (Premise::Signals, 30),
    (Premise::Inputs, 74),
];

#[test]
fn without_each_premise_a_program_leaks_that_the_whole_checker_denies() {
    let (whole, folder) = (Checker { without: None }, Folder::new().unwrap());
    for premise in Premise::ALL {
        let checker = Checker { without: Some(premise) };
        let leaks = |number| {
            let (case, programs, _) = checker.case(1, number, &folder);
            !whole.denials(&programs, &case.policy, &folder).is_empty()
                && checker.compare(&case, &programs, &folder).unwrap().difference.is_some()
        };
        let likely = LIKELY_CASES.iter().filter(|it| it.0 == premise).map(|it| it.1);
        assert!(likely.chain(1..=3000).any(leaks), "{}", premise.name());
    }
}

#[test]
fn a_campaign_stops_at_its_first_leak_and_shrinks_it() {
    let checker = Checker { without: Some(Premise::Counters) };
    let report = checker.first_leak(Driver::new(1, 3000), |_| {}).unwrap();
    let Leak { sources, .. } = report.leak.unwrap();
    assert!(sources.program.contains("consume"), "{}", sources.program);
    assert!(sources.program.lines().filter(|line| !line.is_empty()).count() < 30);
}
