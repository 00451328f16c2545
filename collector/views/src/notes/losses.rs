//! What a trace lacks: damaged files, and events that were dropped, deleted or cut.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};

use mstx_format::{MAX_ARGUMENTS, MAX_KEY_BYTES, MAX_VALUE_BYTES};
use mstx_reader::{DropCause, GapCause, Problem, Process};

use super::{Note, Subject, offset};
use crate::wording::{count, list, plural};

const NAMED_FILES: usize = 8;
/// Too many open files, for which there is no [`ErrorKind`].
const EMFILE: u16 = 24;

/// The cause of a drop, and its remedy.
fn explain(cause: DropCause, has_data_limit: bool) -> String {
    let text = match cause {
        DropCause::Reentry => "a signal handler or a malloc wrapper called during another call of its thread",
        DropCause::DiskFull => {
            "the disk was full, but for what is left to the job; make room, or set --storage-limit"
        }
        DropCause::SizeLimit if has_data_limit => "the data limit was reached",
        DropCause::SizeLimit => "live processes and threads filled the storage limit; raise --storage-limit",
        DropCause::Sandbox => {
            "the program installed a seccomp filter, which could kill it for opening a file; record it with `mstx \
             collect`, and keep that running"
        }
        DropCause::Refused(errno) => {
            let error = io::Error::from_raw_os_error(errno.into());
            let remedy = match (error.kind(), errno) {
                (ErrorKind::PermissionDenied | ErrorKind::NotFound | ErrorKind::NotADirectory, _) => {
                    "the process changed its user or root, or the folder was moved; record it with `mstx collect`, \
                     and keep that running"
                }
                (ErrorKind::FileTooLarge, _) => "raise `ulimit -f`",
                (ErrorKind::OutOfMemory, _) => "raise `ulimit -v`, or the limit on mappings",
                (_, EMFILE) => "raise `ulimit -n`",
                _ => "choose another folder with --output",
            };
            return format!("the trace could not be written, {error}; {remedy}");
        }
    };
    text.to_owned()
}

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

    /// The calls that were never written, by whom, and why.
    fn drops(&self) -> Option<Note> {
        let job = self.job;
        // The storage limit's own note counts what it deleted.
        let never_written = |process: &Process| process.dropped_events - process.deleted_events;
        let (traced, by) = self.tally(never_written).unwrap_or_default();
        let untraced = job.unattributed_drops - job.unattributed_deletions;
        let mut causes = BTreeMap::<_, u64>::new();
        let listed = self.processes.iter().flat_map(|process| &process.drop_causes);
        for &(cause, calls) in listed.chain(&job.unattributed_drop_causes).filter(|(_, calls)| *calls > 0) {
            *causes.entry(cause).or_default() += calls;
        }
        let others = match job.deleted_until {
            None => "processes that could not create a trace",
            Some(_) if causes.is_empty() => "processes with no trace, or deleted with their traces",
            Some(_) => "processes with no trace left",
        };
        let by = [(traced, by.as_str()), (untraced, others)].into_iter().filter(|(calls, _)| *calls > 0);
        let by = by.map(|(_, who)| who).collect::<Vec<_>>().join(", ");
        let dropped = Some(traced.saturating_add(untraced)).filter(|&calls| calls > 0)?;
        let mut text = format!("{} dropped by {by}", plural(dropped, "event"));
        let gaps = self.processes.iter().flat_map(|process| &process.gaps);
        if let Some(first) = gaps.filter(|gap| gap.cause == GapCause::Dropped).map(|gap| gap.from).min() {
            text += &format!(", first at {}", offset(job, first));
        }
        for (&cause, &calls) in &causes {
            let share = if causes.len() == 1 { ":".to_owned() } else { format!(". For {},", count(calls)) };
            text += &format!("{share} {}", explain(cause, job.full_since.is_some()));
        }
        Some(Note::warning("dropped_events", text))
    }

    pub(super) fn losses(&self) -> Vec<Note> {
        let (job, mut notes) = (self.job, Vec::from_iter(self.drops()));
        notes.extend(job.full_since.map(|time| {
            let text = format!(
                "the data limit kept only the first {}; raise --data-limit for more",
                offset(job, time)
            );
            Note::warning("data_limit", text)
        }));
        notes.extend(job.deleted_until.map(|time| {
            let (deleted, _) = self.tally(|process| process.deleted_events).unwrap_or_default();
            let deleted = plural(deleted.saturating_add(job.unattributed_deletions), "older event");
            let text = format!(
                "the storage limit kept everything from {} on, and deleted {deleted}",
                offset(job, time)
            );
            Note::warning("storage_limit", text)
        }));
        if let Some((ranges, by)) = self.tally(|process| process.uncarried_ranges) {
            let text = format!(
                "too many ranges were open in {by} when their starts were deleted, so {} of them are missing, from the \
                 open ranges too",
                count(ranges)
            );
            notes.push(Note::warning("ranges_not_carried", text));
        }
        if let Some((regions, by)) = self.tally(|process| process.uncarried_regions) {
            let text = format!(
                "too many regions were live in {by} when their registrations were deleted, so the {} smallest are \
                 missing, and peaks and live bytes are lower bounds",
                count(regions)
            );
            notes.push(Note::warning("regions_not_carried", text));
        }
        if let Some((_, by)) = self.tally(|process| self.of_threads(process, |thread| thread.cut_messages)) {
            notes.push(Note::warning(
                "cut_messages",
                format!("messages longer than 64 KiB were cut, in {by}"),
            ));
        }
        if let Some((calls, by)) =
            self.tally(|process| self.of_threads(process, |thread| thread.cut_arguments))
        {
            let text = format!(
                "the arguments of {} were cut, in {by}: a call keeps {MAX_ARGUMENTS}, with names of up to \
                 {MAX_KEY_BYTES} bytes and texts of up to {MAX_VALUE_BYTES}",
                plural(calls, "call")
            );
            notes.push(Note::warning("cut_arguments", text));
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
