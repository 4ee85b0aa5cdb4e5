//! SIGINT and SIGTERM. A command has a process group of its own, which a Ctrl-C does not reach, so
//! a worker puts off its own end until it has dealt with its commands.

use super::Signal;
use signal_hook::{flag, low_level};
use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};

/// A record of the signals that have come. The default one never gets any.
#[derive(Clone, Debug, Default)]
pub struct Signals {
    /// The number of the last one, or 0.
    received: Arc<AtomicUsize>,
    /// Whether one ends the process at once, as if nothing listened.
    fatal: Arc<AtomicBool>,
    /// Whether it is up to the caller of [`Signals::adopt`], and not to a worker, to end the process.
    adopted: Arc<AtomicBool>,
    /// Whether workers are not to hear of one yet.
    withheld: Arc<AtomicBool>,
}

impl Signals {
    /// The signals that this process gets.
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

    /// Takes over the signals of a process that has more to clean up than a worker's commands. A
    /// signal then never ends it, and workers hear of one only after [`Signals::pass_on`].
    /// SIGQUIT is among them.
    pub(crate) fn adopt(with_sighup: bool) -> io::Result<Self> {
        let signals = Self::of_process()?;
        signals.adopted.store(true, SeqCst);
        signals.withheld.store(true, SeqCst);
        signals.defer();
        for signal in with_sighup.then_some(Signal::HUP).into_iter().chain([Signal::QUIT]) {
            let signal = signal.as_raw();
            flag::register_usize(signal, signals.received.clone(), signal as usize)?;
        }
        Ok(signals)
    }

    pub(crate) fn pass_on(&self) {
        self.withheld.store(false, SeqCst);
    }

    /// From here on a signal is only noted.
    pub fn defer(&self) {
        self.fatal.store(false, SeqCst);
    }

    /// Ends the process if a signal was noted, and lets the next one do so.
    pub fn resume(&self) {
        if !self.adopted.load(SeqCst) {
            self.fatal.store(true, SeqCst);
            self.end_if_noted();
        }
    }

    /// Ends the process as the signal would have, so that a shell sees why.
    pub fn end_if_noted(&self) {
        if let Some(signal) = self.noted() {
            low_level::emulate_default_handler(signal.as_raw()).expect("it is a known signal");
        }
    }

    pub fn noted(&self) -> Option<Signal> {
        self.received().filter(|_| !self.withheld.load(SeqCst))
    }

    pub fn received(&self) -> Option<Signal> {
        Signal::from_named_raw(self.received.load(SeqCst) as i32)
    }

    /// Whether one was noted. It is then forgotten, unless it is another's to act on.
    pub fn take(&self) -> bool {
        match self.adopted.load(SeqCst) {
            true => self.noted().is_some(),
            false => self.received.swap(0, SeqCst) != 0,
        }
    }
}
