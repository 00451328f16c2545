//! CPython's cheapest calling convention that has keywords: an array of arguments, and no tuple.

use std::ffi::CStr;
use std::{ptr, slice};

use pyo3::exceptions::PyTypeError;
use pyo3::ffi;
use pyo3::prelude::*;

/// An argument, if it was given.
pub type Argument<'a> = Option<Borrowed<'a, 'a, PyAny>>;

/// A Python exception has been set. Unlike `PyErr`, this costs the fast path nothing.
pub struct Raised;

impl Raised {
    /// Sets the exception that `error` makes.
    #[cold]
    #[inline(never)]
    pub fn by(error: impl FnOnce() -> PyErr) -> Self {
        slow_path(|py| error().restore(py));
        Self
    }
}

/// Tells pyo3 that the GIL is held. Unaware of that, it would put off freeing what `act` drops.
pub fn slow_path<R>(act: impl for<'py> FnOnce(Python<'py>) -> R) -> R {
    // SAFETY: only function bodies call this, and they hold the GIL. The checked form would panic in
    // a `__del__` that runs while the interpreter shuts down.
    unsafe { Python::attach_unchecked(act) }
}

/// A new reference, or an exception.
pub type Outcome = Result<*mut ffi::PyObject, Raised>;

/// A function with `N` parameters, all optional.
pub trait Function<const N: usize> {
    /// Its name in Python.
    const NAME: &CStr;
    /// Its signature, in the form that `inspect` reads, then its documentation.
    const DOC: &CStr;
    /// How many parameters may be given by position.
    const POSITIONAL: usize = N;
    /// Each keyword, and the parameter that it sets.
    const KEYWORDS: &[(&CStr, usize)] = &[];

    /// The body. It must not panic.
    fn call(arguments: [Argument<'_>; N]) -> Outcome;
}

/// Adds the function `F` to the module.
pub fn add<F: Function<N>, const N: usize>(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let definition = Box::leak(Box::new(ffi::PyMethodDef {
        ml_name: F::NAME.as_ptr(),
        ml_meth: ffi::PyMethodDefPointer { PyCFunctionFastWithKeywords: entry::<F, N> },
        ml_flags: ffi::METH_FASTCALL | ffi::METH_KEYWORDS,
        ml_doc: F::DOC.as_ptr(),
    }));
    let module_name = module.name()?;
    // SAFETY: the definition lives for ever, and the result is a new reference or null.
    let function = unsafe {
        let function = ffi::PyCFunction_NewEx(definition, module.as_ptr(), module_name.as_ptr());
        Bound::from_owned_ptr_or_err(module.py(), function)?
    };
    module.add(&*F::NAME.to_string_lossy(), function)
}

/// The proof that the GIL is held.
#[inline(always)]
pub fn attached() -> Python<'static> {
    // SAFETY: only function bodies call this, and they hold the GIL.
    unsafe { Python::assume_attached() }
}

/// `None`.
#[inline(always)]
pub fn none() -> Outcome {
    Ok(attached().None().into_ptr())
}

/// An `int`.
#[inline(always)]
pub fn integer(value: u64) -> Outcome {
    // SAFETY: only function bodies call this, and they hold the GIL. Null comes with an exception.
    Ok(unsafe { ffi::PyLong_FromUnsignedLongLong(value) })
}

unsafe extern "C" fn entry<F: Function<N>, const N: usize>(
    _module: *mut ffi::PyObject,
    values: *const *mut ffi::PyObject,
    positional: ffi::Py_ssize_t,
    keywords: *mut ffi::PyObject,
) -> *mut ffi::PyObject {
    let positional = positional as usize;
    // SAFETY: CPython holds the GIL, and passes `positional` objects, then one for each keyword.
    let outcome = unsafe {
        let py = Python::assume_attached();
        let borrow = |value| Borrowed::from_ptr_or_opt(py, value);
        if keywords.is_null() && positional <= F::POSITIONAL {
            F::call(std::array::from_fn(|at| if at < positional { borrow(*values.add(at)) } else { None }))
        } else {
            bind::<F, N>(values, positional, keywords).and_then(|bound| F::call(bound.map(borrow)))
        }
    };
    outcome.unwrap_or(ptr::null_mut())
}

/// Puts each argument in its parameter's place.
#[inline(never)]
unsafe fn bind<F: Function<N>, const N: usize>(
    values: *const *mut ffi::PyObject,
    positional: usize,
    keywords: *mut ffi::PyObject,
) -> Result<[*mut ffi::PyObject; N], Raised> {
    let refuse = |problem: String| {
        Raised::by(|| PyTypeError::new_err(format!("{}() {problem}", F::NAME.to_string_lossy())))
    };
    if positional > F::POSITIONAL {
        return Err(refuse(format!(
            "takes at most {} by position, but got {positional} arguments",
            F::POSITIONAL
        )));
    }
    let mut bound = [ptr::null_mut(); N];
    // SAFETY: the arguments are those of `entry`, where `keywords` is by now a tuple of `str`.
    unsafe {
        for (at, place) in bound.iter_mut().enumerate().take(positional) {
            *place = *values.add(at);
        }
        for at in 0..ffi::PyTuple_Size(keywords) {
            let mut length = 0;
            let text = ffi::PyUnicode_AsUTF8AndSize(ffi::PyTuple_GetItem(keywords, at), &mut length);
            if text.is_null() {
                return Err(Raised);
            }
            let keyword = slice::from_raw_parts(text.cast::<u8>(), length as usize);
            let shown = || String::from_utf8_lossy(keyword);
            match F::KEYWORDS.iter().find(|(known, _)| known.to_bytes() == keyword) {
                Some(&(_, place)) if bound[place].is_null() => {
                    bound[place] = *values.add(positional + at as usize)
                }
                Some(_) => return Err(refuse(format!("got multiple values for argument {:?}", shown()))),
                None => return Err(refuse(format!("got an unexpected keyword argument {:?}", shown()))),
            }
        }
    }
    Ok(bound)
}
