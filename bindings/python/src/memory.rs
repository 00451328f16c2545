//! Heaps and regions.
//!
//! Only `close` unregisters. Were the garbage collector to do it, it would hide the program's leaks.

use std::mem;

use mstx::{Permissions, Regions, VirtualRange};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::collector::session;
use crate::domain;

/// A memory pool that regions are carved from. Closing it releases its regions.
#[pyclass(module = "mstx")]
pub struct Heap {
    /// `None` once closed.
    guard: Option<mstx::Heap>,
    session: u64,
    domain: Option<mstx::Domain>,
    range: VirtualRange,
}

#[pymethods]
impl Heap {
    #[new]
    #[pyo3(signature = (address, size, *, device = 0, domain = None))]
    fn new(address: u64, size: u64, device: u32, domain: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let range = VirtualRange { device, address, size };
        let mut heap = Self { guard: None, session: 0, domain: domain::extract(domain)?, range };
        heap.register();
        Ok(heap)
    }

    /// Register one allocation.
    fn region(this: &Bound<'_, Self>, address: u64, size: u64) -> PyResult<Region> {
        Self::carve(this, [(address, size)])
    }

    /// Register an (address, size) pair for each allocation, in one call. They are closed together.
    fn regions(this: &Bound<'_, Self>, spans: &Bound<'_, PyAny>) -> PyResult<Region> {
        let pairs = spans.try_iter()?.map(|span| span?.extract::<[u64; 2]>().map(<(u64, u64)>::from));
        Self::carve(this, pairs.collect::<PyResult<Vec<_>>>()?)
    }

    /// Unregister the region that starts at this address, for an allocator that keeps no Region.
    fn free(&mut self, address: u64) -> PyResult<()> {
        self.open()?.free(address);
        Ok(())
    }

    /// Unregister the heap. Doing so again does nothing.
    fn close(&mut self) {
        if self.session == session() {
            self.guard = None;
        }
        self.forget();
    }

    fn __enter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&mut self, _exception: &Bound<'_, PyTuple>) {
        self.close();
    }
}

impl Heap {
    fn register(&mut self) {
        self.forget();
        self.session = session();
        self.guard =
            Some(self.domain.as_ref().map_or_else(|| mstx::Heap::new(self.range), |it| it.heap(self.range)));
    }

    fn forget(&mut self) {
        if let Some(guard) = self.guard.take() {
            guard.leak();
        }
    }

    fn open(&mut self) -> PyResult<&mstx::Heap> {
        if self.guard.is_some() && self.session != session() {
            self.register();
        }
        self.guard.as_ref().ok_or_else(|| PyValueError::new_err("the heap is closed"))
    }

    fn carve(this: &Bound<'_, Self>, spans: impl IntoIterator<Item = (u64, u64)>) -> PyResult<Region> {
        let mut heap = this.try_borrow_mut()?;
        let device = heap.range.device;
        let guard = heap.open()?.regions(spans.into_iter().map(|(address, size)| VirtualRange {
            device,
            address,
            size,
        }));
        // SAFETY: the borrow only keeps handles from being used after their heap, which `Region` checks.
        let guard = unsafe { mem::transmute::<Regions<'_>, Regions<'static>>(guard) };
        Ok(Region { guard: Some(guard), session: session(), heap: Some(this.clone().unbind()) })
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        self.forget();
    }
}

/// An allocation, or a batch of them. Made directly, it belongs to no heap.
#[pyclass(module = "mstx")]
pub struct Region {
    /// `None` once closed.
    guard: Option<Regions<'static>>,
    session: u64,
    heap: Option<Py<Heap>>,
}

#[pymethods]
impl Region {
    #[new]
    #[pyo3(signature = (address, size, *, device = 0, domain = None))]
    fn new(address: u64, size: u64, device: u32, domain: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let ranges = [VirtualRange { device, address, size }];
        let guard =
            domain::extract(domain)?.map_or_else(|| Regions::new(ranges), |domain| domain.regions(ranges));
        Ok(Self { guard: Some(guard), session: session(), heap: None })
    }

    /// Tell the tool how the memory may be used from now on.
    fn set_permissions(&self, py: Python<'_>, permissions: u32) -> PyResult<()> {
        let permissions = Permissions::from_bits(permissions)
            .ok_or_else(|| PyValueError::new_err("permissions must combine READ, WRITE and SHARED only"))?;
        let guard = self.guard.as_ref().filter(|_| self.heap_is_open(py));
        let guard = guard.ok_or_else(|| PyValueError::new_err("the region, or its heap, is closed"))?;
        if self.session == session() {
            guard.set_permissions(permissions);
        }
        Ok(())
    }

    /// Unregister the memory. Doing so again, or after its heap has closed, does nothing.
    fn close(&mut self, py: Python<'_>) {
        if self.session == session() && self.heap_is_open(py) {
            self.guard = None;
        }
        self.forget();
    }

    fn __enter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    #[pyo3(signature = (*exception))]
    fn __exit__(&mut self, exception: &Bound<'_, PyTuple>) {
        self.close(exception.py());
    }
}

impl Region {
    fn heap_is_open(&self, py: Python<'_>) -> bool {
        self.heap.as_ref().is_none_or(|heap| heap.try_borrow(py).is_ok_and(|heap| heap.guard.is_some()))
    }

    fn forget(&mut self) {
        if let Some(guard) = self.guard.take() {
            guard.leak();
        }
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        self.forget();
    }
}
