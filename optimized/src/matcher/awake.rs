//! The rules that may have a move. The others cost nothing until something wakes them.

use crate::compile::RuleId;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

const WORD: usize = u64::BITS as usize;

pub(super) struct Awake {
    /// A bit for each rule.
    words: Vec<u64>,
    /// The positions of the words that are not zero, so that the first awake rule is found without
    /// a scan.
    in_use: BinaryHeap<Reverse<usize>>,
    first: Option<RuleId>,
}

impl Awake {
    pub(super) fn all(rules: usize) -> Self {
        let words = vec![0; rules.div_ceil(WORD)];
        let mut awake = Self { words, in_use: BinaryHeap::new(), first: None };
        (0..rules).for_each(|rule| awake.add(rule));
        awake
    }

    #[inline]
    pub(super) fn first(&self) -> Option<RuleId> {
        self.first
    }

    #[inline]
    pub(super) fn has(&self, rule: RuleId) -> bool {
        self.words[rule / WORD] & bit(rule) != 0
    }

    #[inline]
    pub(super) fn add(&mut self, rule: RuleId) {
        let word = &mut self.words[rule / WORD];
        if *word == 0 {
            self.in_use.push(Reverse(rule / WORD));
        }
        *word |= bit(rule);
        self.first = Some(self.first.map_or(rule, |first| first.min(rule)));
    }

    #[inline]
    pub(super) fn remove_first(&mut self) {
        let Some(rule) = self.first else { return };
        debug_assert!(
            self.in_use.peek() == Some(&Reverse(rule / WORD)),
            "no earlier rule is awake"
        );

        let word = &mut self.words[rule / WORD];
        *word &= !bit(rule);
        if *word == 0 {
            self.in_use.pop();
        }
        let lowest = |&Reverse(at): &_| at * WORD + u64::trailing_zeros(self.words[at]) as usize;
        self.first = self.in_use.peek().map(lowest);
    }
}

fn bit(rule: RuleId) -> u64 {
    1 << (rule % WORD)
}
