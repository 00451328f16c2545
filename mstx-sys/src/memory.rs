//! Descriptors of heaps, regions and permissions.

use std::ffi::c_void;

/// What a heap handle points to. Each tool defines it for itself.
pub struct mstxMemHeap_st {
    _opaque: (),
}
/// The typedef of `mstxMemHeap_st`.
pub type mstxMemHeap_t = mstxMemHeap_st;
/// A registered memory pool.
pub type mstxMemHeapHandle_t = *mut mstxMemHeap_t;

/// What a region handle points to. Each tool defines it for itself.
pub struct mstxMemRegion_st {
    _opaque: (),
}
/// The typedef of `mstxMemRegion_st`.
pub type mstxMemRegion_t = mstxMemRegion_st;
/// A registered allocation.
pub type mstxMemRegionHandle_t = *mut mstxMemRegion_t;

/// The region may not be accessed.
pub const MSTX_MEM_PERMISSIONS_REGION_FLAGS_NONE: u32 = 0;
/// The region may be read.
pub const MSTX_MEM_PERMISSIONS_REGION_FLAGS_READ: u32 = 1;
/// The region may be written.
pub const MSTX_MEM_PERMISSIONS_REGION_FLAGS_WRITE: u32 = 2;
/// The region is shared between devices.
pub const MSTX_MEM_PERMISSIONS_REGION_FLAGS_SHARED: u32 = 4;

/// What a heap is for.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum mstxMemHeapUsageType {
    /// The program carves regions out of it.
    MSTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR = 0,
}
pub use mstxMemHeapUsageType::*;

/// How memory is described.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum mstxMemType {
    /// By `mstxMemVirtualRangeDesc_t`.
    MSTX_MEM_TYPE_VIRTUAL_ADDRESS = 0,
}
pub use mstxMemType::*;

/// Which member of a `mstxMemRegionRef_t` is set.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum mstxMemRegionRefType {
    /// `pointer`
    MSTX_MEM_REGION_REF_TYPE_POINTER = 0,
    /// `handle`
    MSTX_MEM_REGION_REF_TYPE_HANDLE = 1,
}
pub use mstxMemRegionRefType::*;

/// A span of addresses on one device.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct mstxMemVirtualRangeDesc_t {
    /// The device that holds the memory.
    pub deviceId: u32,
    /// The first address.
    pub ptr: *const c_void,
    /// The length in bytes.
    pub size: u64,
}

/// A heap to register.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct mstxMemHeapDesc_t {
    /// What the heap is for.
    pub usage: mstxMemHeapUsageType,
    /// What `typeSpecificDesc` points to.
    pub r#type: mstxMemType,
    /// One `mstxMemVirtualRangeDesc_t`.
    pub typeSpecificDesc: *const c_void,
}

/// Regions to register.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct mstxMemRegionsRegisterBatch_t {
    /// The heap that holds them, or null.
    pub heap: mstxMemHeapHandle_t,
    /// What `regionDescArray` holds.
    pub regionType: mstxMemType,
    /// The length of both arrays.
    pub regionCount: usize,
    /// An array of `mstxMemVirtualRangeDesc_t`.
    pub regionDescArray: *const c_void,
    /// Where the tool writes a handle for each region, or null.
    pub regionHandleArrayOut: *mut mstxMemRegionHandle_t,
}

/// The union inside `mstxMemRegionRef_t`, which is anonymous in C.
#[repr(C)]
#[derive(Clone, Copy)]
pub union mstxMemRegionRefTarget {
    /// The region's first address.
    pub pointer: *const c_void,
    /// The handle that registration gave.
    pub handle: mstxMemRegionHandle_t,
}

/// Names a region by its first address or by its handle.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mstxMemRegionRef_t {
    /// Which member of the union is set.
    pub refType: mstxMemRegionRefType,
    /// The address or the handle.
    pub target: mstxMemRegionRefTarget,
}

/// Regions to unregister.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct mstxMemRegionsUnregisterBatch_t {
    /// The length of `refArray`.
    pub refCount: usize,
    /// The regions.
    pub refArray: *const mstxMemRegionRef_t,
}

/// New permissions for one region.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mstxMemPermissionsAssignRegionsDesc_t {
    /// A union of the `MSTX_MEM_PERMISSIONS_REGION_FLAGS_` bits.
    pub flags: u32,
    /// The region.
    pub region: mstxMemRegionRef_t,
}

/// Permissions to assign.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct mstxMemPermissionsAssignBatch_t {
    /// The length of `regionDescArray`.
    pub regionCount: usize,
    /// The regions and their permissions.
    pub regionDescArray: *const mstxMemPermissionsAssignRegionsDesc_t,
}
