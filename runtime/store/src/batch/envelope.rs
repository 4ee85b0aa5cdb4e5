//! What is around a batch's events: a version, compression and a checksum.

use super::VERSION;
use std::cell::RefCell;
use zstd::bulk::{Compressor, Decompressor};

const VERBATIM: u8 = 0;
const ZSTD: u8 = 1;

/// Less than this seldom shrinks, and trying costs more than encoding it did.
const COMPRESSED_FROM: usize = 192;

/// The fastest level that still codes bytes by their frequency.
const LEVEL: i32 = 1;

/// A block of Zstandard takes at least 4 bytes, and holds at most 128 KiB.
const GREATEST_RATIO: u64 = 1 << 15;

thread_local! {
    // Making one costs more than a small batch does.
    static COMPRESSOR: RefCell<Compressor<'static>> =
        RefCell::new(Compressor::new(LEVEL).expect("the level is valid"));
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

/// Any bytes, compressed if that makes them shorter, and with a checksum.
pub fn pack(content: &[u8]) -> Vec<u8> {
    let compressed = (content.len() >= COMPRESSED_FROM)
        .then(|| COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(content).ok()));
    let (method, payload) = match &compressed {
        Some(Some(compressed)) if compressed.len() < content.len() => (ZSTD, &compressed[..]),
        _ => (VERBATIM, content),
    };
    let mut packed = Vec::with_capacity(payload.len() + 6);
    packed.extend([VERSION, method]);
    packed.extend_from_slice(payload);
    packed.extend(crc32fast::hash(&packed).to_le_bytes());
    packed
}

/// What [`pack`] was given.
pub fn unpack(packed: &[u8]) -> Result<Vec<u8>, String> {
    let checked = packed
        .split_last_chunk()
        .filter(|(checked, checksum)| crc32fast::hash(checked).to_le_bytes() == **checksum);
    match checked.ok_or("is damaged: its checksum does not match")?.0 {
        [VERSION, VERBATIM, content @ ..] => Ok(content.to_vec()),
        [VERSION, ZSTD, frame @ ..] => {
            decompress(frame).ok_or_else(|| "is damaged: it cannot be decompressed".into())
        }
        [] | [VERSION, ..] => Err("is damaged: its header is unknown".into()),
        [version, ..] => {
            Err(format!("has version {version}, and this release reads version {VERSION}"))
        }
    }
}

fn decompress(frame: &[u8]) -> Option<Vec<u8>> {
    let size = zstd::zstd_safe::get_frame_content_size(frame).ok()??;
    let size = Some(size).filter(|size| size / GREATEST_RATIO <= frame.len() as u64)?;
    let mut content = vec![];
    content.try_reserve_exact(size.try_into().ok()?).ok()?;
    DECOMPRESSOR.with_borrow_mut(|it| it.decompress_to_buffer(frame, &mut content)).ok()?;
    Some(content)
}
