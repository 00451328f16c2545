//! Controlling the collector from inside the program.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{io, mem};

use mstx_sys::client::{self, AttachError};
use pyo3::exceptions::{PyOSError, PyRuntimeError};
use pyo3::prelude::*;

const BEGIN: &CStr = c"mstxCollectorBegin";
const END: &CStr = c"mstxCollectorEnd";

static SESSIONS_BEGUN: AtomicU64 = AtomicU64::new(0);

/// Changes whenever a session begins, which then knows nothing of earlier heaps and regions.
pub fn session() -> u64 {
    SESSIONS_BEGUN.load(Ordering::Relaxed)
}

/// Adds the functions to the module.
pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(is_attached, module)?)?;
    module.add_function(wrap_pyfunction!(pause, module)?)?;
    module.add_function(wrap_pyfunction!(resume, module)?)?;
    module.add_function(wrap_pyfunction!(attach, module)?)?;
    module.add_function(wrap_pyfunction!(has_collector, module)?)?;
    module.add_function(wrap_pyfunction!(begin_session, module)?)?;
    module.add_function(wrap_pyfunction!(end_session, module)?)
}

/// Return whether a tool receives the calls.
#[pyfunction]
fn is_attached() -> bool {
    mstx::is_attached()
}

/// Stop the collector recording this process. Does nothing under another tool, or none.
#[pyfunction]
fn pause() {
    mstx::pause();
}

/// Make the collector record this process again. Does nothing under another tool, or none.
#[pyfunction]
fn resume() {
    mstx::resume();
}

/// Attach the tool in this library, unless there is a tool already.
#[pyfunction]
fn attach(library: PathBuf) -> PyResult<()> {
    match client::attach(&CString::new(library.as_os_str().as_bytes())?) {
        Ok(()) | Err(AttachError::AlreadyAttached) => Ok(()),
        Err(error) => {
            Err(PyRuntimeError::new_err(format!("cannot load the collector ({error}): run `mstx doctor`")))
        }
    }
}

/// Return whether the attached tool is the collector, whatever id it gives.
#[pyfunction]
fn has_collector() -> bool {
    client::tool_symbol(BEGIN).is_some()
}

/// Start recording this process into a folder.
#[pyfunction]
fn begin_session(folder: PathBuf) -> PyResult<()> {
    type Begin = unsafe extern "C" fn(*const c_char) -> c_int;
    let begin =
        client::tool_symbol(BEGIN).ok_or_else(|| PyRuntimeError::new_err("the collector is not attached"))?;
    let path = CString::new(folder.as_os_str().as_bytes())?;
    // SAFETY: the collector exports the symbol with this type, and the path is a C string.
    match unsafe { mem::transmute::<NonNull<c_void>, Begin>(begin)(path.as_ptr()) } {
        0 => {
            SESSIONS_BEGUN.fetch_add(1, Ordering::Relaxed);
            Ok(())
        }
        errno => {
            let reason = io::Error::from_raw_os_error(errno).to_string();
            Err(PyOSError::new_err((errno, reason, folder.into_os_string())))
        }
    }
}

/// Stop the recording that `begin_session` started.
#[pyfunction]
fn end_session() {
    if let Some(end) = client::tool_symbol(END) {
        // SAFETY: the collector exports the symbol as `void (void)`.
        unsafe { mem::transmute::<NonNull<c_void>, unsafe extern "C" fn()>(end)() };
    }
}
