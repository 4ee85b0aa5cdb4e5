//! The simulation holds, repeats itself, and fails when the runtime is broken.

use super::roles::Role;
use super::trial::{Plan, ROOT, Simulator, WORKFLOWS};
use super::world::{Fault, Faults, World};
use whip_conformance::intercept::Interceptor;
use whip_core::command::{Command, Refusal, Reply};
use whip_core::kernel::{Kernel, Sink};
use whip_engine::log::Log;
use whip_engine::view::Lifecycle;
use whip_reference::Reference;

#[test]
fn seeds_hold_and_meet_every_kind_of_trouble() {
    let report = super::run(0, 150, |_| {});
    assert!(report.finding.is_none(), "{:#?}", report.finding);
    let faults =
        "crashes stalls store_errors conflicts runs_repeated runs_uncertain commands_stopped";
    let operations = "pause resume cancel retry recover checkpoint restore snapshots";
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

#[test]
fn it_fails_if_a_command_starts_before_its_claim_is_written() {
    assert_eq!(first_violation(|plan| Plan { claims_late: true, ..plan }), Some("ClaimedFirst"));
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
    assert_eq!(first_violation(|plan| Plan { kernel, ..plan }), Some("StaleRunNeverSettles"));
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
