//! Ids, streams, domains and status codes.

use std::ffi::{c_int, c_void};

/// The call succeeded.
pub const MSTX_SUCCESS: c_int = 0;
/// The call failed.
pub const MSTX_FAIL: c_int = 1;

/// No tool is attached, or the tool does not say which it is.
pub const MSTX_TOOL_INVALID_ID: u64 = 0;
/// Huawei's msprof.
pub const MSTX_TOOL_MSPROF_ID: u64 = 0x1000;
/// Huawei's operator profiler.
pub const MSTX_TOOL_MSOPPROF_ID: u64 = 0x1001;
/// Huawei's msSanitizer.
pub const MSTX_TOOL_MSSANITIZER_ID: u64 = 0x1002;
/// Huawei's msLeaks.
pub const MSTX_TOOL_MSLEAKS_ID: u64 = 0x1003;
/// The collector behind `mstx collect`.
pub const MSTX_TOOL_COLLECTOR_ID: u64 = 0x2000;

/// Names an open range. The tool chooses it; it is 0 when there is no tool.
pub type mstxRangeId = u64;

/// A device stream, or null for the host alone.
pub type aclrtStream = *mut c_void;

/// What a domain handle points to. Each tool defines it for itself.
pub struct mstxDomainRegistration_st {
    _opaque: (),
}
/// The typedef of `mstxDomainRegistration_st`.
pub type mstxDomainRegistration_t = mstxDomainRegistration_st;
/// A named group of events. Null is the default domain.
pub type mstxDomainHandle_t = *mut mstxDomainRegistration_t;

/// The default domain.
#[allow(non_upper_case_globals)]
pub const globalDomain: mstxDomainHandle_t = std::ptr::null_mut();
