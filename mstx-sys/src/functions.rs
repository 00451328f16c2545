//! The type of each function that a tool can supply.

use std::ffi::c_char;

use crate::*;

/// A tool's `mstxMarkA`.
pub type mstxMarkAFunc = unsafe extern "C" fn(message: *const c_char, stream: aclrtStream);
/// A tool's `mstxRangeStartA`.
pub type mstxRangeStartAFunc =
    unsafe extern "C" fn(message: *const c_char, stream: aclrtStream) -> mstxRangeId;
/// A tool's `mstxRangeEnd`.
pub type mstxRangeEndFunc = unsafe extern "C" fn(id: mstxRangeId);
/// A tool's `mstxGetToolId`.
pub type mstxGetToolIdFunc = unsafe extern "C" fn(id: *mut u64);
/// A tool's `mstxDomainCreateA`.
pub type mstxDomainCreateAFunc = unsafe extern "C" fn(name: *const c_char) -> mstxDomainHandle_t;
/// A tool's `mstxDomainDestroy`.
pub type mstxDomainDestroyFunc = unsafe extern "C" fn(domain: mstxDomainHandle_t);
/// A tool's `mstxDomainMarkA`.
pub type mstxDomainMarkAFunc =
    unsafe extern "C" fn(domain: mstxDomainHandle_t, message: *const c_char, stream: aclrtStream);
/// A tool's `mstxDomainRangeStartA`.
pub type mstxDomainRangeStartAFunc = unsafe extern "C" fn(
    domain: mstxDomainHandle_t,
    message: *const c_char,
    stream: aclrtStream,
) -> mstxRangeId;
/// A tool's `mstxDomainRangeEnd`.
pub type mstxDomainRangeEndFunc = unsafe extern "C" fn(domain: mstxDomainHandle_t, id: mstxRangeId);
/// A tool's `mstxMemHeapRegister`.
pub type mstxMemHeapRegisterFunc =
    unsafe extern "C" fn(domain: mstxDomainHandle_t, desc: *const mstxMemHeapDesc_t) -> mstxMemHeapHandle_t;
/// A tool's `mstxMemHeapUnregister`.
pub type mstxMemHeapUnregisterFunc =
    unsafe extern "C" fn(domain: mstxDomainHandle_t, heap: mstxMemHeapHandle_t);
/// A tool's `mstxMemRegionsRegister`.
pub type mstxMemRegionsRegisterFunc =
    unsafe extern "C" fn(domain: mstxDomainHandle_t, batch: *const mstxMemRegionsRegisterBatch_t);
/// A tool's `mstxMemRegionsUnregister`.
pub type mstxMemRegionsUnregisterFunc =
    unsafe extern "C" fn(domain: mstxDomainHandle_t, batch: *const mstxMemRegionsUnregisterBatch_t);
/// A tool's `mstxMemPermissionsAssign`.
pub type mstxMemPermissionsAssignFunc =
    unsafe extern "C" fn(domain: mstxDomainHandle_t, batch: *const mstxMemPermissionsAssignBatch_t);
