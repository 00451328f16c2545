//! State that the GIL guards.

use std::cell::RefCell;

use pyo3::Python;

/// A value for a `static`.
pub struct Guarded<T>(RefCell<T>);

// SAFETY: it is reached only with the GIL, which this module declares that it needs.
unsafe impl<T: Send> Sync for Guarded<T> {}

impl<T> Guarded<T> {
    pub const fn new(value: T) -> Self {
        Self(RefCell::new(value))
    }

    /// Lends the value. `act` must neither call into Python nor free an object: both can come back here.
    #[inline(always)]
    pub fn with<R>(&self, _: Python<'_>, act: impl FnOnce(&mut T) -> R) -> R {
        act(&mut self.0.borrow_mut())
    }
}
