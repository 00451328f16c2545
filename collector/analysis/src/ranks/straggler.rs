//! Which rank loses time, and where. Time spent waiting for other ranks is never held against a rank.

use mstx_reader::Timestamp;
use serde::Serialize;

use super::tally::Cell;
use super::{Column, Rank};
use crate::StepRule;
use crate::collective::is_collective;
use crate::statistics::{deviation, median};

/// A loss counts if it exceeds all of these: a time, a share of the run, and a share of the typical time.
const MIN_LOSS_NS: u64 = 100_000;
const MIN_SHARE_OF_RUN: f64 = 0.01;
const MIN_SHARE_OF_TYPICAL: f64 = 0.05;
/// It must also stand out, by this many deviations, from the noise of a rank's sum and from the other ranks.
const DEVIATIONS: f64 = 5.0;
/// Fewer ranks say too little about how much ranks differ by chance.
const MIN_CROWD: usize = 16;
/// A loss that comes from a few stalls counts only from this share of the run.
const MIN_SHARE_FOR_STALLS: f64 = 0.1;

/// The rank that loses most time.
#[derive(Clone, Debug, Serialize)]
pub struct Straggler {
    /// Which it is.
    #[serde(flatten)]
    pub rank: Rank,
    /// The domain of the range where it loses the time.
    pub domain: Option<String>,
    /// That range's name; `None` if the time is lost outside all ranges, and shows only in the others' waiting.
    pub name: Option<String>,
    /// How much more self time it has there than the median rank.
    pub excess_ns: u64,
    /// Other ranks that stand out there, by at least half as much.
    pub others: Vec<Rank>,
    /// How the loss shows.
    #[serde(skip)]
    pub evidence: Evidence,
}

/// How a straggler differs from the median rank.
#[derive(Clone, Debug)]
pub enum Evidence {
    /// It waits less in the range of this name, and no range accounts for that.
    LateTo(String),
    /// Most ranks do not run the range.
    ExtraWork,
    /// It spends longer in the range.
    Slower {
        /// Its self time there.
        self_ns: u64,
        /// Whether the range has others inside it.
        has_children: bool,
        /// Its calls, and the median rank's.
        calls: (u64, u64),
    },
}

/// By how much one rank differs from the median in one name.
#[derive(Clone, Copy)]
struct Loss<'a> {
    column: &'a Column<'a>,
    cell: &'a Cell,
    excess_ns: u64,
    /// It waits that much less, where otherwise it works that much more.
    is_lateness: bool,
}

