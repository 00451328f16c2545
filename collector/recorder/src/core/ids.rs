//! Range ids, task ids and pool handles. Threads take runs of them, so that a call touches no shared cache line. A
//! forked child inherits the counters, so it never repeats an id that its parent gave it.

use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::Zeroable;

const RUN: u64 = 1024;
/// The low halves of this run are given only to starts that were dropped. Their ends are then counted as
/// dropped too, instead of looking like the program's mistake. Its upper half is for capture ranges in a
/// filtered domain, whose ends must be seen and are neither recorded nor dropped.
const DROPPED_RUN: u32 = 0xffff_f800;

static NEXT_RANGE_RUN: AtomicU64 = AtomicU64::new(0);
static NEXT_TASK: AtomicU64 = AtomicU64::new(1);
static NEXT_DROPPED: AtomicU64 = AtomicU64::new(0);
/// Far from small numbers and from user addresses, so that garbage is not taken for a handle.
static NEXT_HANDLE: AtomicU64 = AtomicU64::new(1 << 60);

/// What is left of a thread's run. All zeros is empty.
#[derive(Zeroable)]
pub struct Run {
    next: u64,
    end: u64,
}

impl Run {
    /// The next range id, which stays the next until [`take`](Self::take).
    #[inline(always)]
    pub fn range_id(&mut self, may_take_run: bool) -> Option<u64> {
        if self.next == self.end {
            may_take_run.then(|| self.take_range_run())?;
        }
        Some(self.next)
    }

    #[cold]
    fn take_range_run(&mut self) {
        let mut first = NEXT_RANGE_RUN.fetch_add(RUN, Ordering::Relaxed);
        while is_dropped(first as u32) {
            first = NEXT_RANGE_RUN.fetch_add(RUN, Ordering::Relaxed);
        }
        // Some clients cut ids to 32 bits, and take 0 for a failure.
        (self.next, self.end) = (first + u64::from(first as u32 == 0), first + RUN);
    }

    #[inline(always)]
    pub fn take(&mut self) -> u64 {
        self.next += 1;
        self.next - 1
    }

    #[inline(always)]
    pub fn take_handle(&mut self) -> u64 {
        self.take_from(&NEXT_HANDLE)
    }

    #[inline(always)]
    pub fn take_task(&mut self) -> u64 {
        self.take_from(&NEXT_TASK)
    }

    #[inline(always)]
    fn take_from(&mut self, sequence: &AtomicU64) -> u64 {
        if self.next == self.end {
            self.next = sequence.fetch_add(RUN, Ordering::Relaxed);
            self.end = self.next + RUN;
        }
        self.take()
    }
}

/// A handle for a heap or region that was not recorded.
pub fn new_handle() -> u64 {
    NEXT_HANDLE.fetch_add(1, Ordering::Relaxed)
}

/// An id for a task whose beginning was not recorded.
pub fn new_task() -> u64 {
    NEXT_TASK.fetch_add(1, Ordering::Relaxed)
}

/// Moves the sequence on to about `id`, so that a test can reach 2^32 without making that many ranges.
pub fn skip_to(id: u64) {
    NEXT_RANGE_RUN.fetch_max(id.min(1 << 62) / RUN * RUN, Ordering::Relaxed);
}

pub fn for_dropped_start() -> u64 {
    u64::from(DROPPED_RUN) + NEXT_DROPPED.fetch_add(1, Ordering::Relaxed) % (RUN / 2)
}

pub fn for_hidden_start() -> u64 {
    for_dropped_start() + RUN / 2
}

pub fn is_hidden(low_id: u32) -> bool {
    is_dropped(low_id) && u64::from(low_id - DROPPED_RUN) >= RUN / 2
}

pub fn is_dropped(low_id: u32) -> bool {
    u64::from(low_id.wrapping_sub(DROPPED_RUN)) < RUN
}
