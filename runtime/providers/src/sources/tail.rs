//! Follows a file of lines as it grows, is rotated, is truncated or is edited.
//!
//! A file is known by what it holds. Its inode only tells a rotated file from a new one that begins
//! alike, since an editor, a copy and a checkout all give the same file another inode.

use crate::files::Guard;
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::time::{Duration, SystemTime};
use whip_core::limits::TEXT_BYTES;

/// How long a file must be still before a last line with no line end counts as whole.
const STILL_FOR: Duration = Duration::from_secs(5);

/// A file that was changed later than this from now has its time from a wrong clock.
const CLOCK_SKEW: Duration = Duration::from_secs(60);

/// How much of each end of what was read goes into a fingerprint.
const FINGERPRINT_BYTES: u64 = 1024;

/// How many of the last lines are remembered, to find the place again after an edit.
const REMEMBERED: usize = 64;

/// An editor or `sed -i` keeps the old file under such a name. That is no rotation.
const BACKUP_ENDINGS: [&str; 3] = ["~", ".bak", ".orig"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    /// How many lines that are not blank it has passed, in all files.
    pub index: u64,
    /// Lines before this index were taken under a release that kept no cursor.
    pub first_index: u64,
    current: Position,
    /// The file that was last rotated away, by name. Its writer may still have it open.
    rotated: Option<(String, Position)>,
}

/// How far one file has been read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Position {
    inode: Option<u64>,
    offset: u64,
    line_ends: u64,
    fingerprint: String,
    /// How many of its lines are text, and the hashes of the last ones.
    lines: usize,
    recent: VecDeque<u32>,
}

pub struct Line<'a> {
    pub index: u64,
    /// As an editor counts it.
    pub number: u64,
    pub text: Result<&'a str, &'static str>,
}

pub struct Tail<'a> {
    pub path: &'a Path,
    pub guard: &'a Guard,
    /// Whether a last line with no line end is taken at once.
    pub reads_to_the_end: bool,
}

impl Tail<'_> {
    /// Hands on each new line that is not blank. A missing file has none.
    pub fn follow(&self, cursor: &mut Cursor, visit: &mut dyn FnMut(Line)) -> io::Result<()> {
        let Cursor { index, first_index, current, rotated } = cursor;
        let mut hand_on = |number, text: Result<&str, &'static str>| {
            if *index >= *first_index {
                visit(Line { index: *index, number, text });
            }
            *index += 1;
        };
        if let Some((name, mut position)) = rotated.take()
            && let Ok(file) = self.guard.open(&self.path.with_file_name(&name))
            && position.is_inode_of(&file)
            && position.fits(&file)
        {
            position.read(&file, self.is_whole(&file), &mut hand_on)?;
            *rotated = Some((name, position));
        }
        let file = match self.guard.open(self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            opened => Some(opened?),
        };
        let fits = file.as_ref().is_some_and(|file| current.fits(file));
        if !(fits && file.as_ref().is_some_and(|file| current.is_inode_of(file))) {
            for (name, old) in self.rotated_away(current, fits) {
                current.read(&old, true, &mut hand_on)?;
                *rotated = Some((name, std::mem::take(current)));
            }
        }
        let Some(file) = file else { return Ok(()) };
        if current.fits(&file) {
            return current.read(&file, self.is_whole(&file), &mut hand_on);
        }
        let mut is_old = std::mem::take(current).lines_kept_in(&file)?;
        current.read(&file, self.is_whole(&file), &mut |number, text| {
            if !text.is_ok_and(&mut is_old) {
                hand_on(number, text);
            }
        })
    }

    fn is_whole(&self, file: &File) -> bool {
        let changed = file.metadata().and_then(|it| it.modified());
        self.reads_to_the_end
            || changed.is_ok_and(|changed| match SystemTime::now().duration_since(changed) {
                Ok(age) => age >= STILL_FOR,
                Err(ahead) => ahead.duration() > CLOCK_SKEW,
            })
    }

    /// The file that was being read, if it has been renamed or copied beside its old name, and then
    /// each that has been rotated after it. `fits` says whether the name still has that content.
    fn rotated_away(&self, position: &Position, fits: bool) -> Vec<(String, File)> {
        let (Some(folder), Some(stem)) = (self.path.parent(), self.path.file_stem()) else {
            return vec![];
        };
        if position.inode.is_none() {
            return vec![];
        }
        let mut siblings = vec![];
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let (Ok(name), Ok(found)) = (entry.file_name().into_string(), entry.metadata()) else {
                continue;
            };
            let rest = name.strip_prefix(&*stem.to_string_lossy());
            let is_numbered =
                rest.is_some_and(|it| it.contains(char::is_numeric) || it.contains("old"));
            // With nothing read, an inode that was used again would pass for the old file.
            let is_renamed =
                position.inode == Some(found.ino()) && (rest.is_some() || position.offset > 0);
            let is_backup = BACKUP_ENDINGS.iter().any(|ending| name.ends_with(ending));
            if (is_renamed || is_numbered) && !is_backup && entry.path() != self.path {
                siblings.push((found.modified().ok(), name, is_renamed));
            }
        }
        // Of two that are as old, `log.2` was rotated before `log.1`.
        siblings.sort_by(|left, right| left.0.cmp(&right.0).then(right.1.cmp(&left.1)));
        let open = |name: &String| self.guard.open(&self.path.with_file_name(name)).ok();
        let is_old = |(_, name, is_renamed): &(_, String, bool)| {
            (*is_renamed || !fits && position.offset > 0)
                && open(name).is_some_and(|file| position.fits(&file))
        };
        let renamed = siblings.iter().position(|it| it.2 && is_old(it));
        let Some(at) = renamed.or_else(|| siblings.iter().rposition(is_old)) else { return vec![] };
        let shape = |name: &str| name.replace(char::is_numeric, "");
        let names = siblings[at..].iter().map(|(_, name, _)| name);
        let names = names.filter(|name| shape(name) == shape(&siblings[at].1));
        names.map_while(|name| Some((name.clone(), open(name)?))).collect()
    }
}

