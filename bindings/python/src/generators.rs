//! Generators that yield inside a range.
//!
//! Such a generator takes turns with its consumer, so it has a track for as long as it has such a range.
//! Any other is part of whatever runs it.

use std::collections::BTreeMap;
use std::ffi::c_int;

use mstx_sys::{client, mstxTaskId};
use pyo3::prelude::*;
use pyo3::{ffi, intern};

use crate::guarded::Guarded;
use crate::stacks::{self, Owner};
use crate::thread_state::ThreadState;
use crate::{helpers, tasks};

/// `CO_GENERATOR`, `CO_COROUTINE` and `CO_ASYNC_GENERATOR`.
const SUSPENDING_CODE: c_int = 0x20 | 0x80 | 0x200;

/// By the keys of [`ThreadState::generators`].
static GENERATORS: Guarded<BTreeMap<usize, Generator>> = Guarded::new(BTreeMap::new());

#[derive(Clone, Copy)]
struct Generator {
    track: mstxTaskId,
    open_ranges: usize,
    /// Otherwise any loop that is running was started by the generator, and that loop's tasks are not part of it.
    is_in_loop: bool,
}

/// What may happen to the caller before a range that it starts now has ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Suspension {
    Never,
    Awaits,
    /// The generator with this key may yield.
    Yields(usize),
}

/// Reads the calling code, if it is that of a generator or a coroutine.
pub fn suspension(thread: ThreadState<'_>) -> PyResult<Suspension> {
    let py = thread.py;
    if thread.generators().next().is_none() {
        return Ok(Suspension::Never);
    }
    // SAFETY: the GIL is held. The frame is borrowed or null, and its code is a new reference.
    let (frame, code) = unsafe {
        let Some(frame) = Bound::from_borrowed_ptr_or_opt(py, ffi::PyEval_GetFrame().cast()) else {
            return Ok(Suspension::Never);
        };
        let code = Bound::from_owned_ptr(py, ffi::PyFrame_GetCode(frame.as_ptr().cast()).cast());
        (frame, code)
    };
    if code.getattr(intern!(py, "co_flags"))?.extract::<c_int>()? & SUSPENDING_CODE == 0 {
        return Ok(Suspension::Never);
    }
    Ok(match helpers::get()?.suspension.bind(py).call1((frame,))?.extract::<isize>()? {
        -2 => Suspension::Never,
        -1 => Suspension::Awaits,
        depth => thread.generators().nth(depth.unsigned_abs()).map_or(Suspension::Awaits, Suspension::Yields),
    })
}

/// The key and track of the innermost running generator that has a track.
pub fn current(thread: ThreadState<'_>) -> Option<(usize, mstxTaskId)> {
    GENERATORS.with(thread.py, |known| {
        let is_current = |generator: &&Generator| generator.is_in_loop || !thread.has_loop();
        let mut running = thread.generators().take_while(|_| !known.is_empty());
        running.find_map(|key| Some((key, known.get(&key).filter(is_current)?.track)))
    })
}

/// The track that the running loop was started on.
pub fn around_loop(thread: ThreadState<'_>) -> mstxTaskId {
    GENERATORS.with(thread.py, |known| {
        let mut running = thread.generators().filter_map(|key| known.get(&key));
        running.find(|generator| !generator.is_in_loop).map_or(0, |generator| generator.track)
    })
}

/// Counts a range that a generator is about to start, and returns its track. A new one begins under `outer`.
pub fn add_range(thread: ThreadState<'_>, key: usize, outer: mstxTaskId) -> mstxTaskId {
    let new =
        || Generator { track: tasks::begin_under(outer), open_ranges: 0, is_in_loop: thread.has_loop() };
    GENERATORS.with(thread.py, |known| {
        let generator = known.entry(key).or_insert_with(new);
        generator.open_ranges += 1;
        generator.track
    })
}

/// Undoes [`add_range`]. The last range ends the track.
pub fn remove_range(py: Python<'_>, key: usize) {
    let finished = GENERATORS.with(py, |known| {
        let generator = known.get_mut(&key)?;
        generator.open_ranges -= 1;
        if generator.open_ranges == 0 { known.remove(&key) } else { None }
    });
    if let Some(generator) = finished {
        stacks::forget(py, Owner::Generator(key));
        client::task_end(generator.track);
    }
}

/// Gives a generator's track to the caller, a generator or a coroutine, and returns the caller's key.
pub fn take_over(thread: ThreadState<'_>, from: usize) -> Option<usize> {
    let key = thread.generators().next()?;
    GENERATORS.with(thread.py, |known| {
        let generator = Generator { is_in_loop: thread.has_loop(), ..known.remove(&from)? };
        known.insert(key, generator);
        Some(key)
    })
}
