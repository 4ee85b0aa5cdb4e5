//! Reads numbers, texts and values. Nothing is allocated for a count until its items have been seen.

use super::tag;
use crate::Text;
use crate::json::MAX_BRACKETS;
use crate::time::{Duration, Time};
use crate::value::{Object, Value};
use std::sync::Arc;

/// Each method gives `None` if the bytes are not what it reads.
pub struct Reader<B> {
    content: B,
    at: usize,
    shapes: Vec<Arc<[Text]>>,
    /// The values of the arrays and objects that are being read.
    stack: Vec<Value>,
}

impl<B: AsRef<[u8]>> Reader<B> {
    pub fn new(content: B) -> Self {
        Self { content, at: 0, shapes: vec![], stack: vec![] }
    }

    pub fn value(&mut self) -> Option<Value> {
        self.value_at(0)
    }

    fn value_at(&mut self, depth: usize) -> Option<Value> {
        let (shape, count) = match self.byte()? {
            tag::ARRAY => (None, self.narrow()?),
            tag::OBJECT => self.shape().map(|shape| (Some(shape), self.shapes[shape].len()))?,
            tag => return self.scalar(tag),
        };
        if depth == MAX_BRACKETS {
            return None;
        }
        let start = self.stack.len();
        for _ in 0..count {
            let value = self.value_at(depth + 1)?;
            self.stack.push(value);
        }
        self.nested(shape, start)
    }

    /// An array or object of the values from `start` on the stack.
    fn nested(&mut self, shape: Option<usize>, start: usize) -> Option<Value> {
        let values = self.stack.drain(start..);
        let Some(shape) = shape else { return Some(Value::Array(values.collect())) };
        let is_sound = !values.as_slice().iter().any(Value::is_null);
        let fields = self.shapes[shape].iter().cloned().zip(values);
        is_sound.then(|| Value::Object(Object::from_sorted(fields)))
    }

    fn scalar(&mut self, tag: u8) -> Option<Value> {
        Some(match tag {
            tag::NULL => Value::Null,
            tag::FALSE => Value::Bool(false),
            tag::TRUE => Value::Bool(true),
            tag::INT => Value::Int(self.signed()?),
            tag::FLOAT => {
                Value::Float(self.fixed().map(f64::from_le_bytes).filter(|it| it.is_finite())?)
            }
            tag::STRING => Value::string(self.text()?),
            tag::TIME => Time::parse_stored(self.text()?)?.into(),
            tag::DURATION => Duration::parse(self.text()?)?.into(),
            _ => return None,
        })
    }

    fn shape(&mut self) -> Option<usize> {
        let number: usize = self.narrow()?;
        if number == self.shapes.len() {
            let names = (0..self.number()?).map(|_| self.text().map(Text::from));
            let names: Vec<_> = names.collect::<Option<_>>()?;
            self.shapes.push(names.is_sorted_by(|a, b| a < b).then(|| names.into())?);
        }
        (number < self.shapes.len()).then_some(number)
    }

    pub fn peek(&self) -> Option<u8> {
        self.content.as_ref().get(self.at).copied()
    }

    pub fn byte(&mut self) -> Option<u8> {
        self.fixed().map(|[byte]| byte)
    }

    pub fn fixed<const N: usize>(&mut self) -> Option<[u8; N]> {
        let bytes = *self.content.as_ref()[self.at..].first_chunk()?;
        self.at += N;
        Some(bytes)
    }

    pub fn number(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte().filter(|byte| shift < 63 || *byte <= 1)?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
        }
        Some(number)
    }

    pub fn narrow<T: TryFrom<u64>>(&mut self) -> Option<T> {
        self.number()?.try_into().ok()
    }

    pub fn signed(&mut self) -> Option<i64> {
        self.number().map(|number| (number >> 1) as i64 ^ -((number & 1) as i64))
    }

    pub fn ordinal(&mut self, last: u64) -> Option<u64> {
        self.signed().map(|difference| last.wrapping_add_signed(difference))
    }

    pub fn bytes(&mut self) -> Option<&[u8]> {
        let length: usize = self.narrow()?;
        let bytes = self.content.as_ref()[self.at..].get(..length)?;
        self.at += length;
        Some(bytes)
    }

    pub fn text(&mut self) -> Option<&str> {
        str::from_utf8(self.bytes()?).ok()
    }
}
