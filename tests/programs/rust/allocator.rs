//! Allocates through `mstx::Allocator`, and leaks one vector that has grown to 300,000 bytes.

use std::hint::black_box;

#[global_allocator]
static ALLOCATOR: mstx::Allocator = mstx::Allocator::new(std::alloc::System);

fn main() {
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (1..1000).for_each(|bytes| drop(black_box(vec![0_u8; bytes]))));
        }
    });
    let mut kept = black_box(Vec::<u8>::with_capacity(100_000));
    kept.reserve_exact(300_000);
    assert!(kept.try_reserve_exact(1 << 62).is_err());
    std::mem::forget(black_box(kept));
}
