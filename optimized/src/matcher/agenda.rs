//! A priority queue of seeks, the oldest first.

use super::seek::Seek;
use std::collections::BinaryHeap;

/// A recursive rule mostly adds seeks that are older than all it has, and those need only a stack.
#[derive(Default)]
pub(super) struct Agenda {
    /// Each is no younger than the one below.
    stack: Vec<Seek>,
    others: BinaryHeap<Seek>,
}

impl Agenda {
    pub(super) fn len(&self) -> usize {
        self.stack.len() + self.others.len()
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub(super) fn push(&mut self, seek: Seek) {
        if self.stack.last().is_none_or(|top| seek >= *top) {
            self.stack.push(seek);
        } else {
            self.others.push(seek);
        }
    }

    #[inline]
    pub(super) fn peek(&self) -> Option<&Seek> {
        self.stack.last().max(self.others.peek())
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<Seek> {
        if self.stack.last() >= self.others.peek() { self.stack.pop() } else { self.others.pop() }
    }

    pub(super) fn retain(&mut self, mut keeps: impl FnMut(&Seek) -> bool) {
        self.stack.retain(&mut keeps);
        self.others.retain(keeps);
    }
}
