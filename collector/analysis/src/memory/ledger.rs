//! The pools of one process, and the rules that each operation must keep.

mod closing;
mod heaps;
mod races;
mod regions;

use std::collections::{BTreeSet, VecDeque};

use foldhash::HashMap;
use mstx_reader::{Filter, Job, MemoryEvent, Process, RegionKey, Timestamp, Walk, is_framework_domain};

use super::Region;
use super::blind_spots::BlindSpots;
use super::findings::Findings;
use super::history::History;
use super::pool::{Now, PoolState};
use super::sequencer::may_precede;
use super::sites::Site;

/// Takes each region, and returns whether it wants more.
pub(super) type RegionSink<'a> = &'a mut dyn FnMut(&Region<'_>) -> bool;

pub(super) struct Operation {
    pub domain: usize,
    pub event: MemoryEvent,
    pub site: Site,
}

/// What to do with an operation that looks wrong.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Patience {
    /// Hand it back, with nothing changed.
    CanWait,
    /// The same, but an overlap is known to be an illusion of the clocks.
    ForgivesOverlap,
    /// Apply it, and report it.
    Exhausted,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Rules {
    #[default]
    Allocator,
    /// Weights live to the end, so only growth is a leak.
    Framework,
    /// Each region is the pool's whole total, and replaces the last.
    Workspace,
}

#[derive(Clone, Copy)]
struct HeapPlace {
    pool: usize,
    address: u64,
    end: u64,
}

#[derive(Default)]
struct Domain {
    name: String,
    rules: Rules,
    pools: Vec<PoolState>,
    pool_of_device: HashMap<u32, usize>,
    /// The live heaps by handle.
    heaps: HashMap<u64, HeapPlace>,
    /// The handle, place and end of each heap that was unregistered a moment ago.
    just_ended: VecDeque<(u64, HeapPlace, Site)>,
    /// The heap, pool and slot of each region that cannot be found by its heap's addresses.
    strays: BTreeSet<(u64, usize, u32)>,
    /// When a heap was last unregistered whose registration fell in a gap.
    unplaced_heap_end: Timestamp,
}

pub(super) struct Ledger<'a> {
    job: &'a Job,
    filter: &'a Filter,
    process: usize,
    blind_spots: BlindSpots,
    history: &'a mut History,
    findings: Findings<'a>,
    sink: Option<RegionSink<'a>>,
    is_stopped: bool,
    domains: Vec<Domain>,
    domain_of_name: HashMap<String, usize>,
    last_domain: usize,
    first_thread: usize,
    /// The pool that each thread used last. A free names no device, and this is the likely one.
    last_pools: Vec<usize>,
    now: Now,
    /// When the filter's span next begins or ends.
    next_edge: Timestamp,
    last_step_end: Option<Timestamp>,
    steps: u64,
    excused_calls: u64,
}

impl<'a> Ledger<'a> {
    pub fn new(
        &Walk { job, filter, .. }: &Walk<'a>,
        process: usize,
        blind_spots: BlindSpots,
        history: &'a mut History,
        sink: Option<RegionSink<'a>>,
    ) -> Self {
        let threads = &job.processes[process].threads;
        Self {
            job,
            filter,
            process,
            blind_spots,
            history,
            findings: Findings::new(job, filter),
            sink,
            is_stopped: false,
            domains: Vec::new(),
            domain_of_name: HashMap::default(),
            last_domain: 0,
            first_thread: threads.start,
            last_pools: vec![0; threads.len()],
            now: Now::default(),
            next_edge: filter.span(job).0,
            last_step_end: None,
            steps: 0,
            excused_calls: 0,
        }
    }

    pub fn process(&self) -> &'a Process {
        &self.job.processes[self.process]
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    /// `None` if the filter leaves the domain out.
    #[inline(always)]
    pub fn domain_index(&mut self, name: &str) -> Option<usize> {
        if self.domains.get(self.last_domain).is_none_or(|domain| domain.name != name) {
            self.last_domain = self.domain_of_name.get(name).copied().or_else(|| self.add_domain(name))?;
        }
        Some(self.last_domain)
    }

