//! The source of randomness of the fuzzer, the simulation, the Lean tie and the tests of laws.
//!
//! It is written out here because a seed must name the same cases whatever version of a library is
//! installed.

use std::ops::Range;

/// A SplitMix64 generator. It is one word, so each part of a generated case can hold its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dice(u64);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// Dice for one named thing, which roll the same whatever else shrinking removes.
    pub fn fork(mut self, name: &str) -> Self {
        name.bytes().fold(Self(self.roll()), |dice, byte| Self(Self(dice.0 ^ byte as u64).roll()))
    }

    /// Likewise, for one numbered thing.
    pub fn nth(mut self, number: u64) -> Self {
        Self(self.roll() ^ number).split()
    }

    /// Dice that roll independently of these.
    pub fn split(&mut self) -> Self {
        Self(self.roll())
    }

    pub fn roll(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.roll() % bound as u64) as usize
    }

    pub fn within(&mut self, range: Range<usize>) -> usize {
        range.start + self.below(range.len())
    }

    /// From 0 to 99.
    pub fn percent(&mut self) -> usize {
        self.below(100)
    }

    pub fn chance(&mut self, percent: usize) -> bool {
        self.percent() < percent
    }

    /// One of a list that is not empty.
    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// One of the options, if there is any.
    pub fn among<T>(&mut self, options: impl IntoIterator<Item = T>) -> Option<T> {
        let mut options: Vec<T> = options.into_iter().collect();
        let at = self.below(options.len().max(1));
        (!options.is_empty()).then(|| options.swap_remove(at))
    }
}
