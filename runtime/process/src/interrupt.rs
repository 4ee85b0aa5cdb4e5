//! Ends `conform`, `fuzz` or `bench` at SIGINT, SIGTERM or SIGHUP, with all that it has started.
//!
//! A target has a process group of its own, which a Ctrl-C does not reach, and so may its commands.
//! One thread kills them and removes the scratch folders, while the others stop at a [`gate`].

use crate::{POLL_INTERVAL, Signals};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use std::path::{Path, PathBuf};
use std::sync::{OnceLock, PoisonError, RwLock, RwLockReadGuard};
use std::{fs, io, process, thread};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};
use tempfile::TempDir;

/// A process or a folder that is still there after so many tries is not ours to remove.
const CLEANUP_TRIES: usize = 80;

static SIGNALS: OnceLock<Signals> = OnceLock::new();

static GATE: RwLock<()> = RwLock::new(());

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
        let _open = gate();
        self.0.take();
    }
}

/// Never returns after a signal, so that no more is started, and no killed target is taken for one
/// that crashed. The process does not end while the result is held, so a file is written whole.
pub fn gate() -> RwLockReadGuard<'static, ()> {
    while SIGNALS.get().is_some_and(|signals| signals.received().is_some()) {
        thread::park();
    }
    GATE.read().unwrap_or_else(PoisonError::into_inner)
}

/// Stops at the [`gate`], and holds nothing.
pub fn check() {
    drop(gate());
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
    let _closed = GATE.write();
    for _ in 0..CLEANUP_TRIES {
        kill_descendants();
        // If a worker heard sooner, it would end its command, whose children would then be orphans
        // that no search for descendants finds.
        signals.pass_on();
        // A thread that had just passed the gate may still start a process or make a folder.
        thread::sleep(POLL_INTERVAL);
        let is_removed = |root: &Path| fs::remove_dir_all(root).is_ok() || !root.exists();
        if scratch.is_none_or(is_removed) && !kill_descendants() {
            break;
        }
    }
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
