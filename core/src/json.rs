//! Reading JSON with a bound on its depth. Our documents nest deeper than the values inside them.

use serde::de::{DeserializeOwned, Deserializer, Error, MapAccess, SeqAccess};
use std::collections::HashSet;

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

/// Reads as any document in which no object repeats a key. A JSON tree would keep only the last.
pub struct DistinctKeys;

impl<'de> serde::Deserialize<'de> for DistinctKeys {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($visit:ident($($scalar:ty)?))*) => {$(
        fn $visit<E>(self $(, _: $scalar)?) -> Result<Self, E> {
            Ok(Self)
        }
    )*};
}

impl<'de> serde::de::Visitor<'de> for DistinctKeys {
    type Value = Self;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("JSON")
    }

    accept!(visit_unit() visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(Self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        let mut keys = HashSet::new();
        while let Some((key, Self)) = entries.next_entry::<String, Self>()? {
            if let Some(key) = keys.replace(key) {
                return Err(Error::custom(format!("the key `{key}` is given twice")));
            }
        }
        Ok(Self)
    }
}

/// For fields that are left out of the JSON form while they have their usual value.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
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
