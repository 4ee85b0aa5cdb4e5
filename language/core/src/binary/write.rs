//! Writes numbers, texts and values.

use super::tag;
use crate::Text;
use crate::plain::Cell;
use crate::value::Value;
use foldhash::HashMap;
use std::sync::Arc;

#[derive(Debug, Default)]
pub struct Writer {
    written: Vec<u8>,
    shapes: Vec<Shape>,
    shape_numbers: HashMap<Arc<[Text]>, usize>,
}

/// The names of an object's fields. The objects in one place mostly have one shape, so each place
/// keeps its last as a guess, which is cheaper to check than a shape is to look up.
#[derive(Debug)]
struct Shape {
    names: Arc<[Text]>,
    guesses: Vec<usize>,
}

impl Writer {
    #[inline]
    pub fn written(&self) -> &[u8] {
        &self.written
    }

    pub fn clear(&mut self) {
        self.written.clear();
        self.shapes.clear();
        self.shape_numbers.clear();
    }

    /// Writes what [`Self::value`] would for an object of these fields.
    pub fn fields(&mut self, fields: &[(&Text, Cell)], guess: usize) -> usize {
        let shape = self.shape(fields.iter().map(|(name, _)| *name), guess);
        for (at, (_, cell)) in fields.iter().enumerate() {
            match cell {
                Cell::Int(int) => self.int(*int),
                Cell::Float(float) => self.float(*float),
                Cell::Text(text) => self.text(tag::STRING, text),
                Cell::Value(value) => self.field(shape, at, value),
            }
        }
        shape
    }

    /// Gives the guess for the next value in this place. A wrong guess only costs time.
    pub fn value(&mut self, value: &Value, guess: usize) -> usize {
        match value {
            Value::Null => self.byte(tag::NULL),
            Value::Bool(truth) => self.byte(if *truth { tag::TRUE } else { tag::FALSE }),
            Value::Int(int) => self.int(*int),
            Value::Float(float) => self.float(*float),
            Value::String(text) => self.text(tag::STRING, text),
            Value::Time(time) => self.text(tag::TIME, time.text()),
            Value::Duration(duration) => self.text(tag::DURATION, duration.text()),
            Value::Array(items) => {
                self.byte(tag::ARRAY);
                self.count(items.len());
                return items.iter().fold(guess, |guess, item| self.value(item, guess));
            }
            Value::Object(object) => {
                let shape = self.shape(object.fields().iter().map(|(name, _)| name), guess);
                for (at, (_, value)) in object.fields().iter().enumerate() {
                    self.field(shape, at, value);
                }
                return shape;
            }
        }
        guess
    }

    fn field(&mut self, shape: usize, at: usize, value: &Value) {
        self.shapes[shape].guesses[at] = self.value(value, self.shapes[shape].guesses[at]);
    }

    /// Begins an object, and gives its shape's place in `shapes`.
    #[inline]
    fn shape<'a>(
        &mut self,
        names: impl ExactSizeIterator<Item = &'a Text> + Clone,
        guess: usize,
    ) -> usize {
        self.byte(tag::OBJECT);
        let is_right = |shape: &Shape| {
            let is_same = |(old, new): (&Text, &Text)| Arc::ptr_eq(old, new) || old == new;
            shape.names.len() == names.len() && shape.names.iter().zip(names.clone()).all(is_same)
        };
        if self.shapes.get(guess).is_some_and(is_right) {
            self.count(guess);
            return guess;
        }
        self.other_shape(names.cloned().collect())
    }

    fn other_shape(&mut self, names: Arc<[Text]>) -> usize {
        let number = *self.shape_numbers.entry(names.clone()).or_insert(self.shapes.len());
        self.count(number);
        if number == self.shapes.len() {
            self.count(names.len());
            names.iter().for_each(|name| self.bytes(name.as_bytes()));
            self.shapes.push(Shape { guesses: vec![0; names.len()], names });
        }
        number
    }

    #[inline]
    pub fn fixed<const N: usize>(&mut self, bytes: [u8; N]) {
        self.written.extend_from_slice(&bytes);
    }

    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.written.push(byte);
    }

    #[inline]
    pub fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.byte(number as u8 | 0x80);
            number >>= 7;
        }
        self.byte(number as u8);
    }

    #[inline]
    pub fn count(&mut self, count: usize) {
        self.number(count as u64);
    }

    #[inline]
    pub fn signed(&mut self, int: i64) {
        self.number((int << 1 ^ int >> 63) as u64);
    }

    /// As its difference from the last one.
    #[inline]
    pub fn ordinal(&mut self, ordinal: u64, last: &mut u64) {
        self.signed(ordinal.wrapping_sub(std::mem::replace(last, ordinal)) as i64);
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.count(bytes.len());
        self.written.extend_from_slice(bytes);
    }

    #[inline]
    fn int(&mut self, int: i64) {
        self.byte(tag::INT);
        self.signed(int);
    }

    #[inline]
    fn float(&mut self, float: f64) {
        self.byte(tag::FLOAT);
        self.fixed(float.to_le_bytes());
    }

    #[inline]
    fn text(&mut self, tag: u8, text: &str) {
        self.byte(tag);
        self.bytes(text.as_bytes());
    }
}
