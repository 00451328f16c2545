//! When recording was on, for a job that paused it.

use mstx_reader::{GapCause, Job, Process, Timestamp};

use super::{Note, offset};
use crate::wording::{list, process_label};

const NAMED_WINDOWS: usize = 6;

fn was_paused(process: &Process) -> bool {
    process.gaps.iter().any(|gap| matches!(gap.cause, GapCause::Paused | GapCause::PausedAtTimes))
}

/// The stretches between a process's pauses. The last may have no end.
pub(super) fn of(process: &Process) -> Vec<(Timestamp, Option<Timestamp>)> {
    let (mut windows, mut from) = (Vec::new(), Some(process.start));
    for gap in
        process.gaps.iter().filter(|gap| matches!(gap.cause, GapCause::Paused | GapCause::PausedAtTimes))
    {
        windows.extend(from.filter(|&from| from < gap.from).map(|from| (from, Some(gap.from))));
        from = gap.to;
    }
    windows.extend(from.map(|from| (from, None)));
    windows
}

/// Gives one process's windows: the others' differ only by when each noticed a switch, or by its own ranges.
pub(super) fn note(job: &Job, processes: &[&Process]) -> Option<Note> {
    let paused: Vec<_> = processes.iter().filter(|process| was_paused(process)).collect();
    let example = paused.iter().find(|process| !of(process).is_empty())?;
    let window = |(from, to): (Timestamp, Option<Timestamp>)| {
        format!("from {} to {}", offset(job, from), to.map_or("the end".to_owned(), |to| offset(job, to)))
    };
    let mut text = format!("recording was on {}", list(of(example).into_iter().map(window), NAMED_WINDOWS));
    if example.gaps.iter().any(|gap| gap.cause == GapCause::PausedAtTimes) {
        text += ", and at times before";
    }
    if processes.len() > 1 {
        text += &format!(
            " in {}; {} of {} processes paused",
            process_label(example.pid, example.rank),
            paused.len(),
            processes.len()
        );
    }
    Some(Note::info("windows", text))
}
