//! Whether a file's writer is done with it. No file says so, so it must have been still for a while.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

/// How long a file must be still if a process has it open for writing.
const WHILE_OPEN: Duration = Duration::from_secs(60);

/// A file that was changed later than this from now has its time from a wrong clock.
const CLOCK_SKEW: Duration = Duration::from_secs(60);

/// How long one look at the open files serves.
const LOOK_SERVES: Duration = Duration::from_millis(500);

/// A file's length, the time of its last change, which unlike its mtime no program can set, and its inode.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp(u64, SystemTime, u64);

impl fmt::Display for Stamp {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let changed = self.1.duration_since(UNIX_EPOCH).unwrap_or_default();
        write!(out, "{} {} {}", self.0, changed.as_nanos(), self.2)
    }
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let found = path.metadata().ok().filter(Metadata::is_file)?;
        let changed = Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32);
        Some(Self(found.len(), UNIX_EPOCH + changed, found.ino()))
    }

    pub fn age(self) -> Duration {
        self.1.elapsed().unwrap_or_else(|ahead| match ahead.duration() > CLOCK_SKEW {
            true => Duration::MAX,
            false => Duration::ZERO,
        })
    }
}

#[derive(Default)]
pub struct Stillness {
    /// Each file's stamp, and when it was first and last seen with it.
    seen: HashMap<PathBuf, (Stamp, Instant, Instant)>,
    open: Option<(HashSet<PathBuf>, Instant)>,
}

impl Stillness {
    /// How long the file has been seen unchanged. A file server's clock has no part in that.
    pub fn observe(&mut self, path: &Path, stamp: Stamp) -> Duration {
        let now = Instant::now();
        if self.seen.len() == self.seen.capacity() {
            self.seen.retain(|_, (_, _, last)| now - *last < WHILE_OPEN);
            self.seen.reserve(self.seen.len());
        }
        let seen = self.seen.entry(path.into()).or_insert((stamp, now, now));
        *seen = (stamp, if seen.0 == stamp { seen.1 } else { now }, now);
        now - seen.1
    }

    /// Whether a file that has been still for that long is only waiting for more.
    pub fn has_writer(&mut self, path: &Path, still_for: Duration) -> bool {
        self.open.take_if(|(_, at)| at.elapsed() > LOOK_SERVES);
        still_for < WHILE_OPEN
            && path.canonicalize().is_ok_and(|real| {
                let look = || (open_for_writing(), Instant::now());
                self.open.get_or_insert_with(look).0.contains(&real)
            })
    }
}

/// As far as Linux shows them to this user. A descriptor's link has the mode that it was opened in.
fn open_for_writing() -> HashSet<PathBuf> {
    let entries = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten();
    let links = entries("/proc".into()).flat_map(|process| entries(process.path().join("fd")));
    let links = links.filter(|link| link.metadata().is_ok_and(|it| it.mode() & 0o200 != 0));
    links.filter_map(|link| link.path().read_link().ok()).collect()
}

#[test]
fn a_change_starts_the_wait_again_whatever_time_the_file_gives() {
    let (mut stillness, path) = (Stillness::default(), Path::new("feed.txt"));
    assert_eq!(stillness.observe(path, Stamp(1, UNIX_EPOCH, 1)), Duration::ZERO);
    std::thread::sleep(Duration::from_millis(1));
    assert!(stillness.observe(path, Stamp(1, UNIX_EPOCH, 1)) > Duration::ZERO);
    assert_eq!(stillness.observe(path, Stamp(2, UNIX_EPOCH, 1)), Duration::ZERO);
}
