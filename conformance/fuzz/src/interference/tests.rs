use super::*;

#[test]
fn every_draft_compiles() {
    for number in 0..200 {
        let draft = generate::draft(Dice::new(1).nth(number));
        assert_eq!(Programs::of(&draft.sources, Path::new("/work")).err(), None, "draft {number}");
    }
}

#[test]
fn the_drafts_have_the_rarer_forms() {
    let draft = |number| generate::draft(Dice::new(1).nth(number)).sources;
    let drafts: Vec<_> = (0..2000).map(draft).collect();
    let text: String = drafts.iter().flat_map(Sources::files).map(|it| &**it.1).collect();
    let computed = ["sum(", "min(", "max(", " % ", "floor(", "round(", "[\"a\"]", "n spare"];
    let declared = ["-> each Note as", "@key", ".digits", "part Piece", "$PWD/", "as intake"];
    for form in computed.into_iter().chain(declared) {
        assert!(text.contains(form), "{form}");
    }
}

/// The first case of seed 1 that leaked without each premise, when this was written. It is tried
/// first, so one that is out of date only makes the test slower. The test prints the rows.
const LIKELY_CASES: &[(Premise, u64)] = &[
    (Premise::Reach, 274),
    (Premise::GuardQueries, 154),
    (Premise::OutcomeFacts, 63),
    (Premise::Seeing, 2),
    (Premise::Shaping, 29),
    (Premise::FieldLabels, 41),
    (Premise::Children, 43),
    (Premise::CrossingSelectors, 7),
    (Premise::Robustness, 138),
    (Premise::Done, 56),
    (Premise::Discards, 14),
    (Premise::Counters, 8),
    (Premise::Leases, 28),
    (Premise::Ledgers, 8),
    (Premise::Capacity, 3),
    (Premise::Acceptance, 43),
    (Premise::FailureReasons, 1849),
    (Premise::Failures, 356),
    (Premise::Terminals, 253),
    (Premise::AutoFail, 31),
    (Premise::RawCommands, 121),
    (Premise::Folders, 19),
    (Premise::Signals, 24),
    (Premise::Inputs, 41),
    (Premise::KeyCounts, 172),
    (Premise::UnionMembers, 20),
    (Premise::Refusals, 17),
    (Premise::DroppedTables, 99),
    (Premise::Stranding, 287),
    (Premise::Cancellations, 10),
    (Premise::Arms, 375),
    (Premise::HeldClasses, 4),
    (Premise::Restores, 75),
    (Premise::Numbers, 47),
    (Premise::Sharers, 120),
    (Premise::Overtaking, 175),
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
        let found = likely.chain(1..=10_000).find(|number| leaks(*number));
        let found = found.unwrap_or_else(|| panic!("nothing leaks without {}", premise.name()));
        println!("(Premise::{premise:?}, {found}),");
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

#[test]
fn a_leak_is_saved_with_its_operator() {
    let operator = Some(operator::Operator::CancelsFiring(3));
    let sources = Sources { operator, ..Sources::default() };
    let leak = Leak { difference: String::new(), sources, policy: String::new() };
    assert_eq!(leak.files().last(), Some(("operator.json", "{\"cancels_firing\":3}\n".into())));
}
