//! Perfetto's protobuf trace: track events with interned names.

mod schema;
mod sequence;
mod slices;

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use mstx_analysis::CounterTrack;
use mstx_reader::Outcome;
use schema::{clock, event, packet, process, thread, track};
use sequence::Sequence;
use slices::{ProcessTracks, Slices};

use crate::sink::write_behind;
use crate::timeline::{NOTICE_ROW, Notice, Timeline, Track, notices};
use crate::{Export, Output};

pub(crate) fn write(export: &Export<'_>, output: &mut Output) -> io::Result<Outcome> {
    let walk = &export.walk;
    let timeline = &Timeline::new(walk, 0..walk.job.processes.len());
    write_behind(output, |sink| {
        let last_id = AtomicU64::new(0);
        let new_sequence = || Sequence::new(sink, last_id.fetch_add(1, Ordering::Relaxed) + 1);
        let mut sequence = new_sequence();
        write_clocks(&mut sequence, timeline);
        let process_tracks = declare_rows(&mut sequence, timeline);
        // A track must be declared before another sequence uses it.
        sequence.chunk.send();

        let (_, outcome) = export.walk.in_parallel(|| Slices::new(timeline, &process_tracks, new_sequence()));
        let track_of = |process: Option<usize>| Some(process_tracks.get(&process?)?.own);
        for process in timeline.processes.iter().map(|&(process, _)| Some(process)).chain([None]) {
            for notice in notices(walk, &outcome, process) {
                write_notice(&mut sequence, timeline, track_of(process), &notice);
            }
        }
        if !sequence.chunk.has_failed() {
            for counter in export.counter_tracks_after(&outcome) {
                write_counter(&mut sequence, timeline, track_of(counter.process), &counter);
            }
        }
        outcome
    })
}

/// Ties the trace's time 0 to the wall clock.
fn write_clocks(sequence: &mut Sequence<'_>, timeline: &Timeline<'_>) {
    sequence.packet(|fields| {
        fields.message(packet::CLOCK_SNAPSHOT, |fields| {
            for (id, time) in [(clock::BOOTTIME, 0), (clock::REALTIME, timeline.job.start.0)] {
                fields.message(clock::CLOCKS, |fields| {
                    fields.integer(clock::ID, id);
                    fields.integer(clock::TIMESTAMP, time);
                });
            }
        });
    });
}

/// Returns the tracks of each process.
fn declare_rows(sequence: &mut Sequence<'_>, timeline: &Timeline<'_>) -> HashMap<usize, ProcessTracks> {
    let tracks: HashMap<_, _> = timeline
        .processes
        .iter()
        .map(|&(index, _)| (index, ProcessTracks { own: timeline.new_track(), counters: Default::default() }))
        .collect();
    for &(index, pid) in &timeline.processes {
        sequence.declare(tracks[&index].own, None, |fields| {
            fields.message(track::PROCESS, |fields| {
                fields.integer(process::PID, pid.into());
                fields.text(process::NAME, &timeline.process_name(index));
            });
        });
    }
    for shown in &timeline.threads {
        sequence.declare(Track::of(shown.id), None, |fields| {
            fields.message(track::THREAD, |fields| {
                fields.integer(thread::PID, shown.pid.into());
                fields.integer(thread::TID, shown.tid.into());
                fields.text(thread::NAME, &timeline.thread_name(shown));
            });
        });
    }
    tracks
}

fn write_notice(
    sequence: &mut Sequence<'_>,
    timeline: &Timeline<'_>,
    parent: Option<Track>,
    notice: &Notice,
) {
    let row = timeline.new_track();
    sequence.declare(row, parent, |fields| fields.text(track::NAME, NOTICE_ROW));
    for &(from, to) in &notice.spans {
        sequence.event(event::BEGIN, row, timeline.elapsed(from), |fields| {
            fields.text(event::NAME, &notice.text)
        });
        sequence.event(event::END, row, timeline.elapsed(to), |_| {});
    }
}

fn write_counter(
    sequence: &mut Sequence<'_>,
    timeline: &Timeline<'_>,
    parent: Option<Track>,
    line: &CounterTrack,
) {
    let row = timeline.new_track();
    sequence.declare_counter(row, parent, &line.name, line.unit);
    line.points.iter().for_each(|&(time, value)| sequence.point(row, timeline.elapsed(time), value));
}
