//! Allocations, one at a time and in batches.

use std::marker::PhantomData;
use std::ops::BitOr;
use std::{fmt, ptr};

use mstx_sys::*;

use crate::control::takes_event;
use crate::tool::{DomainHandle, MAX_BATCH};
use crate::{Domain, Heap, VirtualRange};

/// How a region may be used. Tools record or check it; nothing is enforced. Combine with `|`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Permissions(u32);

impl Permissions {
    /// No access.
    pub const NONE: Self = Self(MSTX_MEM_PERMISSIONS_REGION_FLAGS_NONE);
    /// It may be read.
    pub const READ: Self = Self(MSTX_MEM_PERMISSIONS_REGION_FLAGS_READ);
    /// It may be written.
    pub const WRITE: Self = Self(MSTX_MEM_PERMISSIONS_REGION_FLAGS_WRITE);
    /// It is shared between devices.
    pub const SHARED: Self = Self(MSTX_MEM_PERMISSIONS_REGION_FLAGS_SHARED);

    /// The permissions with these C flags, or `None` if one is unknown.
    pub const fn from_bits(bits: u32) -> Option<Self> {
        if bits & !(Self::READ.0 | Self::WRITE.0 | Self::SHARED.0) == 0 { Some(Self(bits)) } else { None }
    }
}

impl BitOr for Permissions {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// One allocation, which is unregistered when dropped. It cannot outlive its [`Heap`].
#[derive(Debug)]
#[must_use = "the region is unregistered when this is dropped"]
pub struct Region<'heap>(Option<Registered<'heap, [mstxMemRegionRef_t; 1]>>);

/// Allocations that are registered in one call, and unregistered in one when dropped.
#[derive(Debug)]
#[must_use = "the regions are unregistered when this is dropped"]
pub struct Regions<'heap>(Option<Registered<'heap, Vec<mstxMemRegionRef_t>>>);

impl Region<'_> {
    /// Registers an allocation that belongs to no heap, in the default domain.
    #[inline]
    pub fn new(range: VirtualRange) -> Self {
        Self::register(None, None, range)
    }

    #[inline]
    pub(crate) fn register(domain: Option<&Domain>, heap: Option<&Heap>, range: VirtualRange) -> Self {
        Self(Scope::if_attached(domain).map(|scope| {
            let (ranges, mut handles) = ([range.to_raw()], [ptr::null_mut()]);
            scope.register(heap, &ranges, &mut handles);
            Registered::new(scope, [reference(&ranges[0], handles[0])])
        }))
    }
}

impl Regions<'_> {
    /// Registers allocations that belong to no heap, in the default domain.
    pub fn new(ranges: impl IntoIterator<Item = VirtualRange>) -> Self {
        Self::register(None, None, ranges)
    }

    pub(crate) fn register(
        domain: Option<&Domain>,
        heap: Option<&Heap>,
        ranges: impl IntoIterator<Item = VirtualRange>,
    ) -> Self {
        Self(Scope::if_attached(domain).map(|scope| {
            let ranges: Vec<_> = ranges.into_iter().map(VirtualRange::to_raw).collect();
            let mut handles = vec![ptr::null_mut(); ranges.len()];
            scope.register(heap, &ranges, &mut handles);
            Registered::new(
                scope,
                ranges.iter().zip(handles).map(|(range, it)| reference(range, it)).collect(),
            )
        }))
    }
}

macro_rules! guard_methods {
    ($($guard:ident),*) => {$(
        impl $guard<'_> {
            /// Tells the tool how the memory may be used from now on.
            pub fn set_permissions(&self, permissions: Permissions) {
                if let Some(registered) = &self.0 {
                    registered.scope.assign(registered.references.as_ref(), permissions);
                }
            }

            /// Gives up the guard. The memory stays registered until [`Heap::free`], or its heap's end.
            #[inline]
            pub fn leak(mut self) {
                self.0 = None;
            }
        }

        impl Drop for $guard<'_> {
            #[inline]
            fn drop(&mut self) {
                if let Some(registered) = &self.0 {
                    registered.scope.unregister(registered.references.as_ref());
                }
            }
        }
    )*};
}

