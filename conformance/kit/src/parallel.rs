//! The thread pool on which cases run.

use crate::interrupt;
use rayon::ThreadPoolBuilder;
use rayon::iter::{ParallelBridge, ParallelIterator};
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Mutex;
use whip_core::limits::STACK_BYTES;

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Does `work` for each item on `threads` threads, and hands the results to `take` until it breaks,
/// or a signal comes.
///
/// `take` gets them in the items' order, whichever finishes first, so what it adds up does not
/// depend on the number of threads. The error says that the threads could not be started.
pub fn in_order<Item: Send, Done: Send>(
    items: impl Iterator<Item = Item> + Send,
    threads: usize,
    work: impl Fn(Item) -> Done + Sync,
    take: impl FnMut(Done) -> ControlFlow<()> + Send,
) -> Result<(), String> {
    let threads = threads.min(items.size_hint().1.unwrap_or(threads)).max(1);
    let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    let pool = pool.map_err(|error| format!("cannot start a thread: {error}"))?;
    let queue = Mutex::new(Queue { next: Some(0), early: BTreeMap::new(), take });
    let finish = |position, item| {
        interrupt::check();
        let done = work(item);
        interrupt::check();
        // The lock is poisoned only by a panic in `take`, which the pool passes on.
        queue.lock().ok()?.push(position, done)
    };
    pool.install(|| {
        let items = items.enumerate().par_bridge();
        items.try_for_each(|(position, item)| interrupt::catch(|| finish(position, item))?)
    });
    Ok(())
}

/// Holds each result until all earlier ones have been taken.
struct Queue<Done, Take> {
    /// The position that is taken next, or `None` once `take` has had enough.
    next: Option<usize>,
    early: BTreeMap<usize, Done>,
    take: Take,
}

impl<Done, Take: FnMut(Done) -> ControlFlow<()>> Queue<Done, Take> {
    /// Gives `None` when no more results are wanted.
    fn push(&mut self, position: usize, done: Done) -> Option<()> {
        self.early.insert(position, done);
        while let Some(done) = self.early.remove(&self.next?) {
            self.next = (self.take)(done).continue_value().and(self.next).map(|next| next + 1);
        }
        Some(())
    }
}

#[test]
fn results_are_taken_in_order_and_none_after_a_break() {
    let mut taken = vec![];
    let take = |number| {
        taken.push(number);
        if number < 500 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    in_order(0u64.., 8, |number| number, take).unwrap();
    assert_eq!(taken, Vec::from_iter(0..=500));
}
