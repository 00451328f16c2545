//! `libms_tools_ext.so`: the 14 msTX functions, and no other symbol.
//!
//! Each forwards its arguments untouched to the tool that [`mstx_sys::client`] finds, and has that
//! function's safety contract. The comments below become those of the C header.

#![allow(clippy::missing_safety_doc)]

use std::ffi::c_char;

use mstx_sys::*;

/// Marks an instant. The message is read during the call; the stream may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mstxMarkA(message: *const c_char, stream: aclrtStream) {
    // SAFETY: the same contract.
    unsafe { client::mark_a(message, stream) }
}

/// Starts a range, and returns the id that ends it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mstxRangeStartA(message: *const c_char, stream: aclrtStream) -> mstxRangeId {
    // SAFETY: the same contract.
    unsafe { client::range_start_a(message, stream) }
}

/// Ends a range, from any thread and in any order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mstxRangeEnd(id: mstxRangeId) {
    // SAFETY: the same contract.
    unsafe { client::range_end(id) }
}

/// Stores the id of the attached tool, or 0 if there is none. Does nothing if `id` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mstxGetToolId(id: *mut u64) {
    // SAFETY: the same contract.
    unsafe { client::get_tool_id(id) }
}

/// Returns the domain of that name, or null if there is no tool.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mstxDomainCreateA(name: *const c_char) -> mstxDomainHandle_t {
    // SAFETY: the same contract.
    unsafe { client::domain_create_a(name) }
}

/// Destroys a domain. Its handle is not valid afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mstxDomainDestroy(domain: mstxDomainHandle_t) {
    // SAFETY: the same contract.
    unsafe { client::domain_destroy(domain) }
}

/// Marks an instant in a domain.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mstxDomainMarkA(
    domain: mstxDomainHandle_t,
    message: *const c_char,
    stream: aclrtStream,
) {
    // SAFETY: the same contract.
    unsafe { client::domain_mark_a(domain, message, stream) }
}

/// Starts a range in a domain, and returns the id that ends it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mstxDomainRangeStartA(
    domain: mstxDomainHandle_t,
    message: *const c_char,
    stream: aclrtStream,
) -> mstxRangeId {
    // SAFETY: the same contract.
    unsafe { client::domain_range_start_a(domain, message, stream) }
}

/// Ends a range in a domain, from any thread and in any order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mstxDomainRangeEnd(domain: mstxDomainHandle_t, id: mstxRangeId) {
    // SAFETY: the same contract.
    unsafe { client::domain_range_end(domain, id) }
}

/// Registers a memory pool, and returns its handle, or null if there is no tool.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mstxMemHeapRegister(
    domain: mstxDomainHandle_t,
    desc: *const mstxMemHeapDesc_t,
) -> mstxMemHeapHandle_t {
    // SAFETY: the same contract.
    unsafe { client::mem_heap_register(domain, desc) }
}

/// Unregisters a memory pool and the regions in it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mstxMemHeapUnregister(domain: mstxDomainHandle_t, heap: mstxMemHeapHandle_t) {
    // SAFETY: the same contract.
    unsafe { client::mem_heap_unregister(domain, heap) }
}

/// Registers allocations. If there is no tool, no handle is written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mstxMemRegionsRegister(
    domain: mstxDomainHandle_t,
    batch: *const mstxMemRegionsRegisterBatch_t,
) {
    // SAFETY: the same contract.
    unsafe { client::mem_regions_register(domain, batch) }
}

/// Unregisters allocations, by handle or by first address.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mstxMemRegionsUnregister(
    domain: mstxDomainHandle_t,
    batch: *const mstxMemRegionsUnregisterBatch_t,
) {
    // SAFETY: the same contract.
    unsafe { client::mem_regions_unregister(domain, batch) }
}

/// Declares how regions may be accessed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mstxMemPermissionsAssign(
    domain: mstxDomainHandle_t,
    batch: *const mstxMemPermissionsAssignBatch_t,
) {
    // SAFETY: the same contract.
    unsafe { client::mem_permissions_assign(domain, batch) }
}
