//! Sums for each pair of a rank and a name that occurs.

use foldhash::HashMap;
use mstx_reader::{Context, Job, Name, NameTable, Range, Start, ThreadId, Timestamp, Visitor};

#[derive(Clone, Copy, Default)]
pub(super) struct Cell {
    pub name: u32,
    pub rank: usize,
    pub count: u64,
    pub total_ns: u64,
    pub self_ns: u64,
    self_squares: f64,
    pub sum_of_ends: u128,
    pub first_start: Timestamp,
    pub last_end: Timestamp,
}

impl Cell {
    #[inline(always)]
    fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.total_ns = self.total_ns.saturating_add(other.total_ns);
        self.self_ns = self.self_ns.saturating_add(other.self_ns);
        self.self_squares += other.self_squares;
        self.sum_of_ends += other.sum_of_ends;
        self.first_start = self.first_start.min(other.first_start);
        self.last_end = self.last_end.max(other.last_end);
    }

    /// The standard deviation of `self_ns`, judged by how its ranges differ from each other.
    pub fn noise_ns(&self) -> u64 {
        (self.self_squares - (self.self_ns as f64).powi(2) / self.count as f64).max(0.0).sqrt() as u64
    }
}

pub(crate) struct Tally<'a> {
    job: &'a Job,
    /// The first process of the rank that is being read.
    rank: usize,
    names: NameTable,
    places: HashMap<(u32, usize), usize>,
    cells: Vec<Cell>,
}

impl<'a> Tally<'a> {
    pub fn new(job: &'a Job) -> Self {
        Self { job, rank: 0, names: NameTable::default(), places: HashMap::default(), cells: Vec::new() }
    }
}

impl Visitor for Tally<'_> {
    type Label = usize;
    type Open = usize;

    fn enter(&mut self, process: usize) {
        let processes = &self.job.processes;
        let is_before = |other: Option<u32>, rank| other.is_some_and(|other| other < rank);
        let first = |rank| processes.partition_point(|other| is_before(other.rank, rank));
        self.rank = processes[process].rank.map_or(process, first);
    }

    fn label(&mut self, _: ThreadId, name: &Name<'_>) -> usize {
        let (name, rank) = (self.names.intern(name.domain, name.group), self.rank);
        *self.places.entry((name, rank)).or_insert_with(|| {
            self.cells.push(Cell { name, rank, first_start: Timestamp(u64::MAX), ..Cell::default() });
            self.cells.len() - 1
        })
    }

    #[inline(always)]
    fn start(&mut self, _: &Start, &place: &usize, _: &Context<'_, Self::Open>) -> usize {
        place
    }

    #[inline(always)]
    fn end(&mut self, range: &Range<'_>, place: usize) {
        if let Some((end, _)) = range.end {
            self.cells[place].add(&Cell {
                count: 1,
                total_ns: end.since(range.start.time),
                self_ns: range.self_ns,
                self_squares: (range.self_ns as f64).powi(2),
                sum_of_ends: end.0.into(),
                first_start: range.start.time,
                last_end: end,
                ..Cell::default()
            });
        }
    }
}

/// The cells that hold any range, by name and then rank.
pub(super) fn merge(parts: Vec<Tally<'_>>) -> (NameTable, Vec<Cell>) {
    let (mut names, mut cells) = (NameTable::default(), Vec::new());
    for part in parts {
        let numbers = names.absorb(part.names);
        let used = part.cells.into_iter().filter(|cell| cell.count > 0);
        cells.extend(used.map(|cell| Cell { name: numbers[cell.name as usize], ..cell }));
    }
    cells.sort_unstable_by_key(|cell| (cell.name, cell.rank));
    cells.dedup_by(|later, kept| {
        let is_same = (later.name, later.rank) == (kept.name, kept.rank);
        if is_same {
            kept.add(later);
        }
        is_same
    });
    (names, cells)
}
