//! The instances' folder, which is a real one, and what its file must hold.

use super::monitor::{Verdict, ensure};
use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use whip_core::Text;
use whip_core::event::Event;

/// What each write of the workflow `files` appends.
const NOTE: &str = "note\n";

pub(super) struct Folder {
    pub path: PathBuf,
    /// How many notes the file holds, now and at each cut. `None` once that cannot be known.
    notes: Option<(usize, BTreeMap<Text, usize>)>,
}

impl Folder {
    /// Clears away what the last seed left.
    pub fn new(path: PathBuf) -> Self {
        for file in ["data/out.txt", "feed.txt"] {
            std::fs::remove_file(path.join(file)).ok();
        }
        Self { path, notes: Some(Default::default()) }
    }

    pub fn make() -> tempfile::TempDir {
        let made = tempfile::tempdir().and_then(|folder| {
            std::fs::create_dir(folder.path().join("data"))?;
            std::fs::write(folder.path().join("data/in.txt"), NOTE).map(|()| folder)
        });
        made.expect("there is a temporary folder")
    }

    pub fn feed(&self, line: &str) {
        let file =
            std::fs::File::options().create(true).append(true).open(self.path.join("feed.txt"));
        file.and_then(|mut it| writeln!(it, "{line}")).expect("the folder takes a line");
    }

    pub fn follow(&mut self, event: &Event) {
        let Some((now, cuts)) = &mut self.notes else { return };
        match event {
            Event::Checkpointed { cut } => _ = cuts.insert(cut.clone(), *now),
            Event::Restored { cut, .. } => *now = cuts[cut],
            // Two instances write the file from now on, and a restore is of one's part.
            Event::Forked { .. } => self.notes = None,
            _ => {}
        }
    }

    /// After a write. That of a lost run may fall between a cut's files and its event.
    pub fn wrote(&mut self, is_current: bool) -> Verdict {
        self.notes.take_if(|_| !is_current);
        self.notes.iter_mut().for_each(|(now, _)| *now += 1);
        self.follows_the_log()
    }

    pub fn follows_the_log(&self) -> Verdict {
        let Some((wanted, _)) = self.notes else { return Ok(()) };
        let text = std::fs::read_to_string(self.path.join("data/out.txt")).unwrap_or_default();
        ensure(text == NOTE.repeat(wanted), "FilesFollowTheLog", || {
            format!("the file has {text:?} after {wanted} writes on this timeline")
        })
    }
}
