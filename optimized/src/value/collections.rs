//! `collection`: fields, items and lengths. `None` stands for the fault `wrong_operand`.

use super::{Pool, View, Word};

/// Up to this many fields, comparing words beats a binary search that compares names.
const FEW_FIELDS: usize = 16;

impl Pool {
    /// `name` is a string.
    #[inline]
    pub(crate) fn field(&self, object: Word, name: Word) -> Word {
        let View::Object(fields) = self.view(object) else { return Word::NULL };
        let at = match fields.len() <= FEW_FIELDS {
            true => fields.iter().position(|[own, _]| *own == name),
            false => {
                fields.binary_search_by(|[own, _]| self.bytes(*own).cmp(self.bytes(name))).ok()
            }
        };
        at.map_or(Word::NULL, |at| fields[at][1])
    }

    pub(crate) fn item(&self, map: Word, key: Word) -> Option<Word> {
        match (self.view(map), self.view(key)) {
            (View::Object(_), View::Text(_)) => Some(self.field(map, key)),
            (View::Null, _) | (View::Object(_), View::Null) => Some(Word::NULL),
            _ => None,
        }
    }

    pub(crate) fn contains(&self, collection: Word, item: Word) -> Option<bool> {
        match self.view(collection) {
            View::Array(items) => Some(items.iter().any(|each| self.equal(item, *each))),
            View::Object(_) => Some(item.is_text() && self.field(collection, item) != Word::NULL),
            View::Null => Some(false),
            _ => None,
        }
    }

    /// The values for which [`Self::contains`] is true, up to equality.
    pub(crate) fn members(&self, collection: Word) -> impl Iterator<Item = Word> {
        let (words, step) = match self.view(collection) {
            View::Array(items) => (items, 1),
            View::Object(fields) => (fields.as_flattened(), 2),
            _ => (&[][..], 1),
        };
        words.iter().step_by(step).copied()
    }

    pub(crate) fn length(&self, word: Word) -> Option<usize> {
        match self.view(word) {
            View::Array(items) => Some(items.len()),
            View::Object(fields) => Some(fields.len()),
            View::Text(text) => Some(text.chars().count()),
            View::Null => Some(0),
            _ => None,
        }
    }
}
