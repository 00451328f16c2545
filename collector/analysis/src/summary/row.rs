//! The rows of a summary. They borrow their names, so that ten million of them need not exist at once.

use super::cell::{Cell, Instance};
use crate::histogram::{Bucket, Histogram, percentile};

/// The finished ranges of one name. Percentiles are within 1% of the nearest-rank value; the rest is exact.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the usual statistics")]
pub struct RangeRow<'a> {
    pub domain: &'a str,
    pub name: &'a str,
    pub count: u64,
    pub total_ns: u64,
    pub self_ns: u64,
    pub min_ns: u64,
    /// Rounded to the nearest nanosecond.
    pub mean_ns: u64,
    pub p50_ns: u64,
    pub p95_ns: u64,
    pub p99_ns: u64,
    pub max_ns: u64,
    /// The longest of them.
    pub slowest: Instance,
    histogram: Option<&'a Histogram>,
}

impl<'a> RangeRow<'a> {
    pub(super) fn new((domain, name): (&'a str, &'a str), cell: &'a Cell) -> Option<Self> {
        let (count, total_ns, self_ns, min_ns, slowest, histogram) = match *cell {
            Cell::OneRange { thread, start, duration_ns, self_ns } => {
                (1, duration_ns, self_ns, duration_ns, Instance { thread, start, duration_ns }, None)
            }
            Cell::Many(ref many) if many.ranges.count > 0 => (
                many.ranges.count,
                many.total_ns,
                many.self_ns,
                many.min_ns,
                many.slowest,
                Some(&many.histogram),
            ),
            _ => return None,
        };
        let (max_ns, buckets) = (slowest.duration_ns, histogram.map(Histogram::buckets).unwrap_or_default());
        let [p50_ns, p95_ns, p99_ns] =
            [50, 95, 99].map(|percent| percentile(&buckets, count, percent).clamp(min_ns, max_ns));
        let mean_ns = total_ns.saturating_add(count / 2) / count;
        Some(Self {
            domain,
            name,
            count,
            total_ns,
            self_ns,
            min_ns,
            mean_ns,
            p50_ns,
            p95_ns,
            p99_ns,
            max_ns,
            slowest,
            histogram,
        })
    }

    /// The durations, in buckets that are 1/64 of an octave wide, from the shortest. None is empty.
    pub fn histogram(&self) -> Vec<Bucket> {
        let only = || vec![Bucket { low_ns: self.max_ns, high_ns: self.max_ns, count: 1 }];
        self.histogram.map_or_else(only, Histogram::buckets)
    }
}

/// The marks of one name.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the fields say what they are")]
pub struct MarkRow<'a> {
    pub domain: &'a str,
    pub name: &'a str,
    pub count: u64,
}
