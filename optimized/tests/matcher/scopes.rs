//! Scopes, regions, notices and selection, with results worked out from `docs/implementer/semantics.md`.

use crate::ir::*;
use crate::{Session, check_program};
use std::sync::Arc;
use whip_core::command::{CancelPolicy, Command, Reply};
use whip_core::event::Event;
use whip_core::ir::CompareOp::{Equal, Greater, Less};
use whip_core::ir::Predicate::{Completes, Succeeds};
use whip_core::ir::{BlockId, Expr, Program, Statement, Target, Trigger};
use whip_core::kernel::Kernel;
use whip_core::state::{EffectId, EffectStatus, FiringId, Outcome, Settled};
use whip_core::value::Value::{self, Int};
use whip_optimized::Switches;

impl Session {
    /// Steps to rest, and gives the continuations that were committed.
    fn continuations(&mut self) -> Vec<(FiringId, BlockId)> {
        let before = self.log.len();
        assert!(self.step_at_most(u64::MAX).at_rest);
        let commits = self.log[before..].iter().filter_map(|event| match event {
            Event::Committed(commit) => Some((commit.block.firing, commit.block.id)),
            _ => None,
        });
        commits.filter(|(_, block)| *block != 0).collect()
    }

    fn values_of(&self, name: &str) -> Vec<Value> {
        let facts = self.kernel.export().unwrap().facts.into_iter();
        facts.filter(|fact| &*fact.name == name).map(|fact| fact.value.field("k").clone()).collect()
    }

    fn outcome_of(&self, effect: usize) -> Outcome {
        match &self.kernel.export().unwrap().effects[effect - 1].status {
            EffectStatus::Settled(outcome) => outcome.clone(),
            pending => panic!("{pending:?}"),
        }
    }

    fn claim(&mut self, effect: EffectId) -> Reply {
        self.execute(Command::Claim { effect, now: 0, provider: "p".into(), worker: "w".into() })
    }

    fn notify(&mut self, effect: EffectId, name: &str, value: i64) {
        self.execute(Command::Notify { effect, name: name.into(), value: Int(value) });
    }
}

fn region(condition: Expr) -> Arc<Program> {
    for_each_a(vec![scope(0), on(1, Trigger::Broken { site: 0, condition }, vec![])])
}

#[test]
fn resolve_settles_once_and_only_a_listed_effect_leaves_a_fact() {
    let why = Expr::Object(vec![("summary".into(), text("no")), ("code".into(), int(7))]);
    let resolves = [resolve(0, false, int(5)), resolve(0, true, int(6)), resolve(1, true, why)];
    check_program(&for_each_a([&[scope(0), work(1)], &resolves[..]].concat()), |session| {
        session.admit_as("a", "A", 1);
        session.continuations();
        let summary = "resolved by rule".into();
        assert_eq!(
            session.outcome_of(1),
            Outcome { status: Settled::Completed, summary, value: Int(5) }
        );
        let Outcome { status, summary, value } = session.outcome_of(2);
        assert_eq!((status, &*summary), (Settled::Failed, "no"));
        assert_eq!((value.field("reason"), value.field("code")), (&Value::string("no"), &Int(7)));
        assert_eq!(["work.done", "work.failed"].map(|name| session.values_of(name).len()), [0, 1]);
    });
}

#[test]
fn a_scope_is_quiet_once_its_effects_and_their_blocks_are_done() {
    let program = for_each_a(vec![
        work(0),
        on(1, Trigger::Quiet { sites: 0..2, blocks: 2..3 }, vec![]),
        on(2, after(0, Succeeds), vec![work(1)]),
    ]);
    check_program(&program, |session| {
        session.admit_as("a", "A", 1);
        assert_eq!(session.continuations(), []);
        session.settle(1, Settled::Completed, "");
        assert_eq!(session.continuations(), [(1, 2)]);
        session.settle(2, Settled::Failed, "");
        assert_eq!(session.continuations(), [], "an unmatched failure is no quiet end");
        session.execute(Command::Retry { effect: 2, now: 0 });
        session.claim(2);
        let outcome = Outcome { status: Settled::Completed, summary: "".into(), value: Int(1) };
        session.execute(Command::Settle { effect: 2, attempt: 2, generation: 0, outcome });
        assert_eq!(session.continuations(), [(1, 1)]);
    });
}

