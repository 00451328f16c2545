//! What every report and export says beside its result: whatever makes it less than the whole truth.
//!
//! There is one note for each kind of trouble, naming a few of the processes, so a large job says no more
//! than a small one.

mod emptiness;
mod windows;

use mstx_reader::{Ending, GapCause, Job, Misuse, Outcome, Process, ThreadOutcome, Timestamp, Walk};

pub use emptiness::why_empty;

use crate::wording::{count, duration, list, plural, process_label};

const NAMED_PROCESSES: usize = 4;
const NAMED_FILES: usize = 8;

/// How much a note matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Events are missing, or the program misused the interface.
    Warning,
    /// It helps to read the result.
    Info,
}

/// One remark.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Note {
    /// How much it matters.
    pub severity: Severity,
    /// A stable word for programs, such as `dropped_events`.
    pub kind: &'static str,
    /// A line for people. It may hold users' text, so escape it for wherever it is shown.
    pub text: String,
}

impl Note {
    /// Something is missing or wrong.
    pub fn warning(kind: &'static str, text: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, kind, text: text.into() }
    }

    /// Something helps to read the result.
    pub fn info(kind: &'static str, text: impl Into<String>) -> Self {
        Self { severity: Severity::Info, kind, text: text.into() }
    }
}

/// The notes on a finished walk. If the filter matched nothing, it reads the job again to say what there is.
pub fn notes(walk: &Walk<'_>, outcome: &Outcome) -> Vec<Note> {
    let job = walk.job;
    let selected = walk.filter.processes(job);
    let subject = Subject { job, outcome, processes: selected.map(|index| &job.processes[index]).collect() };
    let mut notes = subject.damage();
    notes.extend(subject.losses());
    notes.extend(subject.misuse());
    notes.extend(subject.endings());
    notes.extend(windows::note(job, &subject.processes));
    notes.extend(emptiness::note(walk, outcome));
    notes
}

fn offset(job: &Job, time: Timestamp) -> String {
    duration(time.since(job.start))
}

struct Subject<'a> {
    job: &'a Job,
    outcome: &'a Outcome,
    processes: Vec<&'a Process>,
}

impl Subject<'_> {
    /// The sum of `amount`, and the processes that have any. `None` if there are none.
    fn tally(&self, amount: impl Fn(&Process) -> u64) -> Option<(u64, String)> {
        let affected = || self.processes.iter().filter(|process| amount(process) > 0);
        let sum = affected().fold(0, |sum: u64, process| sum.saturating_add(amount(process)));
        (sum > 0).then(|| {
            (sum, list(affected().map(|process| process_label(process.pid, process.rank)), NAMED_PROCESSES))
        })
    }

    fn of_threads(&self, process: &Process, amount: impl Fn(&ThreadOutcome) -> u64) -> u64 {
        let [first, end] =
            [process.threads.start, process.threads.end].map(|at| mstx_reader::ThreadId(at as u32));
        self.outcome.threads.range(first..end).map(|(_, thread)| amount(thread)).sum()
    }

    fn damage(&self) -> Vec<Note> {
        let mut problems: Vec<_> = self.job.problems.iter().chain(&self.outcome.problems).collect();
        problems.sort_by_key(|problem| &problem.path);
        let files: Vec<_> = problems.chunk_by(|left, right| left.path == right.path).collect();
        let shown = |problem: &mstx_reader::Problem| {
            format!("{}: {}", self.job.shown_path(&problem.path).display(), problem.message)
        };
        let describe = |file: &&[&mstx_reader::Problem]| match file.len() - 1 {
            0 => shown(file[0]),
            more => format!("{} (and {} in this file)", shown(file[0]), plural(more as u64, "more problem")),
        };
        let mut texts: Vec<_> = files.iter().take(NAMED_FILES).map(describe).collect();
        if let Some(rest) = files.get(NAMED_FILES..).filter(|rest| !rest.is_empty()) {
            let paths = rest.iter().map(|file| file[0].path.display().to_string());
            texts.push(format!("also damaged: {}", list(paths, NAMED_FILES)));
        }
        texts.into_iter().map(|text| Note::warning("damaged_file", text)).collect()
    }

    fn losses(&self) -> Vec<Note> {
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

    fn misuse(&self) -> Vec<Note> {
        let of_kind = |kind: Misuse| {
            let amount = |process: &Process| {
                process.misuse.iter().find(|pair| pair.0 == kind).map_or(0, |pair| pair.1)
            };
            let (calls, by) = self.tally(amount)?;
            let cause = match kind {
                Misuse::UnknownDomain => "a domain handle that was never issued",
                Misuse::DestroyedDomain => "a destroyed domain",
                Misuse::BadDomainName => "a null or overlong domain name, or one domain too many",
                Misuse::BadDescriptor => "a null or malformed memory descriptor",
                Misuse::OversizedBatch => "a batch count past the limit",
            };
            Some(Note::warning(
                "misuse",
                format!("{} with {cause} recorded nothing, in {by}", plural(calls, "call")),
            ))
        };
        let mut notes: Vec<_> = Misuse::ALL.into_iter().filter_map(of_kind).collect();
        let unmatched = |process: &Process| self.of_threads(process, |thread| thread.unmatched_ends);
        if let Some((ends, by)) = self.tally(unmatched) {
            let may_be_unseen = |process: &&Process| {
                unmatched(process) > 0 && (process.has_unseen_past || !process.gaps.is_empty())
            };
            let cause = if self.processes.iter().any(may_be_unseen) {
                "the start was not recorded, or the id was unknown or already ended"
            } else {
                "the id was unknown or already ended"
            };
            notes.push(Note::warning(
                "unmatched_ends",
                format!("{} in {by}: {cause}", plural(ends, "unmatched end")),
            ));
        }
        notes
    }

    fn endings(&self) -> Vec<Note> {
        let vanished = self.tally(|process| (process.ending == Ending::Vanished).into()).map(|(_, by)| {
            let text = format!(
                "no exit record from {by}: killed, crashed, or left by _exit or exec; the calls made until then are kept"
            );
            Note::info("no_exit_record", text)
        });
        let running = self.tally(|process| matches!(process.ending, Ending::Running(_)).into());
        let running = running
            .map(|(_, by)| Note::info("running", format!("still running: {by}; this is the trace so far")));
        let unfinished = self.tally(|process| self.of_threads(process, |thread| thread.unfinished_ranges));
        let unfinished = unfinished.map(|(ranges, _)| {
            let (number, noun) = (count(ranges), if ranges == 1 { "range has" } else { "ranges have" });
            Note::info("unfinished_ranges", format!("{number} {noun} no end; see `mstx report --view open`"))
        });
        [vanished, running, unfinished].into_iter().flatten().collect()
    }
}
