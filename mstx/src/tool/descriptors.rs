//! Views of the memory descriptors that a program passes.
//!
//! The pools of torch_npu and MindSpore leave most fields uninitialised. So a view reads only the
//! field that is asked for, through a raw pointer, and never refers to a whole struct.

use std::fmt;
use std::marker::PhantomData;

use mstx_sys::*;

use super::{HeapHandle, RegionHandle};

/// The most entries in one batch. A larger count is taken for garbage.
pub const MAX_BATCH: usize = 1 << 24;

/// Why a descriptor cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadDescriptor {
    /// The struct is null, or its array is null though its count is above 0.
    Null,
    /// The count is above [`MAX_BATCH`].
    TooMany,
}

impl fmt::Display for BadDescriptor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => write!(formatter, "the descriptor is null"),
            Self::TooMany => write!(formatter, "the batch has more than {MAX_BATCH} entries"),
        }
    }
}

impl std::error::Error for BadDescriptor {}

/// A span of addresses on one device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VirtualRange {
    /// The device that holds the memory.
    pub device: u32,
    /// The first address.
    pub address: u64,
    /// The length in bytes.
    pub size: u64,
}

/// How the program names a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegionRef {
    /// By its first address.
    Address(u64),
    /// By the handle that the tool gave it.
    Handle(RegionHandle),
    /// By a kind of reference that this version of the ABI lacks.
    Unknown,
}

macro_rules! view {
    ($(#[$doc:meta])* $name:ident of $raw:ty) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name<'a> {
            raw: *const $raw,
            call: PhantomData<&'a ()>,
        }

        impl $name<'_> {
            /// Wraps the pointer that a program passed.
            ///
            /// # Safety
            ///
            /// `raw` must be null, or be what the C function accepts for as long as the view lives.
            #[inline]
            pub unsafe fn from_ptr(raw: *const $raw) -> Self {
                Self { raw, call: PhantomData }
            }
        }
    };
}

view!(#[doc = "The heap that a program registers."] HeapDesc of mstxMemHeapDesc_t);
view!(#[doc = "The regions that a program registers."] RegionBatch of mstxMemRegionsRegisterBatch_t);
view!(#[doc = "The regions that a program unregisters."] RefBatch of mstxMemRegionsUnregisterBatch_t);
view!(#[doc = "The permissions that a program assigns."] PermissionBatch of mstxMemPermissionsAssignBatch_t);

impl HeapDesc<'_> {
    /// The heap's addresses.
    #[inline]
    pub fn range(&self) -> Result<VirtualRange, BadDescriptor> {
        let raw = non_null(self.raw)?;
        // SAFETY: every caller sets this field, to null or to one range.
        unsafe { Ok(read_range(non_null((*raw).typeSpecificDesc)?.cast())) }
    }
}

impl<'a> RegionBatch<'a> {
    /// The addresses of each region.
    #[inline]
    pub fn ranges(&self) -> Result<impl ExactSizeIterator<Item = VirtualRange> + use<'a>, BadDescriptor> {
        let raw = non_null(self.raw)?;
        // SAFETY: every caller sets these two fields, and the array has that many ranges.
        unsafe {
            Ok(elements((*raw).regionDescArray.cast(), (*raw).regionCount)?.map(|range| read_range(range)))
        }
    }

    /// The heap that holds the regions: 0 for none, or if the batch is null.
    ///
    /// # Safety
    ///
    /// The call's domain must not be a framework pool (`ptaCaching`, `msleaks`, `ptaWorkspace` or
    /// `mindsporeMemPool`). Those leave the field uninitialised.
    #[inline]
    pub unsafe fn heap(&self) -> HeapHandle {
        // SAFETY: outside the framework pools the field is set.
        HeapHandle(non_null(self.raw).map_or(0, |raw| unsafe { (*raw).heap } as u64))
    }

    /// Gives the program the handle of the region at `index`. Does nothing if the program wants no
    /// handles, or if `index` is out of range.
    ///
    /// # Safety
    ///
    /// As for [`heap`](Self::heap). In a framework pool this would write through stack garbage.
    #[inline]
    pub unsafe fn set_handle(&self, index: usize, handle: RegionHandle) {
        let Ok(raw) = non_null(self.raw) else { return };
        // SAFETY: outside the framework pools the out array is null or has `regionCount` entries.
        unsafe {
            let (handles, count) = ((*raw).regionHandleArrayOut, (*raw).regionCount);
            if !handles.is_null() && index < count && count <= MAX_BATCH {
                handles.add(index).write(handle.0 as mstxMemRegionHandle_t);
            }
        }
    }
}

impl<'a> RefBatch<'a> {
    /// Each region that is freed.
    #[inline]
    pub fn refs(&self) -> Result<impl ExactSizeIterator<Item = RegionRef> + use<'a>, BadDescriptor> {
        let raw = non_null(self.raw)?;
        // SAFETY: every caller sets these two fields, and the array has that many references.
        unsafe { Ok(elements((*raw).refArray, (*raw).refCount)?.map(|region| read_ref(region))) }
    }
}

impl<'a> PermissionBatch<'a> {
    /// Each region, with its `MSTX_MEM_PERMISSIONS_REGION_FLAGS_` bits.
    #[inline]
    pub fn entries(
        &self,
    ) -> Result<impl ExactSizeIterator<Item = (RegionRef, u32)> + use<'a>, BadDescriptor> {
        let raw = non_null(self.raw)?;
        // SAFETY: every caller sets these two fields, and the array has that many entries.
        unsafe {
            let entries = elements((*raw).regionDescArray, (*raw).regionCount)?;
            Ok(entries.map(|entry| (read_ref(&raw const (*entry).region), (*entry).flags)))
        }
    }
}

#[inline]
fn non_null<T>(pointer: *const T) -> Result<*const T, BadDescriptor> {
    if pointer.is_null() { Err(BadDescriptor::Null) } else { Ok(pointer) }
}

/// The address of each element of a C array.
#[inline]
fn elements<T>(
    array: *const T,
    count: usize,
) -> Result<impl ExactSizeIterator<Item = *const T>, BadDescriptor> {
    if count > 0 && array.is_null() {
        Err(BadDescriptor::Null)
    } else if count > MAX_BATCH {
        Err(BadDescriptor::TooMany)
    } else {
        Ok((0..count).map(move |index| array.wrapping_add(index)))
    }
}

#[inline]
unsafe fn read_range(range: *const mstxMemVirtualRangeDesc_t) -> VirtualRange {
    // SAFETY: the caller passes a range that the program filled in.
    unsafe { VirtualRange { device: (*range).deviceId, address: (*range).ptr as u64, size: (*range).size } }
}

#[inline]
unsafe fn read_ref(region: *const mstxMemRegionRef_t) -> RegionRef {
    const POINTER: u32 = MSTX_MEM_REGION_REF_TYPE_POINTER as u32;
    const HANDLE: u32 = MSTX_MEM_REGION_REF_TYPE_HANDLE as u32;
    // SAFETY: the caller passes a reference that the program filled in. The tag is read as an
    // integer because C may have stored any.
    unsafe {
        match (&raw const (*region).refType).cast::<u32>().read() {
            POINTER => RegionRef::Address((*region).target.pointer as u64),
            HANDLE => RegionRef::Handle(RegionHandle((*region).target.handle as u64)),
            _ => RegionRef::Unknown,
        }
    }
}
