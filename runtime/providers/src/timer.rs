//! Timers. The kernel lets one be claimed only when it is due, so running it is all that is left.

use crate::job::Job;
use crate::provider::{Claim, Provider};
use crate::ran::Ran;
use whip_core::state::{Outcome, Settled};
use whip_core::value::Value;

#[derive(Debug)]
pub struct Timer;

impl Provider for Timer {
    fn perform(&self, _: &Job, _: &Claim) -> Ran {
        fire().into()
    }
}

pub fn fire() -> Outcome {
    let status = Settled::Completed;
    let fields = [("status", Value::string(status.name())), ("fired", Value::Bool(true))];
    Outcome { status, summary: "timer fired".into(), value: Value::object(fields) }
}