guard_methods!(Region, Regions);

struct Registered<'heap, References> {
    scope: Scope,
    references: References,
    heap: PhantomData<&'heap Heap>,
}

// SAFETY: the references are never dereferenced here, and tools take them from any thread.
unsafe impl<References> Send for Registered<'_, References> {}
// SAFETY: as for `Send`, and they never change.
unsafe impl<References> Sync for Registered<'_, References> {}

impl<References> Registered<'_, References> {
    #[inline]
    fn new(scope: Scope, references: References) -> Self {
        Self { scope, references, heap: PhantomData }
    }
}

impl<References> fmt::Debug for Registered<'_, References> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Registered").field("scope", &self.scope).finish_non_exhaustive()
    }
}

/// By handle if the tool gave one, since an address names no device.
#[inline]
fn reference(range: &mstxMemVirtualRangeDesc_t, handle: mstxMemRegionHandle_t) -> mstxMemRegionRef_t {
    if handle.is_null() {
        return by_address(range.ptr as u64);
    }
    mstxMemRegionRef_t { refType: MSTX_MEM_REGION_REF_TYPE_HANDLE, target: mstxMemRegionRefTarget { handle } }
}

#[inline]
pub(crate) fn by_address(address: u64) -> mstxMemRegionRef_t {
    let target = mstxMemRegionRefTarget { pointer: address as *const _ };
    mstxMemRegionRef_t { refType: MSTX_MEM_REGION_REF_TYPE_POINTER, target }
}

/// The region calls of one domain. Long lists are split, and empty ones make no call.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scope(DomainHandle);

impl Scope {
    #[inline]
    pub(crate) fn if_attached(domain: Option<&Domain>) -> Option<Self> {
        takes_event().then(|| Self(Domain::handle(domain)))
    }

    #[inline]
    fn register(
        self,
        heap: Option<&Heap>,
        ranges: &[mstxMemVirtualRangeDesc_t],
        out: &mut [mstxMemRegionHandle_t],
    ) {
        for (ranges, out) in ranges.chunks(MAX_BATCH).zip(out.chunks_mut(MAX_BATCH)) {
            let batch = mstxMemRegionsRegisterBatch_t {
                heap: heap.map_or(ptr::null_mut(), Heap::handle),
                regionType: MSTX_MEM_TYPE_VIRTUAL_ADDRESS,
                regionCount: ranges.len().min(out.len()),
                regionDescArray: ranges.as_ptr().cast(),
                regionHandleArrayOut: out.as_mut_ptr(),
            };
            // SAFETY: both arrays have `regionCount` entries, and the handles came from the tool.
            unsafe { client::mem_regions_register(self.0.as_raw(), &batch) };
        }
    }

    #[inline]
    pub(crate) fn unregister(self, references: &[mstxMemRegionRef_t]) {
        for references in references.chunks(MAX_BATCH) {
            let batch =
                mstxMemRegionsUnregisterBatch_t { refCount: references.len(), refArray: references.as_ptr() };
            // SAFETY: the array has `refCount` entries, whose handles are live.
            unsafe { client::mem_regions_unregister(self.0.as_raw(), &batch) };
        }
    }

    fn assign(self, references: &[mstxMemRegionRef_t], Permissions(flags): Permissions) {
        for references in references.chunks(MAX_BATCH) {
            let entries: Vec<_> = references
                .iter()
                .map(|&region| mstxMemPermissionsAssignRegionsDesc_t { flags, region })
                .collect();
            let batch = mstxMemPermissionsAssignBatch_t {
                regionCount: entries.len(),
                regionDescArray: entries.as_ptr(),
            };
            // SAFETY: the array has `regionCount` entries, whose handles are live.
            unsafe { client::mem_permissions_assign(self.0.as_raw(), &batch) };
        }
    }
}
