//! What the interpreter is running on this thread: an event loop, a context, generators.
//!
//! Asking through Python would cost every event more than recording it does, so three fields of
//! `PyThreadState` are read directly. The stable ABI does not say where they are. [`locate_fields`] finds
//! them by their values, and where it cannot, there is no [`ThreadState`] and ranges stay on their threads.

use std::ops::Range;
use std::sync::OnceLock;
use std::{iter, ptr};

use pyo3::ffi;
use pyo3::prelude::*;

/// No `PyThreadState` since 3.10 is shorter.
const SEARCHED_WORDS: usize = 35;

static FIELDS: OnceLock<Fields> = OnceLock::new();

/// Positions, in words.
struct Fields {
    context: usize,
    /// `async_gen_firstiter`, which every event loop sets while it runs.
    loop_hook: usize,
    /// `exc_info`: a list with an item inside each running generator or coroutine, then the thread's own.
    exceptions: usize,
    /// In such an item, `previous_item`.
    previous: usize,
}

/// The calling thread's state.
#[derive(Clone, Copy)]
pub struct ThreadState<'py> {
    pub py: Python<'py>,
    address: usize,
    fields: &'static Fields,
}

/// # Safety
///
/// The word must be readable.
#[inline(always)]
unsafe fn word(address: usize, position: usize) -> usize {
    // SAFETY: the caller vouches for it.
    unsafe { *ptr::with_exposed_provenance::<usize>(address).add(position) }
}

impl<'py> ThreadState<'py> {
    #[inline(always)]
    pub fn current(py: Python<'py>) -> Option<Self> {
        // SAFETY: the GIL is held.
        let address = unsafe { ffi::PyThreadState_Get() }.expose_provenance();
        Some(Self { py, address, fields: FIELDS.get()? })
    }

    /// A number that no other thread has had.
    #[inline(always)]
    pub fn id(self) -> u64 {
        // SAFETY: the state is live.
        unsafe { ffi::PyThreadState_GetID(ptr::with_exposed_provenance_mut(self.address)) as u64 }
    }

    #[inline(always)]
    fn field(self, position: usize) -> usize {
        // SAFETY: the position was found in a thread state.
        unsafe { word(self.address, position) }
    }

    #[inline(always)]
    pub fn has_loop(self) -> bool {
        self.field(self.fields.loop_hook) != 0
    }

    /// The `contextvars.Context` in use. A thread has none until it needs one.
    pub fn context(self) -> Option<Bound<'py, PyAny>> {
        let context = ptr::with_exposed_provenance_mut(self.field(self.fields.context));
        // SAFETY: the field is null, or owns a reference.
        unsafe { Bound::from_borrowed_ptr_or_opt(self.py, context) }
    }

    /// A key for each generator and coroutine that is running, from the innermost. It is theirs for life.
    #[inline(always)]
    pub fn generators(self) -> impl Iterator<Item = usize> {
        let (mut next, previous) = (self.field(self.fields.exceptions), self.fields.previous);
        iter::from_fn(move || {
            let item = next;
            // SAFETY: the list's items are live while the caller runs, and only the last has no previous one.
            next = Some(unsafe { word(item, previous) }).filter(|&previous| previous != 0)?;
            Some(item)
        })
    }
}

/// The memory of a generator, less its frame.
fn extent(generator: &Bound<'_, PyAny>) -> PyResult<Range<usize>> {
    let start = generator.as_ptr().expose_provenance();
    Ok(start..start + generator.get_type().getattr("__basicsize__")?.extract::<usize>()?)
}

/// Find the fields by these values, and return whether all were found.
///
/// The caller is the generator `inner`, which is handling `error` and was resumed by `outer`.
#[pyfunction]
pub fn locate_fields(
    context: &Bound<'_, PyAny>,
    loop_hook: &Bound<'_, PyAny>,
    error: &Bound<'_, PyAny>,
    inner: &Bound<'_, PyAny>,
    outer: &Bound<'_, PyAny>,
) -> PyResult<bool> {
    let (inner, outer) = (extent(inner)?, extent(outer)?);
    // Before 3.11 an item has the exception's type before it and its traceback after it.
    let (value, previous) = if error.py().version_info() < (3, 11) { (1, 3) } else { (0, 1) };
    // SAFETY: the GIL is held.
    let state = unsafe { ffi::PyThreadState_Get() }.expose_provenance();
    // SAFETY: the words are within the state.
    let find =
        |is_it: &dyn Fn(usize) -> bool| (0..SEARCHED_WORDS).find(|&at| is_it(unsafe { word(state, at) }));
    let is_item = |item: usize| {
        let is_inside = inner.contains(&item) && inner.contains(&(item + previous * size_of::<usize>()));
        // SAFETY: both words are within the generator.
        is_inside
            && unsafe { word(item, value) == error.as_ptr().addr() && outer.contains(&word(item, previous)) }
    };
    let found = (
        find(&|it| it == context.as_ptr().addr()),
        find(&|it| it == loop_hook.as_ptr().addr()),
        find(&is_item),
    );
    if let (Some(context), Some(loop_hook), Some(exceptions)) = found {
        FIELDS.get_or_init(|| Fields { context, loop_hook, exceptions, previous });
    }
    Ok(FIELDS.get().is_some())
}
