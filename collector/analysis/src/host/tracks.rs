//! Host samples as lines on a timeline.

use std::collections::{BTreeMap, HashSet};

use mstx_reader::Timestamp;
use mstx_reader::launcher::{Counts, InterfaceSample, ProcessSample, ThreadSample};

use super::owners::ProcessKey;
use crate::counter::Series;
use crate::{CounterTrack, Unit};

/// Of threads, and of processes that recorded nothing, only the first so many have lines of their own.
const MAX_THREADS: usize = 256;
const MAX_UNRECORDED_PROCESSES: usize = 32;

/// The selected part of a sample's time, and its whole length.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub from: Timestamp,
    pub to: Timestamp,
    pub sampled_ns: u64,
}

/// Whose lines they are. The first number is a tree's, or for `Recorded` and `Thread` a job process's.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Subject {
    Tree(usize),
    Interface(usize, String),
    Recorded(usize),
    Thread(usize, u32),
    Unrecorded(usize, ProcessKey),
}

/// A line's name and unit, and the amount in one sample.
type Amount = (&'static str, Unit, Option<u64>);

struct Line {
    unit: Unit,
    series: Series<f64>,
    until: Timestamp,
}

#[derive(Default)]
struct SubjectLines {
    prefix: String,
    lines: BTreeMap<(usize, &'static str), Line>,
}

#[derive(Default)]
pub(super) struct Tracks {
    groups: BTreeMap<Subject, SubjectLines>,
    threads: HashSet<Subject>,
    unrecorded: HashSet<Subject>,
}

impl Tracks {
    pub fn add_tree(&mut self, tree: usize, host: &str, counts: &Counts, span: Span) {
        let cpu_ns = counts.cpu_ns.map(|own| own.saturating_add(counts.children_cpu_ns.unwrap_or(0)));
        let amounts = amounts(&Counts { cpu_ns, ..*counts });
        self.add(Subject::Tree(tree), format!("{host}: process tree "), &amounts, span);
    }

    pub fn add_interface(&mut self, tree: usize, host: &str, interface: &InterfaceSample, span: Span) {
        let amounts = [
            ("received", Unit::BytesPerSecond, Some(interface.received_bytes)),
            ("sent", Unit::BytesPerSecond, Some(interface.sent_bytes)),
        ];
        let prefix = format!("{host}: network {} ", interface.name);
        self.add(Subject::Interface(tree, interface.name.clone()), prefix, &amounts, span);
    }

    pub fn add_process(
        &mut self,
        tree: usize,
        host: &str,
        process: &ProcessSample,
        owner: Option<usize>,
        span: Span,
    ) {
        let (unrecorded, amounts) =
            (Subject::Unrecorded(tree, (process.pid, process.born)), amounts(&process.counts));
        if let Some(owner) = owner {
            self.add(Subject::Recorded(owner), "Host ".into(), &amounts, span);
        } else if admit(&mut self.unrecorded, &unrecorded, MAX_UNRECORDED_PROCESSES) {
            self.add(unrecorded, format!("{host}: {} (pid {}) ", process.name, process.pid), &amounts, span);
        }
    }

    pub fn add_thread(&mut self, owner: usize, thread: &ThreadSample, span: Span) {
        let subject = Subject::Thread(owner, thread.tid);
        if admit(&mut self.threads, &subject, MAX_THREADS) {
            let amounts = [
                ("CPU", Unit::Percent, Some(thread.cpu_ns)),
                ("run-queue wait", Unit::Percent, thread.wait_ns),
            ];
            self.add(subject, format!("Thread {} ({}) ", thread.tid, thread.name), &amounts, span);
        }
    }

    fn add(&mut self, subject: Subject, prefix: String, amounts: &[Amount], span: Span) {
        let group = self.groups.entry(subject).or_default();
        group.prefix = prefix;
        for (order, &(name, unit, amount)) in amounts.iter().enumerate() {
            let Some(amount) = amount else { continue };
            let new = || Line { unit, series: Series::default(), until: span.from };
            let line = group.lines.entry((order, name)).or_insert_with(new);
            let rate = amount as f64 / span.sampled_ns.max(1) as f64;
            let value = match unit {
                Unit::Bytes | Unit::Number => amount as f64,
                Unit::BytesPerSecond => (rate * 1e9).round(),
                Unit::Percent => (rate * 1e4).round() / 100.0,
            };
            // What is absent from a sample was idle.
            if span.from > line.until {
                line.series.add(line.until, 0.0);
            }
            line.series.add(span.from.max(line.until), value);
            line.until = line.until.max(span.from).max(span.to);
        }
    }

    pub fn finish(self) -> Vec<CounterTrack> {
        let mut tracks = Vec::new();
        for (subject, group) in self.groups {
            let process = match subject {
                Subject::Recorded(process) | Subject::Thread(process, _) => Some(process),
                _ => None,
            };
            for ((_, name), Line { unit, mut series, until }) in group.lines {
                series.add(until, 0.0);
                let (name, points) = (format!("{}{name}", group.prefix), series.points());
                if points.iter().any(|&(_, value)| value > 0.0) {
                    tracks.push(CounterTrack { process, name, unit, points });
                }
            }
        }
        tracks
    }
}

fn admit(admitted: &mut HashSet<Subject>, subject: &Subject, limit: usize) -> bool {
    admitted.contains(subject) || (admitted.len() < limit && admitted.insert(subject.clone()))
}

fn amounts(counts: &Counts) -> [Amount; 7] {
    [
        ("CPU", Unit::Percent, counts.cpu_ns),
        ("run-queue wait", Unit::Percent, counts.wait_ns),
        ("resident memory", Unit::Bytes, counts.resident_bytes),
        ("read", Unit::BytesPerSecond, counts.read_bytes),
        ("written", Unit::BytesPerSecond, counts.written_bytes),
        ("read from storage", Unit::BytesPerSecond, counts.storage_read_bytes),
        ("written to storage", Unit::BytesPerSecond, counts.storage_written_bytes),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_hold_over_their_samples_and_idle_time_is_zero() {
        let mut tracks = Tracks::default();
        for (from, cpu_ns) in [(1000, 500), (2000, 250), (5000, 1000)] {
            let thread = ThreadSample { tid: 9, name: "io".into(), cpu_ns, wait_ns: None };
            let span = Span { from: Timestamp(from), to: Timestamp(from + 1000), sampled_ns: 1000 };
            tracks.add_thread(3, &thread, span);
        }
        let points = [(1000, 50.0), (2000, 25.0), (3000, 0.0), (5000, 100.0), (6000, 0.0)];
        let points = points.map(|(time, value)| (Timestamp(time), value)).into();
        let name = "Thread 9 (io) CPU".into();
        assert_eq!(tracks.finish(), [CounterTrack { process: Some(3), name, unit: Unit::Percent, points }]);
    }
}
