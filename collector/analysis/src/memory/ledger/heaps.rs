//! Registering heaps, and releasing them with their regions.

use super::regions::Removal;
use super::{Domain, HeapPlace, Ledger, Operation, may_precede};
use crate::memory::FindingKind;
use crate::memory::findings::Fault;
use crate::memory::live::LiveRegion;
use crate::memory::sequencer::MAX_SKEW_NS;
use crate::memory::sites::Site;

impl HeapPlace {
    #[inline(always)]
    pub(super) fn holds(&self, pool: usize, region: &LiveRegion) -> bool {
        self.pool == pool
            && (self.address..=self.end).contains(&region.address)
            && region.size <= self.end - region.address
    }
}

impl Domain {
    /// Whether the region names no heap, and could have gone with one whose addresses the trace lacks.
    pub(super) fn may_have_released(&self, region: &LiveRegion) -> bool {
        region.heap == 0 && region.site.time <= self.unplaced_heap_end
    }

    /// The place and end of the region's heap, if the end could really have come after the region was registered.
    pub(super) fn racing_end(&self, region: &LiveRegion) -> Option<(&HeapPlace, &Site)> {
        let (_, place, end) = self.just_ended.iter().find(|(handle, ..)| *handle == region.heap)?;
        may_precede(&region.site, end).then_some((place, end))
    }
}

impl Ledger<'_> {
    /// Returns false if the operation should wait.
    pub(super) fn add_heap(
        &mut self,
        operation: &Operation,
        handle: u64,
        place: HeapPlace,
        can_wait: bool,
    ) -> bool {
        let Operation { domain, ref site, .. } = *operation;
        while let Some((&(_, other), heap)) =
            self.domains[domain].pools[place.pool].heaps.range(..(place.end, 0)).next_back()
            && heap.end > place.address
        {
            if self.blind_spots.between(heap.site.time, site.time) {
                self.release(domain, other, Removal::Unseen);
            } else if can_wait {
                return false;
            } else {
                break;
            }
        }
        // Only a forged trace repeats a handle.
        self.release(domain, handle, Removal::Unseen);
        let domain = &mut self.domains[domain];
        domain.heaps.insert(handle, place);
        domain.pools[place.pool].add_heap((place.address, handle), place.end, site.clone(), self.now);
        true
    }

    /// Returns false if the operation should wait.
    pub(super) fn end_heap(&mut self, operation: &Operation, handle: u64, can_wait: bool) -> bool {
        let Operation { domain, ref site, .. } = *operation;
        if let Some(place) = self.release(domain, handle, Removal::Released(site)) {
            let just_ended = &mut self.domains[domain].just_ended;
            while just_ended.pop_front_if(|(.., end)| site.time.since(end.time) > 2 * MAX_SKEW_NS).is_some() {
            }
            just_ended.push_back((handle, place, site.clone()));
        } else if can_wait {
            return false;
        } else if self.blind_spots.before(site.time) {
            self.excused_calls += 1;
            self.release_strays(domain, handle, Removal::Released(site));
            self.domains[domain].unplaced_heap_end = site.time;
        } else {
            let domain = (domain, self.domains[domain].name.as_str());
            self.findings.add(Fault::new(FindingKind::UnknownHandle, domain, site, handle));
        }
        true
    }

    /// Returns where the heap was, if it was live.
    fn release(&mut self, index: usize, handle: u64, removal: Removal<'_>) -> Option<HeapPlace> {
        let domain = &mut self.domains[index];
        let place = domain.heaps.remove(&handle)?;
        let pool = &mut domain.pools[place.pool];
        let heap = pool.take_heap((place.address, handle), self.now)?;
        // A region that names no heap belongs to the one around it, unless it is the memory under that heap.
        let is_adopted = |region: &LiveRegion| {
            region.heap == 0
                && place.holds(place.pool, region)
                && (region.serial > heap.serial || may_precede(&heap.site, &region.site))
        };
        let is_member = |&slot: &u32| {
            let region = pool.live.get(slot);
            !region.is_stray && (region.heap == handle || is_adopted(region))
        };
        let members: Vec<_> = pool.live.within(place.address, place.end).filter(is_member).collect();
        members.into_iter().for_each(|slot| self.retire(index, place.pool, slot, removal));
        self.release_strays(index, handle, removal);
        Some(place)
    }

    fn release_strays(&mut self, domain: usize, handle: u64, removal: Removal<'_>) {
        while let Some(&(heap, pool, slot)) = self.domains[domain].strays.range((handle, 0, 0)..).next()
            && heap == handle
        {
            self.retire(domain, pool, slot, removal);
        }
    }
}
