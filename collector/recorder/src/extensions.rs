//! The front end for what msTX lacks: tasks, arguments and counters. Clients find these functions by name.
//!
//! All rely on the program passing what `include/mstx/detail/extensions.h` asks for.

use std::ffi::c_char;

use mstx::tool::export::contain;
use mstx::tool::{DomainHandle, Message};
use mstx_format::{Argument, MAX_ARGUMENTS, Value};
use mstx_sys::*;

use crate::core::{self, Domain, Parent};

#[unsafe(no_mangle)]
extern "C" fn mstxCollectorTaskCreate(parent: mstxRangeId) -> mstxTaskId {
    contain(|| {
        core::create_task(if parent == MSTX_PARENT_CURRENT { Parent::Current } else { Parent::Range(parent) })
    })
}

#[unsafe(no_mangle)]
extern "C" fn mstxCollectorTaskEnter(task: mstxTaskId) -> mstxTaskId {
    contain(|| core::enter_task(task))
}

#[unsafe(no_mangle)]
extern "C" fn mstxCollectorTaskEnd(task: mstxTaskId) {
    contain(|| core::end_task(task));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mstxCollectorMark(
    handle: mstxDomainHandle_t,
    message: *const c_char,
    stream: aclrtStream,
    arguments: *const CArgument,
    count: usize,
) {
    // SAFETY: the program passes null or a C string, and `count` arguments.
    let (message, arguments) = unsafe { (Message::from_ptr(message), list(arguments, count)) };
    contain(|| core::mark_with(domain(handle), stream as u64, || message.to_bytes(), arguments));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mstxCollectorRangeStart(
    handle: mstxDomainHandle_t,
    message: *const c_char,
    stream: aclrtStream,
    arguments: *const CArgument,
    count: usize,
) -> mstxRangeId {
    // SAFETY: the program passes null or a C string, and `count` arguments.
    let (message, arguments) = unsafe { (Message::from_ptr(message), list(arguments, count)) };
    contain(|| core::start_with(domain(handle), stream as u64, || message.to_bytes(), arguments))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mstxCollectorRangeEnd(
    _: mstxDomainHandle_t,
    id: mstxRangeId,
    arguments: *const CArgument,
    count: usize,
) {
    // SAFETY: the program passes `count` arguments.
    let arguments = unsafe { list(arguments, count) };
    contain(|| core::end_with(id, arguments));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mstxCollectorCounter(
    handle: mstxDomainHandle_t,
    name: *const c_char,
    name_bytes: usize,
    value: mstxValue_t,
) {
    let sample = CArgument(mstxArgument_t { name, nameBytes: name_bytes, value });
    contain(|| core::counter(domain(handle), || sample.into()));
}

#[inline(always)]
fn domain(handle: mstxDomainHandle_t) -> Domain {
    crate::mstx::domain(DomainHandle(handle as usize))
}

/// An argument whose texts can be read until the call returns, as nothing made from it outlives the call.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct CArgument(mstxArgument_t);

impl From<CArgument> for Argument<'_> {
    #[inline(always)]
    fn from(CArgument(mstxArgument_t { name, nameBytes: name_bytes, value }): CArgument) -> Self {
        // SAFETY: the program passes each text with its length.
        let text = |start: *const u8, bytes| unsafe { slice(start, bytes) };
        let value = match value.kind {
            MSTX_VALUE_SIGNED => Value::Signed(value.bits.cast_signed()),
            MSTX_VALUE_FLOAT => Value::Float(f64::from_bits(value.bits)),
            MSTX_VALUE_BOOLEAN => Value::Boolean(value.bits != 0),
            MSTX_VALUE_TEXT => Value::Text(text(value.bits as *const u8, value.textBytes as usize)),
            _ => Value::Unsigned(value.bits),
        };
        Self { name: text(name.cast(), name_bytes), value }
    }
}

/// One more than is kept, so that the cut is seen.
#[inline(always)]
unsafe fn list<'a>(start: *const CArgument, count: usize) -> &'a [CArgument] {
    // SAFETY: the caller's contract is the same.
    unsafe { slice(start, count.min(MAX_ARGUMENTS + 1)) }
}

/// Null is empty.
#[inline(always)]
unsafe fn slice<'a, T>(start: *const T, length: usize) -> &'a [T] {
    // SAFETY: the caller vouches for a pointer that is not null.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, length) } }
}
