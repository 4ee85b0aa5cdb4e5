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
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};
use whip_core::limits::TEXT_BYTES;

/// How long a file must be still before a last line with no line end counts as whole.
pub const STILL_FOR: Duration = Duration::from_secs(5);

/// How much of each end of what was read goes into a fingerprint.
const FINGERPRINT_BYTES: u64 = 1024;

/// How many of the last lines are remembered, to find the place again after an edit.
pub const REMEMBERED: usize = 64;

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
    /// The path and where it led, if that was through a link.
    link: Option<(String, String)>,
    /// Whether the last pass found no file.
    is_gone: bool,
}

impl Cursor {
    /// The file that was last rotated away from `path`.
    pub fn rotated_path(&self, path: &Path) -> Option<PathBuf> {
        self.rotated.as_ref().map(|(name, _)| path.with_file_name(name))
    }
}

/// How far one file has been read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Position {
    inode: Option<u64>,
    /// When the file was made and last written.
    times: [Option<Duration>; 2],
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

/// What a release that kept no cursor has taken.
#[derive(Default)]
pub struct Taken {
    pub count: u64,
    /// The last lines, each with its index if that is known.
    pub last: Vec<(Option<u64>, String)>,
}

pub struct Tail<'a> {
    pub path: &'a Path,
    pub guard: &'a Guard,
    /// Whether a file's last line, which has no line end, is whole.
    pub is_whole: &'a mut dyn FnMut(&Path) -> bool,
}