#[test]
fn a_notice_comes_before_an_outcome_and_is_given_once() {
    let seen = Expr::Array(["summary", "value"].map(|f| field(Expr::Outcome(2), f)).into());
    let program = for_each_a(vec![
        work(0),
        on(1, after(0, Completes), vec![]),
        on(2, Trigger::Notice { sites: vec![0], name: "half".into() }, vec![record("C", seen)]),
    ]);
    check_program(&program, |session| {
        session.admit_as("a", "A", 1);
        session.continuations();
        session.notify(1, "other", 0);
        assert_eq!(session.continuations(), []);
        session.notify(1, "half", 1);
        session.notify(1, "half", 2);
        session.settle(1, Settled::Completed, "");
        assert_eq!(session.continuations(), [(1, 2), (1, 1)]);
        assert_eq!(session.values_of("C"), [Value::Array([Value::string("half"), Int(1)].into())]);
    });
}

#[test]
fn a_region_lapses_only_if_it_is_open_and_broken_at_its_turn() {
    check_program(&region(is_zero(count("B", Some((Equal, k_of(0)))))), |session| {
        for (key, k) in [("a", 1), ("b", 2), ("c", 1), ("d", 1)] {
            session.admit_as(key, "A", k);
        }
        assert_eq!(session.continuations(), []);
        session.admit_as("brief", "B", 2);
        session.withdraw("brief");
        assert_eq!(session.continuations(), []);
        session.admit_as("stop", "B", 1);
        session.settle(3, Settled::Completed, "");
        assert_eq!(session.continuations(), [(1, 1), (4, 1)]);
    });
}

#[test]
fn a_condition_sees_its_effect_start_to_run() {
    let status = field(Expr::Effect(vec![0]), "status");
    check_program(&region(compare(status, Equal, text("queued"))), |session| {
        session.admit_as("a", "A", 1);
        session.admit_as("b", "A", 1);
        assert_eq!(session.continuations(), []);
        session.claim(2);
        assert_eq!(session.continuations(), [(2, 1)]);
    });
}

#[test]
fn a_region_keeps_the_capacity_of_its_own_epoch() {
    let turn = request(0, |request| request.target = Target::Agent(text("helper")));
    let mut revised = program_of(vec![rule("ask", &["B"], vec![], vec![turn])]);
    revised.agents.values_mut().for_each(|agent| agent.capacity = 9);
    check_program(&region(Expr::Available(text("helper").into())), |session| {
        session.admit_as("a", "A", 1);
        session.continuations();
        let (program, carry) = (Arc::new(revised.clone()), Default::default());
        session.execute(Command::Revise {
            version: "2".into(),
            program,
            carry,
            cancel: CancelPolicy::Keep,
        });
        session.admit_as("b", "B", 1);
        assert_eq!(session.continuations(), []);
        session.admit_as("c", "B", 2);
        assert_eq!(session.continuations(), [(1, 1)]);
    });
}

#[test]
fn a_claim_selects_the_rows_of_that_moment() {
    let rows = Some(count("B", Some((Greater, k_of(0)))));
    check_program(
        &for_each_a(vec![request(0, |r| r.rows = rows), Statement::Consume(0)]),
        |session| {
            session.admit_as("a", "A", 1);
            session.admit_as("gone", "B", 5);
            session.continuations();
            for (key, k) in [("b", 9), ("c", 1), ("d", 2)] {
                session.admit_as(key, "B", k);
            }
            session.withdraw("gone");
            let rows = [9, 2].map(|k| Value::object([("k", Int(k))])).into();
            assert_eq!(session.claim(1), Reply::Claimed { attempt: 1, generation: 0, rows });
        },
    );
}

/// If each region were tested at each change, this would take 400 million tests.
#[test]
fn many_regions_share_the_test_of_one_count() {
    const MANY: i64 = 20_000;
    let parts = vec![compare(k_of(0), Greater, int(0)), compare(count("B", None), Less, int(MANY))];
    let mut session = Session::new(&region(Expr::And(parts)), Switches::default());
    (1..=MANY).for_each(|k| session.admit_as(&format!("a{k}"), "A", k));
    for k in 0..MANY {
        assert_eq!(session.continuations(), []);
        session.admit_as(&format!("b{k}"), "B", k);
    }
    assert_eq!(session.continuations(), Vec::from_iter((1..=MANY as u64).map(|id| (id, 1))));
}
