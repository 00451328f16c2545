//! `mstx._native`, the native half of the Python module, built on the `mstx` crate.
//!
//! Marks and ranges are plain fastcall functions, since pyo3's wrappers cost more than recording
//! does. All else uses pyo3. The types are in `mstx/_native.pyi`.

mod annotation;
mod arguments;
mod collector;
mod domain;
mod events;
mod fastcall;
mod garbage;
mod generators;
mod guarded;
mod helpers;
mod memory;
mod stacks;
mod tasks;
mod thread_state;
mod tracks;
mod values;

use pyo3::prelude::*;

// The state of annotations and tasks is guarded by the GIL alone.
#[pymodule(gil_used = true)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<domain::Domain>()?;
    module.add_class::<memory::Heap>()?;
    module.add_class::<memory::Region>()?;
    events::add_to(module)?;
    annotation::add_to(module)?;
    stacks::add_to(module)?;
    tracks::add_to(module)?;
    module.add_function(wrap_pyfunction!(helpers::set_helpers, module)?)?;
    module.add_function(wrap_pyfunction!(thread_state::locate_fields, module)?)?;
    collector::add_to(module)
}
