//! What a trace's header says about its process.

use std::path::PathBuf;

use mstx_format::{Counter, DropCause, Misuse, Nanos, unpadded};
use mstx_store::{Liveness, ProcessSnapshot, names};

use crate::Timestamp;
use crate::launcher::ObservedEnd;

/// What became of a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It ended normally, or its recording did, at this time.
    Exited(Timestamp),
    /// It still runs. If on this host, the trace is read up to this time.
    Running(Option<Timestamp>),
    /// It left no exit record: it was killed, crashed, or called `_exit` or `exec`.
    Vanished,
}

/// Why calls are absent from a stretch of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GapCause {
    /// Recording was paused.
    Paused,
    /// Recording was paused and resumed more often than the trace remembers.
    PausedAtTimes,
    /// Some calls were dropped.
    Dropped,
    /// A storage limit deleted the data.
    Deleted,
    /// Blocks are missing, from unknown times.
    Damaged,
}

/// A stretch of a process's life in which calls may be absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gap {
    /// Its start.
    pub from: Timestamp,
    /// Its end, or `None` if it lasts to the end of the trace.
    pub to: Option<Timestamp>,
    /// Why.
    pub cause: GapCause,
}

/// One recorded process.
#[derive(Clone, Debug)]
pub struct Process {
    /// Distinct where pids repeat, and safe in a file name.
    pub key: String,
    /// Its trace file.
    pub path: PathBuf,
    /// Its host's name.
    pub host: String,
    /// Its id.
    pub pid: u32,
    /// Its parent's id.
    pub parent_pid: u32,
    /// Its rank, if its environment gave one.
    pub rank: Option<u32>,
    /// Its command line, cut at 512 bytes.
    pub command: String,
    /// When it first called.
    pub start: Timestamp,
    /// It was forked, or began recording late, so it may end ranges and free regions from before its start.
    pub has_unseen_past: bool,
    /// What became of it.
    pub ending: Ending,
    /// It was on another host or in another container, so one that has vanished may in fact still run.
    pub is_out_of_sight: bool,
    /// Its exit status or signal, if a launcher started it and outlived it.
    pub termination: Option<ObservedEnd>,
    /// Calls that should be in the trace and are not, including `deleted_events`.
    pub dropped_events: u64,
    /// Events that a storage limit deleted.
    pub deleted_events: u64,
    /// Why the others were dropped, and how many each time. Format 1 does not say.
    pub drop_causes: Vec<(DropCause, u64)>,
    /// Ranges that may have been open at a storage limit's cut, and were too many to keep.
    pub uncarried_ranges: u64,
    /// The same for regions and heaps.
    pub uncarried_regions: u64,
    /// Each kind of misuse that occurred, and how often.
    pub misuse: Vec<(Misuse, u64)>,
    /// Times that its cycle counter jumped.
    pub clock_jumps: u64,
    /// In order of their starts; they may overlap. Damage found while walking is in [`Outcome`](crate::Outcome).
    pub gaps: Vec<Gap>,
    /// Its part of [`Job::threads`](crate::Job::threads).
    pub threads: std::ops::Range<usize>,
    /// What turns its host's monotonic time into a [`Timestamp`].
    pub wall_offset: i64,
    /// The same before any alignment. All of a session's files on one host share it.
    pub recorded_wall_offset: i64,
    pub(crate) complete_until: Nanos,
}

