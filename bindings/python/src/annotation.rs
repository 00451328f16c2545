//! `annotate`, and the context manager that it returns.
//!
//! `annotate` is a function, not the type, because the stable ABI can call a type only through a
//! tuple of arguments.

use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{mem, ptr};

use mstx::RangeId;
use pyo3::exceptions::PyTypeError;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

use crate::events::{self, Event};
use crate::fastcall::{Argument, Function, Outcome, Raised, add, none, slow_path};

static TYPE: AtomicPtr<ffi::PyTypeObject> = AtomicPtr::new(ptr::null_mut());

/// The object. `'static` stands for "while the GIL is held", as it is in every slot.
#[repr(C)]
struct Annotation {
    header: PyObject,
    event: Event<'static>,
    /// Keeps what `event` borrows.
    message: Option<Bound<'static, PyAny>>,
    open: OpenRanges,
}

fn decorate(event: &Event<'_>, function: Borrowed<'_, '_, PyAny>) -> Outcome {
    let arguments = (function, event.message.0, event.stream.0, &event.domain, &event.args);
    slow_path(|py| Ok(py.import("mstx._decorator")?.call_method1("decorate", arguments)?.into_ptr()))
        .map_err(|error| Raised::by(|| error))
}

/// The entries that have not exited.
///
/// Threads and tasks may share one annotation and leave it in any order, so overlapping entries are
/// told apart by the frame of their `with`. A lone entry skips that look-up, which allocates.
#[derive(Default)]
struct OpenRanges {
    first: Option<RangeId>,
    overlapping: Vec<(*mut ffi::PyFrameObject, RangeId)>,
}

impl OpenRanges {
    /// Takes a pointer, since finding the frame can run the garbage collector, and so other threads.
    #[inline(always)]
    unsafe fn push(this: *mut Self, range: RangeId) {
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
    unsafe fn pop(this: *mut Self) -> Option<RangeId> {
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

impl Function<4> for Annotate {
    const NAME: &CStr = c"annotate";
    const DOC: &CStr = c"annotate(message=None, *, domain=None, stream=None, args=None)\n--\n\n\
        Record a with block, or each call of a decorated function, as a range.";
    const POSITIONAL: usize = 1;
    const KEYWORDS: &[(&CStr, usize)] = Event::KEYWORDS;

    #[inline(always)]
    fn call([message, stream, domain, args]: [Argument<'_>; 4]) -> Outcome {
        if let Some(function) = message.filter(|it| !it.is_exact_instance_of::<PyString>() && is_function(it))
        {
            return decorate(&Event::read([None, stream, domain, args])?, function);
        }
        let event = Event::read([message, stream, domain, args])?;
        // SAFETY: the type's instances have the layout of `Annotation`, and null comes with an exception.
        unsafe {
            let object = ffi::PyType_GenericAlloc(TYPE.load(Ordering::Relaxed), 0).cast::<Annotation>();
            if !object.is_null() {
                let event = mem::transmute::<Event<'_>, Event<'static>>(event);
                (&raw mut (*object).message).write(event.message.0.map(Borrowed::to_owned));
                (&raw mut (*object).event).write(event);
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
        let Ok(range) = (*this).event.start(true) else { return ptr::null_mut() };
        OpenRanges::push(&raw mut (*this).open, range);
    }
    none().unwrap_or(ptr::null_mut())
}

unsafe extern "C" fn exit(object: *mut PyObject, _: *mut *mut PyObject, _: ffi::Py_ssize_t) -> *mut PyObject {
    // SAFETY: CPython holds the GIL, and has checked the object's type.
    unsafe { end_one(object.cast()) };
    none().unwrap_or(ptr::null_mut())
}

/// Ends the caller's entry, and returns whether there was one.
#[inline(always)]
unsafe fn end_one(this: *mut Annotation) -> bool {
    // SAFETY: the caller holds the GIL, and the annotation is live.
    let (range, domain) = unsafe { (OpenRanges::pop(&raw mut (*this).open), &(*this).event.domain) };
    range.map(|range| events::end(domain.as_ref().map(Bound::get), range)).is_some()
}

/// Lets `pickle` and `copy` take an object that keeps an annotation. The copy has no open range.
unsafe extern "C" fn reduce(object: *mut PyObject, _: *mut PyObject) -> *mut PyObject {
    // SAFETY: CPython holds the GIL, and has checked the object's type.
    let Event { message, stream, domain, args } = unsafe { &(*object.cast::<Annotation>()).event };
    let recipe = slow_path(|py| {
        let rebuild = py.import("mstx._decorator")?.getattr("rebuild")?;
        Ok((rebuild, (message.0, stream.0, domain, args)).into_pyobject(py)?.into_ptr())
    });
    recipe.map_err(|error| Raised::by(|| error)).unwrap_or(ptr::null_mut())
}

unsafe extern "C" fn call(
    object: *mut PyObject,
    values: *mut PyObject,
    keywords: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: CPython holds the GIL, and passes an annotation, a tuple, and a dict or null.
    let (event, values, has_keywords) = unsafe {
        let values = Borrowed::from_ptr(Python::assume_attached(), values).cast_unchecked::<PyTuple>();
        (&(*object.cast::<Annotation>()).event, values, !keywords.is_null() && ffi::PyDict_Size(keywords) > 0)
    };
    let outcome = match values.iter_borrowed().next() {
        Some(function) if values.len() == 1 && !has_keywords => decorate(event, function),
        _ => Err(Raised::by(|| PyTypeError::new_err("an annotation takes one function to decorate"))),
    };
    outcome.unwrap_or(ptr::null_mut())
}

/// For an annotation that is freed before it has exited, perhaps while an exception is on its way.
#[cold]
unsafe fn end_all(this: *mut Annotation) {
    let [mut class, mut value, mut traceback] = [ptr::null_mut(); 3];
    // SAFETY: the caller holds the GIL, and the annotation is live. The exception is put back as it was.
    #[allow(deprecated, reason = "its successor needs Python 3.12")]
    unsafe {
        ffi::PyErr_Fetch(&mut class, &mut value, &mut traceback);
        while end_one(this) {}
        ffi::PyErr_Restore(class, value, traceback);
    }
}

unsafe extern "C" fn deallocate(object: *mut PyObject) {
    // SAFETY: CPython holds the GIL, and calls this once. An instance owns a reference to its type.
    unsafe {
        let (this, class) = (object.cast::<Annotation>(), ffi::Py_TYPE(object));
        if (*this).open.first.is_some() || !(*this).open.overlapping.is_empty() {
            end_all(this);
        }
        this.drop_in_place();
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
