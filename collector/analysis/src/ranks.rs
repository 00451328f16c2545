//! Each name's time compared across ranks, and the rank that holds the others up.

mod straggler;
mod tally;

use std::cmp::Reverse;

use mstx_reader::{Job, Naming, Outcome, Walk};

use serde::Serialize;
pub use straggler::{Evidence, Straggler};
use tally::Cell;
pub(crate) use tally::Tally;

use crate::collective::is_collective;
use crate::statistics::median;

/// A job's ranks, compared.
#[derive(Debug)]
pub struct Ranks {
    /// The rank that loses most time, if one stands out.
    pub straggler: Option<Straggler>,
    /// The ranks that have finished ranges; in a job with no ranks, the processes.
    pub ranks: Vec<Rank>,
    /// A row for each name, the largest spread first.
    pub ranges: Vec<RankRow>,
    /// The processes that were left out because they have no rank, while others do.
    pub rankless: usize,
    /// What the walk found.
    pub outcome: Outcome,
}

/// All processes of one rank or, in a job with no ranks, one process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Rank {
    /// Its number.
    pub rank: Option<u32>,
    /// Its first process's id.
    pub pid: u32,
    /// That process's index into [`Job::processes`](mstx_reader::Job::processes).
    #[serde(skip)]
    pub process: usize,
}

/// One rank's finished ranges of one name.
#[derive(Clone, Copy, Debug, Serialize)]
#[allow(missing_docs, reason = "the usual statistics")]
pub struct RankTime {
    #[serde(flatten)]
    pub rank: Rank,
    pub count: u64,
    pub total_ns: u64,
    pub self_ns: u64,
}

/// One name, over the ranks that have it.
#[derive(Clone, Debug, Serialize)]
pub struct RankRow {
    /// Its domain.
    pub domain: String,
    /// Its name.
    pub name: String,
    /// How many ranks have it.
    pub ranks: usize,
    /// The rank with the least total time.
    pub fastest: RankTime,
    /// The rank with the most.
    pub slowest: RankTime,
    /// The median of the ranks' totals.
    pub median_ns: u64,
    /// The slowest's total less the fastest's.
    pub spread_ns: u64,
    /// Ranks wait for each other in it, so its slowest rank is the one that came first.
    pub is_wait: bool,
}

/// One name's cells, in order of rank. There is at least one.
struct Column<'a> {
    domain: &'a str,
    name: &'a str,
    cells: &'a [Cell],
    is_wait: bool,
}

/// The cells with the least and the most time. Of equals, the lowest rank.
fn extremes(cells: &[Cell]) -> (&Cell, &Cell) {
    let first = &cells[0];
    let fastest = cells.iter().min_by_key(|cell| cell.total_ns).unwrap_or(first);
    (fastest, cells.iter().min_by_key(|cell| Reverse(cell.total_ns)).unwrap_or(first))
}

/// Ranks leave a collective together, however far apart they entered it. Work is the other way round.
fn ends_together(cells: &[Cell]) -> bool {
    let (fastest, slowest) = extremes(cells);
    let spread = u128::from(slowest.total_ns - fastest.total_ns);
    fastest.count == slowest.count && fastest.sum_of_ends.abs_diff(slowest.sum_of_ends) < spread / 3
}

impl Column<'_> {
    fn row(&self, ranks: &[Rank]) -> RankRow {
        let time = |&Cell { rank, count, total_ns, self_ns, .. }: &Cell| RankTime {
            rank: ranks[rank],
            count,
            total_ns,
            self_ns,
        };
        let (fastest, slowest) = extremes(self.cells);
        RankRow {
            domain: self.domain.to_owned(),
            name: self.name.to_owned(),
            ranks: self.cells.len(),
            fastest: time(fastest),
            slowest: time(slowest),
            median_ns: median(self.cells.iter().map(|cell| cell.total_ns)),
            spread_ns: slowest.total_ns - fastest.total_ns,
            is_wait: self.is_wait,
        }
    }
}

impl Ranks {
    /// Reads the job, with names as `naming` gives them.
    pub fn new(walk: &Walk<'_>, naming: &Naming) -> Self {
        let (parts, outcome) = walk.named(naming).in_parallel(|| Tally::new(walk.job));
        Self::from_parts(walk.job, parts, outcome)
    }

    pub(crate) fn from_parts(job: &Job, parts: Vec<Tally<'_>>, outcome: Outcome) -> Self {
        let (names, mut cells) = tally::merge(parts);

        // So far a cell's `rank` is the index of its rank's first process.
        let mut firsts: Vec<_> = cells.iter().map(|cell| cell.rank).collect();
        firsts.sort_unstable();
        firsts.dedup();
        let all = firsts.len();
        if firsts.iter().any(|&first| job.processes[first].rank.is_some()) {
            firsts.retain(|&first| job.processes[first].rank.is_some());
        }
        cells.retain_mut(|cell| firsts.binary_search(&cell.rank).map(|place| cell.rank = place).is_ok());
        let rank = |process: usize| Rank {
            rank: job.processes[process].rank,
            pid: job.processes[process].pid,
            process,
        };
        let ranks: Vec<_> = firsts.into_iter().map(rank).collect();

        let columns: Vec<_> = cells
            .chunk_by(|left, right| left.name == right.name)
            .map(|cells| {
                let (domain, name) = names.get(cells[0].name);
                Column { domain, name, cells, is_wait: is_collective(domain, name) || ends_together(cells) }
            })
            .collect();
        let straggler = straggler::find(&ranks, &columns);
        let mut ranges: Vec<_> = columns.iter().map(|column| column.row(&ranks)).collect();
        ranges.sort_by(|left, right| {
            (right.spread_ns, right.median_ns, &left.name, &left.domain).cmp(&(
                left.spread_ns,
                left.median_ns,
                &right.name,
                &right.domain,
            ))
        });
        Self { straggler, rankless: all - ranks.len(), ranks, ranges, outcome }
    }
}
