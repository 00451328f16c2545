//! Chrome's JSON trace events.

mod events;
mod slices;

use std::borrow::Cow;
use std::io::{self, Write};

use events::{Clock, Events};
use mstx_analysis::CounterTrack;
use mstx_reader::{Outcome, Walk};
use slices::{Row, Slices};

use crate::sink::{Sink, write_behind};
use crate::timeline::{NOTICE_ROW, Timeline, Tracks, notices};
use crate::{Export, Output};

pub(crate) fn write(export: &Export<'_>, output: &mut Output) -> io::Result<Outcome> {
    let job = export.walk.job;
    write!(
        output,
        r#"{{"displayTimeUnit":"ns","otherData":{{"start_ns":"{}"}},"traceEvents":"#,
        job.start.0
    )?;
    let array = Array {
        walk: &export.walk,
        timeline: &Timeline::new(&export.walk, 0..job.processes.len()),
        clock: Clock::Since(job.start),
    };
    let visit = |sink: &Sink<'_>, rows: &[Row]| {
        let (_, outcome) = export.walk.in_parallel(|| array.slices(sink, rows));
        (export.counter_tracks_after(&outcome).into(), outcome)
    };
    let outcome = array.write(output, visit, true)?;
    output.write_all(b"}\n")?;
    Ok(outcome)
}

/// Writes one process as a bare array, with those of `counters` that are its own.
pub(crate) fn write_process(
    walk: &Walk<'_>,
    process: usize,
    counters: &[CounterTrack],
    output: &mut (impl Write + Send),
) -> io::Result<()> {
    let timeline = &Timeline::new(walk, process..process + 1);
    let array = Array { walk, timeline, clock: Clock::Epoch };
    array
        .write(
            output,
            |sink, rows| (counters.into(), walk.in_order([process], &mut array.slices(sink, rows))),
            false,
        )
        .map(drop)
}

struct Array<'a> {
    walk: &'a Walk<'a>,
    timeline: &'a Timeline<'a>,
    clock: Clock,
}

impl Array<'_> {
    fn slices<'a>(&'a self, sink: &'a Sink<'a>, rows: &'a [Row]) -> Slices<'a> {
        let (timeline, events) = (self.timeline, Events::new(sink, self.clock));
        Slices { events, tracks: Tracks::new(timeline), rows, timeline, scratch: Vec::new() }
    }

    /// `visit` writes the marks and ranges, and returns the counters.
    fn write<'c>(
        &self,
        output: &mut (impl Write + Send),
        visit: impl FnOnce(&Sink<'_>, &[Row]) -> (Cow<'c, [CounterTrack]>, Outcome),
        is_whole_job: bool,
    ) -> io::Result<Outcome> {
        output.write_all(b"[")?;
        let outcome = write_behind(&mut WithoutFirstByte { output: &mut *output, to_skip: 1 }, |sink| {
            let mut events = Events::new(sink, self.clock);
            let rows = self.name_rows(&mut events);
            events.chunk.send();
            let (counters, outcome) = visit(sink, &rows);
            for &(process, pid) in &self.timeline.processes {
                self.write_extras(&mut events, &outcome, &counters, Some(process), pid);
            }
            let pid = self.timeline.new_id();
            if is_whole_job && self.write_extras(&mut events, &outcome, &counters, None, pid) {
                events.name_process(pid, "whole job", self.timeline.processes.len());
            }
            outcome
        })?;
        output.write_all(b"\n]")?;
        Ok(outcome)
    }

    fn name_rows(&self, events: &mut Events<'_>) -> Vec<Row> {
        let timeline = self.timeline;
        for (position, &(process, pid)) in timeline.processes.iter().enumerate() {
            events.name_process(pid, &timeline.process_name(process), position);
        }
        let mut rows = vec![Row::default(); timeline.thread_slots()];
        for shown in &timeline.threads {
            events.name_thread(shown.pid, shown.tid, &timeline.thread_name(shown));
            let members = format!(r#","pid":{},"tid":{}"#, shown.pid, shown.tid).into_bytes().into();
            rows[timeline.slot(shown.id)] = Row { pid: shown.pid, members };
        }
        rows
    }

    /// Writes the notices and counters of a process, or of none. Returns whether there were any.
    fn write_extras(
        &self,
        events: &mut Events<'_>,
        outcome: &Outcome,
        counters: &[CounterTrack],
        process: Option<usize>,
        pid: u32,
    ) -> bool {
        let notices = notices(self.walk, outcome, process);
        for notice in &notices {
            let tid = self.timeline.new_id();
            events.name_thread(pid, tid, NOTICE_ROW);
            events.notice(pid, tid, notice);
        }
        let counters = counters.iter().filter(|counter| counter.process == process);
        notices.len() + counters.map(|counter| events.counter(pid, counter)).count() > 0
    }
}

/// Drops the comma before the array's first element, whichever worker wrote that.
struct WithoutFirstByte<W> {
    output: W,
    to_skip: usize,
}

impl<W: Write> Write for WithoutFirstByte<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let skipped = self.to_skip.min(bytes.len());
        self.to_skip -= skipped;
        self.output.write_all(&bytes[skipped..]).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
