//! What a timeline lacks, shown where it is lacking.

use mstx_reader::{Ending, GapCause, Outcome, Timestamp, Walk};

/// The name of the rows that hold notices.
pub(crate) const NOTICE_ROW: &str = "missing data";

/// A text over stretches of time that do not overlap, so that it fits one track.
pub(crate) struct Notice {
    pub text: String,
    pub spans: Vec<(Timestamp, Timestamp)>,
}

/// The notices of a process, or with `None` those of the job as a whole.
pub(crate) fn notices(walk: &Walk<'_>, outcome: &Outcome, process: Option<usize>) -> Vec<Notice> {
    let (job, (from, to)) = (walk.job, walk.filter.span(walk.job));
    let mut notices = Vec::new();
    let mut add = |text, mut spans: Vec<(Timestamp, Timestamp)>| {
        spans.retain(|span| span.0 <= to && span.1 >= from);
        spans.iter_mut().for_each(|span| *span = (span.0.max(from), span.1.min(to)));
        if !spans.is_empty() {
            notices.push(Notice { text, spans });
        }
    };
    let Some(index) = process else {
        if job.unattributed_drops > 0 {
            add(
                format!("{} events dropped by processes with no trace", job.unattributed_drops),
                vec![(from.max(job.start), from.max(job.start))],
            );
        }
        return notices;
    };
    let (process, end) = (&job.processes[index], outcome.end_of(job, index));
    let dropped = process.dropped_events.saturating_sub(process.deleted_events);
    let threads = || job.threads_of(index).filter_map(|thread| outcome.threads.get(&thread));
    for (cause, text, is_certain) in [
        (GapCause::Paused, "recording paused".to_owned(), false),
        (GapCause::PausedAtTimes, "recording paused at times".to_owned(), false),
        (GapCause::Dropped, format!("{dropped} events dropped"), dropped > 0),
        (GapCause::Deleted, format!("{} events deleted by the storage limit", process.deleted_events), false),
        (
            GapCause::Damaged,
            "the trace is damaged".to_owned(),
            threads().any(|thread| thread.damaged_blocks > 0),
        ),
    ] {
        let gaps = process.gaps.iter().filter(|gap| gap.cause == cause);
        let mut spans: Vec<_> = gaps.map(|gap| (gap.from, gap.to.unwrap_or(end).max(gap.from))).collect();
        if spans.is_empty() && is_certain {
            spans.push((process.start, end.max(process.start)));
        }
        add(text, spans);
    }
    match process.ending {
        Ending::Exited(_) => {}
        Ending::Running(_) => add("still running".to_owned(), vec![(end, end)]),
        Ending::Vanished => add("no exit record".to_owned(), vec![(end, end)]),
    }
    notices
}
