//! Futures that are tasks, on any executor.

use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::{OwnedRange, Task, Text};

/// Makes a [`Task`] of a future, under the range that is innermost where the method is called.
///
/// ```
/// use mstx::TaskExt;
///
/// async fn handle() {
///     let _request = mstx::owned_range!("request");
///     std::future::ready(()).in_range("a child of request").await;
/// }
/// let to_spawn = handle().in_task();
/// ```
pub trait TaskExt: Future + Sized {
    /// Keeps the future's ranges apart from those of all that runs between its polls.
    #[inline]
    fn in_task(self) -> InTask<Self> {
        InTask::new(self, None)
    }

    /// The same, in one range that lasts from the first poll until the future finishes or is dropped.
    #[inline]
    fn in_range<T: Text>(self, message: T) -> InTask<Self, T> {
        InTask::new(self, Some(message))
    }
}

impl<F: Future> TaskExt for F {}

/// The future that [`TaskExt`] gives.
#[derive(Debug)]
#[must_use = "futures do nothing unless polled"]
pub struct InTask<F, T = &'static str> {
    /// The only pinned field.
    future: ManuallyDrop<F>,
    message: Option<T>,
    range: OwnedRange,
    task: Task,
}

impl<F, T> InTask<F, T> {
    #[inline]
    fn new(future: F, message: Option<T>) -> Self {
        let (range, task) = (OwnedRange::default(), Task::under_current());
        Self { future: ManuallyDrop::new(future), message, range, task }
    }
}

impl<F: Future, T: Text> Future for InTask<F, T> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: `future` is never moved, and is dropped in place.
        let Self { future, message, range, task } = unsafe { self.get_unchecked_mut() };
        let _entered = task.enter();
        if let Some(message) = message.take() {
            *range = crate::range(message).into_owned();
        }
        // SAFETY: as above.
        let poll = unsafe { Pin::new_unchecked(&mut **future) }.poll(context);
        if poll.is_ready() {
            *range = OwnedRange::default();
        }
        poll
    }
}

impl<F, T> Drop for InTask<F, T> {
    #[inline]
    fn drop(&mut self) {
        // What a cancelled future does in its destructors belongs to the task too.
        let _entered = self.task.enter();
        // SAFETY: it is not used again.
        unsafe { ManuallyDrop::drop(&mut self.future) }
    }
}
