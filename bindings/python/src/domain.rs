//! The base of `mstx.Domain`. Its methods are in Python, where `torch.compile` can follow them.

use std::ptr;
use std::sync::OnceLock;

use mstx::Text;
use mstx_sys::{client, mstxDomainHandle_t};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString, PyType};

use crate::arguments::{escape_surrogates, wrong_type};
use crate::fastcall::{Argument, Raised};

/// A named group of events.
#[pyclass(frozen, subclass, module = "mstx._native")]
pub struct Domain {
    pub inner: mstx::Domain,
    handle: OnceLock<usize>,
    /// The name that it was given.
    #[pyo3(get)]
    name: Py<PyString>,
}

#[pymethods]
impl Domain {
    #[new]
    fn new(name: Bound<'_, PyString>) -> Self {
        Self {
            inner: mstx::Domain::named(escape_surrogates(name.as_any().as_borrowed())),
            handle: OnceLock::new(),
            name: name.unbind(),
        }
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> (Bound<'py, PyType>, (Bound<'py, PyString>,)) {
        (this.get_type(), (this.get().name.bind(this.py()).clone(),))
    }
}

/// Reads a `Domain`, the name of one, or `None` for the default domain.
#[inline(always)]
pub fn domain(argument: Argument<'_>) -> Result<Option<Bound<'_, Domain>>, Raised> {
    let Some(value) = argument.filter(|value| !value.is_none()) else { return Ok(None) };
    if value.is_instance_of::<PyString>() {
        by_name(&value).map_err(|error| Raised::by(|| error))
    } else if value.is_instance_of::<Domain>() {
        // SAFETY: its type has just been checked.
        Ok(Some(unsafe { value.to_owned().cast_into_unchecked() }))
    } else {
        Err(wrong_type("domain", "a Domain, a str or None", value))
    }
}

/// The collector's handle for a domain, or for the default one.
#[inline(always)]
pub fn handle(domain: Option<&Domain>) -> mstxDomainHandle_t {
    let Some(domain) = domain else { return ptr::null_mut() };
    // SAFETY: the name is a C string.
    let create =
        || domain.inner.name().lend(|name| unsafe { client::domain_create_a(name.as_ptr()) }) as usize;
    *domain.handle.get_or_init(create) as mstxDomainHandle_t
}

/// As [`domain`], for the functions that pyo3 wraps.
pub fn extract(argument: Option<&Bound<'_, PyAny>>) -> PyResult<Option<mstx::Domain>> {
    let Some(value) = argument else { return Ok(None) };
    let domain = domain(Some(value.as_borrowed())).map_err(|Raised| PyErr::fetch(value.py()))?;
    Ok(domain.map(|domain| domain.get().inner.clone()))
}

/// Remembers each name, so that the tool is asked for its handle only once.
fn by_name<'py>(name: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, Domain>>> {
    static KNOWN: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
    let py = name.py();
    let known = KNOWN.get_or_init(py, || PyDict::new(py).unbind()).bind(py);
    if let Some(domain) = known.get_item(name)? {
        return Ok(domain.cast_into().ok());
    }
    let domain = Bound::new(py, Domain::new(name.cast()?.clone()))?;
    // That is how torch_npu asks for no domain.
    let domain = Some(domain).filter(|domain| domain.get().inner.name() != "default");
    known.set_item(name, &domain)?;
    Ok(domain)
}