impl Tail<'_> {
    /// Hands on each new line that is not blank. A missing file has none.
    pub fn follow(&mut self, cursor: &mut Cursor, visit: &mut dyn FnMut(Line)) -> io::Result<()> {
        self.follow_some(cursor, u64::MAX, visit).map(drop)
    }

    /// Likewise, but of a file that has only grown it reads little more than `most` bytes. Says
    /// whether it left any.
    pub fn follow_some(
        &mut self,
        cursor: &mut Cursor,
        most: u64,
        visit: &mut dyn FnMut(Line),
    ) -> io::Result<bool> {
        let Cursor { index, first_index, current, rotated, link, is_gone } = cursor;
        let mut hand_on = |number, text: Result<&str, &'static str>| {
            if *index >= *first_index {
                visit(Line { index: *index, number, text });
            }
            *index += 1;
        };
        if let Some((name, mut position)) = rotated.take()
            && let path = self.path.with_file_name(&name)
            && let Ok(file) = self.guard.open(&path)
            && position.is_in(&file)
        {
            position.read(&file, &mut || (self.is_whole)(&path), &mut hand_on)?;
            *rotated = Some((name, position));
        }
        let file = match self.guard.open(self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            opened => Some(opened?),
        };
        if !file.as_ref().is_some_and(|file| current.is_in(file)) {
            let fits = file.as_ref().is_some_and(|file| current.fits(file));
            let target = link.as_ref().filter(|it| self.path == Path::new(&it.0)).map(|it| &it.1);
            let back = rotated.take_if(|it| file.as_ref().is_some_and(|file| it.1.is_in(file)));
            let places = target.map(Path::new).into_iter().chain([self.path]);
            let mut found = places.map(|place| self.rotated_away(place, current, fits));
            for (name, old) in found.find(|it| !it.is_empty()).unwrap_or_default() {
                current.read(&old, &mut || true, &mut hand_on)?;
                // A link that now leads to a copy of the whole file goes on in the copy.
                let is_copy = target == Some(&name)
                    && current.is_varied()
                    && file.as_ref().is_some_and(|file| current.fits(file));
                if !is_copy {
                    *rotated = Some((name, std::mem::take(current)));
                }
            }
            *current = back.map_or(std::mem::take(current), |(_, position)| position);
        }
        let was_gone = std::mem::replace(is_gone, file.is_none() && current.inode.is_some());
        let Some(file) = file else { return Ok(false) };
        // One that was only out of sight, as on an unmounted disk, still has one of its times.
        if was_gone && !times(&file).iter().zip(current.times).any(|(a, b)| b.is_some() && *a == b)
        {
            *current = Position::default();
        }
        let target = self.path.canonicalize().ok().filter(|target| target != self.path);
        *link = target.and_then(|it| Some((self.path.to_str()?.into(), it.to_str()?.into())));
        let is_whole = &mut || (self.is_whole)(self.path);
        if current.fits(&file) {
            return current.read_some(&file, most, is_whole, &mut hand_on);
        }
        let mut is_old = std::mem::take(current).lines_kept_in(&file)?;
        current.read_some(&file, u64::MAX, is_whole, &mut |number, text| {
            if !text.is_ok_and(&mut is_old) {
                hand_on(number, text);
            }
        })
    }

    /// A cursor at the start of the file that has the taken lines in their places, so that they get
    /// the indexes that they had. With no such file, one for which the file is edited or replaced.
    pub fn resume(&self, Taken { count, last }: &Taken) -> Cursor {
        let has_them = |file: &File| {
            let (mut index, mut missing) = (0, last.iter().peekable());
            let read = Position::default().read(file, &mut || true, &mut |_, text| {
                missing.next_if(|(at, line)| at.is_none_or(|at| at == index) && text == Ok(line));
                index += 1;
            });
            read.is_ok() && index >= *count && missing.peek().is_none()
        };
        if *count == 0 && last.is_empty()
            || self.guard.open(self.path).is_ok_and(|it| has_them(&it))
        {
            return Cursor::default();
        }
        let mut cursor = Cursor::default();
        let place = self.path.canonicalize().unwrap_or(self.path.into());
        let siblings = self.siblings(&place, &cursor.current).into_iter().rev();
        let mut siblings = siblings.filter_map(|(path, _)| self.guard.open(&path).ok());
        if let Some(file) = siblings.find(|file| !last.is_empty() && has_them(file)) {
            cursor.current.inode = file.metadata().ok().map(|it| it.ino());
            cursor.link = self.path.to_str().zip(place.to_str()).map(|(a, b)| (a.into(), b.into()));
        } else {
            let recent = last.iter().map(|(_, line)| hash(line)).collect();
            // With no fingerprint, it fits no file.
            cursor.current =
                Position { offset: 1, lines: *count as usize, recent, ..cursor.current };
            cursor.index = *count;
        }
        cursor
    }

    /// The files beside `place` that may have been rotated away from it, oldest first, and whether
    /// each is the very one that was being read.
    fn siblings(&self, place: &Path, position: &Position) -> Vec<(PathBuf, bool)> {
        let (Some(folder), Some(stem)) = (place.parent(), place.file_stem()) else { return vec![] };
        let (present, mut siblings) = (self.path.metadata().ok().map(|it| it.ino()), vec![]);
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
            let is_present = entry.path().metadata().ok().map(|it| it.ino()) == present;
            if (is_renamed || is_numbered) && !is_backup && !is_present {
                siblings.push((found.modified().ok(), entry.path(), is_renamed));
            }
        }
        // Of two that are as old, `log.2` was rotated before `log.1`.
        siblings.sort_by(|left, right| left.0.cmp(&right.0).then(right.1.cmp(&left.1)));
        siblings.into_iter().map(|(_, path, is_renamed)| (path, is_renamed)).collect()
    }

    /// The file that was being read, if it is at `place` or has been renamed or copied beside it,
    /// and then each that has been rotated after it. `fits` says whether the path still has that
    /// content.
    fn rotated_away(&self, place: &Path, position: &Position, fits: bool) -> Vec<(String, File)> {
        if position.inode.is_none() {
            return vec![];
        }
        let siblings = self.siblings(place, position);
        let is_old = |(path, is_renamed): &(PathBuf, bool)| {
            (*is_renamed || !fits && position.offset > 0)
                && self.guard.open(path).is_ok_and(|file| position.fits(&file))
        };
        let renamed = siblings.iter().position(|it| it.1 && is_old(it));
        let Some(at) = renamed.or_else(|| siblings.iter().rposition(is_old)) else { return vec![] };
        let old = &siblings[at].0;
        let shape = |path: &Path| path.to_string_lossy().replace(char::is_numeric, "");
        let paths = siblings[at..].iter().map(|(path, _)| path);
        let paths = paths.filter(|path| *path == old || old != place && shape(path) == shape(old));
        let named = |path: &PathBuf| {
            let name = if place == self.path { path.file_name()? } else { path.as_os_str() };
            Some((name.to_str()?.into(), self.guard.open(path).ok()?))
        };
        paths.map_while(named).collect()
    }
}

