//! Reading JSON with a bound on its depth. Our documents nest deeper than the values inside them.

use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess};
use serde_json::{Map, Value as Json};
use std::borrow::Cow;
use std::marker::PhantomData;

/// Above any IR or event within the nesting limit, where one level takes a few brackets.
pub(crate) const MAX_BRACKETS: usize = 24 * crate::limits::NESTING;

/// Reads `text`, refusing a document nested too deep to be one of ours. `-0` is the int 0.
pub fn read<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    read_with(text, PhantomData)
}

/// As [`read`], with a reader that has state.
pub(crate) fn read_with<T>(
    text: &str,
    seed: impl for<'de> DeserializeSeed<'de, Value = T>,
) -> serde_json::Result<T> {
    if !nests_within(text, MAX_BRACKETS) {
        return Err(Error::custom(format!("JSON nests more than {MAX_BRACKETS} deep")));
    }
    let text = without_minus_zero(text);
    let mut source = serde_json::Deserializer::from_str(&text);
    source.disable_recursion_limit();
    let document = seed.deserialize(&mut source)?;
    source.end()?;
    Ok(document)
}

/// As [`read`], for the adapter protocol, where a number's spelling is its type. serde would take an
/// int past 64 bits for a float.
#[doc(hidden)]
pub fn read_wire<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    match ints(text).find(|(_, int)| int.parse::<i64>().is_err() && int.parse::<u64>().is_err()) {
        Some((_, int)) => Err(Error::custom(format!("{int:.60} is past 64 bits"))),
        None => read(text),
    }
}

/// serde reads `-0` as a float. A space takes the sign's place, so that an error keeps its column.
fn without_minus_zero(text: &str) -> Cow<'_, str> {
    let mut mended = Cow::Borrowed(text);
    let is_alone =
        |rest: &str| !rest.starts_with(|next: char| next.is_ascii_digit() || next == '.');
    if text.contains("-0") && text.split("-0").skip(1).any(is_alone) {
        for (at, _) in ints(text).filter(|(_, int)| *int == "-0") {
            mended.to_mut().replace_range(at..at + 1, " ");
        }
    }
    mended
}

/// The numbers that have no fraction or exponent, each with its offset.
fn ints(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    let bytes = text.as_bytes();
    let starts = outside_strings(text)
        .filter(move |(at, byte)| is_part(byte) && !bytes[..*at].last().is_some_and(is_part));
    starts.filter_map(move |(at, _)| {
        let word = &text[at..at + bytes[at..].iter().take_while(|byte| is_part(byte)).count()];
        let digits = word.strip_prefix('-').unwrap_or(word);
        (!digits.is_empty() && digits.bytes().all(|it| it.is_ascii_digit())).then_some((at, word))
    })
}

pub(crate) fn outside_strings(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut bytes = text.bytes().enumerate();
    std::iter::from_fn(move || {
        loop {
            match bytes.next()? {
                (_, b'"') => {
                    while bytes.find(|(_, byte)| matches!(byte, b'"' | b'\\'))?.1 == b'\\' {
                        bytes.next();
                    }
                }
                found => return Some(found),
            }
        }
    })
}

/// Whether the arrays and objects in `text` nest at most `limit` deep.
pub fn nests_within(text: &str, limit: usize) -> bool {
    if text.len() <= limit {
        return true;
    }
    let mut depth = 0usize;
    for (_, byte) in outside_strings(text) {
        match byte {
            b'[' | b'{' if depth == limit => return false,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    true
}

/// Any document in which no object repeats a key. A plain JSON tree would keep only the last.
pub struct DistinctKeys(pub Json);

impl<'de> serde::Deserialize<'de> for DistinctKeys {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        Reading(Tree).deserialize(source).map(Self)
    }
}

/// Reads any value. Arrays and objects become trees, unless it has its own way with one of them.
pub(crate) trait Reader: Sized {
    type Value;

    fn tree(self, json: Json) -> Self::Value;

    fn array<'de, A: SeqAccess<'de>>(self, mut source: A) -> Result<Self::Value, A::Error> {
        let mut items = vec![];
        while let Some(DistinctKeys(item)) = source.next_element()? {
            items.push(item);
        }
        Ok(self.tree(items.into()))
    }

    fn object<'de, A: MapAccess<'de>>(self, mut source: A) -> Result<Self::Value, A::Error> {
        let mut entries = Map::new();
        while let Some((key, DistinctKeys(value))) = source.next_entry::<String, _>()? {
            match entries.entry(key) {
                serde_json::map::Entry::Vacant(entry) => entry.insert(value),
                serde_json::map::Entry::Occupied(entry) => return Err(repeated(entry.key())),
            };
        }
        Ok(self.tree(entries.into()))
    }
}

pub(crate) fn repeated<E: Error>(key: &str) -> E {
    E::custom(format!("the key `{key}` is given twice"))
}

struct Tree;

impl Reader for Tree {
    type Value = Json;

    fn tree(self, json: Json) -> Json {
        json
    }
}

/// A [`Reader`], as serde takes it.
pub(crate) struct Reading<R>(pub R);

impl<'de, R: Reader> DeserializeSeed<'de> for Reading<R> {
    type Value = R::Value;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<R::Value, D::Error> {
        source.deserialize_any(self)
    }
}

macro_rules! accept {
    ($($visit:ident($scalar:ty))*) => {$(
        fn $visit<E>(self, scalar: $scalar) -> Result<R::Value, E> {
            Ok(self.0.tree(scalar.into()))
        }
    )*};
}

impl<'de, R: Reader> serde::de::Visitor<'de> for Reading<R> {
    type Value = R::Value;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("JSON")
    }

    accept!(visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str));

    fn visit_unit<E>(self) -> Result<R::Value, E> {
        Ok(self.0.tree(Json::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, source: A) -> Result<R::Value, A::Error> {
        self.0.array(source)
    }

    fn visit_map<A: MapAccess<'de>>(self, source: A) -> Result<R::Value, A::Error> {
        self.0.object(source)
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
    fn a_number_is_a_float_only_with_a_fraction_or_an_exponent() {
        let again =
            |text| read_wire::<crate::value::Value>(text).map(|it| it.to_plain().to_string());
        assert_eq!(again("-0").unwrap(), "0");
        assert_eq!(
            again(r#"[-0,-0.0, -0e0, 1e-0, 1E-0, "é\"-0 ", {"-0": -0}, -10, 1e30]"#).unwrap(),
            r#"[0,-0.0,-0.0,1.0,1.0,"é\"-0 ",{"-0":0},-10,1e+30]"#
        );
        for past in ["9223372036854775808", "[18446744073709551616]", "-9223372036854775809"] {
            assert!(again(past).unwrap_err().to_string().contains("past 64 bits"), "{past}");
        }
        for malformed in ["--0", "-00", "[1-0]", "-"] {
            assert!(again(malformed).is_err(), "{malformed}");
        }
    }

    #[test]
    fn a_bottomless_document_is_refused() {
        let error = read::<serde_json::Value>(&"[".repeat(1_000_000)).unwrap_err();
        assert!(error.to_string().contains("nests more than"));
    }
}
