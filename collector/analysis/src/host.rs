//! What a job took from its hosts: CPU, memory, I/O and network, from the launcher's samples.

mod owners;
mod tracks;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use mstx_reader::launcher::{Counts, Launcher, ProcessSample, Sample};
use mstx_reader::{Filter, Job, Problem, Timestamp};

use self::owners::{Owners, ProcessKey};
use self::tracks::{Span, Tracks};
use crate::CounterTrack;

/// What one process tree, process, thread or interface used. What was not sampled is `None`.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs, reason = "docs/host.md describes each field")]
pub struct Usage {
    pub host: String,
    pub pid: Option<u32>,
    pub rank: Option<u32>,
    pub tid: Option<u32>,
    pub name: String,
    pub sampled_ns: u64,
    /// Sums over the samples, but for `resident_bytes`, which is their peak.
    pub counts: Counts,
    pub received_bytes: Option<u64>,
    pub sent_bytes: Option<u64>,
}

/// Samples that are missing.
#[derive(Debug)]
pub enum Omission {
    /// A file cannot be read to its end.
    Damaged(Problem),
    /// A storage limit deleted the older samples of this host.
    Deleted(String),
    /// A source was not collected, for the reason that the launcher gave.
    Source(String, String),
}

/// The selected samples of a job. Of the filter, only the processes, threads and times apply.
#[derive(Debug, Default)]
pub struct HostUsage {
    /// How many were selected. One that reaches into the selected time counts whole.
    pub samples: u64,
    /// Whether any launcher was asked to sample.
    pub was_sampled: bool,
    /// For each launcher, the sum over its selected processes.
    pub trees: Vec<Usage>,
    /// The busiest first.
    pub processes: Vec<Usage>,
    /// Those that ran, the busiest first.
    pub threads: Vec<Usage>,
    /// Those that ever had traffic, which is anybody's in the launcher's network namespace.
    pub interfaces: Vec<Usage>,
    /// What the sums lack.
    pub omissions: Vec<Omission>,
    /// The same over time, with at most 3,072 points each.
    pub tracks: Vec<CounterTrack>,
}

impl HostUsage {
    /// Streams the samples, in memory that grows with the number of processes and threads only.
    pub fn read(job: &Job, filter: &Filter) -> Self {
        let recorded_threads = job.threads.iter().map(|thread| (thread.process, thread.tid)).collect();
        let mut sums = Sums { recorded_threads, ..Sums::default() };
        sums.damaged(&job.launcher_problems);
        for (tree, launcher) in job.launchers.iter().enumerate() {
            sums.add_launcher(job, filter, tree, launcher);
        }
        sums.finish()
    }
}

#[derive(Default)]
struct Sums {
    usage: HostUsage,
    processes: BTreeMap<(usize, ProcessKey), Usage>,
    threads: BTreeMap<(usize, ProcessKey, u32), Usage>,
    interfaces: BTreeMap<(usize, String), Usage>,
    missing: BTreeSet<(String, String)>,
    tracks: Tracks,
    /// Each job process's index with the tid of each of its threads.
    recorded_threads: HashSet<(usize, u32)>,
}

/// One launcher's samples, and what to make of them.
struct Tree<'a> {
    job: &'a Job,
    filter: &'a Filter,
    index: usize,
    host: &'a str,
    owners: Owners,
    total: Usage,
}

impl Sums {
    fn damaged(&mut self, problems: &[Problem]) {
        for problem in problems {
            self.usage.omissions.push(Omission::Damaged(problem.clone()));
            self.usage.was_sampled = true;
        }
    }

    fn add_launcher(&mut self, job: &Job, filter: &Filter, index: usize, launcher: &Launcher) {
        let mut tree = Tree {
            job,
            filter,
            index,
            host: &launcher.host,
            owners: Owners::find(job, launcher),
            total: Usage { host: launcher.host.clone(), name: launcher.program.clone(), ..Usage::default() },
        };
        let (first, last) = filter.span(job);
        if launcher.has_deleted_samples {
            self.usage.omissions.push(Omission::Deleted(launcher.host.clone()));
            self.usage.was_sampled = true;
        }
        let problems = launcher.read_samples(|sample| {
            let stamp = |time| Timestamp(u64::wrapping_add_signed(time, tree.owners.wall_offset));
            let (from, to) = (stamp(sample.time.saturating_sub(sample.span_ns)), stamp(sample.time));
            self.usage.was_sampled = true;
            self.missing.extend(sample.missing.iter().cloned());
            if sample.span_ns > 0 && to > first && from <= last {
                let span = Span { from: from.max(first), to: to.min(last), sampled_ns: sample.span_ns };
                self.add_sample(&mut tree, sample, span);
            }
        });
        self.damaged(&problems);
        let interfaces = self.interfaces.range_mut((index, String::new())..);
        interfaces.for_each(|(_, interface)| interface.sampled_ns = tree.total.sampled_ns);
        if tree.total.sampled_ns > 0 {
            self.usage.trees.push(tree.total);
        }
    }

