//! Works through a list on several threads.

use crate::interrupt;
use std::io;
use std::num::NonZero;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use whip_core::limits::STACK_BYTES;

/// The result for each item, in the items' order. Each thread has a state of its own to work with.
pub fn in_parallel<Item: Sync, State: Default, Done: Send>(
    items: &[Item],
    threads: NonZero<usize>,
    work: impl Fn(&mut State, &Item) -> Done + Sync,
) -> io::Result<Vec<Done>> {
    let taken = AtomicUsize::new(0);
    let share = || {
        let mut state = State::default();
        let places = std::iter::repeat_with(|| taken.fetch_add(1, Relaxed));
        let places = places.inspect(|_| interrupt::check());
        places.map_while(|at| Some((at, work(&mut state, items.get(at)?)))).collect::<Vec<_>>()
    };
    thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, share);
        let threads = (0..threads.get().min(items.len())).map(spawn);
        let threads = threads.collect::<io::Result<Vec<_>>>()?.into_iter();
        let shares = threads.map(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic)));
        let mut results: Vec<_> = shares.flatten().collect();
        results.sort_by_key(|(at, _)| *at);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    })
}
