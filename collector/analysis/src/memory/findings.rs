//! One process's findings, with repeats counted instead of kept.

use std::cmp::Reverse;

use foldhash::HashMap;
use mstx_reader::{Filter, Job, Timestamp};

use super::live::LiveRegion;
use super::sites::Site;
use super::{Finding, FindingKind, Growth};

/// Of each kind. The rest are counted in one finding for each pool.
const MAX_GROUPS: usize = 1000;

/// One occurrence.
#[derive(Clone, Copy)]
pub(super) struct Fault<'a> {
    pub kind: FindingKind,
    pub domain: (usize, &'a str),
    pub site: &'a Site,
    pub device: Option<u32>,
    pub address: u64,
    pub size: u64,
    pub permissions: Option<u32>,
    pub allocated: Option<&'a Site>,
    pub freed: Option<&'a Site>,
    pub growth: Option<Growth>,
}

impl<'a> Fault<'a> {
    pub fn new(kind: FindingKind, domain: (usize, &'a str), site: &'a Site, address: u64) -> Self {
        let (device, size, permissions, allocated, freed, growth) = Default::default();
        Self { kind, domain, site, device, address, size, permissions, allocated, freed, growth }
    }

    pub fn about(self, region: &LiveRegion, device: u32) -> Self {
        let LiveRegion { address, size, permissions, .. } = *region;
        Self { device: Some(device), address, size, permissions, ..self }
    }
}

pub(super) struct Findings<'a> {
    job: &'a Job,
    filter: &'a Filter,
    list: Vec<Finding>,
    /// Indexes into the list, by kind, domain, device and stack. No stack stands for all that did not fit.
    groups: HashMap<(FindingKind, usize, Option<u32>, Option<u64>), usize>,
    groups_of_kind: HashMap<FindingKind, usize>,
}

impl<'a> Findings<'a> {
    pub fn new(job: &'a Job, filter: &'a Filter) -> Self {
        let (list, groups, groups_of_kind) = Default::default();
        Self { job, filter, list, groups, groups_of_kind }
    }

    /// Whether the filter selects something that began at `site` and lasted `until`.
    pub fn selects(&self, site: &Site, until: Timestamp) -> bool {
        let (from, to) = self.filter.span(self.job);
        site.time <= to
            && until >= from
            && self.filter.admits_thread(self.job, site.thread)
            && (self.filter.name.is_none() || site.ranges().any(|range| self.filter.admits_name(&range.text)))
            && (self.filter.arguments.is_empty() || site.ranges().any(|range| range.has_arguments))
    }

    #[cold]
    pub fn add(&mut self, fault: Fault<'_>) {
        if self.selects(fault.site, fault.site.time) {
            self.add_group(fault, fault.site.stack_key(), 1, fault.size);
        }
    }

    /// Adds `count` occurrences, of which `fault` is the first.
    pub fn add_group(&mut self, fault: Fault<'_>, stack: u64, count: u64, bytes: u64) {
        let mut key = (fault.kind, fault.domain.0, fault.device, Some(stack));
        if !self.groups.contains_key(&key) {
            let groups = self.groups_of_kind.entry(fault.kind).or_default();
            *groups += 1;
            key.3 = key.3.filter(|_| *groups <= MAX_GROUPS);
        }
        let index = *self.groups.entry(key).or_insert_with(|| {
            self.list.push(describe(self.job, &fault, key.3.is_none()));
            self.list.len() - 1
        });
        let finding = &mut self.list[index];
        finding.count += count;
        finding.total_bytes = finding.total_bytes.saturating_add(bytes);
    }

    pub fn into_list(mut self) -> Vec<Finding> {
        self.list.sort_by_key(|finding| (finding.kind, finding.is_mixed, Reverse(finding.total_bytes)));
        self.list
    }
}

fn describe(job: &Job, fault: &Fault<'_>, is_mixed: bool) -> Finding {
    let process = job.process_of(fault.site.thread);
    Finding {
        kind: fault.kind,
        severity: fault.kind.severity(),
        process: process.key.clone(),
        pid: process.pid,
        rank: process.rank,
        domain: fault.domain.1.to_owned(),
        device: fault.device,
        address: fault.address,
        size: fault.size,
        permissions: fault.permissions,
        count: 0,
        total_bytes: 0,
        is_mixed,
        call: fault.site.describe(job),
        allocated: fault.allocated.map(|site| site.describe(job)),
        freed: fault.freed.map(|site| site.describe(job)),
        growth: fault.growth,
    }
}
