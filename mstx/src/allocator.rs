//! Recording a program's own allocations.

use std::alloc::{GlobalAlloc, Layout, System};

use crate::region::{Scope, by_address};
use crate::{Domain, VirtualRange};

/// A global allocator that registers each allocation as a region, in the domain `heap`.
///
/// ```
/// #[global_allocator]
/// static ALLOCATOR: mstx::Allocator = mstx::Allocator::new(std::alloc::System);
/// ```
#[derive(Debug)]
pub struct Allocator<A = System> {
    inner: A,
    domain: Domain,
}

impl<A> Allocator<A> {
    /// Wraps the allocator that does the work.
    pub const fn new(inner: A) -> Self {
        Self { inner, domain: Domain::new("heap") }
    }

    #[inline]
    fn allocated(&self, pointer: *mut u8, bytes: usize) -> *mut u8 {
        if !pointer.is_null() {
            self.domain.region(VirtualRange::new(pointer as u64, bytes as u64)).leak();
        }
        pointer
    }

    /// It comes before the memory is freed, or another thread could register the address first.
    #[inline]
    fn freeing(&self, pointer: *mut u8) {
        if let Some(scope) = Scope::if_attached(Some(&self.domain)) {
            scope.unregister(&[by_address(pointer as u64)]);
        }
    }
}

// SAFETY: each call goes to `inner` as it came, and recording does not unwind.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Allocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the contract is the same.
        self.allocated(unsafe { self.inner.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the contract is the same.
        self.allocated(unsafe { self.inner.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        self.freeing(pointer);
        // SAFETY: the contract is the same.
        unsafe { self.inner.dealloc(pointer, layout) }
    }

    #[inline]
    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        self.freeing(pointer);
        // SAFETY: the contract is the same.
        let moved = unsafe { self.inner.realloc(pointer, layout, bytes) };
        if moved.is_null() {
            self.allocated(pointer, layout.size());
        }
        self.allocated(moved, bytes)
    }
}