    fn add_sample(&mut self, tree: &mut Tree<'_>, sample: &Sample, span: Span) {
        self.usage.samples += 1;
        let mut total = Counts::default();
        for process in &sample.processes {
            if self.add_process(tree, process, span) {
                absorb(&mut total, &process.counts);
            }
        }
        tree.total.add(&total, span);
        self.tracks.add_tree(tree.index, tree.host, &total, span);
        for interface in &sample.interfaces {
            let row = self.interfaces.entry((tree.index, interface.name.clone())).or_insert_with(|| Usage {
                host: tree.host.into(),
                name: interface.name.clone(),
                ..Usage::default()
            });
            add(&mut row.received_bytes, Some(interface.received_bytes));
            add(&mut row.sent_bytes, Some(interface.sent_bytes));
            self.tracks.add_interface(tree.index, tree.host, interface, span);
        }
    }

    /// Returns whether the filter selects it.
    fn add_process(&mut self, tree: &Tree<'_>, process: &ProcessSample, span: Span) -> bool {
        let (key, filter) = ((process.pid, process.born), tree.filter);
        let owner = tree.owners.of(key);
        let rank = owner.and_then(|owner| tree.job.processes[owner].rank);
        if !filter.admits_pid(process.pid, rank) {
            return false;
        }
        let new =
            |tid| Usage { host: tree.host.into(), pid: Some(process.pid), rank, tid, ..Usage::default() };
        let row = self.processes.entry((tree.index, key)).or_insert_with(|| new(None));
        row.name.clone_from(&process.name);
        row.add(&process.counts, span);
        self.tracks.add_process(tree.index, tree.host, process, owner, span);
        for thread in process.threads.iter().filter(|thread| filter.admits_tid(thread.tid)) {
            let row =
                self.threads.entry((tree.index, key, thread.tid)).or_insert_with(|| new(Some(thread.tid)));
            row.name.clone_from(&thread.name);
            add(&mut row.counts.cpu_ns, Some(thread.cpu_ns));
            add(&mut row.counts.wait_ns, thread.wait_ns);
            if let Some(owner) = owner.filter(|&owner| self.recorded_threads.contains(&(owner, thread.tid))) {
                self.tracks.add_thread(owner, thread, span);
            }
        }
        true
    }

    fn finish(mut self) -> HostUsage {
        // Idle threads are left out of samples, so they take their process's time.
        for (&(tree, process, _), thread) in &mut self.threads {
            thread.sampled_ns = self.processes.get(&(tree, process)).map_or(0, |process| process.sampled_ns);
        }
        let mut usage = self.usage;
        usage.processes = self.processes.into_values().collect();
        usage.threads = self.threads.into_values().collect();
        usage.interfaces = self.interfaces.into_values().collect();
        for rows in [&mut usage.processes, &mut usage.threads] {
            rows.sort_by_key(|row| std::cmp::Reverse((row.counts.cpu_ns, row.counts.resident_bytes)));
        }
        let missing = self.missing.into_iter().map(|(source, reason)| Omission::Source(source, reason));
        usage.omissions.extend(missing);
        usage.tracks = self.tracks.finish();
        usage
    }
}

impl Usage {
    fn add(&mut self, counts: &Counts, span: Span) {
        self.sampled_ns = self.sampled_ns.saturating_add(span.sampled_ns);
        let peak = self.counts.resident_bytes.max(counts.resident_bytes);
        absorb(&mut self.counts, counts);
        self.counts.resident_bytes = peak;
    }
}

fn absorb(sum: &mut Counts, other: &Counts) {
    add(&mut sum.cpu_ns, other.cpu_ns);
    add(&mut sum.children_cpu_ns, other.children_cpu_ns);
    add(&mut sum.wait_ns, other.wait_ns);
    add(&mut sum.resident_bytes, other.resident_bytes);
    add(&mut sum.read_bytes, other.read_bytes);
    add(&mut sum.written_bytes, other.written_bytes);
    add(&mut sum.storage_read_bytes, other.storage_read_bytes);
    add(&mut sum.storage_written_bytes, other.storage_written_bytes);
}

fn add(sum: &mut Option<u64>, more: Option<u64>) {
    if let Some(more) = more {
        *sum = Some(sum.unwrap_or(0).saturating_add(more));
    }
}
