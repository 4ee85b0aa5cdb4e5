//! Key derivation. Stored logs hold these keys, so a change here is a change of format.

use crate::Text;
use crate::ir::Site;
use crate::state::{FactId, Timeline};
use crate::value::Value;
use smallvec::SmallVec;

/// Room on the stack for most keys.
type Bytes = SmallVec<[u8; 512]>;

/// A hash of parts that cannot run together: each text and list is preceded by its length.
///
/// The parts are gathered first, since one call to the hash costs far less than a call for each.
struct Digest(Vec<u8>);

impl Digest {
    fn new() -> Self {
        Self(Vec::with_capacity(256))
    }

    fn number(&mut self, number: impl Into<i128>) -> &mut Self {
        self.0.extend_from_slice(&number.into().to_le_bytes());
        self
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.number(text.len() as u64).0.extend_from_slice(text.as_bytes());
        self
    }

    fn value(&mut self, value: &Value) -> &mut Self {
        /// Past this, a whole float equals no int.
        const INT_RANGE: f64 = 1e19;
        match value {
            Value::Null => self.text("null"),
            Value::Bool(truth) => self.text("bool").number(*truth),
            Value::Int(int) => self.text("whole").number(*int),
            Value::Float(float) if float.fract() == 0.0 && float.abs() < INT_RANGE => {
                self.text("whole").number(*float as i128)
            }
            Value::Float(float) => self.text("float").number(float.to_bits()),
            Value::String(text) => self.text("string").text(text),
            Value::Time(time) => self.text("time").number(time.nanos()),
            Value::Duration(duration) => self.text("duration").number(duration.nanos()),
            Value::Array(items) => {
                items.iter().fold(self.text("array").number(items.len() as u64), Self::value)
            }
            Value::Object(object) => object.fields().iter().fold(
                self.text("object").number(object.fields().len() as u64),
                |digest, (name, field)| digest.text(name).value(field),
            ),
        }
    }

    /// The first 128 bits, in hexadecimal.
    fn finish(&self, prefix: &str) -> Text {
        let (hash, mut digits) = (blake3::hash(&self.0), [0; 32]);
        for (pair, byte) in digits.chunks_exact_mut(2).zip(hash.as_bytes()) {
            let digit = |nibble: u8| b"0123456789abcdef"[nibble as usize];
            (pair[0], pair[1]) = (digit(byte >> 4), digit(byte & 15));
        }
        joined(&[prefix.as_bytes(), &digits])
    }
}

/// Allocates once. Each part is UTF-8.
fn joined(parts: &[&[u8]]) -> Text {
    let mut bytes = Bytes::new();
    parts.iter().for_each(|part| bytes.extend_from_slice(part));
    str::from_utf8(&bytes).expect("the parts are text").into()
}

/// An effect's id and idempotency key: a function of its timeline, firing and place in the rule.
pub fn effect_key(timeline: &Timeline, rule: &str, facts: &[FactId], site: Site) -> Text {
    let mut digest = Digest::new();
    digest.text("effect").text(&timeline.instance).number(timeline.generation);
    digest.text(&timeline.version).number(timeline.epoch);
    digest.text(rule).number(facts.len() as u64);
    facts.iter().fold(&mut digest, |digest, fact| digest.number(*fact)).number(site).finish("eff_")
}

/// The id of an effect's nth run.
pub fn run_key(effect_key: &str, attempt: u32) -> Text {
    joined(&[effect_key.as_bytes(), b".", itoa::Buffer::new().format(attempt).as_bytes()])
}

/// The admission key of the nth row that an effect's work has loaded, from 0.
pub fn row_key(work_key: &str, number: usize) -> Text {
    joined(&[b"row:", work_key.as_bytes(), b":", itoa::Buffer::new().format(number).as_bytes()])
}

/// A signal may be named `row`, but its keys go on with hexadecimal digits alone.
pub fn is_row_key(key: &str) -> bool {
    key.starts_with("row:eff_")
}

/// A fact's class plus a hash of its content. Equal content has equal keys, however it is spelled.
pub fn content_key(class: &str, value: &Value) -> Text {
    Digest::new().text("content").value(value).finish(&format!("{class}:"))
}

/// The id of a program version: its root workflow, and its source with line ends made `\n`.
pub fn version_key(workflow: &str, source: &str) -> Text {
    Digest::new().text("version").text(workflow).text(source).finish("ver_")
}

/// An id such as `ins_…` that is the same whenever it is derived from the same key.
pub fn derived_id(prefix: &str, key: &str) -> String {
    content_key(prefix, &Value::string(key)).replacen(':', "_", 1)
}
