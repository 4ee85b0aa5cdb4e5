//! Values, and their two JSON forms: the plain one that users see, and the lossless stored one.

use crate::time::{Duration, Time};
use crate::{Text, limits};
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::{Serialize, Serializer};
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

/// A value. Enum variants, literals and agents are strings; class values and maps are objects.
///
/// `==` compares representations, so that two kernels can be held to the same bytes: `2` is not
/// `2.0` here. Each kernel has its own version of the language's equality.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    /// Always finite.
    Float(f64),
    String(Text),
    Time(Arc<Time>),
    Duration(Arc<Duration>),
    Array(Arc<[Value]>),
    Object(Object),
}

/// Fields sorted by name. None is null, since a null field and an omitted one are the same content.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Object(Arc<[(Text, Value)]>);

impl Object {
    /// From fields that are sorted by name, distinct and not null. It allocates once if the
    /// iterator knows its length, as a `map` or `zip` over slices, ranges or a `drain` does.
    pub fn from_sorted(fields: impl IntoIterator<Item = (Text, Value)>) -> Self {
        let fields: Arc<[(Text, Value)]> = fields.into_iter().collect();
        debug_assert!(fields.is_sorted_by(|(left, _), (right, _)| left < right));
        debug_assert!(!fields.iter().any(|(_, value)| value.is_null()));
        Self(fields)
    }

    /// The field's value, or null.
    #[inline]
    pub fn get(&self, name: &str) -> &Value {
        /// Up to here a scan wins, since most names differ in their lengths.
        const SCANNED: usize = 16;
        // A field's name is mostly the very text that its class declares.
        let is_same = |key: &str| std::ptr::eq(key, name) || key == name;
        let at = match self.0.len() <= SCANNED {
            true => self.0.iter().position(|(key, _)| is_same(key)),
            false => self.0.binary_search_by(|(key, _)| (**key).cmp(name)).ok(),
        };
        at.map_or(&Value::Null, |at| &self.0[at].1)
    }

    #[inline]
    pub fn fields(&self) -> &[(Text, Value)] {
        &self.0
    }

    /// Apart from `from_iter`, which is compiled again for each kind of iterator.
    fn sorting(mut fields: Vec<(Text, Value)>) -> Self {
        fields.sort_by(|(left, _), (right, _)| left.cmp(right));
        fields.dedup_by(|later, earlier| {
            let is_same = later.0 == earlier.0;
            if is_same {
                std::mem::swap(later, earlier);
            }
            is_same
        });
        fields.retain(|(_, value)| !value.is_null());
        Self(fields.into())
    }
}

/// Of two fields with one name the later wins; then the null ones are dropped.
impl<K: Into<Text>> FromIterator<(K, Value)> for Object {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(fields: I) -> Self {
        Self::sorting(fields.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }
}

/// A string is its own text, null has none, and any other value is compact JSON.
pub fn text_of(json: &serde_json::Value) -> String {
    match json {
        serde_json::Value::String(text) => text.clone(),
        serde_json::Value::Null => String::new(),
        other => other.to_string(),
    }
}

impl Value {
    pub fn string(text: impl Into<Text>) -> Self {
        Self::String(text.into())
    }

