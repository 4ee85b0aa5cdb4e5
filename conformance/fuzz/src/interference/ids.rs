//! Ids that are made from an effect's key are pseudo-random, so runs are compared without them.

use sha2::{Digest, Sha256};
use std::collections::HashMap;
use whip_core::value::Value;

const PREFIXES: [&str; 3] = ["eff_", "msg_", "ins_"];

/// How many digits the shortest `content_hash` has.
const HASH_DIGITS: usize = 32;

/// The hash of a text with an id in it is as random. This has, for each, that of the text without.
#[derive(Default)]
pub(super) struct Ids(HashMap<String, String>);

fn hash(text: &str) -> String {
    format!("{:.HASH_DIGITS$x}", Sha256::digest(text))
}

impl Ids {
    pub fn spell(&self, value: &Value) -> String {
        self.erase(&value.to_plain().to_string())
    }

    pub fn erase(&self, text: &str) -> String {
        let mut erased = String::with_capacity(text.len());
        for word in text.split_inclusive(|character: char| !character.is_ascii_hexdigit()) {
            let (digits, end) =
                word.split_at(word.bytes().take_while(u8::is_ascii_hexdigit).count());
            let is_id = PREFIXES.iter().any(|prefix| erased.ends_with(prefix));
            match digits.get(..HASH_DIGITS).and_then(|digits| self.0.get(digits)) {
                _ if is_id && !digits.is_empty() => erased.push('#'),
                Some(steady) => erased += steady,
                None => erased += digits,
            }
            erased += end;
        }
        erased
    }

    /// Notes a text that the runtime may hash.
    pub fn note(&mut self, text: &str) {
        self.note_hash(&hash(text), text);
    }

    /// Notes the hash of something that was made from this text alone.
    pub fn note_hash(&mut self, random: &str, text: &str) {
        let erased = self.erase(text);
        if erased != text {
            self.0.insert(random.into(), hash(&erased));
        }
    }
}

#[test]
fn ids_and_their_hashes_are_erased_and_other_hashes_are_not() {
    let [one, other] = ["0a", "f3"].map(|digits| {
        let (mut ids, text) = (Ids::default(), format!("sent msg_{}.", digits.repeat(16)));
        ids.note(&text);
        ids.note("plain");
        ids.erase(&format!("{text} {} {}", hash(&text), hash("plain")))
    });
    assert_eq!(one, format!("sent msg_#. {} {}", hash("sent msg_#."), hash("plain")));
    assert_eq!(one, other);
}
