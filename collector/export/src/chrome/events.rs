//! The elements of Chrome's array of events. The first names a process, and each later one begins with a comma.

use mstx_analysis::CounterTrack;
use mstx_reader::Timestamp;
use serde_json::json;

use crate::digits::{TimeDigits, push_microseconds, push_number};
use crate::json::push_json_string;
use crate::sink::{Chunk, Sink};
use crate::timeline::Notice;

/// How times are written.
#[derive(Clone, Copy)]
pub(super) enum Clock {
    /// As numbers, counted from this instant. A double holds their nanoseconds for some weeks.
    Since(Timestamp),
    /// As strings, counted from the Unix epoch.
    Epoch,
}

pub(super) struct Events<'a> {
    pub chunk: Chunk<'a>,
    clock: Clock,
    digits: TimeDigits,
    separator: &'static str,
}

impl<'a> Events<'a> {
    pub fn first(sink: &'a Sink<'a>, clock: Clock) -> Self {
        Self { chunk: Chunk::new(sink), clock, digits: TimeDigits::default(), separator: "" }
    }

    /// For a worker, once the first element has been sent.
    pub fn later(&self) -> Self {
        Self { separator: ",", ..Self::first(self.chunk.sink, self.clock) }
    }

    /// Opens an event with its time. The caller adds the other members and closes it.
    #[inline(always)]
    pub fn begin(&mut self, time: Timestamp) -> &mut Vec<u8> {
        self.chunk.end_record();
        let bytes = &mut self.chunk.bytes;
        bytes.extend_from_slice(b",\n{\"ts\":");
        if let Clock::Since(origin) = self.clock {
            self.digits.push_microseconds(bytes, time.since(origin));
        } else {
            bytes.push(b'"');
            self.digits.push_microseconds(bytes, time.0);
            bytes.push(b'"');
        }
        bytes
    }

    fn metadata(&mut self, name: &str, pid: u32, tid: u32, args: &serde_json::Value) {
        self.chunk.end_record();
        let comma = std::mem::replace(&mut self.separator, ",");
        let event = format!(
            "{comma}\n{{\"ph\":\"M\",\"name\":\"{name}\",\"pid\":{pid},\"tid\":{tid},\"args\":{args}}}"
        );
        self.chunk.bytes.extend_from_slice(event.as_bytes());
    }

    pub fn name_process(&mut self, pid: u32, name: &str, position: usize) {
        self.metadata("process_name", pid, pid, &json!({ "name": name }));
        self.metadata("process_sort_index", pid, pid, &json!({ "sort_index": position }));
    }

    pub fn name_thread(&mut self, pid: u32, tid: u32, name: &str) {
        self.metadata("thread_name", pid, tid, &json!({ "name": name }));
    }

    pub fn notice(&mut self, pid: u32, tid: u32, notice: &Notice) {
        for &(from, to) in &notice.spans {
            let bytes = self.begin(from);
            bytes.extend_from_slice(format!(r#","pid":{pid},"tid":{tid},"ph":"X","name":"#).as_bytes());
            push_json_string(bytes, &notice.text);
            bytes.extend_from_slice(br#","dur":"#);
            push_microseconds(bytes, to.since(from));
            bytes.push(b'}');
        }
    }

    /// One value of the counter `name`.
    pub fn point(&mut self, pid: u32, name: &str, key: &str, time: Timestamp, value: f64) {
        let bytes = self.begin(time);
        bytes.extend_from_slice(br#","pid":"#);
        push_number(bytes, pid.into());
        bytes.extend_from_slice(br#","ph":"C","name":"#);
        push_json_string(bytes, name);
        bytes.extend_from_slice(br#","args":{"#);
        push_json_string(bytes, key);
        bytes.push(b':');
        serde_json::to_writer(&mut *bytes, &value).expect("a number serialises into memory");
        bytes.extend_from_slice(b"}}");
    }

    pub fn counter(&mut self, pid: u32, line: &CounterTrack) {
        let unit = json!(line.unit);
        for &(time, value) in &line.points {
            self.point(pid, &line.name, unit.as_str().unwrap_or_default(), time, value);
        }
    }
}
