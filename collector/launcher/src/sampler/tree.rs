//! Which processes are the program's.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use mstx_reader::launcher::{Missing, ProcessSample};
use mstx_reader::session::session_of;

use super::Source;
use super::process::Process;
use super::procfs::{self, Stat};

pub struct Tree {
    sources: Vec<Source>,
    members: BTreeMap<u32, Process>,
    /// The host's other processes, with their inode numbers, so that each is looked at once.
    outsiders: HashMap<u32, u64>,
    /// The launcher's ancestors, one of which adopts any orphan of the tree.
    adopters: HashSet<u32>,
    /// The `MSTX_OUTPUT` by which an orphan is known, if it lost its parent before it was seen.
    session: PathBuf,
    /// The newest pid, as of the last two searches. While it stays, nothing has started.
    newest_pids: [Option<String>; 2],
}

impl Tree {
    /// An empty tree. Every process that exists is outside it.
    pub fn new(mut sources: Vec<Source>, session: &Path) -> Self {
        sources.retain(|&source| source != Source::Network);
        let parent = |&pid: &u32| Some(Stat::read(&format!("/proc/{pid}"))?.parent);
        Self {
            sources,
            members: BTreeMap::new(),
            outsiders: procfs::ids("/proc").collect(),
            adopters: std::iter::successors(Some(std::process::id()), parent).skip(1).chain([1]).collect(),
            session: session.into(),
            newest_pids: Default::default(),
        }
    }

    /// Makes the process `root` the first member.
    pub fn add_root(&mut self, root: u32) {
        if let Some(stat) = Stat::read(&format!("/proc/{root}")).filter(|_| !self.sources.is_empty()) {
            // No member will inherit its counters.
            self.members.entry(root).or_insert(Process::new(root, &stat)).hold_io();
        }
    }

    /// What each member used since the last reading, or since it started.
    pub fn read(&mut self, missing: &mut Missing) -> Vec<ProcessSample> {
        if self.members.is_empty() {
            return Vec::new();
        }
        self.search();
        // Parents first: a child that is still there has not been added to what was read of its parent.
        let mut members: Vec<_> = self.members.values_mut().collect();
        members.sort_by_key(|process| process.start_ns);
        let read =
            |process: &mut Process| process.stat().map(|stat| process.read(stat, &self.sources, missing));
        let mut samples: Vec<_> = members.into_iter().filter_map(read).collect();
        samples.sort_by_key(|sample| sample.pid);
        self.remove_ended(&samples.iter().map(|sample| sample.pid).collect());
        for (process, sample) in self.members.values_mut().zip(&mut samples) {
            process.settle(&mut sample.counts);
        }
        samples
    }

    /// Removes the members that have gone, and tells the nearest living ancestor of each.
    fn remove_ended(&mut self, living: &HashSet<u32>) {
        let gone: BTreeMap<_, _> = self.members.extract_if(.., |pid, _| !living.contains(pid)).collect();
        for process in gone.values() {
            let ancestors = std::iter::successors(Some(process.parent), |pid| Some(gone.get(pid)?.parent));
            // Reused pids could make a loop.
            let reaper = ancestors.take(gone.len() + 1).last().and_then(|pid| self.members.get_mut(&pid));
            if let Some(reaper) = reaper {
                reaper.inherit(process);
            }
        }
    }

    fn search(&mut self) {
        let newest = procfs::read("/proc/loadavg").ok();
        let newest = newest.and_then(|text| Some(text.split_ascii_whitespace().nth(4)?.to_owned()));
        // Twice, since a pid is given out before its process is listed. Sandboxes show a constant 0.
        if newest.as_ref().is_some_and(|pid| pid != "0") && self.newest_pids.iter().all(|pid| *pid == newest)
        {
            return;
        }
        self.newest_pids = [self.newest_pids[1].take(), newest];

        let (known, mut newcomers) = (std::mem::take(&mut self.outsiders), Vec::new());
        for (pid, inode) in procfs::ids("/proc").filter(|(pid, _)| !self.members.contains_key(pid)) {
            if known.get(&pid) == Some(&inode) {
                self.outsiders.insert(pid, inode);
            } else if let Some(stat) = Stat::read(&format!("/proc/{pid}")) {
                newcomers.push((pid, inode, stat));
            }
        }
        // Parents come first, unless pids wrapped within a tick; that child waits for the next search.
        newcomers.sort_by_key(|(pid, _, stat)| (stat.start_ns, *pid));
        for (pid, inode, stat) in newcomers {
            let parent = self.members.get(&stat.parent).filter(|parent| parent.stat().is_some());
            if parent.is_some()
                || (self.adopters.contains(&stat.parent) && session_of(pid).as_ref() == Some(&self.session))
            {
                self.members.insert(pid, Process::new(pid, &stat));
            } else if stat.parent == 0 || self.outsiders.contains_key(&stat.parent) {
                self.outsiders.insert(pid, inode);
            }
        }
    }
}
