//! The live regions of one pool, found by address, by handle or by overlap.

use std::collections::BTreeSet;

use foldhash::HashMap;
use mstx_reader::RegionKey;

use super::extents::{Extent, Extents};
use super::sites::Site;

/// Fewer regions than this stay in the cache by themselves.
const MIN_TO_FETCH: usize = 1 << 15;

#[derive(Clone)]
pub(super) struct LiveRegion {
    pub address: u64,
    pub size: u64,
    pub handle: u64,
    pub heap: u64,
    /// Its place in the order of the pool's registrations.
    pub serial: u64,
    pub site: Site,
    pub permissions: Option<u32>,
    /// It is empty, or overlapped another when it was registered.
    pub is_irregular: bool,
    /// It lies outside its heap, or its heap is unknown.
    pub is_stray: bool,
}

impl LiveRegion {
    #[inline(always)]
    pub fn end(&self) -> u64 {
        self.address.saturating_add(self.size)
    }

    /// How many bits its length has.
    fn class(&self) -> u32 {
        u64::BITS - (self.end() - self.address).leading_zeros()
    }
}

#[derive(Default)]
pub(super) struct LiveRegions {
    slots: Vec<Option<LiveRegion>>,
    vacant: Vec<u32>,
    regular: Extents,
    /// Class, address, serial and slot. A class bounds how far back a region that reaches an address can start.
    irregular: BTreeSet<(u32, u64, u64, u32)>,
    /// Built when a call first names a handle, since most programs never do.
    by_handle: Option<HashMap<u64, u32>>,
}

impl LiveRegions {
    pub fn len(&self) -> usize {
        self.slots.len() - self.vacant.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &LiveRegion)> {
        (0..).zip(&self.slots).filter_map(|(slot, region)| Some((slot, region.as_ref()?)))
    }

    #[inline(always)]
    pub fn get(&self, slot: u32) -> &LiveRegion {
        self.slots[slot as usize].as_ref().expect("indexes hold only live slots")
    }

    pub fn get_mut(&mut self, slot: u32) -> &mut LiveRegion {
        self.slots[slot as usize].as_mut().expect("indexes hold only live slots")
    }

    #[inline(always)]
    pub fn insert(&mut self, region: LiveRegion) -> u32 {
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(None);
            u32::try_from(self.slots.len() - 1).expect("memory runs out before 2^32 regions are live")
        });
        if region.is_irregular {
            self.irregular.insert((region.class(), region.address, region.serial, slot));
        } else {
            self.regular.insert(Extent { start: region.address, end: region.end(), slot });
        }
        if let Some(by_handle) = &mut self.by_handle {
            by_handle.insert(region.handle, slot);
        }
        self.slots[slot as usize] = Some(region);
        slot
    }

    #[inline(always)]
    pub fn remove(&mut self, slot: u32) -> LiveRegion {
        let region = self.slots[slot as usize].take().expect("indexes hold only live slots");
        self.vacant.push(slot);
        if region.is_irregular {
            self.irregular.remove(&(region.class(), region.address, region.serial, slot));
        } else {
            self.regular.remove(region.address);
        }
        if let Some(by_handle) = &mut self.by_handle {
            by_handle.remove(&region.handle);
        }
        region
    }

    /// Of several regions at one address, the newest that has bytes.
    #[inline(always)]
    pub fn find(&mut self, key: RegionKey) -> Option<u32> {
        match key {
            RegionKey::Address(address) if self.irregular.is_empty() => self.regular.starting_at(address),
            RegionKey::Address(address) => {
                let regular = self.regular.starting_at(address);
                let newest = |class| self.of_class(class, address, address).next_back();
                let rank = |&slot: &u32| (self.get(slot).size > 0, self.get(slot).serial);
                self.classes().filter_map(newest).chain(regular).max_by_key(rank)
            }
            RegionKey::Handle(handle) => {
                if self.by_handle.is_none() {
                    self.by_handle = Some(self.iter().map(|(slot, region)| (region.handle, slot)).collect());
                }
                self.by_handle.as_ref()?.get(&handle).copied()
            }
        }
    }

    /// A region that shares an address with this span, which is not empty.
    #[inline(always)]
    pub fn overlapping(&mut self, start: u64, end: u64) -> Option<u32> {
        let regular = self.regular.overlapping(start, end);
        if regular.is_some() || self.irregular.is_empty() {
            return regular;
        }
        self.classes().filter(|&class| class > 0).find_map(|class| {
            let earliest = start.saturating_sub(u64::MAX >> (u64::BITS - class));
            self.of_class(class, earliest, end - 1).rfind(|&slot| self.get(slot).end() > start)
        })
    }

    /// The regions that start in this span or at its end.
    pub fn within(&self, start: u64, end: u64) -> impl Iterator<Item = u32> {
        let irregular = self.classes().flat_map(move |class| self.of_class(class, start, end));
        self.regular.within(start, end).chain(irregular)
    }

    fn classes(&self) -> impl Iterator<Item = u32> {
        let from = |class| self.irregular.range((class, 0, 0, 0)..).next().map(|entry| entry.0);
        std::iter::successors(from(0), move |class| from(class + 1))
    }

    fn of_class(&self, class: u32, first: u64, last: u64) -> impl DoubleEndedIterator<Item = u32> {
        self.irregular.range((class, first, 0, 0)..=(class, last, u64::MAX, u32::MAX)).map(|entry| entry.3)
    }

    /// Brings into the cache what operations on these regions will read.
    #[inline]
    pub fn fetch(&self, keys: impl Iterator<Item = RegionKey>) {
        if self.len() < MIN_TO_FETCH {
            return;
        }
        let (mut addresses, mut slots) = (Vec::with_capacity(keys.size_hint().1.unwrap_or(0)), Vec::new());
        for key in keys {
            match key {
                RegionKey::Address(address) if addresses.last() == Some(&address) => {}
                RegionKey::Address(address) => addresses.push(address),
                RegionKey::Handle(handle) => {
                    slots.extend(self.by_handle.as_ref().and_then(|slots| slots.get(&handle).copied()));
                }
            }
        }
        addresses.extend(slots.into_iter().map(|slot| self.get(slot).address));
        let regions = self.regular.fetch(&addresses).into_iter().map(|slot| self.get(slot));
        std::hint::black_box(regions.fold(0, |bits, region| bits ^ region.serial ^ region.site.time.0));
    }
}
