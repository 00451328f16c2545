//! One domain's memory on one device: its regions, its heaps, and its peak.
//!
//! What was live at the peak needs no copy at each new peak. It is what is still live and is no newer than the
//! peak, with what has been freed of that since, which is set aside until a higher peak makes it useless.

use std::collections::BTreeMap;

use foldhash::HashMap;
use mstx_reader::Timestamp;

use super::growth::Accounts;
use super::histogram::Histogram;
use super::live::{LiveRegion, LiveRegions};
use super::sites::Site;
use super::{Fragmentation, Holder, Pool};
use crate::counter::Series;

const MAX_HOLDERS: usize = 1000;

pub(super) struct Heap {
    pub end: u64,
    pub serial: u64,
    pub site: Site,
}

/// The time of an operation, and whether the filter's span holds it.
#[derive(Clone, Copy, Default)]
pub(super) struct Now {
    pub time: Timestamp,
    pub is_shown: bool,
}

#[derive(Default)]
struct Peak {
    bytes: u128,
    time: Option<Timestamp>,
    /// Regions and heaps with lower serials had been registered.
    serial: u64,
    freed_regions: Vec<LiveRegion>,
    ended_heaps: Vec<(u64, u64)>,
}

#[derive(Default)]
pub(super) struct PoolState {
    pub device: u32,
    pub live: LiveRegions,
    /// By address and handle.
    pub heaps: BTreeMap<(u64, u64), Heap>,
    pub accounts: Accounts,
    pub next_serial: u64,
    /// Regions with lower serials had been registered when the last step ended.
    step_serial: u64,
    /// Those of them that have been freed since. Tidying up before the exit does not undo their growth.
    pub freed_since_step: Vec<LiveRegion>,
    /// Sizes are the program's word, so their sums may pass 64 bits.
    allocated: u128,
    reserved: Option<u128>,
    peak: Peak,
    peak_reserved: u64,
    allocated_series: Series,
    reserved_series: Series,
    sizes: Histogram,
    lifetimes: Histogram,
}

#[inline(always)]
fn clamp(bytes: u128) -> u64 {
    bytes.try_into().unwrap_or(u64::MAX)
}

impl PoolState {
    pub fn new(device: u32) -> Self {
        Self { device, ..Self::default() }
    }

    #[inline(always)]
    pub fn add_region(&mut self, region: LiveRegion, now: Now) -> u32 {
        self.next_serial += 1;
        self.allocated += u128::from(region.size);
        self.sizes.add(region.size);
        self.accounts.change(&region.site, region.size.into());
        self.note_allocated(now);
        self.live.insert(region)
    }

    /// Takes a region out. The caller must then pass it to [`bury`](Self::bury).
    #[inline(always)]
    pub fn take_region(&mut self, slot: u32) -> LiveRegion {
        let region = self.live.remove(slot);
        self.allocated -= u128::from(region.size);
        region
    }

    /// `is_seen` is false for a region that was freed in a gap, at an unknown time.
    #[inline(always)]
    pub fn bury(&mut self, region: LiveRegion, is_seen: bool, now: Now) {
        if is_seen {
            self.lifetimes.add(now.time.since(region.site.time));
        }
        self.accounts.change(&region.site, -i128::from(region.size));
        if region.serial < self.peak.serial {
            self.peak.freed_regions.push(region);
        }
    }

    /// Notes a region that is freed by itself, and not with its heap.
    #[inline(always)]
    pub fn note_freed(&mut self, region: &LiveRegion) {
        if region.serial < self.step_serial {
            self.freed_since_step.push(region.clone());
        }
    }

    pub fn end_step(&mut self, is_whole: bool) {
        self.accounts.end_step(is_whole);
        self.step_serial = self.next_serial;
        self.freed_since_step.clear();
    }

    #[inline(always)]
    pub fn note_allocated(&mut self, now: Now) {
        if !now.is_shown {
            return;
        }
        self.allocated_series.add(now.time, clamp(self.allocated));
        if self.allocated > self.peak.bytes {
            (self.peak.bytes, self.peak.time, self.peak.serial) =
                (self.allocated, Some(now.time), self.next_serial);
            self.peak.freed_regions.clear();
            self.peak.ended_heaps.clear();
        }
    }

    pub fn add_heap(&mut self, (address, handle): (u64, u64), end: u64, site: Site, now: Now) {
        self.heaps.insert((address, handle), Heap { end, serial: self.next_serial, site });
        self.next_serial += 1;
        self.set_reserved(self.reserved.unwrap_or(0) + u128::from(end - address), now);
    }

