//! JSON and JSON Lines from a file or a command.

use serde_json::Value as Json;
use whip_core::json;

/// A part of a document, and where it is, such as `line 3`.
pub(crate) type Row = (String, Json);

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
    read.map_err(|error| format!("it is not JSON: {error}"))
}

pub(crate) fn array(text: &str) -> Result<Vec<Row>, String> {
    let Json::Array(items) = value(text)? else { return Err("it is not a JSON array".into()) };
    Ok((1..).zip(items).map(|(number, item)| (format!("item {number}"), item)).collect())
}

pub(crate) fn lines(text: &str) -> Result<Vec<Row>, String> {
    let numbered = (1..).zip(text.lines().flat_map(|line| line.split('\r')));
    let row = |(number, line): (u64, &str)| match value(line) {
        Ok(json) => Ok((format!("line {number}"), json)),
        Err(problem) => Err(format!("line {number}: {problem}")),
    };
    numbered.filter(|(_, line)| !line.trim().is_empty()).map(row).collect()
}
