//! The calls about memory pools that a front end makes.

use mstx_format::{DropCause, MemoryEvent};

use super::admission::{self, Verdict};
use super::deferred_heaps::{self, Heap};
use super::domains::{Domain, State};
use super::event::{Memory, Scope};
use super::ids;
use super::membership::{self, MEMBERSHIP};
use super::record::{self, fast_path};
use super::thread::Frame;
use super::window::{self, Mode};

/// Whether to record the pool events of one call. If the session is full, the call is counted as dropped.
#[inline(always)]
pub fn admits(domain: State) -> bool {
    #[cold]
    fn judge(domain: State, frame: Frame) -> bool {
        match admission::judge(domain, None) {
            Verdict::Full => admission::count_drops(DropCause::SizeLimit, 1),
            Verdict::Record => {
                record::write_deferred_heaps(frame);
                return true;
            }
            _ => {}
        }
        false
    }
    match admission::is_plainly_admitted(domain, false) {
        Some(false) => false,
        Some(true) if !deferred_heaps::may_hold_any() => true,
        _ => judge(domain, Frame::here()),
    }
}

/// Records an event of a call that [`admits`] let in. Returns the handle that it gave a region, or 0.
#[inline(always)]
pub fn pool_event(domain: Domain, event: MemoryEvent) -> u64 {
    fast_path(Scope { domain, stream: 0 }, || Memory::<false>(event))
}

fn record_regardless(domain: Domain, event: MemoryEvent) {
    fast_path(Scope { domain, stream: 0 }, || Memory::<true>(event));
}

/// Whether a call that was not admitted would have been, but for the time at which it came.
fn is_outside_window(domain: Domain) -> bool {
    domain.state().is_on() && !MEMBERSHIP.is_current(None) && window::mode() != Mode::Full
}

/// Registers a heap, or sets the reserved bytes of a framework's pool. Returns the heap's handle.
pub fn register_heap(heap: Heap, is_admitted: bool) -> u64 {
    let (handle, domain) = (ids::new_handle(), heap.domain);
    if is_admitted {
        pool_event(domain, heap.event(handle));
    } else if is_outside_window(domain) {
        // Only a pool's latest total matters.
        let total = 1 << 63 | u64::from(domain.number()) << 32 | u64::from(heap.device);
        let key = if domain.state().is_framework() { total } else { handle };
        (key == total).then(|| deferred_heaps::remove(total));
        if !deferred_heaps::add(key, heap) {
            record_regardless(domain, heap.event(handle));
        }
    }
    handle
}

/// Like the end of a range, this is recorded even after the window has closed, if the heap is in the trace.
pub fn unregister_heap(domain: Domain, handle: u64) {
    let (is_admitted, event) = (admits(domain.state()), MemoryEvent::HeapEnd { handle });
    if domain.state().is_framework() || (deferred_heaps::may_hold_any() && deferred_heaps::remove(handle)) {
        return;
    }
    let has_file = || membership::with_trace(|trace| trace.status().is_some()) == Some(true);
    if is_admitted || (is_outside_window(domain) && has_file()) {
        record_regardless(domain, event);
    }
}
