//! `record-live` and `keep`, where the kernel takes a short way to tell that a row is new.

use crate::{Session, check_program, program};
use whip_core::kernel::Kernel;
use whip_core::value::Value::{self, Int};

const ITEMS: &str = "class Item { id int  stage int }";

fn admit(session: &mut Session, items: &[[i64; 2]]) {
    for [id, stage] in items {
        session.admit("Item", [("id", Int(*id)), ("stage", Int(*stage))]);
    }
}

fn live(session: &Session, field: &str) -> Vec<(u64, Value)> {
    let facts = session.kernel.export().unwrap().facts;
    facts.iter().map(|fact| (fact.id, fact.value.field(field).clone())).collect()
}

#[test]
fn a_replacement_with_the_same_content_keeps_the_fact() {
    let rule = "@external rule r when Item as x => { done x -> record Item from x { stage 1 } }";
    check_program(&program(&format!("{ITEMS} {rule}")), |session| {
        admit(session, &[[1, 0], [2, 1]]);
        assert_eq!(session.step("r"), [[1], [2], [3]]);
        assert_eq!(live(session, "id"), [(2, Int(2)), (3, Int(1))]);
    });
}

#[test]
fn a_replacement_meets_its_like_once_an_id_is_shared() {
    let rule = "@external rule r when Item as x where x.stage == 0
        => { done x -> record Item from x { stage 1 } }";
    check_program(&program(&format!("{ITEMS} {rule}")), |session| {
        admit(session, &[[1, 0], [1, 1]]);
        assert_eq!(session.step("r"), [[1]]);
        assert_eq!(live(session, "stage"), [(2, Int(1))]);
    });
}

#[test]
fn ints_too_wide_for_a_word_are_counted_and_compared() {
    const EDGE: i64 = 1 << 62;
    let rule = "@external rule r when Item as x where x.stage < 2
        => { record Item { id x.id + 1  stage x.stage + 1 } }";
    check_program(&program(&format!("{ITEMS} {rule}")), |session| {
        admit(session, &[[EDGE - 1, 0], [EDGE + 1, 2]]);
        assert_eq!(session.step("r"), [[1], [3]]);
        assert_eq!(live(session, "id"), [(1, Int(EDGE - 1)), (2, Int(EDGE + 1)), (3, Int(EDGE))]);
    });
}

#[test]
fn a_tuple_fires_once_on_either_side_of_32_bits() {
    const LAST: u64 = u32::MAX as u64;
    let program = program(&format!("{ITEMS} @external rule r when Item as x => {{ }}"));
    for switches in crate::settings() {
        let mut session = Session::new(&program, switches);
        let mut state = session.kernel.export().unwrap();
        state.last_fact = LAST - 1;
        session.kernel.import(&state).unwrap();
        admit(&mut session, &[[1, 0], [2, 0]]);
        assert_eq!(session.step("r"), [[LAST], [LAST + 1]]);
        session.kernel.import(&session.kernel.export().unwrap()).unwrap();
        assert!(session.step("r").is_empty());
    }
}
