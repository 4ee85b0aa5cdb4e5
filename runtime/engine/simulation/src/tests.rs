//! The simulation holds, repeats itself, and fails when the runtime is broken.

use super::roles::Role;
use super::trial::{Plan, ROOT, Simulator, WORKFLOWS};
use super::world::{Fault, Faults, Outage, Planted, World};
use whip_conformance::intercept::Interceptor;
use whip_core::command::{CancelPolicy, Command, Refusal, Reply};
use whip_core::kernel::{Kernel, Sink};
use whip_engine::log::Log;
use whip_engine::view::Lifecycle;
use whip_reference::Reference;

#[test]
fn seeds_hold_and_meet_every_kind_of_trouble() {
    let report = super::run(0, 150, |_| {});
    assert!(report.finding.is_none(), "{:#?}", report.finding);
    let faults = "crashes stalls store_errors conflicts runs_repeated runs_uncertain commands_stopped writes_in_outages files_written waiters_served";
    let operations = "pause resume cancel retry recover checkpoint restore revise fork snapshots";
    for name in faults.split(' ').chain(operations.split(' ')) {
        assert!(report.counts.contains_key(name), "no {name} in {:?}", report.counts);
    }
}

#[test]
fn a_seed_gives_the_same_history_twice() {
    let (mut one, mut other) = (Simulator::new(), Simulator::new());
    let history = |simulator: &mut Simulator, seed| {
        simulator.run(&Plan { narrated: true, ..Plan::of(seed) }).history.take()
    };
    let forwards: Vec<_> = (0..15).map(|seed| history(&mut one, seed)).collect();
    for seed in (0..15).rev() {
        assert_eq!(history(&mut other, seed), forwards[seed as usize]);
    }
    assert!(forwards.windows(2).all(|pair| pair[0] != pair[1]));
}

/// The invariant that the first failing seed breaks.
fn first_violation(broken: impl Fn(Plan) -> Plan) -> Option<&'static str> {
    let mut simulator = Simulator::new();
    let violation =
        (0..2000).find_map(|seed| simulator.run(&broken(Plan::of(seed))).violation.take());
    violation.map(|violation| violation.invariant)
}

/// The same, with the fault planted under that workflow, which one follower must finish.
fn planting(fault: Planted, name: &str, more: impl Fn(Plan) -> Plan) -> Option<&'static str> {
    let workflow = WORKFLOWS.iter().position(|it| it.0 == name).unwrap();
    first_violation(|plan| {
        more(Plan { planted: Some(fault), workflow, finisher: Role::Steady, ..plan })
    })
}

#[test]
fn it_fails_if_a_command_starts_before_its_claim_is_written() {
    assert_eq!(planting(Planted::ClaimsLate, "commands", |it| it), Some("ClaimedFirst"));
}

#[test]
fn it_fails_if_a_wake_up_is_lost() {
    let faults = [
        (Planted::EndWakesNoParent, "leases"),
        (Planted::WatchesAreLost, "sources"),
        (Planted::OfferWakesNoWaiter, "waiters"),
    ];
    for (fault, workflow) in faults {
        let alone = |plan| Plan { roles: &[], faults: Faults::Among(0), ..plan };
        assert_eq!(planting(fault, workflow, alone), Some("NoEffectStalls"), "{fault:?}");
    }
}

#[test]
fn it_fails_if_an_outage_costs_a_run_or_a_result() {
    let outages = [Some(Outage { start: 150, end: 4150, is_lock: false }), None];
    let roles = &[Role::Dev, Role::Dev, Role::Worker];
    let out = |plan| Plan { outages, roles, faulty_millis: 5000, faults: Faults::Among(0), ..plan };
    assert_eq!(planting(Planted::NoDoubt, "commands", out), Some("LiveWorkerKeepsRun"));
    assert_eq!(planting(Planted::FullDiskIsFatal, "commands", out), Some("NoResultIsDropped"));
}

#[test]
fn it_fails_if_a_restore_leaves_the_files() {
    let restoring = |plan| Plan { operations: 0b110000, roles: &[Role::Operator], ..plan };
    assert_eq!(
        planting(Planted::RestoreIsForgotten, "files", restoring),
        Some("FilesFollowTheLog")
    );
}

/// Revises with no regard to the cancel policy.
struct Keeping;

