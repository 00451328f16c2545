//! Which heaps, regions and tracks outlive some blocks.
//!
//! The blocks are no cut in time: another thread's earlier call may come with a later deletion. So a handle's two
//! halves cancel in either order, and an address, which is used again and again, is settled by counting.

use mstx_format::{MemoryEvent, Nanos, RegionKey, TrackId};

/// Heaps that came and went near one address are searched no further back than this.
const MAX_HEAPS_TRIED: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Heap,
    HeapEnd,
    Region,
    Free,
    Permit,
    /// A value that the next of its domain and device replaces.
    Level,
    Track,
    TrackEnd,
}

/// An event that begins, changes or ends something.
#[derive(Clone, Copy)]
struct Half {
    role: Role,
    is_settled: bool,
    /// Its place among the events.
    ordinal: u32,
    domain: u32,
    time: Nanos,
    /// 0 if it names an address. A level has its device and kind here.
    handle: u64,
    heap: u64,
    address: u64,
    size: u64,
}

/// What is left when the halves that cancel have done so.
#[derive(Default)]
pub(super) struct Survivors {
    /// The ordinals of those to keep.
    pub kept: Vec<u32>,
    pub forgotten_regions: u64,
    /// The time of the latest free that was given up.
    pub frees_lost_until: Nanos,
}

/// What is known of the blocks that are not among those added.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Others {
    /// They may hold earlier events. So many beginnings, and as many ends, may wait for them.
    MayBeEarlier { capacity: usize },
    /// They hold only later events. `knows_all_heaps` if every heap's registration was recorded.
    AreLater { knows_all_heaps: bool },
}

#[derive(Default)]
pub(super) struct Lifetimes(Vec<Half>);

impl Lifetimes {
    fn add(&mut self, role: Role, ordinal: u32, time: Nanos, handle: u64) -> &mut Half {
        let (at, is_settled) = (self.0.len(), false);
        self.0.push(Half {
            role,
            is_settled,
            ordinal,
            domain: 0,
            time,
            handle,
            heap: 0,
            address: 0,
            size: 0,
        });
        &mut self.0[at]
    }

    pub fn add_track(&mut self, ordinal: u32, time: Nanos, track: TrackId, is_end: bool) {
        self.add(if is_end { Role::TrackEnd } else { Role::Track }, ordinal, time, track.0);
    }

    /// In a workspace pool each region replaces the last.
    pub fn add_memory(
        &mut self,
        ordinal: u32,
        time: Nanos,
        domain: u32,
        event: MemoryEvent,
        is_workspace: bool,
    ) {
        let keyed = |role, key| match key {
            RegionKey::Handle(handle) => (role, handle, 0, 0, 0),
            RegionKey::Address(address) => (role, 0, 0, address, 0),
        };
        let (role, handle, heap, address, size) = match event {
            MemoryEvent::Reserved { device, .. } => (Role::Level, u64::from(device), 0, 0, 0),
            MemoryEvent::Region { device, .. } if is_workspace => {
                (Role::Level, 1 << 32 | u64::from(device), 0, 0, 0)
            }
            _ if is_workspace => return,
            MemoryEvent::Heap { handle, address, size, .. } => (Role::Heap, handle, 0, address, size),
            MemoryEvent::HeapEnd { handle } => (Role::HeapEnd, handle, 0, 0, 0),
            MemoryEvent::Region { heap, handle, address, size, .. } => {
                (Role::Region, handle, heap, address, size)
            }
            MemoryEvent::Free { region } => keyed(Role::Free, region),
            MemoryEvent::Permit { region, .. } => keyed(Role::Permit, region),
        };
        let half = self.add(role, ordinal, time, handle);
        (half.domain, half.heap, half.address, half.size) = (domain, heap, address, size);
    }

    /// Calls `settle` with the places of each set of unsettled halves that have one key, in order of time.
    fn for_each_group(
        &mut self,
        key: impl Fn(&Half) -> Option<u64>,
        mut settle: impl FnMut(&mut [Half], &mut dyn DoubleEndedIterator<Item = usize>),
    ) {
        let keyed = |(at, half): (usize, &Half)| {
            key(half).filter(|_| !half.is_settled).map(|key| (key, half.domain, half.time, at as u32))
        };
        let mut order = Vec::with_capacity(self.0.len());
        order.extend(self.0.iter().enumerate().filter_map(keyed));
        order.sort_unstable();
        for group in order.chunk_by(|left, right| (left.0, left.1) == (right.0, right.1)) {
            settle(&mut self.0, &mut group.iter().map(|&(.., at)| at as usize));
        }
    }

    /// Cancels all that share a handle with both a `begin` and an `end`. `ended` hears of each, and when it ended.
    fn cancel_by_handle(&mut self, begin: Role, end: Role, mut ended: impl FnMut(Half, Nanos)) {
        let is_member =
            |role| role == begin || role == end || (begin == Role::Region && role == Role::Permit);
        let mut members = Vec::new();
        let settle = |halves: &mut [Half], group: &mut dyn DoubleEndedIterator<Item = usize>| {
            members.clear();
            members.extend(group);
            let find = |role| members.iter().map(|&at| halves[at]).find(|half| half.role == role);
            if let Some((begin, end)) = find(begin).zip(find(end)) {
                ended(begin, end.time);
                members.iter().for_each(|&at| halves[at].is_settled = true);
            }
        };
        self.for_each_group(|half| (is_member(half.role) && half.handle != 0).then_some(half.handle), settle);
    }

