//! Whether the caller was called by the garbage collector.
//!
//! Before 3.12 it runs inside allocations, so a finaliser may interrupt `ContextVar.set`. Setting a variable from
//! there frees the map that the outer call is reading.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pyo3::prelude::*;

static IS_WATCHING: AtomicBool = AtomicBool::new(false);
thread_local!(static IS_COLLECTING: Cell<bool> = const { Cell::new(false) });

/// Native, so that no signal handler runs where its exception would be lost.
#[pyfunction]
fn note_collection(phase: &str, _details: &Bound<'_, PyAny>) {
    IS_COLLECTING.set(phase == "start");
}

/// Whether it is unsafe to set a context variable now.
pub fn may_be_interrupting(py: Python<'_>) -> PyResult<bool> {
    if !IS_WATCHING.load(Relaxed) {
        IS_WATCHING.store(true, Relaxed);
        if py.version_info() < (3, 12) {
            let callback = wrap_pyfunction!(note_collection, py)?;
            py.import("gc")?.getattr("callbacks")?.call_method1("append", (callback,))?;
        }
    }
    Ok(IS_COLLECTING.get())
}
