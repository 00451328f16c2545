//! The calls about tasks that a front end makes.

use mstx_format::{TaskParent, TrackId};

use super::admission::{self, Verdict};
use super::domains::{Domain, State};
use super::event::{Scope, TaskBegin, TaskEnd};
use super::record::fast_path;
use super::sanitizer::Unobserved;
use super::thread::{Frame, WriterGuard};
use super::{ids, threads};

const NO_SCOPE: Scope = Scope { domain: Domain::DEFAULT, stream: 0 };

/// The range under which a task's own ranges go.
pub enum Parent {
    /// The innermost of the caller's task or thread.
    Current,
    /// The one with this id, if it was recorded.
    Range(u64),
}

/// Returns the new task's id. It has one even if nothing is recorded now, since its later ranges may be.
#[inline(always)]
pub fn create_task(parent: Parent) -> u64 {
    let parent = match parent {
        Parent::Current => TaskParent::Current,
        Parent::Range(id) if id == 0 || ids::is_dropped(id as u32) => TaskParent::None,
        Parent::Range(id) => TaskParent::Range(id as u32),
    };
    match if is_recording() { fast_path(NO_SCOPE, || TaskBegin(parent)) } else { 0 } {
        0 => ids::new_task(),
        task => task,
    }
}

/// Puts the caller's later events on `task`, or with 0 on its thread. Returns what they were on.
#[inline(always)]
pub fn enter_task(task: u64) -> u64 {
    #[inline(never)]
    fn slowly(task: TrackId, frame: Frame) -> TrackId {
        let _unobserved = Unobserved::begin();
        // A signal handler that interrupted a call records nothing, so it needs no task.
        threads::lock_current(frame).map_or(TrackId::THREAD, |mut writer| writer.enter(task))
    }
    let (task, frame) = (TrackId(task), Frame::here());
    match WriterGuard::cached_untimed(frame).filter(|writer| writer.is_established()) {
        Some(mut writer) => writer.enter(task).0,
        None => slowly(task, frame).0,
    }
}

/// Lets a reader forget the task.
#[inline(always)]
pub fn end_task(task: u64) {
    if task != 0 && is_recording() {
        fast_path(NO_SCOPE, || TaskEnd(TrackId(task)));
    }
}

/// A task has no domain, so only the window decides.
#[inline(always)]
fn is_recording() -> bool {
    admission::is_plainly_admitted(State::ON, false)
        .unwrap_or_else(|| admission::judge(State::ON, None) == Verdict::Record)
}
