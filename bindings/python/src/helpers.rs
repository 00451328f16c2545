//! The Python code that finding a task needs. It is handed over at import, so that no event imports anything.

use std::sync::OnceLock;

use pyo3::exceptions::{PyRecursionError, PyRuntimeError};
use pyo3::ffi;
use pyo3::prelude::*;

use crate::fastcall::{Raised, slow_path};

static HELPERS: OnceLock<Helpers> = OnceLock::new();

/// The attributes of `mstx._tasks`.
#[derive(FromPyObject)]
pub struct Helpers {
    pub asyncio_task: Py<PyAny>,
    pub get_scope: Py<PyAny>,
    pub set_scope: Py<PyAny>,
    pub suspension: Py<PyAny>,
    pub name_thread: Py<PyAny>,
}

/// Keep this module's helpers.
#[pyfunction]
pub fn set_helpers(module: Helpers) {
    HELPERS.get_or_init(|| module);
}

pub fn get() -> PyResult<&'static Helpers> {
    HELPERS.get().ok_or_else(|| PyRuntimeError::new_err("mstx is not yet imported"))
}

/// Runs code that calls helpers. Python refuses them at the recursion limit and while it shuts down, and the
/// program then goes on without. Any other error is the program's own, from a signal handler.
pub fn or_default<T: Default>(act: impl FnOnce() -> PyResult<T>) -> Result<T, Raised> {
    // SAFETY: this may be asked at any time.
    let is_shutting_down = || unsafe { ffi::Py_IsInitialized() == 0 };
    slow_path(|py| match act() {
        Err(error) if is_shutting_down() || error.is_instance_of::<PyRecursionError>(py) => Ok(T::default()),
        result => result.map_err(|error| Raised::by(|| error)),
    })
}
