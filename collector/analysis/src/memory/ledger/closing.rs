//! What is left at the end of a process: its leaks, and the summary of each pool.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use mstx_reader::{Ending, Timestamp};

use super::{Ledger, Rules};
use crate::memory::findings::Fault;
use crate::memory::live::LiveRegion;
use crate::memory::sites::Site;
use crate::memory::{FindingKind, Growth, MemoryReport, Pool, Unchecked};

/// The leaked regions of one place.
struct Leak<'a> {
    first: &'a LiveRegion,
    count: u64,
    bytes: u64,
    growth: Option<Growth>,
}

impl Ledger<'_> {
    pub fn close(mut self) -> MemoryReport {
        let process = self.process();
        self.advance_to(match process.ending {
            Ending::Exited(time) | Ending::Running(Some(time)) => time,
            // Its pools may have lasted into a span that begins after its last operation.
            Ending::Running(None) | Ending::Vanished => self.filter.span(self.job).0,
        });
        let (mut pools, mut live_regions) = (Vec::new(), 0);
        for domain in 0..self.domains.len() {
            for pool in 0..self.domains[domain].pools.len() {
                if self.sink.is_some() {
                    self.emit_live(domain, pool);
                    continue;
                }
                live_regions += self.report_leaks(domain, pool);
                pools.push(Pool {
                    process_index: self.process,
                    process: process.key.clone(),
                    pid: process.pid,
                    rank: process.rank,
                    domain: self.domains[domain].name.clone(),
                    ..self.domains[domain].pools[pool].summary()
                });
            }
        }
        pools.sort_by(|left, right| (&left.domain, left.device).cmp(&(&right.domain, right.device)));
        let reasons = self.blind_spots.reasons;
        let unchecked = (!self.domains.is_empty() && !reasons.is_empty()).then(|| Unchecked {
            process: process.key.clone(),
            pid: process.pid,
            reasons,
            calls: self.excused_calls,
            live_regions,
        });
        MemoryReport {
            pools,
            steps: self.steps,
            findings: self.findings.into_list(),
            unchecked: unchecked.into_iter().collect(),
        }
    }

    fn emit_live(&mut self, domain: usize, pool: usize) {
        let pool = std::mem::take(&mut self.domains[domain].pools[pool]);
        pool.live.iter().for_each(|(_, region)| self.emit(domain, pool.device, region, None));
    }

    /// Returns how many live regions could not be judged.
    fn report_leaks(&mut self, index: usize, pool: usize) -> u64 {
        let growing = self.domains[index].pools[pool].accounts.leaks();
        let domain = &self.domains[index];
        if domain.rules == Rules::Workspace {
            return 0;
        }
        let pool = &domain.pools[pool];
        let live = || pool.live.iter().map(|(_, region)| region);
        // A family's growth is news only if no member accounts for it.
        let explained: HashSet<_> = live()
            .chain(&pool.freed_since_step)
            .map(|region| region.site.keys())
            .filter(|keys| growing.contains_key(&keys.place))
            .map(|keys| keys.family)
            .collect();
        let growth_of = |site: &Site| {
            let keys = site.keys();
            let key = if explained.contains(&keys.family) { keys.place } else { keys.family };
            Some((key, *growing.get(&key)?))
        };
        let (mut leaks, mut unjudged) = (HashMap::<u64, Leak<'_>>::default(), 0);
        let tidied = pool.freed_since_step.iter().filter(|region| growth_of(&region.site).is_some());
        for region in
            live().chain(tidied).filter(|region| self.findings.selects(&region.site, Timestamp(u64::MAX)))
        {
            let (key, growth) = match growth_of(&region.site) {
                Some((key, growth)) => (key, Some(growth)),
                None if domain.rules == Rules::Framework => continue,
                None if self.blind_spots.after(region.site.time) || domain.may_have_released(region) => {
                    unjudged += 1;
                    continue;
                }
                None => (region.site.stack_key(), None),
            };
            let leak = leaks.entry(key).or_insert(Leak { first: region, count: 0, bytes: 0, growth });
            (leak.count, leak.bytes) = (leak.count + 1, leak.bytes.saturating_add(region.size));
            if region.serial < leak.first.serial {
                leak.first = region;
            }
        }
        let mut leaks: Vec<_> = leaks.into_iter().collect();
        leaks.sort_unstable_by_key(|(_, leak)| {
            (leak.growth.is_none(), Reverse(leak.bytes), leak.first.serial)
        });
        for (key, Leak { first, count, bytes, growth }) in leaks {
            let fault = Fault::new(FindingKind::Leak, (index, &domain.name), &first.site, 0);
            self.findings.add_group(Fault { growth, ..fault.about(first, pool.device) }, key, count, bytes);
        }
        unjudged
    }
}
