//! The tool hook: how a tool reaches a client's function tables.

use std::ffi::{c_int, c_uint};

/// A group of functions that has its own table.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum mstxFuncModule {
    /// Never used.
    MSTX_API_MODULE_INVALID = 0,
    /// Marks, ranges and the tool id.
    MSTX_API_MODULE_CORE = 1,
    /// Domains.
    MSTX_API_MODULE_CORE_DOMAIN = 2,
    /// Heaps and regions.
    MSTX_API_MODULE_CORE_MEM = 3,
    /// One more than the last.
    MSTX_API_MODULE_SIZE = 4,
    /// Keeps the enum 4 bytes wide.
    MSTX_API_MODULE_FORCE_INT = 0x7fffffff,
}
pub use mstxFuncModule::*;

/// The slots of `MSTX_API_MODULE_CORE`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum mstxImplCoreFuncId {
    /// Never used.
    MSTX_API_CORE_INVALID = 0,
    /// `mstxMarkA`
    MSTX_API_CORE_MARK_A = 1,
    /// `mstxRangeStartA`
    MSTX_API_CORE_RANGE_START_A = 2,
    /// `mstxRangeEnd`
    MSTX_API_CORE_RANGE_END = 3,
    /// `mstxGetToolId`
    MSTX_API_CORE_GET_TOOL_ID = 4,
    /// One more than the last.
    MSTX_API_CORE_SIZE = 5,
    /// Keeps the enum 4 bytes wide.
    MSTX_API_CORE_FORCE_INT = 0x7fffffff,
}
pub use mstxImplCoreFuncId::*;

/// The slots of `MSTX_API_MODULE_CORE_DOMAIN`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum mstxImplCoreDomainFuncId {
    /// Never used.
    MSTX_API_CORE2_INVALID = 0,
    /// `mstxDomainCreateA`
    MSTX_API_CORE2_DOMAIN_CREATE_A = 1,
    /// `mstxDomainDestroy`
    MSTX_API_CORE2_DOMAIN_DESTROY = 2,
    /// `mstxDomainMarkA`
    MSTX_API_CORE2_DOMAIN_MARK_A = 3,
    /// `mstxDomainRangeStartA`
    MSTX_API_CORE2_DOMAIN_RANGE_START_A = 4,
    /// `mstxDomainRangeEnd`
    MSTX_API_CORE2_DOMAIN_RANGE_END = 5,
    /// One more than the last.
    MSTX_API_CORE2_SIZE = 6,
    /// Keeps the enum 4 bytes wide.
    MSTX_API_CORE2_FORCE_INT = 0x7fffffff,
}
pub use mstxImplCoreDomainFuncId::*;

/// The slots of `MSTX_API_MODULE_CORE_MEM`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum mstxImplCoreMemFuncId {
    /// Never used.
    MSTX_API_CORE_MEM_INVALID = 0,
    /// `mstxMemHeapRegister`
    MSTX_API_CORE_MEMHEAP_REGISTER = 1,
    /// `mstxMemHeapUnregister`
    MSTX_API_CORE_MEMHEAP_UNREGISTER = 2,
    /// `mstxMemRegionsRegister`
    MSTX_API_CORE_MEM_REGIONS_REGISTER = 3,
    /// `mstxMemRegionsUnregister`
    MSTX_API_CORE_MEM_REGIONS_UNREGISTER = 4,
    /// `mstxMemPermissionsAssign`
    MSTX_API_CORE_MEM_PERMISSIONS_ASSIGN = 5,
    /// One more than the last.
    MSTX_API_CORE_MEM_SIZE = 6,
    /// Keeps the enum 4 bytes wide.
    MSTX_API_CORE_MEM_FORCE_INT = 0x7fffffff,
}
pub use mstxImplCoreMemFuncId::*;

/// Any function. Cast it to the slot's own type before calling it.
pub type mstxFuncPointer = Option<unsafe extern "C" fn()>;

/// `table[slot]` is the address at which a tool stores its function for that slot.
pub type mstxFuncTable = *mut *mut mstxFuncPointer;

/// Gives a module's table and its size, or returns `MSTX_FAIL` if the client lacks that module.
pub type mstxGetModuleFuncTableFunc = Option<
    unsafe extern "C" fn(module: mstxFuncModule, table: *mut mstxFuncTable, size: *mut c_uint) -> c_int,
>;

/// The type of a tool's `InitInjectionMstx`, which returns `MSTX_SUCCESS` to attach.
pub type mstxInitInjectionFunc = unsafe extern "C" fn(getTable: mstxGetModuleFuncTableFunc) -> c_int;
