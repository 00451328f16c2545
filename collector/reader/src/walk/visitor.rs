//! What a walk tells its visitor.

use crate::{MemoryEvent, ThreadId, Timestamp};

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

/// How a range lies among the others of the thread that started it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// It ends on its thread, and a thread's nested ranges end in strictly the reverse order of their starts.
    Nested,
    /// It ends on its thread, but after a nested range that started before it.
    Crossing,
    /// Another thread ends it.
    Foreign,
    /// Nothing ends it.
    Unfinished,
}

impl Placement {
    /// Whether it starts and ends on one thread.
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
    /// When.
    pub time: Timestamp,
    /// The id that the caller got. A thread's ids increase.
    pub id: u64,
    /// How it will end. It needs [`Visitor::NEEDS_SURVEY`].
    pub placement: Placement,
}

/// A range as it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    /// How it started.
    pub start: Start,
    /// When and on which thread it ended, never before its start; `None` if it is unfinished.
    pub end: Option<(Timestamp, ThreadId)>,
    /// The time in which it was the latest-started local range of its thread; a foreign range's whole
    /// duration; 0 if it is unfinished. It needs [`Visitor::NEEDS_SURVEY`].
    pub self_ns: u64,
}

impl Range {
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
    type Open;

    /// Whether the visitor uses placements or self times. Without them a walk in time order makes no
    /// survey.
    const NEEDS_SURVEY: bool = true;

    /// Whether it matters how the events of different threads interleave, the ends that they give each other's
    /// ranges included. If not, threads need not be merged event by event.
    const NEEDS_TIME_ORDER: bool = true;

    /// Called when a block defines a name: about once in 60,000 events for a recurring name, and once an event
    /// for unique ones. The filter may yet leave out every event that uses it.
    fn label(&mut self, thread: ThreadId, name: &Name<'_>) -> Self::Label;

    /// A mark.
    fn mark(&mut self, thread: ThreadId, time: Timestamp, label: &Self::Label) {}

    /// A range starts.
    fn start(&mut self, start: &Start, label: &Self::Label) -> Self::Open;

    /// A range ends, or is found to be unfinished.
    fn end(&mut self, range: &Range, open: Self::Open);

    /// A pool operation. Of the filter, only the choice of processes applies. Threads' clocks may disagree by
    /// some tens of nanoseconds, so two operations that close in time may arrive in either order.
    fn memory(&mut self, thread: ThreadId, time: Timestamp, domain: &str, event: &MemoryEvent) {}

    /// A process's events follow, or those of one of its threads in [`Walk::in_parallel`](crate::Walk).
    fn enter(&mut self, process: usize) {}

    /// Asked between blocks. `true` stops the walk, as after a failed write.
    fn is_done(&self) -> bool {
        false
    }
}
