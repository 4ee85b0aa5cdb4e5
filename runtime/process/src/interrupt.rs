//! Ends `conform`, `fuzz` or `bench` at SIGINT, SIGTERM or SIGHUP, with all that it has started.
//!
//! A target has a process group of its own, which a Ctrl-C does not reach, and so may its commands.
//! One thread kills them. The others unwind from their next [`check`] to a [`catch`], so that the
//! command can report what it has. The first thread then removes the scratch folders.

use crate::{POLL_INTERVAL, Signals};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{fs, io, process, thread};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};
use tempfile::TempDir;

/// A process or a folder that is still there after so many tries is not ours to remove.
const CLEANUP_TRIES: usize = 80;

static SIGNALS: OnceLock<Signals> = OnceLock::new();

/// A command that has not reported by then is stuck, in a kernel or on a full pipe.
const REPORT_TIMEOUT: Duration = Duration::from_secs(5);

static HAS_REPORTED: AtomicBool = AtomicBool::new(false);

/// Holds the folder that all of the process's scratch folders are made in.
pub struct Watch(Option<TempDir>);

impl Watch {
    /// Call this only once in a process.
    pub fn start() -> io::Result<Self> {
        let signals = Signals::adopt(!ignores_hang_ups())?;
        let signals = SIGNALS.get_or_init(|| signals);
        // If there is none, whatever needs a scratch folder says so.
        let scratch = TempDir::with_prefix("whip-").ok();
        let root: Option<PathBuf> = scratch.as_ref().map(|it| it.path().into());
        root.iter().for_each(|root| drop(tempfile::env::override_temp_dir(root)));
        let watch = Self(scratch);
        thread::Builder::new().spawn(move || clean_up_on_signal(signals, root.as_deref()))?;
        Ok(watch)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.0.take();
        HAS_REPORTED.store(true, SeqCst);
        while is_pending() {
            thread::park();
        }
    }
}

/// Whether a signal has come, which will end the process.
pub fn is_pending() -> bool {
    SIGNALS.get().is_some_and(|signals| signals.received().is_some())
}

/// Unwinds after a signal, so that no more is started, and no killed target is taken for one that
/// crashed.
pub fn check() {
    if is_pending() {
        panic::resume_unwind(Box::new("interrupted"));
    }
}

/// Gives `None` if a signal cut the work short. A panic with no signal is passed on.
pub fn catch<T>(work: impl FnOnce() -> T) -> Option<T> {
    match panic::catch_unwind(AssertUnwindSafe(work)) {
        Err(panic) if !is_pending() => panic::resume_unwind(panic),
        done => done.ok(),
    }
}

/// Whether SIGHUP is ignored, as under `nohup`. Safe Rust cannot ask for a signal's disposition,
/// but a child inherits it.
fn ignores_hang_ups() -> bool {
    let probe = process::Command::new("/bin/sh").args(["-c", "kill -HUP $$"]).status();
    probe.is_ok_and(|status| status.success())
}

fn clean_up_on_signal(signals: &Signals, scratch: Option<&Path>) {
    while signals.received().is_none() {
        thread::sleep(POLL_INTERVAL);
    }
    let heard_at = Instant::now();
    while !HAS_REPORTED.load(SeqCst) && heard_at.elapsed() < REPORT_TIMEOUT {
        // A thread that had just passed its check may still start a process.
        kill_descendants();
        // If a worker heard sooner, it would end its command, whose children would then be orphans
        // that no search for descendants finds.
        signals.pass_on();
        thread::sleep(POLL_INTERVAL);
    }
    for _ in 0..CLEANUP_TRIES {
        let is_removed = |root: &Path| fs::remove_dir_all(root).is_ok() || !root.exists();
        if !kill_descendants() && scratch.is_none_or(is_removed) {
            break;
        }
        thread::sleep(POLL_INTERVAL);
    }
    signals.pass_on();
    signals.end_if_noted();
}

/// Kills every descendant, and the groups that they lead. Says whether any was alive.
fn kill_descendants() -> bool {
    let mut system = System::new();
    let bare = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, bare);
    let (mut parents, mut any) = (vec![sysinfo::Pid::from_u32(process::id())], false);
    while let Some(parent) = parents.pop() {
        for child in system.processes().values().filter(|it| it.parent() == Some(parent)) {
            parents.push(child.pid());
            any |= child.status() != ProcessStatus::Zombie;
            if let Some(pid) = Pid::from_raw(child.pid().as_u32() as i32) {
                // These fail if it leads no group, or is gone already.
                let _ = (kill_process_group(pid, Signal::KILL), kill_process(pid, Signal::KILL));
            }
        }
    }
    any
}