fn times(file: &File) -> [Option<Duration>; 2] {
    let Ok(found) = file.metadata() else { return [None; 2] };
    [found.created(), found.modified()].map(|time| time.ok()?.duration_since(UNIX_EPOCH).ok())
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
    /// Whether it is the very file that has been read.
    fn is_in(&self, file: &File) -> bool {
        file.metadata().is_ok_and(|it| self.inode == Some(it.ino())) && self.fits(file)
    }

    /// One line over and over, as in a heartbeat, tells no file from the next.
    fn is_varied(&self) -> bool {
        self.recent.iter().any(|it| *it != self.recent[0])
    }

    /// Whether the file begins with what has been read.
    fn fits(&self, file: &File) -> bool {
        self.offset == 0 || fingerprint(file, self.offset).is_ok_and(|it| it == self.fingerprint)
    }

    fn read(
        &mut self,
        file: &File,
        is_whole: &mut dyn FnMut() -> bool,
        visit: &mut Visitor,
    ) -> io::Result<()> {
        self.read_some(file, u64::MAX, is_whole, visit).map(drop)
    }

    /// Reads on to the last line end, or if `is_whole` to the end. A line ends in LF, CRLF or CR.
    /// It stops at the first line end past `most` bytes, and says whether there are more.
    fn read_some(
        &mut self,
        mut file: &File,
        most: u64,
        is_whole: &mut dyn FnMut() -> bool,
        visit: &mut Visitor,
    ) -> io::Result<bool> {
        let found = file.metadata()?;
        let mut start = [0; 2];
        if file.read_exact_at(&mut start, 0).is_ok() && matches!(start, [0xff, 0xfe] | [0xfe, 0xff])
        {
            return Err(io::Error::other("it is UTF-16; save it with the UTF-8 encoding"));
        }
        let (from, mut line, mut length) = (self.offset, vec![], 0);
        file.seek(SeekFrom::Start(from))?;
        let mut reader = BufReader::new(io::Read::take(file, found.len().saturating_sub(from)));
        let mut follows_cr = false;
        let has_more = loop {
            let bytes = reader.fill_buf()?;
            let end = bytes.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let (part, ending) = (&bytes[..end.unwrap_or(bytes.len())], end.map(|at| bytes[at]));
            // A writer that keeps its offset after a truncation leaves a hole, which reads as NULs.
            let hole = part.iter().take_while(|byte| line.is_empty() && **byte == 0).count();
            line.extend(&part[hole..part.len().min(hole + TEXT_BYTES + 1 - line.len())]);
            let used = part.len() + usize::from(ending.is_some());
            reader.consume(used);
            length += used as u64;
            let has_grown = || file.metadata().is_ok_and(|it| it.len() > found.len());
            if ending.is_some() || used == 0 && length > 0 && is_whole() && !has_grown() {
                self.take(&line, visit);
                let is_crlf = follows_cr && line.is_empty() && ending == Some(b'\n');
                self.line_ends += u64::from(ending.is_some() && !is_crlf);
                follows_cr = ending == Some(b'\r');
                self.offset += std::mem::take(&mut length);
                line.clear();
            }
            let is_in_crlf = follows_cr && reader.fill_buf()?.first() == Some(&b'\n');
            if used == 0 || self.offset - from > most && !is_in_crlf {
                break used > 0 && self.offset < found.len();
            }
        };
        (self.inode, self.times) = (Some(found.ino()), times(file));
        if self.offset > from {
            self.fingerprint = fingerprint(file, self.offset)?;
        }
        Ok(has_more)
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
    /// was read before. If it does not look like an edit it is a new file, and none was.
    fn lines_kept_in(self, file: &File) -> io::Result<impl FnMut(&str) -> bool + use<>> {
        let mut found = vec![];
        Self::default().read(file, &mut || true, &mut |_, text| found.extend(text.map(hash)))?;
        let (mut earlier, mut unmatched) = (0, HashMap::new());
        self.recent.iter().for_each(|it| *unmatched.entry(*it).or_insert(0) += 1);
        // A line that repeats, such as `on` or `off`, is likely in the next file too. Such lines
        // show an edit only by their order.
        let once = unmatched.values().filter(|times| **times == 1).count();
        let kept: HashSet<_> = found.iter().filter(|it| unmatched.get(it) == Some(&1)).collect();
        let is_run = |lines: &[u32]| {
            lines.iter().zip(&self.recent).filter(|(a, b)| a != b).count() <= lines.len() / 8
        };
        let is_edit = 2 * kept.len() > once && (kept.len() > 1 || self.lines == 1)
            || self.is_varied() && found.windows(self.recent.len()).any(is_run);
        if !is_edit {
            unmatched.clear();
        }
        if is_edit && self.lines > REMEMBERED {
            let overlap =
                |lines: &[u32]| lines.iter().filter(|it| unmatched.contains_key(it)).count();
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
