//! `withdraw` and `readmit`, with results worked out from `docs/implementer/semantics.md`.

use crate::ir::*;
use crate::{Session, check_program};
use std::sync::Arc;
use whip_core::command::{Command, Refusal};
use whip_core::ir::CompareOp::{Equal, Greater};
use whip_core::ir::Program;
use whip_core::kernel::Kernel;
use whip_core::value::Value;
use whip_optimized::Switches;

const NONE: [[u64; 2]; 0] = [];

/// `r` fires for an `A` and a `B` with the same positive `k`.
fn pairs() -> Arc<Program> {
    let guards = vec![compare(k_of(0), Greater, int(0)), compare(k_of(0), Equal, k_of(1))];
    Arc::new(program_of(vec![rule("r", &["A", "B"], guards, vec![])]))
}

#[test]
fn a_key_fires_once_even_if_a_filter_turned_it_away_in_between() {
    check_program(&pairs(), |session| {
        session.admit_as("a", "A", 1);
        session.admit_as("b", "B", 1);
        assert_eq!(session.step("r"), [[1, 2]]);
        session.withdraw("a");
        session.withdraw("b");
        session.admit_as("b", "B", 1);
        session.admit_as("a", "A", 0);
        assert_eq!(session.step("r"), NONE);
        assert_eq!(session.kernel.export().unwrap().fired[0].facts, [4, 3]);
        session.withdraw("a");
        session.admit_as("a", "A", 1);
        session.admit_as("other", "B", 1);
        assert_eq!(session.step("r"), [[5, 6]]);
        session.withdraw("b");
    });
}

#[test]
fn a_withdrawn_key_keeps_its_class() {
    check_program(&pairs(), |session| {
        session.admit_as("a", "A", 1);
        session.withdraw("a");
        let before = session.log.len();
        session.withdraw("a");
        session.withdraw("unknown");
        let value = Value::object([("k", Value::Int(1))]);
        let other = Command::Admit { class: "B".into(), value, key: "a".into() };
        assert_eq!(session.kernel.execute(&other, &mut session.log), Err(Refusal::InvalidValue));
        assert_eq!(session.log.len(), before);
    });
}

/// If each withdrawal read every fired tuple, this would read 400 million.
#[test]
fn many_keys_are_withdrawn_and_readmitted() {
    const MANY: i64 = 20_000;
    let mut session = Session::new(&pairs(), Switches::default());
    for k in 1..=MANY {
        session.admit_as(&format!("a{k}"), "A", k);
        session.admit_as(&format!("b{k}"), "B", k);
    }
    assert_eq!(session.step("r").len() as i64, MANY);
    for k in (1..=MANY).rev() {
        let class = ["a", "b"][k as usize % 2];
        session.withdraw(&format!("{class}{k}"));
        session.admit_as(&format!("{class}{k}"), &class.to_uppercase(), k);
        assert_eq!(session.step("r"), NONE);
    }
    assert_eq!(session.kernel.export().unwrap().fired.len() as i64, MANY);
}
