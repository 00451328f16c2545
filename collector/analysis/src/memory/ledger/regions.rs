//! Registering regions, freeing them and giving them permissions.

use mstx_reader::{MemoryEvent, RegionKey, Timestamp};

use super::{Ledger, Operation, Rules, may_precede};
use crate::memory::findings::Fault;
use crate::memory::history::Past;
use crate::memory::live::LiveRegion;
use crate::memory::sites::Site;
use crate::memory::{FindingKind, Region};

/// How a region's life ends.
#[derive(Clone, Copy)]
pub(super) enum Removal<'a> {
    Freed(&'a Site, RegionKey),
    /// With its heap.
    Released(&'a Site),
    /// In a gap of the trace.
    Unseen,
}

impl Ledger<'_> {
    #[inline(always)]
    pub(super) fn register(
        &mut self,
        operation: Operation,
        can_wait: bool,
        forgives_overlap: bool,
    ) -> Result<(), Operation> {
        let MemoryEvent::Region { device, heap, handle, address, size } = operation.event else {
            return Ok(());
        };
        let pool = self.pool_index(&operation, device);
        let Operation { domain: index, event, site } = operation;
        let domain = &mut self.domains[index];
        let end = address.saturating_add(size);
        let (serial, is_irregular) = (domain.pools[pool].next_serial, end == address);
        let mut region = LiveRegion {
            address,
            size,
            handle,
            heap,
            serial,
            site,
            permissions: None,
            is_irregular,
            is_stray: false,
        };
        let is_plain = domain.rules != Rules::Workspace
            && !is_irregular
            && (heap == 0 || domain.heaps.get(&heap).is_some_and(|heap| heap.holds(pool, &region)))
            && domain.pools[pool].live.overlapping(address, end).is_none();
        if is_plain {
            domain.pools[pool].add_region(region, self.now);
        } else if domain.rules == Rules::Workspace {
            let last = domain.pools[pool].live.iter().next().map(|(slot, _)| slot);
            // The total goes straight from the old value to the new.
            let is_shown = std::mem::take(&mut self.now.is_shown);
            last.into_iter().for_each(|slot| {
                self.retire(index, pool, slot, Removal::Freed(&region.site, RegionKey::Address(address)))
            });
            self.now.is_shown = is_shown;
            self.domains[index].pools[pool].add_region(region, self.now);
        } else if self.check(index, pool, &mut region, can_wait, forgives_overlap) {
            self.add_checked(index, pool, region);
        } else {
            return Err(Operation { domain: index, event, site: region.site });
        }
        Ok(())
    }

    /// Reports what is wrong with a new region, and flags it. Returns false if it should wait instead.
    #[cold]
    fn check(
        &mut self,
        index: usize,
        pool: usize,
        region: &mut LiveRegion,
        can_wait: bool,
        forgives_overlap: bool,
    ) -> bool {
        let collision = self.collision(index, pool, region);
        let other = collision.filter(|_| !forgives_overlap);
        let domain = &self.domains[index];
        let is_heap_unknown = region.heap != 0
            && !domain.heaps.contains_key(&region.heap)
            && domain.racing_end(region).is_none();
        if can_wait && (other.is_some() || is_heap_unknown) {
            return false;
        }
        let other = other.filter(|&other| self.surely_overlap(index, pool, region, other));
        let domain = &self.domains[index];
        let heap = domain.heaps.get(&region.heap).or_else(|| Some(domain.racing_end(region)?.0));
        region.is_irregular |= collision.is_some();
        let is_outside = heap.is_some_and(|heap| !heap.holds(pool, region));
        region.is_stray = is_outside || is_heap_unknown;
        let pool = &domain.pools[pool];
        let fault =
            |kind| Fault::new(kind, (index, &domain.name), &region.site, 0).about(region, pool.device);
        if region.size == 0 {
            self.findings.add(fault(FindingKind::ZeroSize));
        }
        if is_outside {
            self.findings.add(fault(FindingKind::OutOfHeap));
        }
        if let Some(other) = other {
            self.findings
                .add(Fault { allocated: Some(&pool.live.get(other).site), ..fault(FindingKind::Overlap) });
        }
        if is_heap_unknown && self.blind_spots.before(region.site.time) {
            self.excused_calls += 1;
        } else if is_heap_unknown {
            self.findings.add(fault(FindingKind::UnknownHandle));
        }
        true
    }

    /// A live region that a new one overlaps. Those that a gap could have freed are taken to be freed.
    fn collision(&mut self, domain: usize, pool: usize, region: &LiveRegion) -> Option<u32> {
        if region.is_irregular {
            return None;
        }
        loop {
            let live = &mut self.domains[domain].pools[pool].live;
            let other = live.overlapping(region.address, region.end())?;
            let old = live.get(other).clone();
            if !self.blind_spots.between(old.site.time, region.site.time)
                && !self.domains[domain].may_have_released(&old)
            {
                return Some(other);
            }
            self.retire(domain, pool, other, Removal::Unseen);
        }
    }

    fn add_checked(&mut self, index: usize, pool: usize, region: LiveRegion) {
        let domain = &mut self.domains[index];
        let (heap, is_stray) = (region.heap, region.is_stray);
        let heap_end = domain.racing_end(&region).map(|(_, end)| end.clone());
        let slot = domain.pools[pool].add_region(region, self.now);
        if is_stray {
            domain.strays.insert((heap, pool, slot));
        }
        if let Some(site) = heap_end {
            self.retire(index, pool, slot, Removal::Released(&site));
        }
    }

    /// The pool and slot of a live region.
    #[inline(always)]
    fn find(&mut self, operation: &Operation, key: RegionKey) -> Option<(usize, u32)> {
        let pools = &mut self.domains[operation.domain].pools;
        let last = self.last_pools[operation.site.thread.index() - self.first_thread];
        if let Some(slot) = pools.get_mut(last).and_then(|pool| pool.live.find(key)) {
            return Some((last, slot));
        }
        let found =
            pools.iter_mut().enumerate().find_map(|(index, pool)| Some((index, pool.live.find(key)?)));
        found.or_else(|| self.find_twin(operation, key))
    }

    /// Returns false if the operation should wait.
    #[inline(always)]
    pub(super) fn free(&mut self, operation: &Operation, key: RegionKey, can_wait: bool) -> bool {
        let Some((pool, slot)) = self.find(operation, key) else {
            return self.miss(operation, key, true, can_wait);
        };
        self.retire(operation.domain, pool, slot, Removal::Freed(&operation.site, key));
        true
    }

    /// Returns false if the operation should wait.
    pub(super) fn permit(
        &mut self,
        operation: &Operation,
        key: RegionKey,
        flags: u32,
        can_wait: bool,
    ) -> bool {
        let Some((pool, slot)) = self.find(operation, key) else {
            return self.miss(operation, key, false, can_wait);
        };
        self.domains[operation.domain].pools[pool].live.get_mut(slot).permissions = Some(flags);
        true
    }

    /// Judges a call that names no live region. Returns false if it should wait.
    #[cold]
    fn miss(&mut self, operation: &Operation, key: RegionKey, is_free: bool, can_wait: bool) -> bool {
        if self.domains[operation.domain].rules == Rules::Workspace {
            return true;
        }
        if can_wait {
            return false;
        }
        let released = self.release_near(operation.domain, key);
        let (domain, site) = (&self.domains[operation.domain], &operation.site);
        let past = self.history.past(operation.domain, key);
        let past = past.as_ref();
        // Two frees are wrong in either order. Any other pair is right if this call was really the first.
        let is_reordered = |freed: &Site| site.time <= freed.time && self.last_pools.len() > 1;
        let may_be_first = |freed| may_precede(site, freed) || is_reordered(freed);
        let rival = if is_free { released.as_ref() } else { past.map(|past| &past.freed) };
        if rival.is_some_and(may_be_first) {
            return true;
        }
        if past.is_some_and(|past| past.may_be_mismatched() && matches!(key, RegionKey::Handle(_))) {
            return true;
        }
        let is_excused = match past {
            Some(past) => self.blind_spots.between(past.freed.time, site.time),
            None => self.blind_spots.before(site.time),
        };
        if is_excused {
            self.excused_calls += 1;
            return true;
        }
        let (kind, value) = match key {
            RegionKey::Address(address) if is_free && past.is_some() => (FindingKind::DoubleFree, address),
            RegionKey::Address(address) if is_free => (FindingKind::InvalidFree, address),
            RegionKey::Address(value) | RegionKey::Handle(value) => (FindingKind::UnknownHandle, value),
        };
        let fault = Fault::new(kind, (operation.domain, &domain.name), site, value);
        self.findings.add(past.map_or(fault, |past| Fault {
            allocated: Some(&past.region.site),
            freed: Some(&past.freed),
            ..fault.about(&past.region, past.device)
        }));
        true
    }

    #[inline(always)]
    pub(super) fn retire(&mut self, domain: usize, pool: usize, slot: u32, removal: Removal<'_>) {
        let state = &mut self.domains[domain].pools[pool];
        let (region, device) = (state.take_region(slot), state.device);
        let freed = match removal {
            Removal::Freed(site, _) | Removal::Released(site) => Some(site),
            Removal::Unseen => None,
        };
        if region.is_stray {
            self.domains[domain].strays.remove(&(region.heap, pool, slot));
        }
        if self.history.is_listening()
            && let Some(freed) = freed
        {
            let way = if let Removal::Freed(_, key) = removal { Some(key) } else { None };
            let least_size = self.history.least_size(domain, &region);
            let is_contested = self.history.rival(domain, &region).is_some();
            let earlier = || self.history.known(domain, RegionKey::Address(region.address))?.released.clone();
            let released = if way.is_none() { Some(freed.clone()) } else { earlier() };
            let past = || {
                let (region, freed, released) = (region.clone(), freed.clone(), released.clone());
                Past { region, device, freed, way, released, is_contested, least_size }
            };
            self.history.remember(domain, &region, past);
        }
        if self.sink.is_some() {
            self.emit(domain, device, &region, freed);
        }
        let state = &mut self.domains[domain].pools[pool];
        if matches!(removal, Removal::Freed(..)) {
            state.note_freed(&region);
        }
        state.bury(region, freed.is_some(), self.now);
        state.note_allocated(self.now);
    }

    pub(super) fn emit(&mut self, domain: usize, device: u32, region: &LiveRegion, freed: Option<&Site>) {
        let site = &region.site;
        let freed = freed.map(|freed| (freed.time.max(site.time), freed.thread));
        let until = freed.map_or(Timestamp(u64::MAX), |(time, _)| time);
        if let Some(sink) = &mut self.sink
            && !self.is_stopped
            && until.since(site.time) >= self.filter.min_duration_ns
            && self.findings.selects(site, until)
        {
            self.is_stopped = !sink(&Region {
                process: self.process,
                domain: &self.domains[domain].name,
                device,
                address: region.address,
                size: region.size,
                allocated: (site.time, site.thread),
                freed,
                range: site.range().map(|range| &*range.text),
                permissions: region.permissions,
            });
        }
    }
}
