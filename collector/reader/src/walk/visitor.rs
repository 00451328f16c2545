//! What a walk tells its visitor.

use std::fmt;

use crate::{Arguments, MemoryEvent, Process, ThreadId, Timestamp, Value};

/// What a mark or range is called. Bytes that are not UTF-8 have become U+FFFD.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name<'a> {
    /// The domain's name.
    pub domain: &'a str,
    /// The message.
    pub text: &'a str,
    /// The row that it counts in: `text`, unless the walk's [`Naming`](crate::Naming) joins it with other names.
    pub group: &'a str,
    /// The stream's value, if one was passed.
    pub stream: Option<u64>,
    /// The message was longer than 64 KiB, and this is its start.
    pub is_cut: bool,
}

/// A track that is not a thread: an async task, or a device's stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Task {
    /// Distinct in its process.
    pub id: u64,
    /// The device, if it is a stream.
    pub device: Option<u32>,
}

impl Task {
    /// Distinct in the job.
    pub fn key(self, process: &Process) -> impl fmt::Display {
        fmt::from_fn(move |out| write!(out, "{}-t{}", process.key, self.id))
    }
}

/// What surrounds a mark, a start or a pool operation.
#[derive(Debug)]
pub struct Context<'a, Open> {
    /// Its task. Without one, its track is its thread.
    pub task: Option<Task>,
    /// The id of its track's innermost open range, or else of the range that was open where its task was made,
    /// selected or not. Outside a task it needs [`Visitor::NEEDS_PARENTS`].
    pub parent: Option<u64>,
    /// It needs [`Visitor::NEEDS_ARGUMENTS`].
    pub arguments: &'a Arguments,
    /// In a task, a copy of what the visitor made of the nearest selected ancestor, which may have ended.
    pub outer: Option<&'a Open>,
}

impl<'a, Open> Context<'a, Open> {
    /// The same for a visitor that keeps a part of `Open`.
    #[inline(always)]
    pub fn map<Part>(&self, part: impl FnOnce(&'a Open) -> Option<&'a Part>) -> Context<'a, Part> {
        Context {
            task: self.task,
            parent: self.parent,
            arguments: self.arguments,
            outer: self.outer.and_then(part),
        }
    }
}

/// A counter's new value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CounterSample<'a> {
    /// The domain's name.
    pub domain: &'a str,
    /// The counter's.
    pub name: &'a str,
    /// Never text.
    pub value: Value<'static>,
}

/// How a range lies among the others of its track.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// It ends on its track, and a track's nested ranges end in strictly the reverse order of their starts.
    Nested,
    /// It ends on its track, but after a nested range that started before it.
    Crossing,
    /// Another thread ends it. A task's range ends on its task, whichever thread makes the call.
    Foreign,
    /// Nothing ends it.
    Unfinished,
}

impl Placement {
    /// Whether it starts and ends on one track.
    #[inline(always)]
    pub fn is_local(self) -> bool {
        matches!(self, Self::Nested | Self::Crossing)
    }
}

/// A range as it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Start {
    /// The thread that started it.
    pub thread: ThreadId,
    /// Its task. Without one, its track is that thread.
    pub task: Option<Task>,
    /// When.
    pub time: Timestamp,
    /// The id that the caller got. A thread's ids increase.
    pub id: u64,
    /// How it will end. It needs [`Visitor::NEEDS_SURVEY`].
    pub placement: Placement,
}

/// A range as it ends.
#[derive(Clone, Copy, Debug)]
pub struct Range<'a> {
    /// How it started.
    pub start: Start,
    /// When and on which thread it ended, never before its start; `None` if it is unfinished.
    pub end: Option<(Timestamp, ThreadId)>,
    /// In a task, the time that no child covers. On a thread, the time in which it was the latest-started local
    /// range, or a foreign range's whole duration. 0 if it is unfinished. It needs [`Visitor::NEEDS_SURVEY`].
    pub self_ns: u64,
    /// Those of its start and of its end. It needs [`Visitor::NEEDS_ARGUMENTS`].
    pub arguments: &'a Arguments,
}

impl Range<'_> {
    /// Its length, if it is finished.
    #[inline(always)]
    pub fn duration_ns(&self) -> Option<u64> {
        self.end.map(|(time, _)| time.since(self.start.time))
    }
}

/// Receives the events that the filter selects. Every range that is started is also ended, unless the visitor
/// stops the walk: unfinished ones after their thread's last event, the latest first.
///
/// A pair of visitors is a visitor, and so is an optional one, so that one walk can feed several. Any other that
/// passes events on should deny `clippy::missing_trait_methods` as those do, so that it cannot forget a callback.
#[allow(unused_variables)]
pub trait Visitor {
    /// What the visitor makes of a name. Work done here is shared by all of a block's events with that name.
    type Label;
    /// What the visitor keeps while a range is open.
    type Open: Clone;

    /// Whether the visitor uses placements or self times. Without them a walk in time order makes no
    /// survey.
    const NEEDS_SURVEY: bool = true;

    /// Whether it matters how the events of different threads interleave, the ends that they give each other's
    /// ranges included. If not, threads need not be merged event by event.
    const NEEDS_TIME_ORDER: bool = true;

    /// Whether it uses [`Context::parent`] outside tasks.
    const NEEDS_PARENTS: bool = false;

    /// Whether it uses arguments. If not, they may all be empty.
    const NEEDS_ARGUMENTS: bool = false;

    /// Called when a block defines a name: about once in 60,000 events for a recurring name, and once an event
    /// for unique ones and those grouped by an argument. The filter may yet leave out every event that uses it.
    fn label(&mut self, thread: ThreadId, name: &Name<'_>) -> Self::Label;

    /// A mark.
    fn mark(
        &mut self,
        thread: ThreadId,
        time: Timestamp,
        label: &Self::Label,
        context: &Context<'_, Self::Open>,
    ) {
    }

    /// A range starts.
    fn start(&mut self, start: &Start, label: &Self::Label, context: &Context<'_, Self::Open>) -> Self::Open;

    /// A range ends, or is found to be unfinished.
    fn end(&mut self, range: &Range<'_>, open: Self::Open);

    /// A task is made under the range with this id, which is open on `thread` and in no task. The result is the
    /// task's [`Context::outer`].
    fn inherit(&mut self, thread: ThreadId, id: u64, open: &Self::Open) -> Self::Open {
        open.clone()
    }

    /// The task with this id is over. The call may be missing, or come while the task has open ranges.
    fn end_task(&mut self, thread: ThreadId, task: u64) {}

    /// A counter changes.
    fn counter(&mut self, thread: ThreadId, time: Timestamp, sample: &CounterSample<'_>) {}

    /// A pool operation. Of the filter, only the choice of processes applies. Threads' clocks may disagree by
    /// some tens of nanoseconds, so two operations that close in time may arrive in either order.
    fn memory(
        &mut self,
        thread: ThreadId,
        time: Timestamp,
        domain: &str,
        event: &MemoryEvent,
        context: &Context<'_, Self::Open>,
    ) {
    }

    /// A process's events follow, or those of one of its threads in [`Walk::in_parallel`](crate::Walk).
    fn enter(&mut self, process: usize) {}

    /// Asked between blocks. `true` stops the walk, as after a failed write.
    fn is_done(&self) -> bool {
        false
    }
}
