//! Sharing work among the cores.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicUsize, Ordering};

/// With less than this to read, a worker is not worth its start.
const BYTES_PER_WORKER: u64 = 256 * 1024;
/// Each worker holds tables of its own, and beyond this many the disk is the limit.
const MAX_WORKERS: usize = 16;

/// Runs `work` on every item, the largest first, and returns each worker's state. There is at least one.
pub fn run<T: Sync, S: Send>(
    items: &[T],
    bytes: impl Fn(&T) -> u64,
    new_state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, &T) + Sync,
) -> Vec<S> {
    let mut queue: Vec<_> = items.iter().map(|item| (bytes(item), item)).collect();
    let worth = (queue.iter().map(|(bytes, _)| bytes).sum::<u64>() / BYTES_PER_WORKER) as usize;
    let workers = match worth.min(items.len()).min(MAX_WORKERS) {
        0 | 1 => 1,
        wanted => {
            queue.sort_by_key(|&(bytes, _)| Reverse(bytes));
            wanted.min(std::thread::available_parallelism().map_or(1, usize::from))
        }
    };
    let next = AtomicUsize::new(0);
    let worker = || {
        let mut state = new_state();
        while let Some((_, item)) = queue.get(next.fetch_add(1, Ordering::Relaxed)) {
            work(&mut state, item);
        }
        state
    };
    std::thread::scope(|scope| {
        // A worker that cannot be started leaves its share to the others.
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, worker).ok();
        let others: Vec<_> = (1..workers).filter_map(spawn).collect();
        let own = worker();
        let joined = others
            .into_iter()
            .map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        std::iter::once(own).chain(joined).collect()
    })
}
