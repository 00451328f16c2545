//! A model allocator: correct use gives no finding, and every planted bug gives exactly its own.

use std::collections::BTreeMap;

use mstx_analysis::memory::{self, FindingKind};
use mstx_reader::{Filter, MemoryEvent, RegionKey};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::script::Script;

const CELL: u64 = 256;
const CELLS: u64 = 12;
const KINDS: [FindingKind; 7] = {
    use FindingKind::*;
    [Leak, DoubleFree, InvalidFree, OutOfHeap, Overlap, ZeroSize, UnknownHandle]
};
const NAMES: [&str; 3] = ["load", "forward", "backward"];

#[derive(Clone, Copy, Debug)]
enum Move {
    /// Frees the region at this cell, or else allocates up to so many bytes there.
    Toggle {
        cell: u64,
        bytes: u64,
        by_handle: bool,
    },
    Permit {
        cell: u64,
    },
    NewHeap,
    Plant(FindingKind),
}

#[derive(Clone, Copy)]
struct Block {
    size: u64,
    handle: u64,
    name: &'static str,
}

struct Model {
    script: Script,
    heap: u64,
    base: u64,
    blocks: BTreeMap<u64, Block>,
    peak: (u64, Vec<(u64, Block)>),
    allocations: u64,
    planted: BTreeMap<FindingKind, u64>,
}

impl Model {
    fn run(
        moves: &[(usize, u64, Move)],
        skews: [u64; 4],
        frees_by_address: bool,
        frees_by_handle: bool,
    ) -> Self {
        let (mut script, base) = (Script::new(), 1 << 20);
        (script.skews, script.pace) = (skews, 1);
        let heap = script.heap(base, CELL * CELLS);
        let (blocks, peak, allocations, planted) = Default::default();
        let mut model = Self { script, heap, base, blocks, peak, allocations, planted };
        for &(thread, wait, next) in moves {
            model.script.on(thread).time += wait;
            match next {
                Move::Toggle { cell, bytes, by_handle } => {
                    model.toggle(cell, bytes, if by_handle { frees_by_handle } else { !frees_by_address });
                }
                Move::Permit { cell } => model.permit(cell),
                Move::NewHeap => model.new_heap(),
                Move::Plant(kind) => model.plant(kind),
            }
        }
        model.script.event(MemoryEvent::HeapEnd { handle: model.heap });
        model
    }

    fn toggle(&mut self, cell: u64, bytes: u64, by_handle: bool) {
        let offset = cell * CELL;
        if let Some(block) = self.blocks.remove(&offset) {
            let region = if by_handle {
                RegionKey::Handle(block.handle)
            } else {
                RegionKey::Address(self.base + offset)
            };
            return self.script.event(MemoryEvent::Free { region });
        }
        if self.blocks.range(..offset).next_back().is_some_and(|(start, block)| start + block.size > offset) {
            return;
        }
        let limit = self.blocks.range(offset..).next().map_or(CELL * CELLS, |(&start, _)| start);
        let (size, name) = (bytes.min(limit - offset), NAMES[bytes as usize % NAMES.len()]);
        let handle = self.script.inside(name, |script| script.region(self.heap, self.base + offset, size));
        self.blocks.insert(offset, Block { size, handle, name });
        self.allocations += 1;
        let allocated = self.blocks.values().map(|block| block.size).sum();
        if allocated > self.peak.0 {
            self.peak = (allocated, self.blocks.clone().into_iter().collect());
        }
    }

    fn permit(&mut self, cell: u64) {
        if let Some(block) = self.blocks.get(&(cell * CELL)) {
            self.script.event(MemoryEvent::Permit { region: RegionKey::Handle(block.handle), flags: 1 });
        }
    }

    fn new_heap(&mut self) {
        self.script.event(MemoryEvent::HeapEnd { handle: self.heap });
        self.blocks.clear();
        self.base += 1 << 20;
        self.heap = self.script.heap(self.base, CELL * CELLS);
    }

