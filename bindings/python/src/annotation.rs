//! `annotate`, and the context manager that it returns.
//!
//! `annotate` is a function, not the type, because the stable ABI can call a type only through a
//! tuple of arguments.

use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{mem, ptr};

use mstx::{OwnedRange, Stream};
use pyo3::exceptions::PyTypeError;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

use crate::arguments::{self, MessageArgument};
use crate::domain::{Domain, domain};
use crate::events::start;
use crate::fastcall::{Argument, Function, Outcome, Raised, add, none, slow_path};

static TYPE: AtomicPtr<ffi::PyTypeObject> = AtomicPtr::new(ptr::null_mut());

/// The object. `'static` stands for "while the GIL is held", as it is in every slot.
#[repr(C)]
struct Annotation {
    header: PyObject,
    label: Label<'static>,
    open: OpenRanges,
}

struct Label<'py> {
    message: Option<Bound<'py, PyAny>>,
    domain: Option<Bound<'py, Domain>>,
    stream: Stream,
}

impl Label<'_> {
    fn decorate(&self, function: Borrowed<'_, '_, PyAny>) -> Outcome {
        let arguments = (function, &self.message, &self.domain, self.stream.0);
        slow_path(|py| Ok(py.import("mstx._decorator")?.call_method1("decorate", arguments)?.into_ptr()))
            .map_err(|error| Raised::by(|| error))
    }
}

/// The entries that have not exited.
///
/// Threads and tasks may share one annotation and leave it in any order, so overlapping entries are
/// told apart by the frame of their `with`. A lone entry skips that look-up, which allocates.
#[derive(Default)]
struct OpenRanges {
    first: Option<OwnedRange>,
    overlapping: Vec<(*mut ffi::PyFrameObject, OwnedRange)>,
}

impl OpenRanges {
    /// Takes a pointer, since finding the frame can run the garbage collector, and so other threads.
    #[inline(always)]
    unsafe fn push(this: *mut Self, range: OwnedRange) {
        // SAFETY: the GIL is held, and no reference to `this` lives across a call into Python.
        unsafe {
            if (*this).first.is_none() && (*this).overlapping.is_empty() {
                (*this).first = Some(range);
            } else {
                let frame = ffi::PyEval_GetFrame();
                (*this).overlapping.push((frame, range));
            }
        }
    }

    #[inline(always)]
    unsafe fn pop(this: *mut Self) -> Option<OwnedRange> {
        // SAFETY: as in `push`.
        unsafe {
            if (*this).overlapping.is_empty() {
                return (*this).first.take();
            }
            let frame = ffi::PyEval_GetFrame();
            let Self { first, overlapping } = &mut *this;
            match overlapping.iter().rposition(|(entered_in, _)| *entered_in == frame) {
                Some(index) => Some(overlapping.remove(index).1),
                None => first.take().or_else(|| overlapping.pop().map(|(_, range)| range)),
            }
        }
    }
}

struct Annotate;

impl Function<3> for Annotate {
    const NAME: &CStr = c"annotate";
    const DOC: &CStr = c"annotate(message=None, *, domain=None, stream=None)\n--\n\n\
        Record a with block, or each call of a decorated function, as a range.";
    const POSITIONAL: usize = 1;
    const KEYWORDS: &[(&CStr, usize)] = &[(c"domain", 1), (c"message", 0), (c"stream", 2)];

