//! A hash index on a list, such as a memory: the positions with one digest are linked, oldest first.

use crate::value::hash::Digest;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

/// The `next` of a chain's last position. No link leads to position 0.
const LAST: u32 = 0;
/// The `next` of a position that is in no chain.
const UNCHAINED: u32 = u32::MAX;

#[derive(Default)]
pub(crate) struct Chains {
    ends: HashTable<Ends>,
    /// One for each position.
    links: Vec<ChainLink>,
}

struct Ends {
    digest: Digest,
    first: u32,
    last: u32,
}

struct ChainLink {
    digest: Digest,
    next: u32,
}

impl Chains {
    pub(crate) fn len(&self) -> usize {
        self.links.len()
    }

    pub(super) fn clear(&mut self, capacity: usize) {
        self.links.clear();
        self.links.shrink_to(capacity);
        self.ends.clear();
        self.ends.shrink_to(capacity, |ends| ends.digest.spread());
    }

    /// Adds the next position. Without a digest no search finds it.
    #[inline]
    pub(crate) fn push(&mut self, digest: Option<Digest>) {
        let position = self.links.len() as u32;
        let Some(digest) = digest else {
            return self.links.push(ChainLink { digest: Digest::default(), next: UNCHAINED });
        };
        self.links.push(ChainLink { digest, next: LAST });
        match self.ends.entry(digest.spread(), |e| e.digest == digest, |e| e.digest.spread()) {
            Entry::Occupied(mut ends) => {
                let last = std::mem::replace(&mut ends.get_mut().last, position);
                self.links[last as usize].next = position;
            }
            Entry::Vacant(ends) => {
                ends.insert(Ends { digest, first: position, last: position });
            }
        }
    }

    /// The first live position with this digest, at or after `from`.
    #[inline(always)]
    pub(super) fn next(
        &mut self,
        digest: Digest,
        from: usize,
        is_live: &impl Fn(usize) -> bool,
    ) -> Option<usize> {
        let start = self.enter(digest, from)?;
        let mut end = start;
        let found = loop {
            match (is_live(end), self.after(end)) {
                (true, _) => break Some(end),
                (false, Some(next)) => end = next,
                (false, None) => break None,
            }
        };
        // The dead positions that were passed are linked straight to the end, so that no later
        // search walks them again.
        let mut passed = start;
        while passed < end {
            passed = std::mem::replace(&mut self.links[passed].next, end as u32) as usize;
        }
        found
    }

    /// A position at or after `from` on the digest's chain, with no live one in between.
    #[inline(always)]
    fn enter(&self, digest: Digest, from: usize) -> Option<usize> {
        let is_on_chain = |position: usize| {
            let link = self.links.get(position);
            link.is_some_and(|link| link.digest == digest && link.next != UNCHAINED)
        };
        // A search that resumes usually stands just after its last result, or on a result that has
        // died. Either one is on the chain, which spares the walk from its start.
        if from > 0 && is_on_chain(from - 1) {
            return self.after(from - 1);
        }
        if is_on_chain(from) {
            return Some(from);
        }
        self.positions(digest).find(|at| *at >= from)
    }

    /// The digest's chain, from its start.
    #[inline(always)]
    pub(crate) fn positions(&self, digest: Digest) -> impl Iterator<Item = usize> {
        let ends = self.ends.find(digest.spread(), |ends| ends.digest == digest);
        std::iter::successors(ends.map(|ends| ends.first as usize), |at| self.after(*at))
    }

    #[inline]
    fn after(&self, position: usize) -> Option<usize> {
        Some(self.links[position].next).filter(|next| *next != LAST).map(|next| next as usize)
    }
}
