//! Memory pools.

use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};

use mstx_sys::*;

use crate::region::{Scope, by_address};
use crate::{Domain, Region, Regions, VirtualRange, is_attached};

/// Null will not do, since a tool may answer with it.
const NOT_REGISTERED: usize = usize::MAX;

impl VirtualRange {
    /// `size` bytes from `address`, on device 0. The memory is only described, never touched.
    pub const fn new(address: u64, size: u64) -> Self {
        Self { device: 0, address, size }
    }

    /// The bytes that a slice occupies, on device 0.
    pub fn of<T>(values: &[T]) -> Self {
        Self::new(values.as_ptr() as u64, size_of_val(values) as u64)
    }

    /// The same addresses on another device.
    pub const fn on_device(self, device: u32) -> Self {
        Self { device, ..self }
    }

    pub(crate) fn to_raw(self) -> mstxMemVirtualRangeDesc_t {
        mstxMemVirtualRangeDesc_t { deviceId: self.device, ptr: self.address as *const _, size: self.size }
    }
}

/// A memory pool that regions are carved from. Dropping it unregisters it, and its regions with it.
///
/// ```
/// use mstx::{Heap, Permissions, VirtualRange};
///
/// let pool = vec![0_u8; 4096];
/// let heap = Heap::new(VirtualRange::of(&pool));
/// let weights = heap.region(VirtualRange::of(&pool[..1024]));
/// weights.set_permissions(Permissions::READ);
/// let _rows = heap.regions(pool[1024..].chunks(256).map(VirtualRange::of));
/// ```
#[derive(Debug)]
#[must_use = "the heap is unregistered when this is dropped"]
pub struct Heap {
    domain: Option<Domain>,
    range: VirtualRange,
    handle: AtomicUsize,
}

impl Heap {
    /// Registers a pool in the default domain. [`Domain::heap`] does so in another.
    pub fn new(range: VirtualRange) -> Self {
        Self::register(None, range)
    }

    pub(crate) fn register(domain: Option<Domain>, range: VirtualRange) -> Self {
        let heap = Self { domain, range, handle: AtomicUsize::new(NOT_REGISTERED) };
        if is_attached() {
            heap.handle();
        }
        heap
    }

    /// Registers one allocation.
    #[inline]
    pub fn region(&self, range: VirtualRange) -> Region<'_> {
        Region::register(self.domain.as_ref(), Some(self), range)
    }

    /// Registers many allocations in one call. With no tool, `ranges` is not read.
    pub fn regions(&self, ranges: impl IntoIterator<Item = VirtualRange>) -> Regions<'_> {
        Regions::register(self.domain.as_ref(), Some(self), ranges)
    }

    /// Unregisters the region that starts at `address`, for an allocator that keeps no guards.
    ///
    /// ```
    /// # use mstx::{Heap, VirtualRange};
    /// let heap = Heap::new(VirtualRange::new(0x1000, 4096).on_device(1));
    /// heap.region(VirtualRange::new(0x1000, 64).on_device(1)).leak();
    /// heap.free(0x1000);
    /// ```
    #[inline]
    pub fn free(&self, address: u64) {
        if let Some(scope) = Scope::if_attached(self.domain.as_ref()) {
            scope.unregister(&[by_address(address)]);
        }
    }

    /// Gives up the guard, and leaves the pool registered for good.
    pub fn leak(mut self) {
        *self.handle.get_mut() = NOT_REGISTERED;
    }

    /// Ask only once a tool is attached. A heap made before that is registered here.
    #[inline]
    pub(crate) fn handle(&self) -> mstxMemHeapHandle_t {
        match self.handle.load(Ordering::Acquire) {
            NOT_REGISTERED => self.tell_tool() as _,
            handle => handle as _,
        }
    }

    #[cold]
    fn tell_tool(&self) -> usize {
        let range = self.range.to_raw();
        let description = mstxMemHeapDesc_t {
            usage: MSTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR,
            r#type: MSTX_MEM_TYPE_VIRTUAL_ADDRESS,
            typeSpecificDesc: ptr::from_ref(&range).cast(),
        };
        // SAFETY: the description is filled in, and the domain came from the tool.
        let handle = unsafe { client::mem_heap_register(self.raw_domain(), &description) } as usize;
        match self.handle.compare_exchange(NOT_REGISTERED, handle, Ordering::AcqRel, Ordering::Acquire) {
            Ok(_) => handle,
            Err(winner) => {
                if winner != handle {
                    self.unregister(handle);
                }
                winner
            }
        }
    }

    fn unregister(&self, handle: usize) {
        // A null handle means that the tool did not take the heap.
        if is_attached() && handle != NOT_REGISTERED && handle != 0 {
            // SAFETY: both handles came from the tool, and the heap's is given back only once.
            unsafe { client::mem_heap_unregister(self.raw_domain(), handle as _) };
        }
    }

    fn raw_domain(&self) -> mstxDomainHandle_t {
        Domain::handle(self.domain.as_ref()).as_raw()
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        self.unregister(self.handle.load(Ordering::Acquire));
    }
}
