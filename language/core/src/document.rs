//! JSON and JSON Lines from a file or a command.

use crate::json;
use serde_json::Value as Json;

/// A part of a document, and where it is, such as `line 3`.
pub type Row = (String, Json);

/// The text, without a byte-order mark.
pub fn text(bytes: &[u8]) -> Result<&str, String> {
    let text = str::from_utf8(bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
        format!("line {line} is not UTF-8; save it with the UTF-8 encoding")
    })?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
}

/// One value. A repeated key is refused, since reading on would lose one of its values.
pub fn value(text: &str) -> Result<Json, String> {
    let read = json::read::<json::DistinctKeys>(text).and_then(|_| json::read(text));
    read.map_err(|error| format!("it is not JSON: {error}{}", pasted(text, &error)))
}

/// Names what is at the place of an error, if it is something that comes with pasted JSON.
fn pasted(text: &str, error: &serde_json::Error) -> &'static str {
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    match line.as_bytes().get(error.column().saturating_sub(1)..).unwrap_or_default() {
        [b'`', b'`', b'`', ..] => ", where there is a Markdown code fence",
        [b'/', b'/' | b'*', ..] => ", where there is a comment",
        _ => "",
    }
}

pub fn array(text: &str) -> Result<Vec<Row>, String> {
    let Json::Array(items) = value(text)? else { return Err("it is not a JSON array".into()) };
    Ok((1..).zip(items).map(|(number, item)| (format!("item {number}"), item)).collect())
}

pub fn lines(text: &str) -> Result<Vec<Row>, String> {
    let numbered = (1..).zip(split_lines(text));
    let row = |(number, line): (u64, &str)| match value(line) {
        Ok(json) => Ok((format!("line {number}"), json)),
        Err(problem) => Err(format!("line {number}: {}", problem.replace("at line 1 ", "at "))),
    };
    numbered.filter(|(_, line)| !line.trim().is_empty()).map(row).collect()
}

/// At each LF, CRLF or CR.
pub fn split_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.strip_suffix('\r').unwrap_or(line).split('\r'))
}

/// How the first line ends, which is how lines that are added should.
pub fn line_end(text: &str) -> &'static str {
    let rest = text.trim_start_matches(|it| it != '\r' && it != '\n');
    ["\r\n", "\r"].into_iter().find(|end| rest.starts_with(end)).unwrap_or("\n")
}

/// What to put after `old`, so that each of `lines` is a line of its own.
pub fn lines_after(old: &str, end: &str, lines: impl Iterator<Item = String>) -> String {
    let first = if old.ends_with(['\r', '\n']) { "" } else { end };
    lines.fold(first.into(), |text, line| text + &line + end)
}