    fn cancel_by_address(&mut self, others: Others) {
        let (mut regions, mut frees, mut permits) = (Vec::new(), Vec::new(), Vec::new());
        let settle = |halves: &mut [Half], group: &mut dyn DoubleEndedIterator<Item = usize>| {
            [&mut regions, &mut frees, &mut permits].into_iter().for_each(Vec::clear);
            for at in group {
                match (halves[at].role, regions.last().copied()) {
                    (Role::Region, _) => regions.push(at),
                    (Role::Permit, _) => permits.push(at),
                    (_, None) => frees.push(at),
                    (_, Some(region)) => {
                        regions.pop();
                        [region, at]
                            .into_iter()
                            .chain(permits.drain(..))
                            .for_each(|at| halves[at].is_settled = true);
                    }
                }
            }
            // Frees that precede every region were taken for another's. The last region may yet be the live one.
            let spared = usize::from(matches!(others, Others::MayBeEarlier { .. }));
            for (&free, &region) in frees.iter().zip(&regions[..regions.len().saturating_sub(spared)]) {
                (halves[free].is_settled, halves[region].is_settled) = (true, true);
            }
        };
        let by_address = |half: &Half| match half.role {
            Role::Region => Some(half.address),
            Role::Free | Role::Permit if half.handle == 0 => Some(half.address),
            _ => None,
        };
        self.for_each_group(by_address, settle);
    }

    /// Ends the regions of heaps that have ended.
    fn release_heaps(&mut self, others: Others) {
        let mut ended = Vec::new();
        self.cancel_by_handle(Role::Heap, Role::HeapEnd, |heap, end| ended.push((heap, end)));
        let is_live_heap = |half: &&Half| half.role == Role::Heap && !half.is_settled;
        let mut live: Vec<_> = self.0.iter().filter(is_live_heap).map(|heap| heap.handle).collect();
        live.sort_unstable();
        let mut handles: Vec<_> = ended.iter().map(|(heap, _)| heap.handle).collect();
        handles.sort_unstable();
        ended.sort_unstable_by_key(|(heap, _)| (heap.domain, heap.address, heap.time));
        for region in self.0.iter_mut().filter(|half| half.role == Role::Region && !half.is_settled) {
            region.is_settled = if region.heap == 0 {
                // One that names no heap belongs to the heap around it.
                let place = (region.domain, region.address, region.time);
                let before =
                    ended.partition_point(|(heap, _)| (heap.domain, heap.address, heap.time) <= place);
                ended[..before].iter().rev().take(MAX_HEAPS_TRIED).any(|(heap, end)| {
                    heap.domain == region.domain
                        && region.address - heap.address < heap.size
                        && (heap.time..=*end).contains(&region.time)
                })
            } else if others == (Others::AreLater { knows_all_heaps: true }) {
                live.binary_search(&region.heap).is_err()
            } else {
                handles.binary_search(&region.heap).is_ok()
            };
        }
    }

    /// Keeps the latest level of each pool, and the latest permissions of each region that is live.
    fn keep_latest(&mut self) {
        let all_but_last = |halves: &mut [Half], group: &mut dyn DoubleEndedIterator<Item = usize>| {
            group.rev().skip(1).for_each(|at| halves[at].is_settled = true);
        };
        self.for_each_group(|half| (half.role == Role::Level).then_some(half.handle), all_but_last);
        self.for_each_group(
            |half| (half.role == Role::Permit).then_some(half.handle | half.address),
            all_but_last,
        );
        let regions = self.0.iter().filter(|half| half.role == Role::Region && !half.is_settled);
        let mut keys: Vec<_> = regions.flat_map(|region| [region.handle, region.address]).collect();
        keys.sort_unstable();
        for permit in self.0.iter_mut().filter(|half| half.role == Role::Permit) {
            permit.is_settled |= keys.binary_search(&(permit.handle | permit.address)).is_err();
        }
    }

    pub fn survivors(mut self, others: Others) -> Survivors {
        self.cancel_by_handle(Role::Track, Role::TrackEnd, |_, _| {});
        self.cancel_by_handle(Role::Region, Role::Free, |_, _| {});
        self.cancel_by_address(others);
        self.release_heaps(others);
        if self.0.iter().any(|half| matches!(half.role, Role::Level | Role::Permit)) {
            self.keep_latest();
        }
        self.0.retain(|half| !half.is_settled);
        let is_end = |half: &mut Half| matches!(half.role, Role::HeapEnd | Role::Free | Role::TrackEnd);
        let (mut ends, mut beginnings): (Vec<_>, _) = (self.0.extract_if(.., is_end).collect(), self.0);
        let mut survivors = Survivors::default();
        if let Others::MayBeEarlier { capacity } = others {
            // The largest regions matter most to a peak. The oldest ends are the likeliest to have no beginning.
            let weight = |half: &Half| match half.role {
                Role::Heap | Role::Level => u64::MAX,
                _ => half.size,
            };
            for half in beyond(&mut beginnings, capacity, |half| (!weight(half), half.time)) {
                survivors.forgotten_regions += u64::from(matches!(half.role, Role::Heap | Role::Region));
            }
            for half in
                beyond(&mut ends, capacity, |half| !half.time.0).filter(|half| half.role == Role::Free)
            {
                survivors.frees_lost_until = survivors.frees_lost_until.max(half.time);
            }
            beginnings.append(&mut ends);
        }
        survivors.kept = beginnings.iter().map(|half| half.ordinal).collect();
        survivors
    }
}

/// Removes all but the `capacity` items with the least keys.
pub(super) fn beyond<T, K: Ord>(
    items: &mut Vec<T>,
    capacity: usize,
    key: impl Fn(&T) -> K,
) -> std::vec::Drain<'_, T> {
    if items.len() > capacity {
        items.select_nth_unstable_by_key(capacity, key);
    }
    items.drain(capacity.min(items.len())..)
}
