//! Chrome's JSON trace events.

mod events;
mod slices;

use std::io::{self, Write};

use events::{Clock, Events};
use mstx_analysis::CounterTrack;
use mstx_reader::{Outcome, Walk};
use slices::{Row, Slices};

use crate::sink::write_behind;
use crate::timeline::{NOTICE_ROW, Timeline, Tracks, notices};
use crate::{Export, Output};

pub(crate) fn write(export: &Export<'_>, output: &mut Output) -> io::Result<Outcome> {
    let (walk, job) = (&export.walk, export.walk.job);
    write!(
        output,
        r#"{{"displayTimeUnit":"ns","otherData":{{"start_ns":"{}"}},"traceEvents":["#,
        job.start.0
    )?;
    let timeline = &Timeline::new(walk, 0..job.processes.len());
    let outcome = write_behind(output, |sink| {
        let mut array = Array::new(walk, timeline, Events::first(sink, Clock::Since(job.start)));
        let (_, outcome) = walk.in_parallel(|| array.slices());
        let counters = export.counter_tracks_after(&outcome);
        for &(process, pid) in &timeline.processes {
            array.write_extras(&outcome, &counters, Some(process), pid);
        }
        if !notices(walk, &outcome, None).is_empty() || counters.iter().any(|line| line.process.is_none()) {
            let pid = timeline.new_id();
            array.events.name_process(pid, "whole job", timeline.processes.len());
            array.write_extras(&outcome, &counters, None, pid);
        }
        outcome
    })?;
    output.write_all(b"\n]}\n").map(|()| outcome)
}

/// Writes one process as a bare array, with those of `counters` that are its own.
pub(crate) fn write_process(
    walk: &Walk<'_>,
    process: usize,
    counters: &[CounterTrack],
    output: &mut (impl Write + Send),
) -> io::Result<()> {
    let timeline = &Timeline::new(walk, process..process + 1);
    output.write_all(b"[")?;
    write_behind(output, |sink| {
        let mut array = Array::new(walk, timeline, Events::first(sink, Clock::Epoch));
        let outcome = walk.in_order([process], &mut array.slices());
        array.write_extras(&outcome, counters, Some(process), timeline.processes[0].1);
    })?;
    output.write_all(b"\n]")
}

struct Array<'a> {
    walk: &'a Walk<'a>,
    timeline: &'a Timeline<'a>,
    events: Events<'a>,
    rows: Vec<Row>,
}

impl<'a> Array<'a> {
    /// Names the processes and threads, ahead of what any worker writes.
    fn new(walk: &'a Walk<'a>, timeline: &'a Timeline<'a>, mut events: Events<'a>) -> Self {
        for (position, &(process, pid)) in timeline.processes.iter().enumerate() {
            events.name_process(pid, &timeline.process_name(process), position);
        }
        let mut rows = vec![Row::default(); timeline.thread_slots()];
        for shown in &timeline.threads {
            events.name_thread(shown.pid, shown.tid, &timeline.thread_name(shown));
            let members = format!(r#","pid":{},"tid":{}"#, shown.pid, shown.tid).into_bytes().into();
            rows[timeline.slot(shown.id)] = Row { pid: shown.pid, members };
        }
        events.chunk.send();
        Self { walk, timeline, events, rows }
    }

    fn slices(&self) -> Slices<'_> {
        let (timeline, events) = (self.timeline, self.events.later());
        Slices {
            events,
            tracks: Tracks::new(timeline),
            rows: &self.rows,
            timeline,
            scratch: Vec::new(),
            counter_name: String::new(),
        }
    }

    /// Writes the notices and counters of a process, or of none.
    fn write_extras(
        &mut self,
        outcome: &Outcome,
        counters: &[CounterTrack],
        process: Option<usize>,
        pid: u32,
    ) {
        for notice in notices(self.walk, outcome, process) {
            let tid = self.timeline.new_id();
            self.events.name_thread(pid, tid, NOTICE_ROW);
            self.events.notice(pid, tid, &notice);
        }
        for counter in counters.iter().filter(|counter| counter.process == process) {
            self.events.counter(pid, counter);
        }
    }
}
