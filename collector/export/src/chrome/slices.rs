//! Marks and ranges as Chrome's instant and complete events.

use std::io::Write;
use std::rc::Rc;

use mstx_reader::{Context, Name, Placement, Range, Start, ThreadId, Timestamp, Visitor};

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
}

#[derive(Clone, Default)]
pub(super) struct Row {
    pub pid: u32,
    /// The `pid` and `tid` members.
    pub members: Box<[u8]>,
}

impl Slices<'_> {
    /// Writes all of an event but its phase and the closing brace.
    #[inline(always)]
    fn begin(&mut self, label: &[u8], thread: ThreadId, track: Track, time: Timestamp) -> &mut Vec<u8> {
        let row = &self.rows[self.timeline.slot(thread)];
        let bytes = self.events.begin(time);
        bytes.extend_from_slice(label);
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
    /// The `name`, `cat` and `args` members.
    type Label = Rc<[u8]>;
    type Open = (Position, Rc<[u8]>);

    fn label(&mut self, _: ThreadId, name: &Name<'_>) -> Rc<[u8]> {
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
        bytes.as_slice().into()
    }

    #[inline]
    fn mark(&mut self, thread: ThreadId, time: Timestamp, label: &Rc<[u8]>, _: &Context<'_, Self::Open>) {
        self.begin(label, thread, Track::of(thread), time).extend_from_slice(br#","ph":"i","s":"t"}"#);
    }

    #[inline]
    fn start(&mut self, start: &Start, label: &Rc<[u8]>, _: &Context<'_, Self::Open>) -> Self::Open {
        let position = self.tracks.assign(start, |lane, name| {
            self.events.name_thread(self.rows[self.timeline.slot(start.thread)].pid, lane.stand_in(), name);
        });
        if start.placement == Placement::Unfinished {
            self.begin(label, start.thread, position.track, start.time).extend_from_slice(br#","ph":"B"}"#);
        }
        (position, label.clone())
    }

    #[inline]
    fn end(&mut self, range: &Range<'_>, (position, label): Self::Open) {
        self.tracks.release(range.start.thread, position);
        if let Some(duration) = range.duration_ns() {
            let bytes = self.begin(&label, range.start.thread, position.track, range.start.time);
            bytes.extend_from_slice(br#","ph":"X","dur":"#);
            push_microseconds(bytes, duration);
            bytes.push(b'}');
        }
    }

    fn is_done(&self) -> bool {
        self.events.chunk.has_failed()
    }
}
