//! Messages, streams and ids, checked alike with a tool and without.

use std::ffi::CStr;
use std::{ptr, slice};

use mstx::tool::Message;
use mstx::{RangeId, Stream, Text};
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyInt, PyString};

use crate::fastcall::{Argument, Raised};

/// A `str`, or `None` for the null message. It is encoded only when a tool asks for it.
#[derive(Clone, Copy)]
pub struct MessageArgument<'a>(pub Argument<'a>);

/// Reads a `str` or `None`.
#[inline(always)]
pub fn message(argument: Argument<'_>) -> Result<MessageArgument<'_>, Raised> {
    match argument {
        Some(value) if value.is_exact_instance_of::<PyString>() => Ok(MessageArgument(argument)),
        Some(value) if value.is_none() => Ok(MessageArgument(None)),
        Some(value) if !value.is_instance_of::<PyString>() => {
            Err(wrong_type("message", "a str or None", value))
        }
        _ => Ok(MessageArgument(argument)),
    }
}

impl Text for MessageArgument<'_> {
    #[inline(always)]
    fn lend<R>(&self, receive: impl FnOnce(Message<'_>) -> R) -> R {
        // SAFETY: null is the null message. Otherwise the GIL is held, and the `str` keeps its UTF-8,
        // which ends in a NUL, for as long as it lives.
        unsafe {
            let Some(text) = self.0 else { return receive(Message::from_ptr(ptr::null())) };
            let mut length = 0;
            let utf8 = ffi::PyUnicode_AsUTF8AndSize(text.as_ptr(), &mut length);
            if utf8.is_null() {
                ffi::PyErr_Clear();
                escape_surrogates(text).lend(receive)
            } else if CStr::from_ptr(utf8).count_bytes() == length as usize {
                receive(Message::from_ptr(utf8))
            } else {
                String::from_utf8_lossy(slice::from_raw_parts(utf8.cast(), length as usize)).lend(receive)
            }
        }
    }
}

/// The text of a `str`, with each lone surrogate written as `\udc80` is.
#[cold]
pub fn escape_surrogates(text: Borrowed<'_, '_, PyAny>) -> String {
    // SAFETY: the result is a new reference, or null with an exception.
    let encoded = unsafe {
        let bytes =
            ffi::PyUnicode_AsEncodedString(text.as_ptr(), c"utf-8".as_ptr(), c"backslashreplace".as_ptr());
        Bound::from_owned_ptr_or_err(text.py(), bytes)
    };
    let bytes = encoded.as_ref().ok().and_then(|bytes| bytes.cast::<PyBytes>().ok());
    bytes.map(|bytes| String::from_utf8_lossy(bytes.as_bytes()).into_owned()).unwrap_or_default()
}

/// Reads an `int` or `None`.
#[inline(always)]
pub fn stream(argument: Argument<'_>) -> Result<Stream, Raised> {
    match argument.filter(|value| !value.is_none()) {
        None => Ok(Stream::HOST),
        Some(value) if value.is_instance_of::<PyInt>() => word("stream", value).map(Stream),
        Some(value) => Err(wrong_type("stream", "an int or None", value)),
    }
}

/// Reads an `int`, or what stands for one, as NumPy's integers do.
#[inline(always)]
pub fn range_id(argument: Argument<'_>) -> Result<RangeId, Raised> {
    let Some(value) = argument else { return Ok(RangeId(0)) };
    if value.is_exact_instance_of::<PyInt>() {
        return word("range id", value).map(RangeId);
    }
    // SAFETY: the object is live, and `PyNumber_Index` gives a new reference or null.
    let index = unsafe {
        if ffi::PyIndex_Check(value.as_ptr()) == 0 {
            return Err(wrong_type("range id", "an int", value));
        }
        Bound::from_owned_ptr_or_opt(value.py(), ffi::PyNumber_Index(value.as_ptr())).ok_or(Raised)?
    };
    word("range id", index.as_borrowed()).map(RangeId)
}

/// An `int` of 64 bits, signed or not, since ctypes gives either.
#[inline(always)]
fn word(parameter: &str, value: Borrowed<'_, '_, PyAny>) -> Result<u64, Raised> {
    // SAFETY: the object is a live `int`, and the GIL is held.
    unsafe {
        let word = ffi::PyLong_AsVoidPtr(value.as_ptr());
        if word.is_null() && !ffi::PyErr_Occurred().is_null() {
            ffi::PyErr_Clear();
            return Err(Raised::by(|| PyOverflowError::new_err(format!("{parameter} must fit in 64 bits"))));
        }
        Ok(word as u64)
    }
}

/// Raises the `TypeError` for one argument.
#[cold]
pub fn wrong_type(parameter: &str, wanted: &str, value: Borrowed<'_, '_, PyAny>) -> Raised {
    Raised::by(|| match value.get_type().name() {
        Ok(given) => PyTypeError::new_err(format!("{parameter} must be {wanted}, not {given}")),
        Err(error) => error,
    })
}
