//! Converts between words and the `Value`s of commands and events.

use super::{Pool, View, Word};
use smallvec::SmallVec;
use whip_core::Text;
use whip_core::plain::Cell;
use whip_core::value::{Object, Value};

/// A value of this size is converted only once. A thousand facts that hold one document then
/// share it in a snapshot, as they do in the pool.
const SHARED_SIZE: usize = 1024;

impl Pool {
    pub(crate) fn add(&mut self, value: &Value) -> Word {
        match value {
            Value::Null => Word::NULL,
            Value::Bool(truth) => Word::bool(*truth),
            Value::Int(int) => self.int(*int),
            Value::Float(float) => self.float(*float),
            Value::String(text) => self.text(text),
            Value::Time(_) | Value::Duration(_) => self.scalar(value),
            Value::Array(items) => {
                let items: SmallVec<[_; 8]> = items.iter().map(|item| self.add(item)).collect();
                self.array(&items)
            }
            Value::Object(object) => {
                let field = |(name, value): &(Text, Value)| [self.text(name), self.add(value)];
                let fields: SmallVec<[_; 8]> = object.fields().iter().map(field).collect();
                self.object(&fields)
            }
        }
    }

    pub(crate) fn value(&self, word: Word) -> Value {
        if self.size(word) < SHARED_SIZE && !self.is_permanent_text(word) {
            return self.convert(word);
        }
        let known = self.converted.borrow().get(&word).cloned();
        known.unwrap_or_else(|| {
            let value = self.convert(word);
            self.converted.borrow_mut().insert(word, value.clone());
            value
        })
    }

    #[inline]
    pub(crate) fn cell(&self, word: Word) -> Cell<'_> {
        match self.view(word) {
            View::Int(int) => Cell::Int(int),
            View::Float(float) => Cell::Float(float),
            View::Text(text) if text.len() < SHARED_SIZE => Cell::Text(text),
            _ => Cell::Value(self.value(word)),
        }
    }

    fn convert(&self, word: Word) -> Value {
        match self.view(word) {
            View::Int(int) => Value::Int(int),
            View::Float(float) => Value::Float(float),
            View::Text(text) => Value::string(text),
            View::Array(items) => Value::Array(items.iter().map(|it| self.value(*it)).collect()),
            View::Object(fields) => {
                Value::Object(Object::from_sorted(fields.iter().map(|[name, value]| {
                    let Value::String(name) = self.value(*name) else {
                        unreachable!("a name is a string")
                    };
                    (name, self.value(*value))
                })))
            }
            _ => self.held(word).expect("the pool holds every other scalar").clone(),
        }
    }

    /// Appends the text that a template gives for the value.
    #[inline]
    pub(crate) fn spell(&self, word: Word, text: &mut String) {
        match self.view(word) {
            View::Text(own) => text.push_str(own),
            View::Int(int) => text.push_str(itoa::Buffer::new().format(int)),
            View::Time(time) => text.push_str(time.text()),
            View::Duration(duration) => text.push_str(duration.text()),
            _ => text.push_str(&self.value(word).to_plain().to_string()),
        }
    }
}
