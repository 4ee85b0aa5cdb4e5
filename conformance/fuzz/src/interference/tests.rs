use super::*;

#[test]
fn every_draft_compiles() {
    for number in 0..200 {
        let draft = generate::draft(Dice::new(1).nth(number));
        assert_eq!(Programs::of(&draft.sources).err(), None, "draft {number}");
    }
}

/// The number of the first case that leaks. Those that the whole checker accepts too are not run.
fn first_leak_without(premise: Premise, most: u64) -> Option<u64> {
    let (checker, whole) = (Checker { without: Some(premise) }, Checker { without: None });
    let folder = Folder::of_this_thread().unwrap();
    (1..=most).find(|number| {
        let (case, programs, _) = checker.case(1, *number).unwrap();
        !whole.denials(&programs, &case.policy, &folder).is_empty()
            && checker.compare(&case, &programs).unwrap().difference.is_some()
    })
}

#[test]
fn without_each_premise_a_program_leaks_that_the_whole_checker_denies() {
    std::thread::scope(|scope| {
        for premise in Premise::ALL {
            scope.spawn(move || {
                let found = first_leak_without(premise, 3000);
                println!("{}: case {}", premise.name(), found.expect(premise.name()));
            });
        }
    });
}