    /// Each bug has addresses of its own, far from the heap.
    fn plant(&mut self, kind: FindingKind) {
        *self.planted.entry(kind).or_default() += 1;
        let address = (1 << 40) + self.planted.values().sum::<u64>() * 4096;
        self.script.inside(kind.name(), |script| match kind {
            FindingKind::Leak => _ = script.region(0, address, 8),
            FindingKind::InvalidFree => script.free(address),
            FindingKind::OutOfHeap => _ = script.region(self.heap, address, 8),
            FindingKind::UnknownHandle => {
                script.event(MemoryEvent::Free { region: RegionKey::Handle(address) })
            }
            FindingKind::DoubleFree => {
                script.region(0, address, 8);
                (0..2).for_each(|_| script.free(address));
            }
            FindingKind::Overlap => {
                (0..2).for_each(|index| _ = script.region(0, address + index * 7, 8));
                (0..2).for_each(|index| script.free(address + index * 7));
            }
            FindingKind::ZeroSize => {
                script.region(0, address, 0);
                script.free(address);
            }
        });
    }

    fn found(&self) -> BTreeMap<FindingKind, u64> {
        let mut found = BTreeMap::new();
        for finding in self.script.report().findings {
            assert_eq!(finding.call.range.as_deref(), Some(finding.kind.name()), "{finding:?}");
            *found.entry(finding.kind).or_default() += finding.count;
        }
        found
    }
}

fn moves(wait: std::ops::Range<u64>, bugs: u32) -> impl Strategy<Value = Vec<(usize, u64, Move)>> {
    let toggle = (0..CELLS, 1..3 * CELL, any::<bool>());
    let next = prop_oneof![
        60 => toggle.prop_map(|(cell, bytes, by_handle)| Move::Toggle { cell, bytes, by_handle }),
        6 => (0..CELLS).prop_map(|cell| Move::Permit { cell }),
        1 => Just(Move::NewHeap),
        bugs => prop::sample::select(&KINDS[..]).prop_map(Move::Plant),
    ];
    prop::collection::vec((0..4usize, wait, next), 0..300)
}

fn config() -> Config {
    Config {
        cases: 1500,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        max_shrink_iters: 2500,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn correct_use_gives_exact_figures(moves in moves(80..9000, 0)) {
        let model = Model::run(&moves, [0; 4], true, true);
        let report = model.script.report();
        prop_assert!(report.findings.is_empty(), "{:?}", report.findings);
        let (pool, (peak, blocks)) = (&report.pools[0], &model.peak);
        prop_assert_eq!((pool.peak_allocated_bytes, pool.peak_reserved_bytes), (*peak, CELL * CELLS));
        prop_assert_eq!((pool.live_bytes, pool.live_regions, pool.allocations), (0, 0, model.allocations));
        prop_assert_eq!(pool.allocated.iter().map(|point| point.1).max().unwrap_or(0), *peak);

        let mut holders = BTreeMap::<_, u64>::new();
        blocks.iter().for_each(|(_, block)| *holders.entry(Some(block.name)).or_default() += block.size);
        prop_assert_eq!(holders, pool.at_peak.iter().map(|holder| (holder.range.as_deref(), holder.bytes)).collect());

        let starts = blocks.iter().map(|(start, _)| *start).chain([CELL * CELLS]);
        let ends = [0].into_iter().chain(blocks.iter().map(|(start, block)| start + block.size));
        let largest = starts.zip(ends).map(|(start, end)| start - end).max();
        let free = pool.fragmentation.map(|free| (free.free_bytes, Some(free.largest_gap_bytes)));
        prop_assert_eq!(free, (*peak > 0).then_some((CELL * CELLS - peak, largest)));

        let mut freed = 0;
        let count = |region: &memory::Region<'_>| region.freed.map(|_| freed += 1).ok_or(());
        model.script.read(&Filter::default(), |walk| memory::regions(walk, count)).unwrap();
        prop_assert_eq!(freed, model.allocations);
    }

    #[test]
    fn skewed_clocks_raise_no_alarm(
        moves in moves(0..400, 0),
        skews in [0..1000u64, 0..1000, 0..1000, 0..1000],
        (by_address, by_handle) in prop::sample::select(&[(true, false), (false, true), (true, true)][..]),
    ) {
        prop_assert_eq!(Model::run(&moves, skews, by_address, by_handle).found(), BTreeMap::new());
    }

    #[test]
    fn every_planted_bug_is_found(moves in moves(0..2000, 8), skews in [0..1000u64, 0..1000, 0..1000, 0..1000]) {
        let model = Model::run(&moves, skews, true, true);
        prop_assert_eq!(model.found(), model.planted);
    }
}
