//! A kernel that goes on from a trimmed state writes what one with the whole history writes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use whip_conformance::differential::optimized;
use whip_conformance::intercept::Interceptor;
use whip_core::command::{Command, Refusal, Reply};
use whip_core::ir::Program;
use whip_core::kernel::{Kernel, Sink};
use whip_core::state::{Effect, InstanceStatus};
use whip_engine::lockstep::Lockstep;
use whip_engine::snapshot::{needs_history, trim, wants_history};
use whip_fuzz::{Driver, Kernels};
use whip_optimized::Switches;

static EFFECTS_LEFT_OUT: AtomicU64 = AtomicU64::new(0);

/// Answers from both kernels in a trimmed state, as the runtime would, and reads from a whole one.
/// If `HASTY`, it trims as if at rest when it is not.
struct Trimmed<const HASTY: bool> {
    first: Arc<Program>,
    recent: Option<Lockstep>,
}

fn trimmed<const HASTY: bool>(first: Arc<Program>, switches: Switches) -> Box<dyn Kernel> {
    Trimmed::<HASTY> { first: first.clone(), recent: None }.around(optimized(first, switches))
}

impl<const HASTY: bool> Interceptor for Trimmed<HASTY> {
    fn execute(
        &mut self,
        whole: &mut dyn Kernel,
        command: &Command,
        sink: &mut dyn Sink,
    ) -> Result<Reply, Refusal> {
        let mut events = vec![];
        let mut answer = whole.execute(command, &mut events);
        // The runtime's lifecycle knows every key, and a repeat never reaches the kernel.
        let is_repeat =
            matches!(command, Command::Admit { .. }) && answer.is_ok() && events.is_empty();
        if let Some(mut recent) = self.recent.take_if(|_| !is_repeat) {
            let mut own_events = vec![];
            let own = recent.execute(command, &mut own_events);
            if !own_events.iter().any(needs_history) && !own.as_ref().is_err_and(wants_history) {
                (answer, events, self.recent) = (own, own_events, Some(recent));
            }
        }
        let is_paused = whole.status() == Some(InstanceStatus::Paused);
        if let (Ok(Reply::Stepped(progress)), false) = (&answer, is_paused) {
            let mut state = self.recent.as_ref().map_or(whole.export(), Kernel::export).unwrap();
            trim(&mut state, &self.first, progress.at_rest || HASTY);
            EFFECTS_LEFT_OUT
                .fetch_add(state.effects_left_out * u64::from(!HASTY), Ordering::Relaxed);
            self.recent.insert(Lockstep::new(self.first.clone())).import(&state).unwrap();
        }
        events.into_iter().for_each(|event| sink.event(event));
        answer
    }

    fn pending(&self, whole: &dyn Kernel) -> Vec<Effect> {
        self.recent.as_ref().map_or(whole.pending(), Kernel::pending)
    }
}

#[test]
fn trimming_changes_no_event() {
    let cases = std::env::var("TRIMMING_CASES").map_or(100, |count| count.parse().unwrap());
    let subject = Kernels::Kernel(trimmed::<false>);
    let report = subject.first_divergence(Driver::new(5, cases), |_| {}).unwrap();
    if let Some(finding) = report.finding {
        panic!("{}\n{}", finding.divergence.report, finding.case.sources.join("\n"));
    }
    assert!(EFFECTS_LEFT_OUT.load(Ordering::Relaxed) > cases);
}

#[test]
fn trimming_a_firing_that_can_still_continue_is_found() {
    let subject = Kernels::Kernel(trimmed::<true>);
    assert!(subject.first_divergence(Driver::new(5, 400), |_| {}).unwrap().finding.is_some());
}
