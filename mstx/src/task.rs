//! Tasks: work whose ranges nest among themselves, on whichever thread it runs.

use std::marker::PhantomData;

use mstx_sys::{MSTX_PARENT_CURRENT, client, mstxTaskId};

use crate::{RangeId, is_attached};

/// Work that takes turns with other work on a thread, or moves between threads. It ends when it is dropped.
///
/// Futures have [`TaskExt`](crate::TaskExt). Under a tool other than the collector, a task does nothing.
///
/// ```
/// let _request = mstx::range!("request");
/// let task = mstx::Task::under_current();
/// std::thread::spawn(move || {
///     let _entered = task.enter();
///     let _work = mstx::range!("a child of request");
/// });
/// ```
#[derive(Debug)]
pub struct Task(pub(crate) mstxTaskId);

impl Task {
    /// A task whose outermost ranges are children of the caller's innermost range.
    #[inline]
    pub fn under_current() -> Self {
        Self::under(RangeId(MSTX_PARENT_CURRENT))
    }

    /// A task whose outermost ranges are children of `parent`, or with id 0 of nothing.
    #[inline]
    pub fn under(parent: RangeId) -> Self {
        Self(if is_attached() { client::task_create(parent.0) } else { 0 })
    }

    /// Puts this thread's marks and ranges in the task, until the result is dropped.
    #[inline]
    pub fn enter(&self) -> Entered<'_> {
        Entered { previous: self.is_real().then(|| client::task_enter(self.0)), task: PhantomData }
    }

    #[inline(always)]
    fn is_real(&self) -> bool {
        !cfg!(feature = "disabled") && self.0 != 0
    }
}

impl Drop for Task {
    #[inline]
    fn drop(&mut self) {
        if self.is_real() {
            client::task_end(self.0);
        }
    }
}

/// A thread's stay in a [`Task`]. Drop these in the reverse of their order, and before any `.await`.
#[derive(Debug)]
#[must_use = "the thread leaves the task when this is dropped"]
pub struct Entered<'a> {
    previous: Option<mstxTaskId>,
    task: PhantomData<(&'a Task, *const ())>,
}

impl Drop for Entered<'_> {
    #[inline]
    fn drop(&mut self) {
        self.previous.map(client::task_enter);
    }
}
