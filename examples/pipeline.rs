//! A two-thread pipeline, with marks, ranges, a domain and a memory pool.
//!
//!     cargo build --release --example pipeline
//!     mstx collect -- target/release/examples/pipeline

use std::sync::mpsc;
use std::thread;

use mstx::{Domain, OwnedRange, VirtualRange};

static LOADER: Domain = Domain::new("loader");

const BATCH_BYTES: usize = 1 << 16;

#[mstx::instrument]
fn checksum(batch: &[u8]) -> u64 {
    batch.iter().map(|&byte| u64::from(byte)).sum()
}

fn main() {
    let pool: Vec<u8> = (0..=u8::MAX).cycle().take(4 * BATCH_BYTES).collect();
    let heap = LOADER.heap(VirtualRange::of(&pool));

    let total: u64 = thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        scope.spawn(|| {
            for (number, batch) in pool.chunks(BATCH_BYTES).enumerate() {
                let _load = mstx::range!(domain: LOADER, "load");
                mstx::mark!(domain: LOADER, "batch {number}");
                // The region and this range travel with the batch, and end on the other thread.
                let queued: OwnedRange = mstx::owned_range!("queued");
                if sender.send((batch, heap.region(VirtualRange::of(batch)), queued)).is_err() {
                    break;
                }
            }
            drop(sender);
        });
        let sums = receiver.into_iter().map(|(batch, _region, queued)| {
            queued.end();
            checksum(batch)
        });
        sums.sum()
    });
    println!("checksum {total}");
}