impl Process {
    pub(crate) fn new(snapshot: &ProcessSnapshot, threads: std::ops::Range<usize>) -> Self {
        let (identity, status) = (&snapshot.identity, &snapshot.status());
        let stamp = |time| Timestamp::of(time, identity.wall_offset);
        let text = |field| String::from_utf8_lossy(unpadded(field)).into_owned();
        let ending = match status.counter(Counter::ExitTime).time() {
            Ok(Some(time)) => Ending::Exited(stamp(time)),
            _ if snapshot.liveness == Liveness::Running => {
                Ending::Running(snapshot.complete_until.map(stamp))
            }
            _ => Ending::Vanished,
        };
        let occurred = |kind| Some((kind, status.misuse(kind).get().ok().filter(|&count| count > 0)?));
        Self {
            key: names::process_key(identity),
            path: snapshot.path.clone(),
            host: text(&identity.host),
            pid: identity.pid,
            parent_pid: identity.parent_pid,
            rank: identity.rank.try_into().ok(),
            command: text(&identity.command),
            start: stamp(identity.start),
            has_unseen_past: identity.has_unseen_past != 0,
            ending,
            is_out_of_sight: snapshot.liveness == Liveness::Unknown,
            termination: None,
            dropped_events: snapshot
                .counter(Counter::Dropped)
                .saturating_add(snapshot.deletion.eviction.events),
            deleted_events: snapshot.deletion.eviction.events,
            drop_causes: status.drop_causes.list().collect(),
            uncarried_ranges: snapshot.deletion.shortfall.ranges,
            uncarried_regions: snapshot.deletion.shortfall.regions,
            misuse: Misuse::ALL.into_iter().filter_map(occurred).collect(),
            clock_jumps: snapshot.counter(Counter::ClockJumps),
            gaps: gaps(snapshot),
            threads,
            wall_offset: identity.wall_offset,
            recorded_wall_offset: identity.wall_offset,
            complete_until: snapshot.complete_until.unwrap_or(Nanos(u64::MAX)),
        }
    }

    /// Moves all its times.
    pub(crate) fn shift(&mut self, nanoseconds: i64) {
        let (ending, gaps) = (&mut self.ending, &mut self.gaps);
        let end = match ending {
            Ending::Exited(time) | Ending::Running(Some(time)) => Some(time),
            _ => None,
        };
        let of_gaps = gaps.iter_mut().flat_map(|gap| [Some(&mut gap.from), gap.to.as_mut()]);
        for time in [Some(&mut self.start), end, self.termination.as_mut().map(|end| &mut end.time)]
            .into_iter()
            .chain(of_gaps)
            .flatten()
        {
            time.0 = time.0.saturating_add_signed(nanoseconds);
        }
        self.wall_offset = self.wall_offset.saturating_add(nanoseconds);
    }
}

fn gaps(snapshot: &ProcessSnapshot) -> Vec<Gap> {
    let (identity, status) = (&snapshot.identity, &snapshot.status());
    let mut gaps = Vec::new();
    let mut add = |from: Nanos, to: Option<Nanos>, cause| {
        let stamp = |time: Nanos| Timestamp::of(time.max(identity.start), identity.wall_offset);
        gaps.push(Gap { from: stamp(from), to: to.map(stamp), cause });
    };
    let (switches, has_forgotten) = status.switches().unwrap_or_default();
    let mut paused_since = None;
    for (index, (time, is_recording)) in switches.into_iter().enumerate() {
        if index == 0 && (has_forgotten || is_recording) {
            add(
                identity.start,
                Some(time),
                if has_forgotten { GapCause::PausedAtTimes } else { GapCause::Paused },
            );
        }
        match (paused_since, is_recording) {
            (None, false) => paused_since = Some(time),
            (Some(from), true) => {
                add(from, Some(time), GapCause::Paused);
                paused_since = None;
            }
            _ => {}
        }
    }
    if let Some(from) = paused_since {
        add(from, None, GapCause::Paused);
    }
    let time = |counter| status.counter(counter).time().ok().flatten();
    if let Some(from) = time(Counter::FirstDropTime) {
        add(from, time(Counter::LastDropTime), GapCause::Dropped);
    }
    if snapshot.deletion.eviction.events > 0 {
        add(identity.start, Some(snapshot.deletion.eviction.until), GapCause::Deleted);
    }
    if snapshot.missing_blocks > 0 {
        add(identity.start, None, GapCause::Damaged);
    }
    gaps.sort_by_key(|gap| gap.from);
    gaps
}