    pub fn object<K: Into<Text>>(fields: impl IntoIterator<Item = (K, Value)>) -> Self {
        Self::Object(fields.into_iter().collect())
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// The [`text_of`] its plain form.
    pub fn as_text(&self) -> String {
        text_of(&self.to_plain())
    }

    /// The field's value; null if it is absent or this is no object.
    #[inline]
    pub fn field(&self, name: &str) -> &Value {
        match self {
            Self::Object(object) => object.get(name),
            _ => &Self::Null,
        }
    }

    /// The plain JSON form, in which times and durations are strings. Keys are sorted.
    pub fn to_plain(&self) -> serde_json::Value {
        match self {
            Self::Null => serde_json::Value::Null,
            Self::Bool(truth) => (*truth).into(),
            Self::Int(int) => (*int).into(),
            Self::Float(float) => (*float).into(),
            Self::String(text) => (**text).into(),
            Self::Time(time) => time.text().into(),
            Self::Duration(duration) => duration.text().into(),
            Self::Array(items) => items.iter().map(Self::to_plain).collect(),
            Self::Object(object) => object.0.iter().map(|(k, v)| (&**k, v.to_plain())).collect(),
        }
    }

    /// Whether arrays and objects nest at most [`limits::NESTING`] deep and the size is at most
    /// [`limits::VALUE_BYTES`]: 8 for each value, plus the bytes of every string and key.
    pub fn within_limits(&self) -> bool {
        self.spend(limits::VALUE_BYTES, limits::NESTING).is_some()
    }

    /// Stops at the limit, because shared parts can make a value exponentially large.
    fn spend(&self, bytes: usize, levels: usize) -> Option<usize> {
        let bytes = bytes.checked_sub(8)?;
        match self {
            Self::String(text) => bytes.checked_sub(text.len()),
            Self::Array(items) => {
                let levels = levels.checked_sub(1)?;
                items.iter().try_fold(bytes, |left, item| item.spend(left, levels))
            }
            Self::Object(object) => {
                spend_on_fields(object.0.iter().map(|(key, value)| (key, value)), bytes, levels)
            }
            _ => Some(bytes),
        }
    }
}

/// Whether an object of these fields would be [within the limits](Value::within_limits).
pub(crate) fn fields_within_limits<'a>(
    fields: impl Iterator<Item = (&'a Text, &'a Value)>,
) -> bool {
    spend_on_fields(fields, limits::VALUE_BYTES - 8, limits::NESTING).is_some()
}

fn spend_on_fields<'a>(
    mut fields: impl Iterator<Item = (&'a Text, &'a Value)>,
    bytes: usize,
    levels: usize,
) -> Option<usize> {
    let levels = levels.checked_sub(1)?;
    fields.try_fold(bytes, |left, (key, value)| value.spend(left.checked_sub(key.len())?, levels))
}

impl From<Time> for Value {
    fn from(time: Time) -> Self {
        Self::Time(Arc::new(time))
    }
}

impl From<Duration> for Value {
    fn from(duration: Duration) -> Self {
        Self::Duration(Arc::new(duration))
    }
}

const TIME_TAG: &str = "$time";
const DURATION_TAG: &str = "$duration";

/// The stored form: plain JSON, except `{"$time": text}` and `{"$duration": text}`. A key that
/// starts with `$` gets a second one.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => out.serialize_unit(),
            Self::Bool(truth) => out.serialize_bool(*truth),
            Self::Int(int) => out.serialize_i64(*int),
            Self::Float(float) => out.serialize_f64(*float),
            Self::String(text) => out.serialize_str(text),
            Self::Time(time) => out.collect_map([(TIME_TAG, time.text())]),
            Self::Duration(duration) => out.collect_map([(DURATION_TAG, duration.text())]),
            Self::Array(items) => out.collect_seq(items.iter()),
            Self::Object(object) => out.collect_map(object.0.iter().map(|(key, value)| {
                let escaped = key.starts_with('$').then(|| format!("${key}"));
                (escaped.map_or(Cow::Borrowed(&**key), Cow::Owned), value)
            })),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_any(StoredForm)
    }
}

struct StoredForm;

impl<'de> Visitor<'de> for StoredForm {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Value, E> {
        Ok(Value::Bool(truth))
    }

    fn visit_i64<E>(self, int: i64) -> Result<Value, E> {
        Ok(Value::Int(int))
    }

    fn visit_u64<E: de::Error>(self, int: u64) -> Result<Value, E> {
        int.try_into().map(Value::Int).map_err(|_| E::custom(format!("{int} is past 64 bits")))
    }

    fn visit_f64<E>(self, float: f64) -> Result<Value, E> {
        Ok(Value::Float(float))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value::string(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| source.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Value::Array)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let fields: Vec<(String, Value)> =
            std::iter::from_fn(|| source.next_entry().transpose()).collect::<Result<_, _>>()?;
        let tagged = match fields.as_slice() {
            [(tag, Value::String(text))] if tag == TIME_TAG => {
                Time::parse_stored(text).map(Value::from)
            }
            [(tag, Value::String(text))] if tag == DURATION_TAG => {
                Duration::parse(text).map(Value::from)
            }
            _ => {
                let unescaped = fields.iter().map(|(key, value)| {
                    (if key.starts_with("$$") { &key[1..] } else { key }, value.clone())
                });
                Some(Value::object(unescaped))
            }
        };
        tagged.ok_or_else(|| de::Error::custom(format!("a malformed {}", fields[0].0)))
    }
}
