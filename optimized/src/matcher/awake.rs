//! The rules that may have a move. The others cost nothing until something wakes them.

use crate::compile::RuleId;

const BITS: usize = u64::BITS as usize;

pub(super) struct Awake {
    /// A bit for each rule, and a bit for each of those words that is not zero.
    words: Vec<u64>,
    summary: Vec<u64>,
    /// `RuleId::MAX` if all are asleep.
    first: RuleId,
}

impl Awake {
    pub(super) fn all(rules: usize) -> Self {
        let [words, summary] = [BITS, BITS * BITS].map(|each| vec![0; rules.div_ceil(each)]);
        let mut awake = Self { words, summary, first: RuleId::MAX };
        (0..rules).for_each(|rule| awake.add(rule));
        awake
    }

    #[inline(always)]
    pub(super) fn first(&self) -> Option<RuleId> {
        (self.first != RuleId::MAX).then_some(self.first)
    }

    pub(super) fn has(&self, rule: RuleId) -> bool {
        self.words[rule / BITS] & bit(rule) != 0
    }

    #[inline(always)]
    pub(super) fn add(&mut self, rule: RuleId) {
        self.words[rule / BITS] |= bit(rule);
        self.summary[rule / BITS / BITS] |= bit(rule / BITS);
        self.first = self.first.min(rule);
    }

    #[inline(always)]
    pub(super) fn remove_first(&mut self) {
        let lowest = |at: usize, word: u64| at * BITS + word.trailing_zeros() as usize;
        let mut at = self.first / BITS;
        self.words[at] &= !bit(self.first);
        if self.words[at] == 0 {
            self.summary[at / BITS] &= !bit(at);
            let Some(next) = (at / BITS..self.summary.len()).find(|it| self.summary[*it] != 0)
            else {
                self.first = RuleId::MAX;
                return;
            };
            at = lowest(next, self.summary[next]);
        }
        self.first = lowest(at, self.words[at]);
    }
}

fn bit(number: usize) -> u64 {
    1 << (number % BITS)
}