    pub fn take_heap(&mut self, key: (u64, u64), now: Now) -> Option<Heap> {
        let heap = self.heaps.remove(&key)?;
        if heap.serial < self.peak.serial {
            self.peak.ended_heaps.push((key.0, heap.end));
        }
        self.set_reserved(self.reserved.unwrap_or(0).saturating_sub((heap.end - key.0).into()), now);
        Some(heap)
    }

    #[inline]
    pub fn set_reserved(&mut self, bytes: u128, now: Now) {
        self.reserved = Some(bytes);
        if now.is_shown {
            self.reserved_series.add(now.time, clamp(bytes));
            self.peak_reserved = self.peak_reserved.max(clamp(bytes));
        }
    }

    /// Notes the state in which the filter's span finds the pool.
    pub fn enter_span(&mut self, now: Now) {
        self.note_allocated(now);
        if let Some(bytes) = self.reserved {
            self.set_reserved(bytes, now);
        }
    }

    fn at_peak(&self) -> impl Iterator<Item = &LiveRegion> {
        let live = self.live.iter().map(|(_, region)| region);
        live.filter(|region| region.serial < self.peak.serial).chain(&self.peak.freed_regions)
    }

    fn holders(&self) -> Vec<Holder> {
        let mut holders = HashMap::<u64, (&Site, Holder)>::default();
        for region in self.at_peak() {
            let (_, holder) =
                holders.entry(region.site.keys().place).or_insert((&region.site, Holder::default()));
            holder.bytes = holder.bytes.saturating_add(region.size);
            holder.regions += 1;
            if let Some(flags) = region.permissions
                && let Err(at) = holder.permissions.binary_search(&flags)
            {
                holder.permissions.insert(at, flags);
            }
        }
        let mut holders: Vec<_> = holders.into_values().collect();
        holders.sort_unstable_by_key(|(site, holder)| {
            (std::cmp::Reverse(holder.bytes), site.range().map(|range| &range.text))
        });
        let rest = holders.split_off(holders.len().min(MAX_HOLDERS));
        let name = format!("({} other ranges)", rest.len());
        let others = Holder::sum(name, rest.iter().map(|(_, holder)| holder));
        let named = |(site, holder): (&Site, Holder)| Holder {
            range: site.range().map(|range| range.place().into_owned()),
            ..holder
        };
        holders.into_iter().map(named).chain(others).collect()
    }

    fn fragmentation(&self) -> Option<Fragmentation> {
        let live = self.heaps.iter().filter(|(_, heap)| heap.serial < self.peak.serial);
        let mut heaps: Vec<_> =
            live.map(|(key, heap)| (key.0, heap.end)).chain(self.peak.ended_heaps.iter().copied()).collect();
        if heaps.is_empty() {
            return None;
        }
        let taken = self.at_peak().filter(|region| region.size > 0);
        let mut taken: Vec<_> = taken.map(|region| (region.address, region.end())).collect();
        heaps.sort_unstable();
        taken.sort_unstable();
        let (mut free_bytes, mut largest_gap_bytes, mut reached) = (0, 0, 0);
        let mut taken = taken.into_iter().peekable();
        for (start, end) in heaps {
            reached = start.max(reached);
            while reached < end {
                let (from, to) = taken.next_if(|region| region.0 < end).unwrap_or((end, end));
                free_bytes += from.saturating_sub(reached);
                largest_gap_bytes = from.saturating_sub(reached).max(largest_gap_bytes);
                reached = to.max(reached);
            }
        }
        let ratio = (free_bytes - largest_gap_bytes) as f64 / free_bytes.max(1) as f64;
        Some(Fragmentation { free_bytes, largest_gap_bytes, ratio })
    }

    /// All but which process and domain it belongs to.
    pub fn summary(&self) -> Pool {
        let sizes = self.sizes.bins();
        Pool {
            device: self.device,
            peak_allocated_bytes: clamp(self.peak.bytes),
            peak_reserved_bytes: self.peak_reserved,
            live_bytes: clamp(self.allocated),
            live_regions: self.live.len() as u64,
            allocations: sizes.iter().map(|bin| bin.count).sum(),
            peak_ns: self.peak.time,
            at_peak: self.holders(),
            fragmentation: self.fragmentation(),
            sizes,
            lifetimes: self.lifetimes.bins(),
            allocated: self.allocated_series.points(),
            reserved: self.reserved_series.points(),
            ..Pool::default()
        }
    }
}
