//! Keeps users' text from steering a terminal.

use std::borrow::Cow;
use std::io::{self, Write};

/// An escape or control code, or one that changes the direction of what follows.
pub fn steers(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells out each such code but for line breaks and tabs. Within JSON, that is the same string.
pub fn inert(text: &str) -> Cow<'_, str> {
    let is_spelled = |it: char| steers(it) && it != '\n' && it != '\t';
    if !text.contains(is_spelled) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match is_spelled(character) {
            true => shown += &format!("\\u{:04x}", character as u32),
            false => shown.push(character),
        }
    }
    shown.into()
}

/// Passes on [`inert`] text. Formatting and JSON write no part of a character alone.
pub struct Inert<'a>(pub &'a mut (dyn Write + Send));

impl Write for Inert<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match bytes.iter().all(|byte| matches!(byte, b' '..=b'~' | b'\n')) {
            true => self.0.write_all(bytes)?,
            false => self.0.write_all(inert(&String::from_utf8_lossy(bytes)).as_bytes())?,
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
