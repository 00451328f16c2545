//! The C functions that go in a client's tables.
//!
//! Each is generic over the tool's `static`, so the tool's method inlines into it. All of them rely
//! on the program passing what the C function of the same name accepts. No shim calls another: a closure
//! with two callers would not be inlined.

use std::ffi::c_char;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};

use mstx_sys::*;

use super::export::Exported;
use super::*;

/// The one place where a tool's panic stops. It costs nothing unless there is one.
#[inline(always)]
pub fn contain<R: Default>(call: impl FnOnce() -> R) -> R {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|payload| {
        // Dropping the payload could panic again.
        mem::forget(payload);
        R::default()
    })
}

#[inline(always)]
fn handle(domain: mstxDomainHandle_t) -> DomainHandle {
    DomainHandle(domain as usize)
}

pub(super) unsafe extern "C" fn mark<E: Exported>(message: *const c_char, stream: aclrtStream) {
    // SAFETY: the program passes null or a C string.
    let message = unsafe { Message::from_ptr(message) };
    contain(move || E::tool().mark(DomainHandle::DEFAULT, message, Stream(stream as u64)));
}

pub(super) unsafe extern "C" fn range_start<E: Exported>(
    message: *const c_char,
    stream: aclrtStream,
) -> mstxRangeId {
    // SAFETY: the program passes null or a C string.
    let message = unsafe { Message::from_ptr(message) };
    contain(move || E::tool().range_start(DomainHandle::DEFAULT, message, Stream(stream as u64))).0
}

pub(super) extern "C" fn range_end<E: Exported>(id: mstxRangeId) {
    contain(move || E::tool().range_end(DomainHandle::DEFAULT, RangeId(id)));
}

pub(super) unsafe extern "C" fn get_tool_id<E: Exported>(id: *mut u64) {
    if !id.is_null() {
        let tool_id = contain(|| E::tool().tool_id());
        // SAFETY: the program passes it to be written.
        unsafe { id.write(tool_id) }
    }
}

pub(super) unsafe extern "C" fn domain_create<E: Exported>(name: *const c_char) -> mstxDomainHandle_t {
    // SAFETY: the program passes null or a C string.
    let name = unsafe { Message::from_ptr(name) }.to_c_str();
    contain(|| E::tool().domain_create(name)).0 as mstxDomainHandle_t
}

pub(super) extern "C" fn domain_destroy<E: Exported>(domain: mstxDomainHandle_t) {
    contain(|| E::tool().domain_destroy(handle(domain)));
}

pub(super) unsafe extern "C" fn domain_mark<E: Exported>(
    domain: mstxDomainHandle_t,
    message: *const c_char,
    stream: aclrtStream,
) {
    // SAFETY: the program passes null or a C string.
    let message = unsafe { Message::from_ptr(message) };
    contain(|| E::tool().mark(handle(domain), message, Stream(stream as u64)));
}

pub(super) unsafe extern "C" fn domain_range_start<E: Exported>(
    domain: mstxDomainHandle_t,
    message: *const c_char,
    stream: aclrtStream,
) -> mstxRangeId {
    // SAFETY: the program passes null or a C string.
    let message = unsafe { Message::from_ptr(message) };
    contain(|| E::tool().range_start(handle(domain), message, Stream(stream as u64))).0
}

pub(super) extern "C" fn domain_range_end<E: Exported>(domain: mstxDomainHandle_t, id: mstxRangeId) {
    contain(|| E::tool().range_end(handle(domain), RangeId(id)));
}

pub(super) unsafe extern "C" fn heap_register<E: Exported>(
    domain: mstxDomainHandle_t,
    desc: *const mstxMemHeapDesc_t,
) -> mstxMemHeapHandle_t {
    // SAFETY: the descriptor is the program's, and the view ends with the call.
    let heap = unsafe { HeapDesc::from_ptr(desc) };
    contain(|| E::tool().heap_register(handle(domain), heap)).0 as mstxMemHeapHandle_t
}

pub(super) extern "C" fn heap_unregister<E: Exported>(domain: mstxDomainHandle_t, heap: mstxMemHeapHandle_t) {
    contain(|| E::tool().heap_unregister(handle(domain), HeapHandle(heap as u64)));
}

pub(super) unsafe extern "C" fn regions_register<E: Exported>(
    domain: mstxDomainHandle_t,
    batch: *const mstxMemRegionsRegisterBatch_t,
) {
    // SAFETY: the batch is the program's, and the view ends with the call.
    let batch = unsafe { RegionBatch::from_ptr(batch) };
    contain(|| E::tool().regions_register(handle(domain), batch));
}

pub(super) unsafe extern "C" fn regions_unregister<E: Exported>(
    domain: mstxDomainHandle_t,
    batch: *const mstxMemRegionsUnregisterBatch_t,
) {
    // SAFETY: the batch is the program's, and the view ends with the call.
    let batch = unsafe { RefBatch::from_ptr(batch) };
    contain(|| E::tool().regions_unregister(handle(domain), batch));
}

pub(super) unsafe extern "C" fn permissions_assign<E: Exported>(
    domain: mstxDomainHandle_t,
    batch: *const mstxMemPermissionsAssignBatch_t,
) {
    // SAFETY: the batch is the program's, and the view ends with the call.
    let batch = unsafe { PermissionBatch::from_ptr(batch) };
    contain(|| E::tool().permissions_assign(handle(domain), batch));
}
