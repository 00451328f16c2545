//! Tasks, arguments and counters. Under a tool other than mstx's collector, or none, a task is 0, a counter does
//! nothing, and a mark or range loses its arguments.

use std::ffi::c_char;
use std::sync::atomic::Ordering::Relaxed;

use super::calls::{self, LIVE, VENDOR_COUNT};
use super::{Argument, Value, is_attached};
use crate::*;

/// Whether the tool is mstx's collector.
#[inline]
pub fn has_collector() -> bool {
    is_attached() && !LIVE[VENDOR_COUNT].load(Relaxed).is_null()
}

/// Makes a task under a range, [`MSTX_PARENT_CURRENT`] or [`MSTX_PARENT_NONE`].
#[inline]
pub fn task_create(parent: mstxRangeId) -> mstxTaskId {
    // SAFETY: an id is only a number.
    unsafe { calls::create_task(parent) }
}

/// Puts the calling thread's later marks and starts on `task`. Returns the task that they were on.
#[inline]
pub fn task_enter(task: mstxTaskId) -> mstxTaskId {
    // SAFETY: an id is only a number.
    unsafe { calls::enter_task(task) }
}

/// Says, from any thread, that `task` will not be entered again.
#[inline]
pub fn task_end(task: mstxTaskId) {
    // SAFETY: an id is only a number.
    unsafe { calls::end_task(task) }
}

/// Marks an instant, with arguments.
///
/// # Safety
///
/// As for [`domain_mark_a`](super::domain_mark_a).
#[inline]
pub unsafe fn mark_with(
    domain: mstxDomainHandle_t,
    message: *const c_char,
    stream: aclrtStream,
    arguments: &[Argument<'_>],
) {
    // SAFETY: the caller vouches for all but the arguments, which have the C layout and borrow their texts.
    unsafe { calls::mark_with(domain, message, stream, arguments.as_ptr().cast(), arguments.len()) }
}

/// Starts a range, with arguments.
///
/// # Safety
///
/// As for [`domain_range_start_a`](super::domain_range_start_a).
#[inline]
pub unsafe fn range_start_with(
    domain: mstxDomainHandle_t,
    message: *const c_char,
    stream: aclrtStream,
    arguments: &[Argument<'_>],
) -> mstxRangeId {
    // SAFETY: as in `mark_with`.
    unsafe { calls::start_with(domain, message, stream, arguments.as_ptr().cast(), arguments.len()) }
}

/// Ends a range, and adds to its arguments.
///
/// # Safety
///
/// As for [`domain_range_end`](super::domain_range_end).
#[inline]
pub unsafe fn range_end_with(domain: mstxDomainHandle_t, id: mstxRangeId, arguments: &[Argument<'_>]) {
    // SAFETY: as in `mark_with`.
    unsafe { calls::end_with(domain, id, arguments.as_ptr().cast(), arguments.len()) }
}

/// Gives a counter its value from now on. Text counts as 0.
///
/// # Safety
///
/// `domain` must be null or come from the tool.
#[inline]
pub unsafe fn counter(domain: mstxDomainHandle_t, name: &[u8], value: Value<'_>) {
    // SAFETY: the caller vouches for the domain, and the texts are borrowed.
    unsafe { calls::counter(domain, name.as_ptr().cast(), name.len(), value.0) }
}
