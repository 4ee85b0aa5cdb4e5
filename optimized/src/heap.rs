//! Pairing heaps of numbered items.
//!
//! The standard heap cannot serve, since an item's order is kept elsewhere and there is a heap for
//! each gate. These share one array of links, so an empty heap is four bytes and needs no allocation.

pub(crate) type Item = u32;

const NONE: Item = Item::MAX;

/// Its least item is on top.
#[derive(Clone, Copy)]
pub(crate) struct Heap(Item);

impl Default for Heap {
    fn default() -> Self {
        Self(NONE)
    }
}

impl Heap {
    #[inline]
    pub(crate) fn top(self) -> Option<Item> {
        (self.0 != NONE).then_some(self.0)
    }
}

#[derive(Clone, Copy)]
struct Link {
    child: Item,
    sibling: Item,
}

/// An item is in at most one heap at a time.
#[derive(Default)]
pub(crate) struct Heaps(Vec<Link>);

impl Heaps {
    #[inline]
    pub(crate) fn push(&mut self, heap: &mut Heap, item: Item, less: impl Fn(Item, Item) -> bool) {
        let alone = Link { child: NONE, sibling: NONE };
        if self.0.len() <= item as usize {
            self.0.resize(item as usize + 1, alone);
        }
        self.0[item as usize] = alone;
        heap.0 = self.meld(heap.0, item, &less);
    }

    /// Melds the children in pairs from the left, and then those pairs from the right.
    #[inline]
    pub(crate) fn pop(
        &mut self,
        heap: &mut Heap,
        less: impl Fn(Item, Item) -> bool,
    ) -> Option<Item> {
        let top = heap.top()?;
        let (mut rest, mut pairs) = (self.0[top as usize].child, NONE);
        while rest != NONE {
            let (first, second) = (rest, self.0[rest as usize].sibling);
            rest = self.0.get(second as usize).map_or(NONE, |link| link.sibling);
            let pair = self.meld(second, first, &less);
            self.0[pair as usize].sibling = std::mem::replace(&mut pairs, pair);
        }
        heap.0 = NONE;
        while pairs != NONE {
            let pair = pairs;
            pairs = std::mem::replace(&mut self.0[pair as usize].sibling, NONE);
            heap.0 = self.meld(heap.0, pair, &less);
        }
        Some(top)
    }

    /// Only `first` may be empty.
    #[inline(always)]
    fn meld(&mut self, first: Item, second: Item, less: &impl Fn(Item, Item) -> bool) -> Item {
        if first == NONE {
            return second;
        }
        let (parent, child) = if less(second, first) { (second, first) } else { (first, second) };
        self.0[child as usize].sibling =
            std::mem::replace(&mut self.0[parent as usize].child, child);
        parent
    }

    /// The heap's items, in no order.
    pub(crate) fn items(&self, heap: Heap) -> Vec<Item> {
        let (mut items, mut done) = (Vec::from_iter(heap.top()), 0);
        while let Some(item) = items.get(done) {
            let Link { child, sibling } = self.0[*item as usize];
            items.extend([child, sibling].into_iter().filter(|next| *next != NONE));
            done += 1;
        }
        items
    }
}

#[test]
fn items_come_out_in_order() {
    let mut dice = whip_core::dice::Dice::new(1);
    let keys: Vec<_> = (0..500).map(|_| dice.below(100)).collect();
    let less = |left: Item, right: Item| keys[left as usize] < keys[right as usize];
    let (mut heaps, mut heap, mut model) = (Heaps::default(), Heap::default(), vec![]);
    for item in 0..keys.len() as Item {
        heaps.push(&mut heap, item, less);
        model.push(keys[item as usize]);
        model.sort_by(|left, right| right.cmp(left));
        while dice.chance(40) {
            assert_eq!(heaps.pop(&mut heap, less).map(|top| keys[top as usize]), model.pop());
        }
        assert_eq!(heaps.items(heap).len(), model.len());
    }
}