fn hash(line: &str) -> u32 {
    u32::from_le_bytes(*blake3::hash(line.as_bytes()).as_bytes().first_chunk().expect("it has 32"))
}

/// Of the first `length` bytes, if the file has that many.
fn fingerprint(file: &File, length: u64) -> io::Result<String> {
    let mut hasher = blake3::Hasher::new();
    let mut bytes = vec![0; length.min(FINGERPRINT_BYTES) as usize];
    for from in [0, length - bytes.len() as u64] {
        file.read_exact_at(&mut bytes, from)?;
        hasher.update(&bytes);
    }
    Ok(hasher.finalize().to_hex()[..16].into())
}

type Visitor<'a> = dyn FnMut(u64, Result<&str, &'static str>) + 'a;

impl Position {
    fn is_inode_of(&self, file: &File) -> bool {
        file.metadata().is_ok_and(|it| self.inode == Some(it.ino()))
    }

    /// Whether the file begins with what has been read.
    fn fits(&self, file: &File) -> bool {
        self.offset == 0 || fingerprint(file, self.offset).is_ok_and(|it| it == self.fingerprint)
    }

    /// Reads on to the last line end, or with `is_whole` to the end. A line ends in LF, CRLF or CR.
    fn read(&mut self, mut file: &File, is_whole: bool, visit: &mut Visitor) -> io::Result<()> {
        let found = file.metadata()?;
        let mut start = [0; 2];
        if file.read_exact_at(&mut start, 0).is_ok() && matches!(start, [0xff, 0xfe] | [0xfe, 0xff])
        {
            return Err(io::Error::other("it is UTF-16; save it with the UTF-8 encoding"));
        }
        let (from, mut line, mut length) = (self.offset, vec![], 0);
        file.seek(SeekFrom::Start(from))?;
        // What is written from here on was not there when the file was judged to be still.
        let mut reader = BufReader::new(io::Read::take(file, found.len().saturating_sub(from)));
        let mut follows_cr = false;
        loop {
            let bytes = reader.fill_buf()?;
            let end = bytes.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let (part, ending) = (&bytes[..end.unwrap_or(bytes.len())], end.map(|at| bytes[at]));
            line.extend(&part[..part.len().min(TEXT_BYTES + 1 - line.len())]);
            let used = part.len() + usize::from(ending.is_some());
            reader.consume(used);
            length += used as u64;
            if ending.is_some() || used == 0 && is_whole {
                self.take(&line, visit);
                let is_crlf = follows_cr && line.is_empty() && ending == Some(b'\n');
                self.line_ends += u64::from(ending.is_some() && !is_crlf);
                follows_cr = ending == Some(b'\r');
                self.offset += std::mem::take(&mut length);
                line.clear();
            }
            if used == 0 {
                break;
            }
        }
        self.inode = Some(found.ino());
        if self.offset > from {
            self.fingerprint = fingerprint(file, self.offset)?;
        }
        Ok(())
    }

    fn take(&mut self, line: &[u8], visit: &mut Visitor) {
        let text = match str::from_utf8(line) {
            _ if line.len() > TEXT_BYTES => Err("it is past the limit of 8 MiB"),
            Ok(text) if self.offset == 0 => Ok(text.strip_prefix('\u{feff}').unwrap_or(text)),
            read => read.map_err(|_| "it is not UTF-8"),
        };
        if text.is_ok_and(|text| text.trim().is_empty()) {
            return;
        }
        if let Ok(text) = text {
            self.lines += 1;
            self.recent.push_back(hash(text));
            self.recent.drain(..self.recent.len().saturating_sub(REMEMBERED));
        }
        visit(self.line_ends + 1, text);
    }

    /// For a file that no longer begins with what was read: says of each line in turn whether it
    /// was read before. If most of the remembered lines are gone it is a new file, and none was.
    fn lines_kept_in(self, file: &File) -> io::Result<impl FnMut(&str) -> bool + use<>> {
        let mut found = vec![];
        Self::default().read(file, true, &mut |_, text| found.extend(text.map(hash)))?;
        let known: HashSet<_> = self.recent.iter().collect();
        let kept = found.iter().filter(|it| known.contains(it)).collect::<HashSet<_>>().len();
        // One line over and over, as in a heartbeat, tells no file from the next.
        let is_edit = 2 * kept > known.len() && (known.len() > 1 || self.lines == 1);
        let (mut earlier, mut unmatched) = (0, HashMap::new());
        if is_edit {
            self.recent.iter().for_each(|it| *unmatched.entry(*it).or_insert(0) += 1);
        }
        if is_edit && self.lines > REMEMBERED {
            let overlap = |lines: &[u32]| lines.iter().filter(|it| known.contains(it)).count();
            let drift = |at: usize| at.abs_diff(self.lines - REMEMBERED);
            let windows = found.windows(REMEMBERED).enumerate();
            let best = windows.max_by_key(|(at, it)| (overlap(it), std::cmp::Reverse(drift(*at))));
            earlier = best.map_or(0, |(at, _)| at);
        }
        Ok(move |line: &str| {
            let left = match earlier {
                0 => unmatched.get_mut(&hash(line)).filter(|left| **left > 0),
                _ => Some(&mut earlier),
            };
            left.map(|left| *left -= 1).is_some()
        })
    }
}

#[cfg(test)]
mod tests;
