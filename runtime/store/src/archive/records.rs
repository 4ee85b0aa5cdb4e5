//! The file's framing: a line with its version, and then one Zstandard frame of records.

use crate::StoreError;
use crate::driver::{Cell, ToCell};
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

const MAGIC: &str = "whip export ";
const VERSION: &str = "1";

const NULL: u8 = 0;
const INTEGER: u8 = 1;
const TEXT: u8 = 2;
const BLOB: u8 = 3;

/// Neither database holds a longer row.
const LONGEST_RECORD: u64 = 1 << 30;

pub(super) fn unusable(path: &Path, cause: impl ToString) -> StoreError {
    let location = format!("export `{}`", path.display());
    StoreError::Unusable { location, cause: cause.to_string() }
}

pub(super) fn encode(cells: &[Cell], out: &mut Vec<u8>) {
    for cell in cells {
        let (tag, number, bytes) = match cell {
            Cell::Null | Cell::List(_) => (NULL, 0, &[][..]),
            Cell::Integer(number) => (INTEGER, *number, &[][..]),
            Cell::Text(text) => (TEXT, text.len() as i64, text.as_bytes()),
            Cell::Blob(bytes) => (BLOB, bytes.len() as i64, *bytes),
        };
        out.push(tag);
        out.extend(number.to_le_bytes());
        out.extend_from_slice(bytes);
    }
}

fn decode(mut record: &[u8]) -> Option<Vec<Cell<'_>>> {
    let mut cells = vec![];
    while let Some((tag, rest)) = record.split_first() {
        let (number, rest) = rest.split_first_chunk()?;
        let number = i64::from_le_bytes(*number);
        let length = if [TEXT, BLOB].contains(tag) { number.try_into().ok()? } else { 0 };
        let (bytes, rest) = rest.split_at_checked(length)?;
        cells.push(match *tag {
            NULL => Cell::Null,
            INTEGER => Cell::Integer(number),
            TEXT => Cell::Text(str::from_utf8(bytes).ok()?.into()),
            BLOB => Cell::Blob(bytes),
            _ => return None,
        });
        record = rest;
    }
    Some(cells)
}

pub(super) struct Writer<'a> {
    frame: BufWriter<zstd::Encoder<'static, &'a File>>,
    path: &'a Path,
}

impl<'a> Writer<'a> {
    pub fn new(mut file: &'a File, path: &'a Path) -> Result<Self, StoreError> {
        let begun = writeln!(file, "{MAGIC}{VERSION}").and_then(|()| {
            let mut frame = zstd::Encoder::new(file, zstd::DEFAULT_COMPRESSION_LEVEL)?;
            frame.include_checksum(true).map(|()| BufWriter::new(frame))
        });
        Ok(Self { frame: begun.map_err(|error| unusable(path, error))?, path })
    }

    pub fn write(&mut self, kind: &str, cells: &[Cell]) -> Result<(), StoreError> {
        let mut record = vec![];
        encode(&[kind.cell()], &mut record);
        encode(cells, &mut record);
        let length = self.frame.write_all(&(record.len() as u64).to_le_bytes());
        length.and_then(|()| self.frame.write_all(&record)).map_err(|it| unusable(self.path, it))
    }

    pub fn finish(mut self) -> Result<(), StoreError> {
        self.write("end", &[])?;
        let frame = self.frame.into_inner().map_err(io::Error::from);
        frame.and_then(|it| it.finish()?.sync_all()).map_err(|error| unusable(self.path, error))
    }
}

/// Visits each record from the file's start. It succeeds only if the file is whole.
pub(super) fn read(
    (mut file, path): (&File, &Path),
    mut each: impl FnMut(&str, &[Cell]) -> Result<(), StoreError>,
) -> Result<(), StoreError> {
    let failed = |error: io::Error| match error.kind() {
        _ if error.raw_os_error().is_some() => unusable(path, error),
        io::ErrorKind::UnexpectedEof => unusable(path, "it is truncated"),
        _ => unusable(path, format!("it is damaged: {error}")),
    };
    file.rewind().map_err(failed)?;
    let (mut file, mut line) = (BufReader::new(file), vec![]);
    file.by_ref().take(32).read_until(b'\n', &mut line).map_err(failed)?;
    match str::from_utf8(&line).ok().and_then(|it| it.strip_prefix(MAGIC)?.strip_suffix('\n')) {
        Some(VERSION) => {}
        Some(found) if found.parse::<u64>().is_ok() => {
            let cause = format!("it has version {found}, and this release reads version {VERSION}");
            return Err(unusable(path, cause));
        }
        _ => return Err(unusable(path, "it is truncated, or `whip export` did not write it")),
    }
    let mut frame = BufReader::new(zstd::Decoder::with_buffer(file).map_err(failed)?);
    let (mut length, mut record) = ([0; 8], vec![]);
    let damaged = || unusable(path, "it is truncated or damaged");
    loop {
        frame.read_exact(&mut length).map_err(failed)?;
        let length = Some(u64::from_le_bytes(length)).filter(|it| *it <= LONGEST_RECORD);
        record.clear();
        let read = frame.by_ref().take(length.ok_or_else(damaged)?).read_to_end(&mut record);
        let is_whole = Some(read.map_err(failed)? as u64) == length;
        match decode(&record).filter(|_| is_whole).as_deref() {
            // Reading past the end is what checks the checksum.
            Some([Cell::Text(kind)]) if kind == "end" => {
                let is_last = frame.fill_buf().map_err(failed)?.is_empty();
                return if is_last { Ok(()) } else { Err(damaged()) };
            }
            Some([Cell::Text(kind), cells @ ..]) => each(kind, cells)?,
            _ => return Err(damaged()),
        }
    }
}
