//! The tasks of event loops, and the work that they hand to threads.
//!
//! A task is an `asyncio.Task`, or else a `contextvars.Context`, of which trio's tasks and the calls of
//! `to_thread` each have their own. It gets a track at its first event, and the track ends when the object is
//! freed. Whatever makes a task copies the current context, so a context variable that holds the innermost
//! open range tells the new task its parent.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use mstx::RangeId;
use mstx_sys::{MSTX_PARENT_CURRENT, client, mstxTaskId};
use pyo3::prelude::*;
use pyo3::types::PyWeakrefReference;
use pyo3::{ffi, intern};

use crate::guarded::Guarded;
use crate::thread_state::ThreadState;
use crate::{garbage, generators, helpers, stacks, tracks};

/// By the address of the object.
static TASKS: Guarded<BTreeMap<usize, Task>> = Guarded::new(BTreeMap::new());
static LIVE_SCOPES: AtomicUsize = AtomicUsize::new(0);

struct Task {
    track: mstxTaskId,
    /// Its callback ends the task.
    _watcher: Py<PyWeakrefReference>,
    inherited: Option<Py<Scope>>,
    /// The outermost first.
    open: Vec<Py<Scope>>,
}

/// Names a task that was live when it was looked up.
#[derive(Clone, Copy)]
pub struct TaskKey {
    pub address: usize,
    pub track: mstxTaskId,
}

/// A range, as the parent of the tasks that are made in it.
#[pyclass(frozen, module = "mstx._native")]
pub struct Scope {
    range: RangeId,
    owner: TaskKey,
    /// Where the variable was set.
    context: Py<PyWeakrefReference>,
    /// An empty child of the range. A reader forgets a range once it has ended, but not a live task's parent,
    /// so a task that first runs after that end takes its parent from this one.
    anchor: AtomicU64,
}

impl Drop for Scope {
    fn drop(&mut self) {
        LIVE_SCOPES.fetch_sub(1, Relaxed);
        client::task_end(*self.anchor.get_mut());
    }
}

/// The callback of a task's weak reference.
#[pyclass(frozen, module = "mstx._native")]
struct Ending(usize);

#[pymethods]
impl Ending {
    fn __call__(&self, py: Python<'_>, _reference: &Bound<'_, PyAny>) {
        let Some(task) = TASKS.with(py, |tasks| tasks.remove(&self.0)) else { return };
        for scope in &task.open {
            anchor(scope.get());
            tracks::forget(py, scope.get().range);
        }
        stacks::forget(py, stacks::Owner::Task(self.0));
        client::task_end(task.track);
    }
}

/// Whether the caller may be in a task.
#[inline(always)]
pub fn are_possible(thread: ThreadState<'_>) -> bool {
    thread.has_loop() || LIVE_SCOPES.load(Relaxed) != 0
}

/// The task that the caller is in, which begins now if it is new.
pub fn current(thread: ThreadState<'_>) -> PyResult<Option<TaskKey>> {
    let Some(context) = are_possible(thread).then(|| thread.context()).flatten() else { return Ok(None) };
    let (py, helpers) = (thread.py, helpers::get()?);
    let scope = || helpers.get_scope.bind(py).call0().map(|scope| scope.cast_into::<Scope>().ok());
    let object = if thread.has_loop() {
        Some(helpers.asyncio_task.bind(py).call0()?).filter(|task| !task.is_none())
    } else if scope()?.is_none() {
        return Ok(None);
    } else {
        None
    };
    let object = object.as_ref().unwrap_or(&context);
    let address = object.as_ptr().addr();
    if let Some(track) = TASKS.with(py, |tasks| Some(tasks.get(&address)?.track)) {
        return Ok(Some(TaskKey { address, track }));
    }
    let watcher = PyWeakrefReference::new_with(object, Ending(address))?.unbind();
    let inherited = scope()?.and_then(|scope| {
        // Tasks that were given one context are siblings.
        if scope.get().context.bind(py).upgrade().is_some_and(|it| it.is(&context)) {
            with_task(py, scope.get().owner, |owner| Some(owner.inherited.as_ref()?.clone_ref(py)))
        } else {
            Some(scope.unbind())
        }
    });
    let track = match inherited.as_ref().map(|scope| (scope.get().range, scope.get().anchor.load(Relaxed))) {
        Some((range, 0)) => client::task_create(range.0),
        Some((_, anchor)) => begin_under(anchor),
        None => begin_under(generators::around_loop(thread)),
    };
    let task = Task { track, _watcher: watcher, inherited, open: Vec::new() };
    TASKS.with(py, |tasks| tasks.insert(address, task));
    Ok(Some(TaskKey { address, track }))
}

/// Begins a track whose parent is the range that is innermost on another.
pub fn begin_under(track: mstxTaskId) -> mstxTaskId {
    let previous = client::task_enter(track);
    let new = client::task_create(MSTX_PARENT_CURRENT);
    client::task_enter(previous);
    new
}

fn with_task<R>(py: Python<'_>, key: TaskKey, act: impl FnOnce(&mut Task) -> Option<R>) -> Option<R> {
    TASKS.with(py, |tasks| tasks.get_mut(&key.address).filter(|task| task.track == key.track).and_then(act))
}

/// Makes a range the parent of the tasks that `owner`, the caller, makes from now on.
pub fn open_scope(thread: ThreadState<'_>, owner: TaskKey, range: RangeId) -> PyResult<Option<Py<Scope>>> {
    let (py, Some(context)) = (thread.py, thread.context()) else { return Ok(None) };
    if garbage::may_be_interrupting(py)? {
        return Ok(None);
    }
    let context = PyWeakrefReference::new(&context)?.unbind();
    LIVE_SCOPES.fetch_add(1, Relaxed);
    let scope = Py::new(py, Scope { range, owner, context, anchor: AtomicU64::new(0) })?;
    helpers::get()?.set_scope.call1(py, (&scope,))?;
    with_task(py, owner, |task| {
        task.open.push(scope.clone_ref(py));
        Some(())
    });
    Ok(Some(scope))
}

/// Undoes [`open_scope`], from any task or thread, while the range is still open.
pub fn close_scope(thread: ThreadState<'_>, scope: Py<Scope>) -> PyResult<()> {
    let py = thread.py;
    let innermost = with_task(py, scope.get().owner, |task| {
        // The caller's reference outlives this one.
        task.open.remove(task.open.iter().rposition(|it| it.is(&scope))?);
        Some(task.open.last().or(task.inherited.as_ref()).map(|it| it.clone_ref(py)))
    });
    if let (Some(innermost), Some(context)) = (innermost, scope.get().context.bind(py).upgrade())
        && !garbage::may_be_interrupting(py)?
    {
        let set_scope = &helpers::get()?.set_scope;
        if thread.context().is_some_and(|current| current.is(&context)) {
            set_scope.call1(py, (innermost,))?;
        } else {
            // This fails if the owner is running on another thread. It then sets the variable at its next range.
            let _ = context.call_method1(intern!(py, "run"), (set_scope, innermost));
        }
    }
    // SAFETY: the object is live. Any other reference to it is from a copy of the context.
    if unsafe { ffi::Py_REFCNT(scope.as_ptr()) } > 1 {
        anchor(scope.get());
    }
    Ok(())
}

fn anchor(scope: &Scope) {
    if scope.anchor.load(Relaxed) == 0 {
        scope.anchor.store(client::task_create(scope.range.0), Relaxed);
    }
}
