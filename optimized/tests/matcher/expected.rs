//! Results worked out from `docs/implementer/semantics.md`, under every switch. Facts are numbered from 1.

use crate::{Session, check_program, program};
use whip_core::state::Settled;
use whip_core::time::Time;
use whip_core::value::Value::{self, Float, Int};

const NONE: [[u64; 1]; 0] = [];
const TWO_53: i64 = 1 << 53;

fn check(items: &str, scenario: impl Fn(&mut Session)) {
    check_program(&program(items), scenario);
}

/// Ints as facts 1 to 5, and floats as 6 to 10.
fn admit_numbers(session: &mut Session) {
    for int in [2, 0, TWO_53, TWO_53 + 1, i64::MAX] {
        session.admit("Whole", [("n", Int(int))]);
    }
    for float in [2.0, -0.0, TWO_53 as f64, i64::MAX as f64, -0.25] {
        session.admit("Real", [("x", Float(float))]);
    }
}

fn numbers(clauses: &str) -> String {
    format!("class Whole {{ n int }} class Real {{ x float }} @external rule r {clauses} => {{ }}")
}

#[test]
fn a_join_compares_ints_and_floats_by_exact_value() {
    check(&numbers("when Whole as w when Real as r where r.x == w.n"), |session| {
        admit_numbers(session);
        assert_eq!(session.step("r"), [[1, 6], [2, 7], [3, 8]]);
    });
}

#[test]
fn a_computed_key_of_minus_zero_joins_zero() {
    check(&numbers("when Whole as w when Real as r where r.x * 0 == w.n and r.x < 0"), |session| {
        admit_numbers(session);
        assert_eq!(session.step("r"), [[2, 10]]);
    });
}

#[test]
fn a_range_join_does_not_round() {
    let band = "when Real as r when Whole as w where w.n > r.x and w.n - 1 <= r.x";
    check(&numbers(band), |session| {
        admit_numbers(session);
        assert_eq!(session.step("r"), [[8, 4], [10, 2]]);
    });
}

#[test]
fn a_count_and_a_constant_compare_by_exact_value() {
    check(&numbers("when Whole as w where empty(Real where x == w.n)"), |session| {
        admit_numbers(session);
        assert_eq!(session.step("r"), [[4], [5]]);
    });
    check(&numbers("when Real as r where r.x == 2"), |session| {
        admit_numbers(session);
        assert_eq!(session.step("r"), [[6]]);
    });
}

#[test]
fn a_key_that_faults_joins_nothing() {
    check(&numbers("when Whole as w when Real as r where 4 / w.n == 4 / r.x"), |session| {
        admit_numbers(session);
        // The zeros fault. Dividing takes the nearest doubles, so facts 4 and 5 join as rounded.
        assert_eq!(session.step("r"), [[1, 6], [3, 8], [4, 8], [5, 9]]);
    });
}

#[test]
fn times_join_by_instant_and_null_joins_null() {
    let items = "class A { at time? } class B { at time? }
        @external rule r when A as a when B as b where a.at == b.at => { }";
    check(items, |session| {
        let time = |text| Value::from(Time::parse(text).unwrap());
        session.admit("A", [("at", time("2030-01-01T09:00:00Z"))]);
        session.admit("A", []);
        session.admit("B", []);
        session.admit("B", [("at", time("2030-01-01T09:00:00+02:00"))]);
        session.admit("B", [("at", time("2030-01-01T11:00:00+02:00"))]);
        assert_eq!(session.step("r"), [[1, 5], [2, 3]]);
    });
}

#[test]
fn negation_follows_its_blockers() {
    let items = "class Job { id int } class Blocker { by int } class Lift { by int }
        @external rule lift when Lift as l when Blocker as b where b.by == l.by => { done b }
        @external rule run when Job as j where empty(Blocker where j.id > 0) => { }";
    check(items, |session| {
        session.admit("Job", [("id", Int(1))]);
        session.admit("Blocker", [("by", Int(1))]);
        session.admit("Blocker", [("by", Int(2))]);
        assert_eq!(session.step("run"), NONE);
        session.admit("Lift", [("by", Int(1))]);
        assert_eq!(session.step("run"), NONE);
        session.admit("Lift", [("by", Int(2))]);
        assert_eq!(session.step("run"), [[1]]);
        session.admit("Job", [("id", Int(2))]);
        assert_eq!(session.step("run"), [[6]]);
    });
}

