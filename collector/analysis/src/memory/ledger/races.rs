//! Doubts that arise when threads reuse an address faster than their clocks agree.

use mstx_reader::{MemoryEvent, RegionKey};

use super::{Ledger, Operation};
use crate::memory::live::LiveRegion;
use crate::memory::sequencer::{MAX_SKEW_NS, may_precede};
use crate::memory::sites::Site;

impl Ledger<'_> {
    /// The live region in the way of a registration.
    pub fn obstacle(&mut self, operation: &Operation) -> Option<LiveRegion> {
        let MemoryEvent::Region { device, address, size, .. } = operation.event else { return None };
        let domain = &mut self.domains[operation.domain];
        let live = &mut domain.pools[*domain.pool_of_device.get(&device)?].live;
        let end = Some(address.saturating_add(size)).filter(|&end| end > address)?;
        live.overlapping(address, end).map(|slot| live.get(slot).clone())
    }

    /// For a free that finds no region: its address, and another thread's free that has just taken one there.
    pub fn thief(&mut self, operation: &Operation) -> Option<(u64, Site)> {
        let MemoryEvent::Free { region } = operation.event else { return None };
        let past = self.history.past(operation.domain, region)?;
        let is_taken =
            matches!(past.way, Some(RegionKey::Address(_))) && may_precede(&operation.site, &past.freed);
        is_taken.then_some((past.region.address, past.freed))
    }

    /// Whether a free names an address that threads have just raced to reuse.
    pub fn is_contested(&mut self, operation: &Operation) -> bool {
        let MemoryEvent::Free { region } = operation.event else { return false };
        let past = self.history.past(operation.domain, region);
        past.is_some_and(|past| {
            past.is_contested && operation.site.time.since(past.freed.time) <= MAX_SKEW_NS
        })
    }

    /// The heap end that may have released what a free names, or the region that its handle stands for.
    pub(super) fn release_near(&mut self, domain: usize, key: RegionKey) -> Option<Site> {
        let past = self.history.past(domain, key)?;
        match past.way {
            Some(way) if way != key => {
                self.history.past(domain, RegionKey::Address(past.region.address))?.released
            }
            _ => past.released,
        }
    }

    /// Whether a call names a region that another thread has just released with its heap.
    pub fn races_with_heap_end(&mut self, operation: &Operation) -> bool {
        let (MemoryEvent::Free { region } | MemoryEvent::Permit { region, .. }) = operation.event else {
            return false;
        };
        let past = self.history.past(operation.domain, region);
        past.is_some_and(|past| past.way.is_none() && may_precede(&operation.site, &past.freed))
    }

    /// When threads race to reuse an address, a free by address may have been matched with the wrong one of two
    /// regions. The handle of that one then stands for the other, whose own handle stands for the next.
    #[cold]
    pub(super) fn find_twin(&mut self, operation: &Operation, key: RegionKey) -> Option<(usize, u32)> {
        let past = self.history.known(operation.domain, key)?;
        if matches!(key, RegionKey::Address(_)) || past.way.is_none_or(|way| way == key) {
            return None;
        }
        let domain = &mut self.domains[operation.domain];
        let pool = *domain.pool_of_device.get(&past.device)?;
        let slot = domain.pools[pool].live.find(RegionKey::Address(past.region.address))?;
        let twin = &domain.pools[pool].live.get(slot).site;
        let is_near = twin.time.0.abs_diff(past.freed.time.0) <= MAX_SKEW_NS;
        let is_race = twin.thread != past.freed.thread || twin.thread != past.region.site.thread;
        (is_near && is_race).then_some((pool, slot))
    }

    /// Whether two regions overlap whichever of the racing registrations at their addresses they are.
    pub(super) fn surely_overlap(&mut self, domain: usize, pool: usize, new: &LiveRegion, old: u32) -> bool {
        let old = self.domains[domain].pools[pool].live.get(old);
        let lower = if new.address < old.address { new } else { old };
        self.history.past(domain, RegionKey::Address(lower.address));
        match new.address.abs_diff(old.address) {
            0 => self.history.rival(domain, new).is_none(),
            distance => self.history.least_size(domain, lower) > distance,
        }
    }
}
