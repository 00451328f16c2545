//! Marks and ranges as Chrome's instant and complete events, and a program's counters.

use std::io::Write;
use std::rc::Rc;

use mstx_analysis::point_of;
use mstx_reader::{
    Arguments, Context, CounterSample, Name, Placement, Range, Start, Task, ThreadId, Timestamp, Value,
    Visitor,
};

use super::events::Events;
use crate::digits::{push_microseconds, push_number};
use crate::json::push_json_string;
use crate::timeline::{Position, Timeline, Track, Tracks};

pub(super) struct Slices<'a> {
    pub events: Events<'a>,
    pub tracks: Tracks<'a>,
    /// For each of the timeline's thread slots.
    pub rows: &'a [Row],
    pub timeline: &'a Timeline<'a>,
    pub scratch: Vec<u8>,
    pub counter_name: String,
}

#[derive(Clone, Default)]
pub(super) struct Row {
    pub pid: u32,
    /// The `pid` and `tid` members.
    pub members: Box<[u8]>,
}

/// The `name` and `cat` members, and last `args` if the name has any of its own.
#[derive(Clone)]
pub(super) struct Label {
    members: Rc<[u8]>,
    has_args: bool,
}

/// Adds a task and arguments to the `args` member that ends `bytes`, or to a new one. The program's come last,
/// so that they win where a name is the same.
#[inline(never)]
fn push_args(bytes: &mut Vec<u8>, has_args: bool, task: Option<Task>, arguments: &Arguments) {
    if has_args {
        bytes.pop();
        bytes.push(b',');
    } else {
        bytes.extend_from_slice(br#","args":{"#);
    }
    let task = task.map(|task| ("task", Value::Unsigned(task.id)));
    for (name, value) in task.into_iter().chain(arguments.iter()) {
        push_json_string(bytes, name);
        bytes.push(b':');
        serde_json::to_writer(&mut *bytes, &value).expect("a value serialises into memory");
        bytes.push(b',');
    }
    bytes.pop();
    bytes.push(b'}');
}

impl Slices<'_> {
    /// Writes all of an event but its phase and the closing brace.
    #[inline(always)]
    fn begin(
        &mut self,
        label: &Label,
        (thread, track): (ThreadId, Track),
        time: Timestamp,
        task: Option<Task>,
        arguments: &Arguments,
    ) -> &mut Vec<u8> {
        let row = &self.rows[self.timeline.slot(thread)];
        let bytes = self.events.begin(time);
        bytes.extend_from_slice(&label.members);
        if task.is_some() || !arguments.is_empty() {
            push_args(bytes, label.has_args, task, arguments);
        }
        if track == Track::of(thread) {
            bytes.extend_from_slice(&row.members);
        } else {
            for (key, id) in [(br#","pid":"#, row.pid), (br#","tid":"#, track.stand_in())] {
                bytes.extend_from_slice(key);
                push_number(bytes, id.into());
            }
        }
        bytes
    }
}

impl Visitor for Slices<'_> {
    type Label = Label;
    type Open = (Position, Label);
    const NEEDS_ARGUMENTS: bool = true;

    fn label(&mut self, _: ThreadId, name: &Name<'_>) -> Label {
        let bytes = &mut self.scratch;
        bytes.clear();
        bytes.extend_from_slice(br#","name":"#);
        push_json_string(bytes, name.text);
        bytes.extend_from_slice(br#","cat":"#);
        push_json_string(bytes, name.domain);
        if let Some(stream) = name.stream {
            let cut = if name.is_cut { r#","cut":true"# } else { "" };
            write!(bytes, r#","args":{{"stream":"{stream:#x}"{cut}}}"#).expect("memory takes any write");
        } else if name.is_cut {
            bytes.extend_from_slice(br#","args":{"cut":true}"#);
        }
        Label { members: bytes.as_slice().into(), has_args: name.stream.is_some() || name.is_cut }
    }

    #[inline]
    fn mark(&mut self, thread: ThreadId, time: Timestamp, label: &Label, context: &Context<'_, Self::Open>) {
        let place = (thread, self.tracks.of_mark(thread, context.task));
        self.begin(label, place, time, context.task, context.arguments)
            .extend_from_slice(br#","ph":"i","s":"t"}"#);
    }

    #[inline]
    fn start(&mut self, start: &Start, label: &Label, context: &Context<'_, Self::Open>) -> Self::Open {
        let position = self.tracks.assign(start, |lane, name, _| {
            self.events.name_thread(self.rows[self.timeline.slot(start.thread)].pid, lane.stand_in(), name);
        });
        if start.placement == Placement::Unfinished {
            let bytes =
                self.begin(label, (start.thread, position.track), start.time, start.task, context.arguments);
            bytes.extend_from_slice(br#","ph":"B"}"#);
        }
        (position, label.clone())
    }

    #[inline]
    fn end(&mut self, range: &Range<'_>, (position, label): Self::Open) {
        self.tracks.release(range, position);
        if let Some(duration) = range.duration_ns() {
            let Start { thread, time, task, .. } = range.start;
            let bytes = self.begin(&label, (thread, position.track), time, task, range.arguments);
            bytes.extend_from_slice(br#","ph":"X","dur":"#);
            push_microseconds(bytes, duration);
            bytes.push(b'}');
        }
    }

    fn counter(&mut self, thread: ThreadId, time: Timestamp, sample: &CounterSample<'_>) {
        if let Some(value) = point_of(sample, &mut self.counter_name) {
            self.events.point(
                self.rows[self.timeline.slot(thread)].pid,
                &self.counter_name,
                "value",
                time,
                value,
            );
        }
    }

    fn enter(&mut self, _: usize) {
        self.tracks.enter();
    }

    fn is_done(&self) -> bool {
        self.events.chunk.has_failed()
    }
}