#[test]
fn jobs_that_share_a_lock_take_it_oldest_first() {
    let items = "class Job { id int  lock int } class Held { lock int } class Free { lock int }
        @external rule free when Free as f when Held as h where h.lock == f.lock => { done f done h }
        @external rule take when Job as j where empty(Held where lock == j.lock)
        => { record Held { lock j.lock } }";
    check(items, |session| {
        for (id, lock) in [(1, 7), (2, 8), (3, 7), (4, 8), (5, 7)] {
            session.admit("Job", [("id", Int(id)), ("lock", Int(lock))]);
        }
        assert_eq!(session.step("take"), [[1], [2]]);
        session.admit("Free", [("lock", Int(8))]);
        session.admit("Free", [("lock", Int(7))]);
        assert_eq!(session.step("take"), [[3], [4]]);
        session.admit("Free", [("lock", Int(7))]);
        assert_eq!(session.step("take"), [[5]]);
    });
}

#[test]
fn consuming_a_match_cancels_its_twin() {
    let items = "class Item { id int  key int }
        @external rule merge when Item as a when Item as b where a.key == b.key and a.id != b.id
        => { done b }";
    check(items, |session| {
        for (id, key) in [(1, 7), (2, 8), (3, 7), (4, 8), (5, 7)] {
            session.admit("Item", [("id", Int(id)), ("key", Int(key))]);
        }
        assert_eq!(session.step("merge"), [[1, 3], [1, 5], [2, 4]]);
    });
}

#[test]
fn a_new_fact_for_a_later_pattern_is_met_in_order() {
    let items =
        "class A { n int } class B { n int } @external rule r when A as a when B as b => { }";
    check(items, |session| {
        for class in ["A", "A", "B"] {
            session.admit(class, [("n", Int(0))]);
        }
        assert_eq!(session.step("r"), [[1, 3], [2, 3]]);
        for class in ["B", "A", "B"] {
            session.admit(class, [("n", Int(0))]);
        }
        assert!(!session.step_at_most(1).at_rest);
        assert_eq!(session.step("r"), [[1, 6], [2, 4], [2, 6], [5, 3], [5, 4], [5, 6]]);
    });
}

#[test]
fn content_is_live_while_any_admitted_copy_is() {
    let items = "class Seed { n int } class Drop { n int } class Make { n int }
        @external rule drop when Drop as d when Seed as s => { done d done s }
        @external rule make when Make as m => { done m record Seed { n 1 } }";
    check(items, |session| {
        session.admit("Seed", [("n", Int(1))]);
        session.admit("Seed", [("n", Int(1))]);
        for created in [0, 1] {
            session.admit("Drop", [("n", Int(1))]);
            session.admit("Make", [("n", Int(1))]);
            assert_eq!(session.step_at_most(9).facts_created, created);
        }
    });
}

#[test]
fn a_settled_turn_makes_room_for_the_oldest_job() {
    let items = r#"class Job { id int } agent helper { capacity 2 }
        @external rule ask when Job as j when helper is available => { tell helper "work" }"#;
    check(items, |session| {
        (1..=4).for_each(|id| session.admit("Job", [("id", Int(id))]));
        assert_eq!(session.step("ask"), [[1], [2]]);
        session.settle(2, Settled::Failed, "no");
        assert_eq!(session.step("ask"), [[3]]);
    });
}

#[test]
fn a_fired_tuple_is_forgotten_with_its_fact() {
    let items = "class Tick { n int }
        rule begin when started => { record Tick { n 0 } }
        rule watch when Tick as t => { }
        rule count when Tick as t where t.n < 100 => { done t -> record Tick { n t.n + 1 } }";
    check(items, |session| {
        assert_eq!(session.step("watch").len(), 101);
        let fired = whip_core::kernel::Kernel::export(&session.kernel).unwrap().fired;
        let fired: Vec<_> = fired.iter().map(|tuple| (&*tuple.rule, &tuple.facts[..])).collect();
        assert_eq!(fired, [("begin", &[][..]), ("watch", &[101])]);
    });
}
