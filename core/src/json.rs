//! Reading our own JSON formats, whose documents nest deeper than the values inside them.

use serde::de::{DeserializeOwned, Error};

/// Above any IR or event within the nesting limit, where one level takes a few brackets.
const MAX_BRACKETS: usize = 24 * crate::limits::NESTING;

/// Reads `text`, refusing a document nested too deep to be one of ours.
pub fn read<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    if !nests_within(text, MAX_BRACKETS) {
        return Err(Error::custom(format!("JSON nests more than {MAX_BRACKETS} deep")));
    }
    let mut source = serde_json::Deserializer::from_str(text);
    source.disable_recursion_limit();
    let document = T::deserialize(&mut source)?;
    source.end()?;
    Ok(document)
}

/// Whether the arrays and objects in `text` nest at most `limit` deep.
pub fn nests_within(text: &str, limit: usize) -> bool {
    let (mut depth, mut in_string) = (0usize, false);
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => drop(bytes.next()),
            (b'[' | b'{', false) if depth == limit => return false,
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_strings_do_not_nest() {
        assert!(nests_within(r#"[{"a": "[[\"[["}, []]"#, 2));
        assert!(!nests_within(r#"[{"a\\": []}]"#, 2));
    }

    #[test]
    fn a_bottomless_document_is_refused() {
        let error = read::<serde_json::Value>(&"[".repeat(1_000_000)).unwrap_err();
        assert!(error.to_string().contains("nests more than"));
    }
}