/// The median rank's time from its first range to its last.
fn run_ns(ranks: usize, columns: &[Column<'_>]) -> u64 {
    let mut spans = vec![(Timestamp(u64::MAX), Timestamp(0)); ranks];
    for cell in columns.iter().flat_map(|column| column.cells) {
        let (start, end) = &mut spans[cell.rank];
        (*start, *end) = (cell.first_start.min(*start), cell.last_end.max(*end));
    }
    median(spans.into_iter().map(|(start, end)| end.since(start)))
}

/// The least difference from `typical` that counts.
fn floor_ns(run_ns: u64, typical: u64) -> u64 {
    MIN_LOSS_NS.max((run_ns as f64 * MIN_SHARE_OF_RUN).max(typical as f64 * MIN_SHARE_OF_TYPICAL) as u64)
}

/// The ranks that spend clearly longer in a name than the median rank or, in a wait, clearly less.
fn losses<'a>(column: &'a Column<'a>, run_ns: u64) -> impl Iterator<Item = Loss<'a>> {
    let times = || column.cells.iter().map(|cell| cell.self_ns);
    // Of two middle ranks, the one that is not late.
    let typical = if column.is_wait { !median(times().map(|time| !time)) } else { median(times()) };
    let among_ranks = deviation(median(times().map(|time| time.abs_diff(typical))));
    let within_rank = median(column.cells.iter().map(Cell::noise_ns)) as f64;
    let noise = if column.cells.len() < MIN_CROWD { within_rank } else { among_ranks.max(within_rank) };
    let floor = floor_ns(run_ns, typical).max((DEVIATIONS * noise) as u64);
    column.cells.iter().filter_map(move |cell| {
        let excess_ns = if column.is_wait {
            typical.checked_sub(cell.self_ns)
        } else {
            cell.self_ns.checked_sub(typical)
        }?;
        let is_steady = excess_ns / 3 > cell.noise_ns();
        (excess_ns > floor && (is_steady || excess_ns as f64 > run_ns as f64 * MIN_SHARE_FOR_STALLS))
            .then_some(Loss { column, cell, excess_ns, is_lateness: column.is_wait })
    })
}

/// Work that most ranks do not have, such as a checkpoint, is a loss only as far as it leaves the rank busier
/// than the others. Otherwise the ranks just have different parts, as in a pipeline.
fn extra_work<'a>(ranks: usize, columns: &'a [Column<'a>], run_ns: u64) -> Vec<Loss<'a>> {
    let (mut busy, mut has_peers, mut largest) =
        (vec![0u64; ranks], vec![false; ranks], vec![None::<Loss<'_>>; ranks]);
    for column in columns {
        for cell in column.cells {
            has_peers[cell.rank] |= is_common(column, ranks);
            if !column.is_wait {
                busy[cell.rank] = busy[cell.rank].saturating_add(cell.self_ns);
                if !is_common(column, ranks)
                    && largest[cell.rank].is_none_or(|loss| loss.excess_ns < cell.self_ns)
                {
                    largest[cell.rank] =
                        Some(Loss { column, cell, excess_ns: cell.self_ns, is_lateness: false });
                }
            }
        }
    }
    let typical = median(busy.iter().copied());
    let net = |loss: Loss<'a>| Loss {
        excess_ns: loss.excess_ns.min(busy[loss.cell.rank].saturating_sub(typical)),
        ..loss
    };
    let counts = |loss: &Loss<'_>| has_peers[loss.cell.rank] && loss.excess_ns > floor_ns(run_ns, typical);
    largest.into_iter().flatten().map(net).filter(counts).collect()
}

fn is_common(column: &Column<'_>, ranks: usize) -> bool {
    column.cells.len() * 2 > ranks
}

/// Where a late rank spends the time, if one name accounts for half of it.
fn source<'a>(late: &Loss<'_>, columns: &'a [Column<'a>]) -> Option<Loss<'a>> {
    let loss = |column: &'a Column<'a>| {
        let cell =
            &column.cells[column.cells.binary_search_by_key(&late.cell.rank, |cell| cell.rank).ok()?];
        let excess_ns = cell.self_ns.checked_sub(median(column.cells.iter().map(|cell| cell.self_ns)))?;
        (excess_ns >= late.excess_ns / 2).then_some(Loss { column, cell, excess_ns, is_lateness: false })
    };
    let work = columns.iter().filter(|column| !is_collective(column.domain, column.name));
    work.filter_map(loss).max_by_key(weight)
}

/// Lateness is only a symptom. And waiting may hide in a step's self time, or under a name that hints at it. So
/// an equal loss elsewhere wins.
fn weight(loss: &Loss<'_>) -> u64 {
    let name = loss.column.name.to_ascii_lowercase();
    let may_wait = StepRule::default().matches(loss.column.name)
        || ["wait", "sync", "comm"].iter().any(|word| name.contains(word));
    loss.excess_ns >> if loss.is_lateness { 2 } else { u32::from(may_wait) }
}

pub(super) fn find(ranks: &[Rank], columns: &[Column<'_>]) -> Option<Straggler> {
    if ranks.len() < 2 {
        return None;
    }
    let run_ns = run_ns(ranks.len(), columns);
    let common = columns.iter().filter(|column| is_common(column, ranks.len()));
    let mut found: Vec<_> = common.flat_map(|column| losses(column, run_ns)).collect();
    found.extend(extra_work(ranks.len(), columns, run_ns));

    let worst = found.iter().rev().max_by_key(|loss| weight(loss))?;
    let is_like = |loss: &&Loss<'_>| {
        loss.cell.name == worst.cell.name
            && loss.cell.rank != worst.cell.rank
            && loss.excess_ns >= worst.excess_ns / 2
    };
    let others: Vec<_> = found.iter().filter(is_like).map(|loss| ranks[loss.cell.rank]).collect();
    let Loss { column, cell, excess_ns, is_lateness } =
        worst.is_lateness.then(|| source(worst, columns)).flatten().unwrap_or(*worst);
    let evidence = if is_lateness {
        Evidence::LateTo(column.name.to_owned())
    } else if is_common(column, ranks.len()) {
        let calls = (cell.count, median(column.cells.iter().map(|cell| cell.count)));
        Evidence::Slower { self_ns: cell.self_ns, has_children: cell.self_ns < cell.total_ns, calls }
    } else {
        Evidence::ExtraWork
    };
    let (domain, name) = (!is_lateness).then(|| (column.domain.to_owned(), column.name.to_owned())).unzip();
    Some(Straggler { rank: ranks[cell.rank], domain, name, excess_ns, others, evidence })
}
