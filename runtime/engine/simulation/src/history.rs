//! What processes were seen to do, for TLC to hold against `formal/tla/protocol/Runs.tla`.

use whip_core::Text;
use whip_core::event::Event;
use whip_core::state::Settled;
use whip_core::time::Millis;
use whip_store::Lease;

#[derive(Clone, Debug)]
pub struct Observation {
    pub at: Millis,
    pub by: Text,
    pub seen: Seen,
}

#[derive(Clone, Debug)]
pub enum Seen {
    Read(Text),
    /// It landed. If it is not `answered`, the process was told that it had failed.
    Append {
        instance: Text,
        events: Vec<Event>,
        answered: bool,
    },
    Start(Attempt),
    End(Attempt, Settled),
    /// The process no longer has the run in memory.
    Drop(Attempt),
    Renew(Millis),
    /// It asked about this worker's lease.
    Ask(Text, Lease),
    /// From now on it declares runs lost on an operator's word.
    Recover,
    /// From now on it may be late.
    Stall,
    Exit,
    Outage(bool),
}

#[derive(Clone, Debug)]
pub struct Attempt {
    pub instance: Text,
    pub key: Text,
    pub number: u32,
}
