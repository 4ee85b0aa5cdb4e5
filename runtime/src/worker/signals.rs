//! SIGINT and SIGTERM. A command has a process group of its own, which a Ctrl-C does not reach, so
//! a worker puts off its own end until it has dealt with its commands.

use super::Signal;
use signal_hook::{flag, low_level};
use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};

/// The default gets no signal.
#[derive(Clone, Debug, Default)]
pub struct Signals {
    /// The number of the last one, or 0.
    received: Arc<AtomicUsize>,
    /// Whether one ends the process at once, as if nothing listened.
    fatal: Arc<AtomicBool>,
}

impl Signals {
    /// Those that this process gets.
    pub fn of_process() -> io::Result<Self> {
        static LISTENING: Mutex<Option<Signals>> = Mutex::new(None);
        let mut listening = LISTENING.lock().expect("no holder panics");
        if let Some(signals) = &*listening {
            return Ok(signals.clone());
        }
        let signals = Self { fatal: Arc::new(true.into()), ..Self::default() };
        for signal in [Signal::INT, Signal::TERM].map(Signal::as_raw) {
            flag::register_usize(signal, signals.received.clone(), signal as usize)?;
            flag::register_conditional_default(signal, signals.fatal.clone())?;
        }
        Ok(listening.insert(signals).clone())
    }

    /// From here on a signal is only noted.
    pub(super) fn defer(&self) {
        self.fatal.store(false, SeqCst);
    }

    /// Ends the process if a signal was noted, and lets the next one do so.
    pub(super) fn resume(&self) {
        self.fatal.store(true, SeqCst);
        if let Some(signal) = self.noted() {
            low_level::emulate_default_handler(signal.as_raw()).expect("it is a known signal");
        }
    }

    pub(super) fn noted(&self) -> Option<Signal> {
        Signal::from_named_raw(self.received.load(SeqCst) as i32)
    }

    /// Whether one was noted. It is then forgotten.
    pub(super) fn take(&self) -> bool {
        self.received.swap(0, SeqCst) != 0
    }
}
