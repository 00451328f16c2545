//! What a trace lacks: damaged files, and events that were dropped, deleted or cut.

use mstx_reader::{GapCause, Problem, Process};

use super::{Note, Subject, offset};
use crate::wording::{list, plural};

const NAMED_FILES: usize = 8;

impl Subject<'_> {
    pub(super) fn damage(&self) -> Vec<Note> {
        let mut problems: Vec<_> = self.job.problems.iter().chain(&self.outcome.problems).collect();
        problems.sort_by_key(|problem| &problem.path);
        let files: Vec<_> = problems.chunk_by(|left, right| left.path == right.path).collect();
        let shown = |problem: &Problem| {
            format!("{}: {}", self.job.shown_path(&problem.path).display(), problem.message)
        };
        let describe = |file: &&[&Problem]| match file.len() - 1 {
            0 => shown(file[0]),
            more => format!("{} (and {} in this file)", shown(file[0]), plural(more as u64, "more problem")),
        };
        let mut texts: Vec<_> = files.iter().take(NAMED_FILES).map(describe).collect();
        if let Some(rest) = files.get(NAMED_FILES..).filter(|rest| !rest.is_empty()) {
            let paths = rest.iter().map(|file| self.job.shown_path(&file[0].path).display().to_string());
            texts.push(format!("also damaged: {}", list(paths, NAMED_FILES)));
        }
        texts.into_iter().map(|text| Note::warning("damaged_file", text)).collect()
    }

    pub(super) fn losses(&self) -> Vec<Note> {
        let (job, mut notes) = (self.job, Vec::new());
        // The storage limit's own note counts what it deleted.
        let never_written = |process: &Process| process.dropped_events - process.deleted_events;
        let (dropped, by) = self.tally(never_written).unwrap_or_default();
        let untraced =
            (job.unattributed_drops > 0).then(|| "processes that could not create a trace".to_owned());
        if dropped > 0 || untraced.is_some() {
            let by: Vec<_> = Some(by).filter(|by| !by.is_empty()).into_iter().chain(untraced).collect();
            let gaps = self.processes.iter().flat_map(|process| &process.gaps);
            let first = gaps.filter(|gap| gap.cause == GapCause::Dropped).map(|gap| gap.from).min();
            let cause = match first {
                _ if job.full_since.or(job.deleted_until).is_some() => String::new(),
                Some(first) => format!(
                    ", first at {}; the usual causes are a full disk, a file size limit, and calls from a signal \
                     handler that interrupted a call",
                    offset(job, first)
                ),
                None => "; check the space and permissions of the output folder".to_owned(),
            };
            let dropped = plural(dropped.saturating_add(job.unattributed_drops), "event");
            notes.push(Note::warning(
                "dropped_events",
                format!("{dropped} dropped by {}{cause}", by.join(", ")),
            ));
        }
        notes.extend(job.full_since.map(|time| {
            let text = format!(
                "the data limit kept only the first {}; raise --data-limit for more",
                offset(job, time)
            );
            Note::warning("data_limit", text)
        }));
        notes.extend(job.deleted_until.map(|time| {
            let deleted =
                plural(self.tally(|process| process.deleted_events).unwrap_or_default().0, "older event");
            let text = format!(
                "the storage limit kept everything from {} on, and deleted {deleted}",
                offset(job, time)
            );
            Note::warning("storage_limit", text)
        }));
        if let Some((_, by)) = self.tally(|process| self.of_threads(process, |thread| thread.cut_messages)) {
            notes.push(Note::warning(
                "cut_messages",
                format!("messages longer than 64 KiB were cut, in {by}"),
            ));
        }
        if let Some((jumps, by)) = self.tally(|process| process.clock_jumps) {
            let text = format!(
                "{} in {by}: times near one may be off; record with --clock monotonic to avoid them",
                plural(jumps, "clock jump")
            );
            notes.push(Note::warning("clock_jumps", text));
        }
        notes
    }
}
