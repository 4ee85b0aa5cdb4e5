//! The values that do not fit in a word. Each is kept once, until a collection finds it unused.

use super::Word;
use super::compare::exact_int;
use crate::hash::{Digest, Map, hash_of, mix, mix_near};
use hashbrown::HashTable;
use std::cell::RefCell;
use std::ops::Range;
use whip_core::limits;
use whip_core::time::{Duration, Time};
use whip_core::value::Value;

/// What a word stands for.
#[derive(Clone, Copy)]
pub(crate) enum View<'a> {
    Null,
    Bool,
    Int(i64),
    Float(f64),
    Text(&'a str),
    Time(&'a Time),
    Duration(&'a Duration),
    Array(&'a [Word]),
    /// The name and value of each field, sorted by name. No value is null.
    Object(&'a [[Word; 2]]),
}

pub(crate) struct Pool {
    texts: Interned<Span>,
    others: Interned<Other>,
    /// The strings, end to end.
    characters: String,
    /// The items of arrays and the fields of objects, end to end.
    parts: Vec<Word>,
    /// No value has had a greater [size](Self::size) or [depth](Self::depth).
    pub largest: usize,
    pub deepest: usize,
    /// The `Value` of each large value or constant string that has been converted, so that its copies share memory.
    pub(super) converted: RefCell<Map<Word, Value>>,
}

/// It is packed, so that with a digest it takes 16 bytes.
#[derive(Clone, Copy, Default)]
#[repr(Rust, packed(4))]
struct Span {
    start: usize,
    length: u32,
}

impl Span {
    #[inline(always)]
    fn range(self) -> Range<usize> {
        self.start..self.start + self.length as usize
    }
}

enum Other {
    /// Null, a bool, a time, a duration, or a number that is too wide for a word.
    Scalar(Value),
    Nested {
        is_object: bool,
        parts: Span,
        size: u32,
        depth: u32,
    },
}

impl Default for Other {
    fn default() -> Self {
        Self::Scalar(Value::Null)
    }
}

/// Numbered entries, each with a digest that equal values share.
#[derive(Default)]
struct Interned<T> {
    entries: Vec<(T, Digest)>,
    vacant: Vec<u32>,
    table: HashTable<(Digest, u32)>,
    /// The entries before this are the program's constants, and are never collected.
    permanent: usize,
}

impl<T: Default> Interned<T> {
    #[inline]
    fn find(&self, digest: Digest, is_same: impl Fn(&T) -> bool) -> Option<u32> {
        let is_wanted = |&(own, number): &(Digest, u32)| {
            own == digest && is_same(&self.entries[number as usize].0)
        };
        self.table.find(digest.spread(), is_wanted).map(|it| it.1)
    }

    #[inline]
    fn add(&mut self, digest: Digest, entry: T) -> u32 {
        let number = self.vacant.pop().unwrap_or(self.entries.len() as u32);
        match self.entries.get_mut(number as usize) {
            Some(vacant) => *vacant = (entry, digest),
            None => self.entries.push((entry, digest)),
        }
        self.table.insert_unique(digest.spread(), (digest, number), |(own, _)| own.spread());
        number
    }

    fn marks(&self) -> Vec<bool> {
        (0..self.entries.len()).map(|number| number < self.permanent).collect()
    }

    /// Gives false if every entry is still in use.
    fn sweep(&mut self, marks: &[bool]) -> bool {
        if marks.iter().filter(|is_used| **is_used).count() == self.table.len() {
            return false;
        }
        self.table.retain(|(_, number)| marks[*number as usize]);
        self.entries
            .truncate(marks.iter().rposition(|is_used| *is_used).map_or(0, |last| last + 1));
        let unused = (0..self.entries.len() as u32).rev().filter(|at| !marks[*at as usize]);
        self.vacant = unused.collect();
        self.vacant.iter().for_each(|number| self.entries[*number as usize].0 = T::default());
        true
    }
}

impl Default for Pool {
    fn default() -> Self {
        let mut pool = Self {
            texts: Interned::default(),
            others: Interned::default(),
            characters: String::new(),
            parts: vec![],
            largest: 8,
            deepest: 0,
            converted: RefCell::default(),
        };
        // In the order of `Word::NULL`, `FALSE`, `TRUE` and `FAULT`.
        let values = [Value::Null, Value::Bool(false), Value::Bool(true), Value::Null];
        for (value, number) in values.into_iter().zip(0..) {
            pool.others.add(Digest::new(hash_of(number)), Other::Scalar(value));
        }
        pool.make_permanent();
        pool
    }
}

impl Pool {
    #[inline(always)]
    pub(crate) fn int(&mut self, int: i64) -> Word {
        Word::int(int).unwrap_or_else(|| self.scalar(&Value::Int(int)))
    }

    #[inline(always)]
    pub(crate) fn float(&mut self, float: f64) -> Word {
        Word::float(float).unwrap_or_else(|| self.scalar(&Value::Float(float)))
    }

    pub(crate) fn text(&mut self, text: &str) -> Word {
        // Names that differ only in their last digit are often made one after another.
        let (last, rest) = text.as_bytes().split_last().unwrap_or((&0, &[]));
        let digest = Digest::new(mix_near(hash_of(rest), u64::from(*last) << 3));
        let is_same = |span: &Span| self.characters.as_bytes()[span.range()] == *text.as_bytes();
        Word::text(self.texts.find(digest, is_same).unwrap_or_else(|| {
            let span = Span { start: self.characters.len(), length: text.len() as u32 };
            self.characters.push_str(text);
            self.largest = self.largest.max(8 + text.len());
            self.texts.add(digest, span)
        }))
    }

    /// The word of a time, a duration, or a number that is too wide for a word.
    #[inline(never)]
    pub(super) fn scalar(&mut self, value: &Value) -> Word {
        let digest = Digest::new(match value {
            Value::Int(int) => hash_of(int),
            Value::Float(float) => exact_int(*float).map_or(hash_of(float.to_bits()), hash_of),
            Value::Time(time) => hash_of(time.nanos()),
            Value::Duration(duration) => hash_of(duration.nanos()),
            _ => unreachable!("other values have words of their own"),
        });
        let is_same = |entry: &Other| matches!(entry, Other::Scalar(own) if own == value);
        let found = self.others.find(digest, is_same);
        Word::other(found.unwrap_or_else(|| self.others.add(digest, Other::Scalar(value.clone()))))
    }

    pub(crate) fn array(&mut self, items: &[Word]) -> Word {
        self.nested(false, items)
    }

    /// The fields are as [`View::Object`] has them.
    pub(crate) fn object(&mut self, fields: &[[Word; 2]]) -> Word {
        self.nested(true, fields.as_flattened())
    }

    fn nested(&mut self, is_object: bool, words: &[Word]) -> Word {
        let fold = |hash, word: &Word| mix(hash, self.hash(*word));
        let digest = Digest::new(words.iter().fold(u64::from(is_object), fold));
        let is_same = |entry: &Other| match entry {
            Other::Nested { is_object: own, parts, .. } => {
                *own == is_object && self.parts[parts.range()] == *words
            }
            Other::Scalar(_) => false,
        };
        Word::other(self.others.find(digest, is_same).unwrap_or_else(|| {
            // A field's name counts for its bytes alone.
            let names = if is_object { 4 * words.len() } else { 0 };
            let size = 8 + words.iter().map(|word| self.size(*word)).sum::<usize>() - names;
            let size = size.min(limits::VALUE_BYTES + 1);
            let depth = 1 + words.iter().map(|word| self.depth(*word)).max().unwrap_or(0);
            (self.largest, self.deepest) = (self.largest.max(size), self.deepest.max(depth));
            let parts = Span { start: self.parts.len(), length: words.len() as u32 };
            self.parts.extend_from_slice(words);
            let (size, depth) = (size as u32, depth as u32);
            self.others.add(digest, Other::Nested { is_object, parts, size, depth })
        }))
    }

    #[inline]
    pub(crate) fn view(&self, word: Word) -> View<'_> {
        if word.is_text() {
            return View::Text(&self.characters[self.texts.entries[word.number()].0.range()]);
        }
        match (word.as_int(), word.as_float()) {
            (Some(int), _) => View::Int(int),
            (_, Some(float)) => View::Float(float),
            _ => match &self.others.entries[word.number()].0 {
                Other::Nested { is_object: false, parts, .. } => {
                    View::Array(&self.parts[parts.range()])
                }
                Other::Nested { parts, .. } => {
                    View::Object(self.parts[parts.range()].as_chunks().0)
                }
                Other::Scalar(Value::Bool(_)) => View::Bool,
                Other::Scalar(Value::Int(int)) => View::Int(*int),
                Other::Scalar(Value::Float(float)) => View::Float(*float),
                Other::Scalar(Value::Time(time)) => View::Time(time),
                Other::Scalar(Value::Duration(duration)) => View::Duration(duration),
                Other::Scalar(_) => View::Null,
            },
        }
    }

    /// The bytes of a word that is a string.
    #[inline]
    pub(super) fn bytes(&self, text: Word) -> &[u8] {
        &self.characters.as_bytes()[self.texts.entries[text.number()].0.range()]
    }

    /// The `Value` that the pool holds for a word, if it holds one.
    pub(super) fn held(&self, word: Word) -> Option<&Value> {
        match self.entry(word)? {
            Other::Scalar(value) => Some(value),
            Other::Nested { .. } => None,
        }
    }

    fn entry(&self, word: Word) -> Option<&Other> {
        word.is_other().then(|| &self.others.entries[word.number()].0)
    }

    /// What the value takes of the limit on size. It is exact up to that limit.
    pub(crate) fn size(&self, word: Word) -> usize {
        match self.entry(word) {
            Some(Other::Nested { size, .. }) => *size as usize,
            _ if word.is_text() => 8 + self.texts.entries[word.number()].0.length as usize,
            _ => 8,
        }
    }

    /// How many arrays and objects nest in the value.
    pub(crate) fn depth(&self, word: Word) -> usize {
        match self.entry(word) {
            Some(Other::Nested { depth, .. }) => *depth as usize,
            _ => 0,
        }
    }

    pub(crate) fn within_limits(&self, word: Word) -> bool {
        self.size(word) <= limits::VALUE_BYTES && self.depth(word) <= limits::NESTING
    }

    /// A number that equal values share for as long as they are in the pool. Unless it has the tag
    /// of [`Word::is_other`], it is itself the word of an equal value.
    #[inline(always)]
    pub(crate) fn fingerprint(&self, word: Word) -> u64 {
        if word.0 & 1 == 1 || word.is_text() { word.0 } else { self.derived_fingerprint(word) }
    }

    fn derived_fingerprint(&self, word: Word) -> u64 {
        let digest = match word.as_float().map(exact_int) {
            Some(None) => return word.0,
            Some(Some(int)) => match Word::int(int) {
                Some(int) => return int.0,
                None => Digest::new(hash_of(int)),
            },
            None => self.others.entries[word.number()].1,
        };
        Word::other(digest.spread() as u32).0
    }

    /// Equal rows share it, until a collection.
    #[inline(always)]
    pub(crate) fn digest(&self, row: &[Word]) -> Digest {
        let Some((last, others)) = row.split_last() else { return Digest::default() };
        let hash = others.iter().fold(0, |hash, value| mix(hash, self.fingerprint(*value)));
        Digest::new(mix_near(hash, self.fingerprint(*last)))
    }

    /// Like [`Self::fingerprint`], but a string has the same one after it was collected and made again.
    #[inline]
    pub(crate) fn hash(&self, word: Word) -> u64 {
        match word.is_text() {
            true => self.texts.entries[word.number()].1.spread(),
            false => self.fingerprint(word),
        }
    }

    /// About how many words of memory are in use.
    #[inline]
    pub(crate) fn weight(&self) -> usize {
        let entries = 3 * self.texts.table.len() + 6 * self.others.table.len();
        entries + self.characters.len() / 8 + self.parts.len()
    }

    /// Exempts all present values from collection.
    pub(crate) fn make_permanent(&mut self) {
        self.texts.permanent = self.texts.entries.len();
        self.others.permanent = self.others.entries.len();
    }

    pub(super) fn is_permanent_text(&self, word: Word) -> bool {
        word.is_text() && word.number() < self.texts.permanent
    }

    pub(crate) fn has_collectable(&self) -> bool {
        self.texts.table.len() + self.others.table.len()
            > self.texts.permanent + self.others.permanent
    }

    /// Drops every value that `roots` does not mark. The others keep their words.
    pub(crate) fn collect(&mut self, roots: impl FnOnce(&mut Marks)) {
        let (texts, others) = (self.texts.marks(), self.others.marks());
        let mut marks = Marks { pool: self, texts, others };
        roots(&mut marks);
        let Marks { texts, others, .. } = marks;
        self.converted.get_mut().clear();
        if self.texts.sweep(&texts) {
            let old = std::mem::take(&mut self.characters);
            for (span, _) in &mut self.texts.entries {
                let text = &old[span.range()];
                span.start = self.characters.len();
                self.characters.push_str(text);
            }
        }
        if self.others.sweep(&others) {
            let old = std::mem::take(&mut self.parts);
            for (entry, _) in &mut self.others.entries {
                if let Other::Nested { parts, .. } = entry {
                    let words = &old[parts.range()];
                    parts.start = self.parts.len();
                    self.parts.extend_from_slice(words);
                }
            }
        }
    }
}

/// The values that a collection has found to be in use.
pub(crate) struct Marks<'a> {
    pool: &'a Pool,
    texts: Vec<bool>,
    others: Vec<bool>,
}

impl Marks<'_> {
    pub(crate) fn mark(&mut self, words: &[Word]) {
        for word in words {
            if word.is_text() {
                self.texts[word.number()] = true;
            } else if word.is_other()
                && !std::mem::replace(&mut self.others[word.number()], true)
                && let Other::Nested { parts, .. } = self.pool.others.entries[word.number()].0
            {
                self.mark(&self.pool.parts[parts.range()]);
            }
        }
    }
}