impl Interceptor for Keeping {
    fn execute(
        &mut self,
        kernel: &mut dyn Kernel,
        command: &Command,
        sink: &mut dyn Sink,
    ) -> Result<Reply, Refusal> {
        let mut command = command.clone();
        if let Command::Revise { cancel, .. } = &mut command {
            *cancel = CancelPolicy::Keep;
        }
        kernel.execute(&command, sink)
    }
}

#[test]
fn it_fails_if_a_revision_cancels_nothing() {
    let kernel = |program| Keeping.around(Box::new(Reference::new(program)));
    assert_eq!(
        first_violation(|plan| Plan { kernel, operations: 1, ..plan }),
        Some("RevisionCancels")
    );
}

/// Takes any report on a running effect as that of its current run.
struct Unfenced;

impl Interceptor for Unfenced {
    fn execute(
        &mut self,
        kernel: &mut dyn Kernel,
        command: &Command,
        sink: &mut dyn Sink,
    ) -> Result<Reply, Refusal> {
        let mut command = command.clone();
        if let Command::Settle { effect, attempt, generation, .. } = &mut command
            && let Some(current) = kernel.pending().iter().find(|it| it.request.id == *effect)
        {
            (*attempt, *generation) =
                (current.attempts, kernel.export().unwrap().timeline.generation);
        }
        kernel.execute(&command, sink)
    }
}

#[test]
fn it_fails_without_fencing() {
    let kernel = |program| Unfenced.around(Box::new(Reference::new(program)));
    // Operators recover and retry commands that are still running.
    let roles = &[Role::Dev, Role::Dev, Role::Operator, Role::Operator];
    let racing = |plan| Plan { kernel, roles, workflow: 0, operations: 0b1000, ..plan };
    assert_eq!(first_violation(racing), Some("StaleRunNeverSettles"));
}

#[test]
fn a_fault_at_any_one_write_changes_the_result_only_through_an_uncertain_run() {
    let mut simulator = Simulator::new();
    let result = |world: &World| {
        let lifecycle = Lifecycle::read(&Log::open(&world.store, ROOT).unwrap()).unwrap();
        lifecycle.terminal.map(|terminal| terminal.payload)
    };
    // The others have deadlines, which the time that a fault costs may pass.
    for workflow in [0, 1, 3, 5] {
        let mut run = |number, fault| {
            let plan = Plan {
                workflow,
                snapshot_interval: 8,
                faults: Faults::At(number, fault),
                outages: [None; 2],
                commands_vary: false,
                faulty_millis: 20_000,
                roles: &[Role::Dev],
                finisher: Role::Sweeper,
                ..Plan::of(0)
            };
            let world = simulator.run(&plan);
            let (count, place) = (world.counts.take(), (WORKFLOWS[workflow].0, number, fault));
            assert_eq!(world.violation.take(), None, "{place:?}");
            (result(&world), count, place)
        };
        let (expected, unharmed, _) = run(1_000_000, Fault::FailBefore);
        assert!(expected.is_some() && unharmed["writes"] > 5);
        for number in 0..unharmed["writes"] {
            for fault in &Fault::ALL[..4] {
                let (result, count, place) = run(number, *fault);
                assert!(count.contains_key("crashes") || count.contains_key("store_errors"));
                assert!(result == expected || count.contains_key("runs_uncertain"), "{place:?}");
            }
        }
    }
}

#[test]
fn a_parent_that_is_resumed_between_its_childs_step_and_pass_stalls_nothing() {
    let report = super::run(92_058, 1, |_| {});
    assert!(report.finding.is_none(), "{:#?}", report.finding);
}

#[test]
fn a_pause_in_the_middle_of_a_pass_stalls_nothing() {
    let (mut simulator, roles) = (Simulator::new(), &[Role::Operator; 4]);
    let workflow = WORKFLOWS.iter().position(|it| it.0 == "leases").unwrap();
    for seed in 0..20 {
        let (faults, outages, finisher) = (Faults::Among(0), [None; 2], Role::Steady);
        let pausing =
            Plan { workflow, roles, operations: 0b100, faulty_millis: 50, ..Plan::of(seed) };
        let world = simulator.run(&Plan { faults, outages, finisher, ..pausing });
        assert_eq!(world.violation.take(), None, "{seed}");
    }
}