    #[inline(always)]
    fn call([message, in_domain, stream]: [Argument<'_>; 3]) -> Outcome {
        let mut label =
            Label { message: None, domain: domain(in_domain)?, stream: arguments::stream(stream)? };
        if let Some(function) = message.filter(|it| !it.is_exact_instance_of::<PyString>() && is_function(it))
        {
            return label.decorate(function);
        }
        label.message = arguments::message(message)?.0.map(Borrowed::to_owned);
        // SAFETY: the type's instances have the layout of `Annotation`, and null comes with an exception.
        unsafe {
            let object = ffi::PyType_GenericAlloc(TYPE.load(Ordering::Relaxed), 0).cast::<Annotation>();
            if !object.is_null() {
                (&raw mut (*object).label).write(mem::transmute::<Label<'_>, Label<'static>>(label));
                (&raw mut (*object).open).write(OpenRanges::default());
            }
            Ok(object.cast())
        }
    }
}

/// A `classmethod` is not callable, but is decorated like a function.
#[cold]
fn is_function(value: &Bound<'_, PyAny>) -> bool {
    let wraps_function = |py: Python<'_>| value.hasattr(pyo3::intern!(py, "__func__")).unwrap_or(false);
    value.is_callable() || !value.is_none() && slow_path(wraps_function)
}

unsafe extern "C" fn enter(object: *mut PyObject, _: *mut PyObject) -> *mut PyObject {
    let this = object.cast::<Annotation>();
    // SAFETY: CPython holds the GIL, and has checked the object's type.
    unsafe {
        let Label { message, domain, stream } = &(*this).label;
        let message = MessageArgument(message.as_ref().map(Bound::as_borrowed));
        let range = start(domain.as_ref().map(Bound::get), *stream, message);
        OpenRanges::push(&raw mut (*this).open, range.into_owned());
    }
    none().unwrap_or(ptr::null_mut())
}

unsafe extern "C" fn exit(object: *mut PyObject, _: *mut *mut PyObject, _: ffi::Py_ssize_t) -> *mut PyObject {
    // SAFETY: CPython holds the GIL, and has checked the object's type.
    drop(unsafe { OpenRanges::pop(&raw mut (*object.cast::<Annotation>()).open) });
    none().unwrap_or(ptr::null_mut())
}

/// Lets `pickle` and `copy` take an object that keeps an annotation. The copy has no open range.
unsafe extern "C" fn reduce(object: *mut PyObject, _: *mut PyObject) -> *mut PyObject {
    // SAFETY: CPython holds the GIL, and has checked the object's type.
    let Label { message, domain, stream } = unsafe { &(*object.cast::<Annotation>()).label };
    let recipe = slow_path(|py| {
        let rebuild = py.import("mstx._decorator")?.getattr("rebuild")?;
        Ok((rebuild, (message, domain, stream.0)).into_pyobject(py)?.into_ptr())
    });
    recipe.map_err(|error| Raised::by(|| error)).unwrap_or(ptr::null_mut())
}

unsafe extern "C" fn call(
    object: *mut PyObject,
    values: *mut PyObject,
    keywords: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: CPython holds the GIL, and passes an annotation, a tuple, and a dict or null.
    let (label, values, has_keywords) = unsafe {
        let values = Borrowed::from_ptr(Python::assume_attached(), values).cast_unchecked::<PyTuple>();
        (&(*object.cast::<Annotation>()).label, values, !keywords.is_null() && ffi::PyDict_Size(keywords) > 0)
    };
    let outcome = match values.iter_borrowed().next() {
        Some(function) if values.len() == 1 && !has_keywords => label.decorate(function),
        _ => Err(Raised::by(|| PyTypeError::new_err("an annotation takes one function to decorate"))),
    };
    outcome.unwrap_or(ptr::null_mut())
}

unsafe extern "C" fn deallocate(object: *mut PyObject) {
    // SAFETY: CPython holds the GIL, and calls this once. An instance owns a reference to its type.
    unsafe {
        let class = ffi::Py_TYPE(object);
        object.cast::<Annotation>().drop_in_place();
        ffi::PyObject_Free(object.cast());
        ffi::Py_DECREF(class.cast());
    }
}

/// Adds `annotate` and `Annotation` to the module.
pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let method = |name: &'static CStr, ml_meth, ml_flags| ffi::PyMethodDef {
        ml_name: name.as_ptr(),
        ml_meth,
        ml_flags,
        ml_doc: ptr::null(),
    };
    let methods = Box::leak(Box::new([
        method(c"__enter__", ffi::PyMethodDefPointer { PyCFunction: enter }, ffi::METH_NOARGS),
        method(c"__exit__", ffi::PyMethodDefPointer { PyCFunctionFast: exit }, ffi::METH_FASTCALL),
        method(c"__reduce__", ffi::PyMethodDefPointer { PyCFunction: reduce }, ffi::METH_NOARGS),
        ffi::PyMethodDef::zeroed(),
    ]));
    let mut slots = [
        (
            ffi::Py_tp_doc,
            c"What annotate() returns: a context manager and a decorator.".as_ptr() as *mut c_void,
        ),
        (ffi::Py_tp_methods, methods.as_mut_ptr().cast()),
        (ffi::Py_tp_call, call as *mut c_void),
        (ffi::Py_tp_dealloc, deallocate as *mut c_void),
        (0, ptr::null_mut()),
    ]
    .map(|(slot, pfunc)| ffi::PyType_Slot { slot, pfunc });
    let mut specification = ffi::PyType_Spec {
        name: c"mstx.Annotation".as_ptr(),
        basicsize: size_of::<Annotation>() as c_int,
        itemsize: 0,
        flags: (ffi::Py_TPFLAGS_DEFAULT
            | ffi::Py_TPFLAGS_DISALLOW_INSTANTIATION
            | ffi::Py_TPFLAGS_IMMUTABLETYPE) as _,
        slots: slots.as_mut_ptr(),
    };
    // SAFETY: the name and methods live for ever, and the result is a new reference or null.
    let class =
        unsafe { Bound::from_owned_ptr_or_err(module.py(), ffi::PyType_FromSpec(&mut specification))? };
    TYPE.store(class.clone().into_ptr().cast(), Ordering::Relaxed);
    module.add("Annotation", class)?;
    add::<Annotate, _>(module)
}