    fn add_domain(&mut self, name: &str) -> Option<usize> {
        if !self.filter.admits_domain(name) {
            return None;
        }
        let rules = match name {
            "ptaWorkspace" => Rules::Workspace,
            _ if is_framework_domain(name.as_bytes()) => Rules::Framework,
            _ => Rules::Allocator,
        };
        self.domains.push(Domain { name: name.to_owned(), rules, ..Domain::default() });
        self.domain_of_name.insert(name.to_owned(), self.domains.len() - 1);
        Some(self.domains.len() - 1)
    }

    /// The index of the device's pool in the operation's domain.
    #[inline(always)]
    fn pool_index(&mut self, operation: &Operation, device: u32) -> usize {
        let domain = &mut self.domains[operation.domain];
        let last = &mut self.last_pools[operation.site.thread.index() - self.first_thread];
        if domain.pools.get(*last).is_none_or(|pool| pool.device != device) {
            *last = *domain.pool_of_device.entry(device).or_insert_with(|| {
                let mut pool = PoolState::new(device);
                if self.last_step_end.is_some() {
                    pool.end_step(true);
                }
                domain.pools.push(pool);
                domain.pools.len() - 1
            });
        }
        *last
    }

    /// Brings into the cache what these operations will read.
    pub fn fetch(&self, operations: &[Operation]) {
        for run in operations.chunk_by(|left, right| left.domain == right.domain) {
            let pool = self.last_pools[run[0].site.thread.index() - self.first_thread];
            if let Some(pool) = self.domains[run[0].domain].pools.get(pool) {
                pool.live.fetch(run.iter().filter_map(|operation| match operation.event {
                    MemoryEvent::Region { address, .. } => Some(RegionKey::Address(address)),
                    MemoryEvent::Free { region } => Some(region),
                    _ => None,
                }));
            }
        }
    }

    /// Applies an operation, or hands it back if it looks wrong and can wait.
    #[inline(always)]
    pub fn apply(&mut self, operation: Operation, patience: Patience) -> Result<(), Operation> {
        self.advance_to(operation.site.time);
        let can_wait = patience != Patience::Exhausted && self.last_pools.len() > 1;
        let is_applied = match operation.event {
            MemoryEvent::Region { .. } => {
                return self.register(operation, can_wait, patience == Patience::ForgivesOverlap);
            }
            MemoryEvent::Free { region } => self.free(&operation, region, can_wait),
            MemoryEvent::Permit { region, flags } => self.permit(&operation, region, flags, can_wait),
            MemoryEvent::HeapEnd { handle } => self.end_heap(&operation, handle, can_wait),
            MemoryEvent::Heap { device, handle, address, size } => {
                let pool = self.pool_index(&operation, device);
                let place = HeapPlace { pool, address, end: address.saturating_add(size) };
                self.add_heap(&operation, handle, place, can_wait)
            }
            MemoryEvent::Reserved { device, size } => {
                let pool = self.pool_index(&operation, device);
                self.domains[operation.domain].pools[pool].set_reserved(size.into(), self.now);
                true
            }
        };
        if is_applied { Ok(()) } else { Err(operation) }
    }

    #[inline(always)]
    fn advance_to(&mut self, time: Timestamp) {
        if time >= self.next_edge {
            self.cross_edge(time);
        }
        self.now.time = self.now.time.max(time);
    }

    #[cold]
    fn cross_edge(&mut self, time: Timestamp) {
        let (from, to) = self.filter.span(self.job);
        if self.next_edge == from {
            let pools = self.domains.iter_mut().flat_map(|domain| &mut domain.pools);
            pools.for_each(|pool| pool.enter_span(Now { time: from, is_shown: true }));
        }
        self.now.is_shown = time <= to;
        self.next_edge = if self.now.is_shown { to.plus(1) } else { Timestamp(u64::MAX) };
    }

    pub fn end_step(&mut self, time: Timestamp) {
        self.steps += 1;
        let is_whole =
            self.last_step_end.replace(time).is_none_or(|last| !self.blind_spots.between(last, time));
        let pools = self.domains.iter_mut().flat_map(|domain| &mut domain.pools);
        pools.for_each(|pool| pool.end_step(is_whole));
    }
}
