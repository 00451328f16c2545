//! The values of arguments and counters.
//!
//! They are read only for the collector, since reading a tensor waits for its device. So that a program runs
//! alike with a tool and without, no value is refused at that point.

use mstx_sys::client::{self, Value};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyString};
use pyo3::{ffi, intern};

use crate::arguments::{escape_surrogates, wrong_type};
use crate::fastcall::{Argument, Raised, slow_path};

/// One more than the collector keeps, so that it sees the cut.
const MOST_ARGUMENTS: usize = 33;

/// Reads a `dict` or `None`.
#[inline(always)]
pub fn dictionary(argument: Argument<'_>) -> Result<Option<Bound<'_, PyDict>>, Raised> {
    let Some(value) = argument.filter(|value| !value.is_none()) else { return Ok(None) };
    let args = value.to_owned().cast_into().map_err(|_| wrong_type("args", "a dict or None", value))?;
    Ok(Some(args))
}

/// Lends the entries of `args` as the collector takes them.
#[inline(never)]
pub fn lend<R>(
    args: &Bound<'_, PyDict>,
    receive: impl FnOnce(&[client::Argument<'_>]) -> Result<R, Raised>,
) -> Result<R, Raised> {
    // Taken first, since converting a value runs code that may change the dict.
    let mut entries: Vec<_> = args.iter().take(MOST_ARGUMENTS).collect();
    for (name, value) in &mut entries {
        if text(name).is_none() {
            *name = convert(|| as_text(name))?;
        }
        if number(value).is_none() && text(value).is_none() {
            *value = convert(|| item(value)?.map_or_else(|| as_text(value), Ok))?;
        }
    }
    let arguments = entries.iter().map(|(name, value)| {
        let value = number(value).unwrap_or_else(|| text(value).unwrap_or_default().into());
        client::Argument::new(text(name).unwrap_or_default(), value)
    });
    receive(&arguments.collect::<Vec<_>>())
}

/// Checks that a counter's value is of a numeric type, without reading it.
#[inline(always)]
pub fn numeric<'a>(value: Borrowed<'a, 'a, PyAny>) -> Result<Borrowed<'a, 'a, PyAny>, Raised> {
    // SAFETY: the object is live, and the GIL is held.
    let is_numeric = unsafe { ffi::PyNumber_Check(value.as_ptr()) != 0 };
    if is_numeric { Ok(value) } else { Err(wrong_type("value", "a number", value)) }
}

/// A counter's value: NaN if it holds no single real number.
#[inline(always)]
pub fn sample(value: &Bound<'_, PyAny>) -> Result<Value<'static>, Raised> {
    number(value).map(Ok).unwrap_or_else(|| {
        convert(|| match item(value)?.as_ref().and_then(number) {
            Some(number) => Ok(number),
            None => Ok(attempt(value.py(), value.extract::<f64>())?.unwrap_or(f64::NAN).into()),
        })
    })
}

#[inline(always)]
fn number(value: &Bound<'_, PyAny>) -> Option<Value<'static>> {
    if value.is_instance_of::<PyInt>() {
        if let Ok(flag) = value.cast_exact::<PyBool>() {
            return Some(flag.is_true().into());
        }
        let mut overflow = 0;
        // SAFETY: the object is a live `int`, for which this cannot fail.
        let signed = unsafe { ffi::PyLong_AsLongLongAndOverflow(value.as_ptr(), &mut overflow) };
        return if overflow == 0 {
            Some(signed.into())
        } else {
            slow_path(|_| value.extract::<u64>().ok()).map(Value::from)
        };
    }
    value.cast::<PyFloat>().ok().map(|float| float.value().into())
}

/// The UTF-8 of a `str` that has no lone surrogate.
pub fn text<'a>(value: &'a Bound<'_, PyAny>) -> Option<&'a [u8]> {
    value.cast::<PyString>().ok()?.to_str().ok().map(str::as_bytes)
}

/// The number in a NumPy scalar, or in an array or tensor of one element.
fn item<'py>(value: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
    let py = value.py();
    let is_array = value.get_type().hasattr(intern!(py, "ndim"))?;
    let item = if is_array { attempt(py, value.call_method0(intern!(py, "item")))? } else { None };
    Ok(item.filter(|item| number(item).is_some()))
}

/// `str(value)`, or else the name of its type.
fn as_text<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let text = match attempt(value.py(), value.str())? {
        Some(text) => escape_surrogates(text.as_any().as_borrowed()),
        None => format!("<{}>", value.get_type().name()?),
    };
    Ok(PyString::new(value.py(), &text).into_any())
}

/// The result of a value's own method, unless that failed. `KeyboardInterrupt` and its like go on.
fn attempt<T>(py: Python<'_>, result: PyResult<T>) -> PyResult<Option<T>> {
    result
        .map(Some)
        .or_else(|error| if error.is_instance_of::<PyException>(py) { Ok(None) } else { Err(error) })
}

#[cold]
fn convert<T>(act: impl FnOnce() -> PyResult<T>) -> Result<T, Raised> {
    slow_path(|_| act()).map_err(|error| Raised::by(|| error))
}
