//! Puts each event on the track of the task or generator that makes it. Only the collector has tracks.
//!
//! Nothing tells this module when the interpreter switches tasks. So the thread enters a track for one event
//! and leaves it again, unless the event starts a range in which no switch can happen.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mstx::RangeId;
use mstx_sys::{client, mstxTaskId};
use pyo3::prelude::*;

use crate::fastcall::{Raised, attached, slow_path};
use crate::generators::{self, Suspension};
use crate::guarded::Guarded;
use crate::helpers::{self, or_default};
use crate::tasks::{self, Scope};
use crate::thread_state::ThreadState;

/// The open ranges that are not on a thread, by id.
static RANGES: Guarded<BTreeMap<u64, OpenRange>> = Guarded::new(BTreeMap::new());
static LAST_THREAD: AtomicU64 = AtomicU64::new(0);

struct OpenRange {
    track: mstxTaskId,
    scope: Option<Py<Scope>>,
    /// The generator that may yield inside it.
    generator: Option<usize>,
    /// If the thread stays on the track, so that native code's ranges nest in this one: the track to go back to.
    outer_track: Option<mstxTaskId>,
}

/// Adds the functions that decorators use to the module.
pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(take_over, module)?)?;
    module.add_function(wrap_pyfunction!(set_parent, module)?)
}

/// The caller's state, unless its events simply belong to its thread.
#[inline(always)]
fn unless_plain() -> Result<Option<ThreadState<'static>>, Raised> {
    let Some(thread) = client::has_collector().then(|| ThreadState::current(attached())).flatten() else {
        return Ok(None);
    };
    if LAST_THREAD.load(Relaxed) != thread.id() {
        name_thread(thread)?;
    }
    Ok((tasks::are_possible(thread) || thread.generators().next().is_some()).then_some(thread))
}

/// Gives the thread its Python name, before its first event.
#[cold]
fn name_thread(thread: ThreadState<'_>) -> Result<(), Raised> {
    thread_local!(static IS_NAMED: Cell<bool> = const { Cell::new(false) });
    LAST_THREAD.store(thread.id(), Relaxed);
    if IS_NAMED.replace(true) {
        return Ok(());
    }
    or_default(|| helpers::get()?.name_thread.call0(thread.py).map(drop))
}

/// The caller's task and its innermost track.
fn locate(thread: ThreadState<'_>) -> PyResult<(Option<tasks::TaskKey>, Option<mstxTaskId>)> {
    let task = tasks::current(thread)?;
    Ok((task, generators::current(thread).map(|(_, track)| track).or(task.map(|task| task.track))))
}

/// Enters the caller's track, if it has one, and returns the track that the thread was on.
#[inline(never)]
fn enter_current(thread: ThreadState<'_>) -> Result<Option<mstxTaskId>, Raised> {
    Ok(or_default(|| locate(thread))?.1.map(client::task_enter))
}

/// Has `record` make a mark.
#[inline(always)]
pub fn mark(record: impl FnOnce()) -> Result<(), Raised> {
    let previous = match unless_plain()? {
        Some(thread) => enter_current(thread)?,
        None => None,
    };
    record();
    previous.map(client::task_enter);
    Ok(())
}

/// Has `record` start a range. `is_block` says that the caller's `with` block or call will end it.
#[inline(always)]
pub fn start(is_block: bool, record: impl Fn() -> RangeId) -> Result<RangeId, Raised> {
    match unless_plain()? {
        None => Ok(record()),
        Some(thread) => start_on_track(thread, is_block, &record),
    }
}

#[inline(never)]
fn start_on_track(
    thread: ThreadState<'_>,
    is_block: bool,
    record: &dyn Fn() -> RangeId,
) -> Result<RangeId, Raised> {
    let place = or_default(|| Ok(Some((locate(thread)?, generators::suspension(thread)?))))?;
    let Some(((task, track), suspension)) = place else { return Ok(record()) };
    let (track, generator) = match (suspension, track) {
        (Suspension::Yields(key), _) => (generators::add_range(thread, key, track.unwrap_or(0)), Some(key)),
        (_, Some(track)) => (track, None),
        (_, None) => return Ok(record()),
    };
    let previous = client::task_enter(track);
    let id = record();
    let mut range = OpenRange { track, scope: None, generator, outer_track: None };
    if is_block && suspension == Suspension::Never {
        let is_ours = previous == track || task.is_some_and(|task| task.track == previous);
        range.outer_track = Some(if is_ours { previous } else { 0 });
    } else {
        client::task_enter(previous);
    }
    // While a generator is suspended, the context is its consumer's.
    if let Some(task) = task.filter(|_| generator.is_none() && id.0 != 0) {
        range.scope = slow_path(|_| tasks::open_scope(thread, task, id).unwrap_or_default());
    }
    // A range that the collector left out has no id to end it by.
    let unused =
        if id.0 == 0 { Some(range) } else { RANGES.with(thread.py, |open| open.insert(id.0, range)) };
    if let Some(range) = unused {
        close(thread, range);
    }
    Ok(id)
}

/// Call before ending a range.
#[inline(always)]
pub fn before_end(id: RangeId) {
    #[inline(never)]
    fn look_up(py: Python<'_>, id: RangeId) -> Option<()> {
        close(ThreadState::current(py)?, RANGES.with(py, |open| open.remove(&id.0))?);
        None
    }
    if !RANGES.with(attached(), |open| open.is_empty()) {
        look_up(attached(), id);
    }
}

fn close(thread: ThreadState<'_>, range: OpenRange) {
    if let Some(outer_track) = range.outer_track {
        let current = client::task_enter(outer_track);
        if current != range.track {
            client::task_enter(current);
        }
    }
    if let Some(scope) = range.scope {
        slow_path(|_| drop(tasks::close_scope(thread, scope)));
    }
    if let Some(key) = range.generator {
        generators::remove_range(thread.py, key);
    }
}

/// Lets go of the scope of a range whose task is over.
pub fn forget(py: Python<'_>, id: RangeId) {
    let is_yielding = |range: &OpenRange| range.generator.is_some();
    drop(
        RANGES.with(
            py,
            |open| if open.get(&id.0).is_some_and(is_yielding) { None } else { open.remove(&id.0) },
        ),
    );
}

/// Give the track of a generator's range to the caller, a generator or a coroutine.
#[pyfunction]
fn take_over(py: Python<'_>, range_id: u64) {
    RANGES.with(py, |open| {
        let key = open.get_mut(&range_id)?.generator.as_mut()?;
        *key = generators::take_over(ThreadState::current(py)?, *key)?;
        Some(())
    });
}

/// Say whether a generator's range is the parent of the tasks that the caller makes from now on.
#[pyfunction]
fn set_parent(py: Python<'_>, range_id: u64, is_parent: bool) -> PyResult<()> {
    let take = |range: &mut OpenRange| range.generator.map(|_| range.scope.take());
    let Some(scope) = RANGES.with(py, |open| open.get_mut(&range_id).and_then(take)) else { return Ok(()) };
    let Some(thread) = ThreadState::current(py) else { return Ok(()) };
    if let Some(scope) = scope {
        tasks::close_scope(thread, scope)?;
    }
    if is_parent && let Some(task) = tasks::current(thread)? {
        let mut scope = tasks::open_scope(thread, task, RangeId(range_id))?;
        RANGES.with(py, |open| open.get_mut(&range_id).map(|range| range.scope = scope.take()));
    }
    Ok(())
}
