//! Statistics by name.

mod cell;
mod row;

use std::cmp::Reverse;

use mstx_reader::{
    Context, Families, Name, NameGroup, NameTable, Naming, Outcome, Range, Start, ThreadId, Timestamp,
    Totals, Visitor, Walk,
};

use cell::Cell;
pub use cell::Instance;
pub use row::{MarkRow, RangeRow};

/// A cell for each name. A label is its index.
#[derive(Debug, Default)]
struct Cells {
    names: NameTable,
    cells: Vec<Cell>,
}

impl Cells {
    #[inline]
    fn number(&mut self, domain: &str, text: &str) -> u32 {
        let number = self.names.intern(domain, text);
        self.cells.resize_with(self.names.len(), Cell::default);
        number
    }

    fn absorb(mut self, mut other: Self) -> Self {
        if other.cells.len() > self.cells.len() {
            std::mem::swap(&mut self, &mut other);
        }
        let numbers = self.names.absorb(other.names);
        self.cells.resize_with(self.names.len(), Cell::default);
        numbers
            .into_iter()
            .zip(other.cells)
            .for_each(|(number, cell)| self.cells[number as usize].merge(cell));
        self
    }

    fn range_row(&self, number: u32) -> RangeRow<'_> {
        RangeRow::new(self.names.get(number), &self.cells[number as usize])
            .expect("only cells with ranges are listed")
    }

    /// The cells that have a key: the largest amount first, and of equals the earliest.
    fn order(&self, key: impl Fn(&Cell) -> Option<(u64, Timestamp)>) -> Vec<u32> {
        let keyed = |(number, cell)| Some((Reverse(key(cell)?.0), number));
        let mut order: Vec<_> = (0u32..).zip(&self.cells).filter_map(keyed).collect();
        order.sort_unstable();
        for equals in order.chunk_by_mut(|left, right| left.0 == right.0) {
            equals.sort_by_key(|&(_, number)| key(&self.cells[number as usize]));
        }
        order.into_iter().map(|(_, number)| number).collect()
    }
}

impl Visitor for Cells {
    type Label = u32;
    type Open = u32;
    const NEEDS_TIME_ORDER: bool = false;

    #[inline]
    fn label(&mut self, _: ThreadId, name: &Name<'_>) -> u32 {
        self.number(name.domain, name.group)
    }

    #[inline(always)]
    fn mark(&mut self, thread: ThreadId, time: Timestamp, &number: &u32, _: &Context<'_, Self::Open>) {
        self.cells[number as usize].add_mark(thread, time);
    }

    #[inline(always)]
    fn start(&mut self, _: &Start, &number: &u32, _: &Context<'_, Self::Open>) -> u32 {
        number
    }

    #[inline(always)]
    fn end(&mut self, range: &Range<'_>, number: u32) {
        if let Some(duration_ns) = range.duration_ns() {
            let instance = Instance { thread: range.start.thread, start: range.start.time, duration_ns };
            self.cells[number as usize].add_range(instance, range.self_ns);
        }
    }
}

/// Statistics for each name.
#[derive(Debug)]
pub struct Summary {
    /// The counts over all names.
    pub totals: Totals,
    /// What the walk found.
    pub outcome: Outcome,
    cells: Cells,
    ranges: Vec<u32>,
    marks: Vec<u32>,
}

/// Reads the job to learn which names are nearly unique and differ only in numbers, and has `naming` join those from
/// now on. [`Summary::grouped`] does the same and keeps the summary.
pub fn group_names(walk: &Walk<'_>, naming: &mut Naming) -> Vec<NameGroup> {
    let (families, groups) = Summary::families_of(&[&Summary::unordered(walk, naming)]);
    naming.learn(families);
    groups
}

impl Summary {
    /// Reads the job, with names as `naming` gives them.
    pub fn new(walk: &Walk<'_>, naming: &Naming) -> Self {
        let mut summary = Self::unordered(walk, naming);
        summary.put_in_order();
        summary
    }

    /// Also joins nearly unique names that differ only in numbers, and teaches `naming` to do the same, so that
    /// other views agree. Returns what was joined, the largest group first.
    pub fn grouped(walk: &Walk<'_>, naming: &mut Naming) -> (Self, Vec<NameGroup>) {
        let mut summary = Self::unordered(walk, naming);
        let (families, groups) = Self::families_of(&[&summary]);
        if !groups.is_empty() {
            summary.join(&families);
        }
        naming.learn(families);
        summary.put_in_order();
        (summary, groups)
    }

    pub(crate) fn unordered(walk: &Walk<'_>, naming: &Naming) -> Self {
        let (parts, outcome) = walk.named(naming).in_parallel(Cells::default);
        let mut cells = parts.into_iter().reduce(Cells::absorb).unwrap_or_default();
        cells.names.freeze();
        let totals = outcome.totals(walk.job, walk.filter);
        Self { totals, outcome, cells, ranges: Vec::new(), marks: Vec::new() }
    }

    /// A name that recurs in any of the runs keeps its row in all.
    pub(crate) fn families_of(runs: &[&Self]) -> (Families, Vec<NameGroup>) {
        let usage = || {
            runs.iter().map(|run| &run.cells).flat_map(|Cells { names, cells }| {
                (0..).zip(cells).map(|(number, cell)| (names.get(number), cell.recurrence()))
            })
        };
        Families::find(usage, runs.iter().map(|run| run.totals.threads).max().unwrap_or(0))
    }

    pub(crate) fn join(&mut self, families: &Families) {
        let (Cells { names, cells }, mut buffer) = (&mut self.cells, String::new());
        let mut joined = vec![Cell::Unused; families.patterns().len()];
        for (number, cell) in (0..).zip(cells) {
            let (domain, text) = names.get(number);
            if let Some(family) = families.family_of(domain, text, &mut buffer) {
                joined[family as usize].merge(std::mem::take(cell));
            }
        }
        for ((domain, pattern), cell) in families.patterns().zip(joined) {
            let number = self.cells.number(domain, pattern);
            self.cells.cells[number as usize].merge(cell);
        }
    }

    pub(crate) fn put_in_order(&mut self) {
        (self.ranges, self.marks) = (self.cells.order(Cell::range_key), self.cells.order(Cell::mark_key));
    }

    /// Orders the ranges by `key` instead of by their totals, the largest first.
    pub fn sort_ranges(&mut self, key: impl Fn(&RangeRow<'_>) -> u64) {
        self.ranges.sort_by_cached_key(|&number| Reverse(key(&self.cells.range_row(number))));
    }

    /// A row for each name that has finished ranges, the largest total first.
    pub fn ranges(&self) -> impl ExactSizeIterator<Item = RangeRow<'_>> {
        self.ranges.iter().map(|&number| self.cells.range_row(number))
    }

    /// A row for each name that has marks, the most frequent first.
    pub fn marks(&self) -> impl ExactSizeIterator<Item = MarkRow<'_>> {
        self.marks.iter().map(|&number| {
            let (domain, name) = self.cells.names.get(number);
            MarkRow {
                domain,
                name,
                count: self.cells.cells[number as usize].mark_key().unwrap_or_default().0,
            }
        })
    }
}
