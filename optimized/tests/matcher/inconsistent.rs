//! A log or snapshot that the program could not have made is refused.

use crate::ir::{count, for_each_a, is_zero, on, scope};
use crate::{Session, program};
use std::sync::Arc;
use whip_core::command::Command;
use whip_core::event::{Block, Commit, Event, Fault, Origin};
use whip_core::ir::{Program, Trigger};
use whip_core::kernel::Kernel;
use whip_core::state::{Fact, Settled, Snapshot};
use whip_core::value::Value;
use whip_optimized::{Optimized, Switches};

/// One job is answered, and the other's turn is pending.
fn history() -> (Arc<Program>, Session) {
    let program = program(
        r#"class Job { id int } class Answer { text string } agent helper { capacity 2 }
        @external rule ask when Job as j => {
          then reply <- tell helper "work"
          done j -> record Answer { text reply.summary }
        }"#,
    );
    let mut session = Session::new(&program, Switches::default());
    (1..=2).for_each(|id| session.admit("Job", [("id", Value::Int(id))]));
    session.step("ask");
    session.settle(1, Settled::Completed, "yes");
    session.step("ask");
    (program, session)
}

type SnapshotDamage = fn(&mut Snapshot);

fn assert_imports_refuse(
    (program, session): (Arc<Program>, Session),
    damages: &[(SnapshotDamage, &str)],
) {
    let sound = session.kernel.export().unwrap();
    assert_eq!(Optimized::new(program.clone()).import(&sound), Ok(()));
    for (damage, reason) in damages {
        let mut snapshot = sound.clone();
        damage(&mut snapshot);
        let error = Optimized::new(program.clone()).import(&snapshot).unwrap_err();
        assert!(error.0.contains(reason), "{error} does not say {reason}");
    }
}

#[test]
fn a_damaged_snapshot_is_refused() {
    let damages: [(SnapshotDamage, &str); 14] = [
        (|s| s.snapshot_version = 99, "version 99"),
        (|s| s.last_fact = u64::MAX, "too large"),
        (|s| s.facts.reverse(), "out of turn"),
        (|s| s.facts[0].name = "Nothing".into(), "no `Nothing`"),
        (|s| s.facts[0].value = Value::object([("id", Value::string("one"))]), "no `Job`"),
        (|s| s.fired[0].rule = "other".into(), "no rule `other`"),
        (|s| s.fired[0].facts = vec![1], "cannot fire"),
        (|s| s.fired[0].facts.push(2), "cannot fire"),
        (|s| s.firings[1].armed = vec![2], "no block 2"),
        (|s| s.firings[1].facts.clear(), "one fact for each pattern"),
        (|s| s.effects[0].request.id = 0, "out of turn"),
        (|s| s.effects[0].request.site = 1, "no such request"),
        (|s| s.effects[0].request.target = None, "no such request"),
        (|s| s.effects[1].firing = 1, "cannot belong"),
    ];
    assert_imports_refuse(history(), &damages);
}

#[test]
fn a_damaged_commit_is_refused() {
    type Damage = fn(&mut Commit);
    let damages: [(Damage, &str); 7] = [
        (|c| c.block.rule = "other".into(), "no rule `other`"),
        (|c| c.block.id = 9, "not ready"),
        (|c| c.block.firing = 2, "not ready"),
        (|c| c.armed = vec![0], "no block 0"),
        (|c| c.consumed = vec![1, 1], "no live fact 1"),
        (|c| c.recorded[0].id = 1, "out of turn"),
        (|c| c.recorded[0].value = Value::Null, "no `Answer`"),
    ];
    let (program, session) = history();
    let Some((Event::Committed(sound), earlier)) = session.log.split_last() else { panic!() };
    for (damage, reason) in damages {
        let mut kernel = Optimized::new(program.clone());
        earlier.iter().try_for_each(|event| kernel.replay(event)).unwrap();
        let mut commit = sound.clone();
        damage(&mut commit);
        let error = kernel.replay(&Event::Committed(commit)).unwrap_err();
        assert!(error.0.contains(reason), "{error} does not say {reason}");
    }
}

#[test]
fn an_event_that_changes_the_state_cannot_come_twice() {
    let (program, session) = history();
    for (at, event) in session.log.iter().enumerate() {
        let mut kernel = Optimized::new(program.clone());
        session.log[..=at].iter().try_for_each(|event| kernel.replay(event)).unwrap();
        assert_eq!(
            kernel.replay(event).is_ok(),
            matches!(event, Event::Started { .. }),
            "{event:?}"
        );
    }
}

/// Fact 1 is withdrawn and fact 2 is live. Each has an open region, and the first a notice.
fn regions() -> (Arc<Program>, Session) {
    let lapse = Trigger::Broken { site: 0, condition: is_zero(count("B", None)) };
    let program = for_each_a(vec![scope(0), on(1, lapse, vec![])]);
    let mut session = Session::new(&program, Switches::default());
    session.admit_as("a", "A", 1);
    session.admit_as("b", "A", 2);
    session.step("r");
    session.withdraw("a");
    session.execute(Command::Notify { effect: 1, name: "m".into(), value: Value::Null });
    (program, session)
}

#[test]
fn damaged_admissions_are_refused() {
    let damages: [(SnapshotDamage, &str); 7] = [
        (|s| s.admitted.clear(), "cannot be withdrawn"),
        (|s| s.admitted.extend([("c".into(), 2)]), "cannot have admitted"),
        (|s| s.admitted.extend([("c".into(), 3)]), "cannot have admitted"),
        (|s| s.withdrawn.extend([("b".into(), s.facts[0].clone())]), "cannot be withdrawn"),
        (|s| s.withdrawn.values_mut().for_each(|fact| fact.name = "B".into()), "cannot fire"),
        (|s| s.withdrawn.clear(), "cannot fire"),
        (|s| s.fired.push(s.fired[0].clone()), "cannot fire"),
    ];
    assert_imports_refuse(regions(), &damages);
}

#[test]
fn a_withdrawal_notice_or_lapse_that_cannot_follow_is_refused() {
    let derived = |name: &str, origin| {
        let fact = Fact { id: 3, name: name.into(), value: Value::object([("k", Value::Int(1))]) };
        Event::Derived { fact, origin }
    };
    let noticed = |effect| Event::Noticed { effect, name: "m".into(), value: Value::Null };
    let block = Block { firing: 1, rule: "r".into(), facts: vec![1], id: 1 };
    let events = [
        (Event::Withdrawn { key: "a".into(), fact: 1 }, "no live fact 1"),
        (Event::Withdrawn { key: "b".into(), fact: 1 }, "no live fact 1"),
        (derived("B", Origin::Admitted("a".into())), "another class"),
        (derived("A", Origin::Admitted("b".into())), "admitted twice"),
        (derived("work.done", Origin::Outcome(1)), "internal"),
        (noticed(1), "has the notice"),
        (noticed(3), "no such effect"),
        (
            Event::Discarded {
                block,
                subject: "C".into(),
                fault: Fault::Overflow,
                statement: None,
            },
            "not ready",
        ),
    ];
    let (program, session) = regions();
    for (event, reason) in events {
        let mut kernel = Optimized::new(program.clone());
        session.log.iter().try_for_each(|event| kernel.replay(event)).unwrap();
        let error = kernel.replay(&event).unwrap_err();
        assert!(error.0.contains(reason), "{error} does not say {reason}");
    }
}
