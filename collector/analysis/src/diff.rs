//! What changed between two runs, name by name.

mod noise;

use std::cmp::Reverse;

use foldhash::HashMap;
use mstx_reader::{NameGroup, Naming, Outcome, Walk};
use serde::Serialize;

use crate::{RangeRow, Summary};

/// Two runs, compared.
#[derive(Debug)]
pub struct Diff {
    /// A row for each name with finished ranges, by [`Change`] and then the most time first.
    pub ranges: Vec<DiffRow>,
    /// The names that were joined.
    pub groups: Vec<NameGroup>,
    /// What the walks found, before and after.
    pub outcomes: [Outcome; 2],
}

/// What became of a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub enum Change {
    /// A call takes longer.
    Slower,
    /// A call takes less long.
    Faster,
    /// Only the second run has it.
    Appeared,
    /// Only the first run has it.
    Vanished,
    /// Any difference is within the noise.
    Same,
}

impl From<Change> for &'static str {
    fn from(change: Change) -> Self {
        match change {
            Change::Slower => "slower",
            Change::Faster => "faster",
            Change::Appeared => "appeared",
            Change::Vanished => "vanished",
            Change::Same => "same",
        }
    }
}

/// One name in one run.
#[derive(Clone, Copy, Debug, Serialize)]
#[allow(missing_docs, reason = "as in `RangeRow`")]
pub struct Side {
    pub count: u64,
    pub total_ns: u64,
    pub self_ns: u64,
    pub mean_ns: u64,
    pub p50_ns: u64,
}

/// A call's time in both runs, by the statistic that decided.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Comparison {
    /// `mean`, or `p50` where stalls hide a change from the mean.
    pub statistic: &'static str,
    /// In the first run.
    pub before_ns: u64,
    /// In the second.
    pub after_ns: u64,
    /// The change, as a percentage of the first.
    pub percent: f64,
    /// A change of up to this percentage would be taken for noise.
    pub noise_percent: f64,
}

/// One name in both runs.
#[derive(Clone, Debug, Serialize)]
pub struct DiffRow {
    /// Its domain.
    pub domain: String,
    /// Its name.
    pub name: String,
    /// What became of it.
    pub change: Change,
    /// In the first run.
    pub before: Option<Side>,
    /// In the second.
    pub after: Option<Side>,
    /// If both have it.
    pub comparison: Option<Comparison>,
}

impl DiffRow {
    fn new(
        name: &RangeRow<'_>,
        before: Option<&RangeRow<'_>>,
        after: Option<&RangeRow<'_>>,
        min_percent: f64,
    ) -> Self {
        let side = |&RangeRow { count, total_ns, self_ns, mean_ns, p50_ns, .. }: &RangeRow<'_>| Side {
            count,
            total_ns,
            self_ns,
            mean_ns,
            p50_ns,
        };
        let comparison = before.zip(after).map(|(before, after)| noise::compare(before, after, min_percent));
        let change = match comparison {
            Some(comparison) if !comparison.is_real() => Change::Same,
            Some(comparison) if comparison.percent > 0.0 => Change::Slower,
            Some(_) => Change::Faster,
            None if after.is_some() => Change::Appeared,
            None => Change::Vanished,
        };
        let (before, after) = (before.map(side), after.map(side));
        Self { domain: name.domain.to_owned(), name: name.name.to_owned(), change, before, after, comparison }
    }

    /// The time gained or lost over all calls.
    fn weight(&self) -> u64 {
        match (self.comparison, self.after.or(self.before)) {
            (Some(times), Some(side)) => times.after_ns.abs_diff(times.before_ns).saturating_mul(side.count),
            (_, side) => side.map_or(0, |side| side.total_ns),
        }
    }

    /// The self time lost over all calls, which an enclosing range does not share.
    fn own_loss_ns(&self) -> f64 {
        let loss = |(before, after): (Side, Side)| {
            after.self_ns as f64 - before.self_ns as f64 * after.count as f64 / before.count as f64
        };
        self.before.zip(self.after).map_or(0.0, loss)
    }
}

impl Diff {
    /// Runs differ by a few percent for reasons that nothing within one run shows.
    pub const MIN_PERCENT: f64 = 5.0;

    /// Reads both jobs. With `groups_names`, nearly unique names are joined in the same way in both. A change of
    /// up to `min_percent` is noise.
    pub fn new(walks: &[Walk<'_>; 2], naming: &Naming, groups_names: bool, min_percent: f64) -> Self {
        let mut summaries = walks.each_ref().map(|walk| Summary::unordered(walk, naming));
        let mut groups = Vec::new();
        if groups_names {
            let families;
            (families, groups) = Summary::families_of(&summaries.each_ref());
            summaries.iter_mut().filter(|_| !groups.is_empty()).for_each(|summary| summary.join(&families));
        }
        summaries.iter_mut().for_each(Summary::put_in_order);

        let mut earlier: HashMap<_, _> =
            summaries[0].ranges().map(|row| ((row.domain, row.name), row)).collect();
        let mut ranges: Vec<_> = summaries[1]
            .ranges()
            .map(|row| {
                DiffRow::new(&row, earlier.remove(&(row.domain, row.name)).as_ref(), Some(&row), min_percent)
            })
            .collect();
        ranges.extend(earlier.into_values().map(|row| DiffRow::new(&row, Some(&row), None, min_percent)));
        let key = |row: &DiffRow| (row.change, Reverse(row.weight()));
        ranges.sort_by(|left, right| {
            (key(left), &left.name, &left.domain).cmp(&(key(right), &right.name, &right.domain))
        });
        Self { ranges, groups, outcomes: summaries.map(|summary| summary.outcome) }
    }

    /// The names that got slower by more than `percent`, beyond noise.
    pub fn slower_than(&self, percent: f64) -> impl Iterator<Item = &DiffRow> {
        let exceeds = move |row: &&DiffRow| row.comparison.is_some_and(|times| times.percent > percent);
        self.ranges.iter().filter(|row| row.change == Change::Slower).filter(exceeds)
    }

    /// Of the slower names, the one that loses most self time.
    pub fn worst(&self) -> Option<&DiffRow> {
        let slower = self.ranges.iter().filter(|row| row.change == Change::Slower);
        slower.max_by(|left, right| left.own_loss_ns().total_cmp(&right.own_loss_ns()))
    }
}
