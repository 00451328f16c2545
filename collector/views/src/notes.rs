//! What every report and export says beside its result: whatever makes it less than the whole truth.
//!
//! There is one note for each kind of trouble, naming a few of the processes, so a large job says no more
//! than a small one.

mod emptiness;
mod losses;
mod windows;

use mstx_reader::{Ending, Job, Misuse, Outcome, Process, ThreadId, ThreadOutcome, Timestamp, Walk};
use mstx_reader::{NameGroup, Naming, OTHER_NAMES};

pub use emptiness::why_empty;

use crate::wording::{count, duration, list, plural, process_label, quoted};
use crate::{Card, Tone};

const NAMED_PROCESSES: usize = 4;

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
pub fn of_walk(walk: &Walk<'_>, outcome: &Outcome) -> Vec<Note> {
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

/// Aligns the hosts on `mark`, and says so if any was not moved. The error is a line for people.
pub fn align(job: &mut Job, mark: &str) -> Result<Option<Note>, String> {
    let alignment = mstx_analysis::align(job, mark).ok_or_else(|| {
        format!("no mark is named {mark:?}, so there is nothing to align on; `mstx report` lists the marks")
    })?;
    if alignment.clocks == 1 {
        return Ok(Some(Note::info("alignment", "all processes share one clock, so none was moved")));
    }
    let hosts = list(alignment.unmoved_hosts, 4);
    let text = format!("no mark {} on {hosts}: left on the wall clock", quoted(mark));
    Ok((!hosts.is_empty()).then(|| Note::warning("alignment", text)))
}

/// Says which names were joined, if any were.
pub(crate) fn of_groups(groups: &[NameGroup]) -> Option<Note> {
    let words = |group: &NameGroup| format!("{} as {}", plural(group.names, "name"), quoted(&group.name));
    let text = format!("grouped {}; --exact-names keeps them apart", list(groups.iter().map(words), 4));
    (!groups.is_empty()).then(|| Note::info("grouped_names", text))
}

/// Says so if names had to share rows for lack of room.
pub fn of_naming(naming: &Naming) -> Option<Note> {
    let text = format!(
        "there were too many distinct names to keep; later ones are counted with # for their numbers, or as \
         \"{OTHER_NAMES}\"; `mstx report --format json` has them all"
    );
    naming.has_overflowed().then(|| Note::info("too_many_names", text))
}

/// Whether the recording can be trusted.
pub fn card(dropped_events: u64, notes: &[Note]) -> Card {
    let warnings: Vec<_> = notes.iter().filter(|note| note.severity == Severity::Warning).collect();
    let mut letters = warnings.first().map_or("", |note| &note.text).chars();
    let text: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    match warnings.first().map(|note| note.kind) {
        _ if dropped_events > 0 => Card::new("Lost", plural(dropped_events, "event"), text, Tone::Danger),
        Some("empty" | "no_match") => Card::new("Events", "None", text, Tone::Warning),
        Some(_) => Card::new("Recording", plural(warnings.len() as u64, "warning"), text, Tone::Warning),
        None if notes.is_empty() => Card::new("Recording", "Nothing lost", "No call was dropped", Tone::Good),
        None => {
            let text = format!("No call was dropped. See {}", plural(notes.len() as u64, "note"));
            Card::new("Recording", "Nothing lost", text, Tone::Good)
        }
    }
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
        let [first, end] = [process.threads.start, process.threads.end].map(|at| ThreadId(at as u32));
        self.outcome.threads.range(first..end).map(|(_, thread)| amount(thread)).sum()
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
            let is_unseen = |process: &&Process| process.ending == Ending::Vanished && process.is_out_of_sight;
            let elsewhere = match self.processes.iter().any(is_unseen) {
                true => "still running on another host or in another container, or ",
                false => "",
            };
            let text = format!(
                "no exit record from {by}: {elsewhere}killed, crashed, or left by _exit or exec; the calls made until then are kept"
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
