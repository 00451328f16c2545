//! Whether a difference between two runs is more than their calls' own scatter would make.

use super::Comparison;
use crate::RangeRow;
use crate::histogram::percentile;
use crate::statistics::{deviation, widened};

const STANDARD_ERRORS: f64 = 3.0;
/// A change that adds up to less over all calls is noise.
const MIN_TOTAL_NS: f64 = 1e6;
/// So is a change of a call by less, which is the scale of recording it.
const MIN_CALL_NS: f64 = 50.0;
/// Fewer calls say nothing of their scatter, so this share of their time is assumed.
const MIN_CALLS: u64 = 3;
const ASSUMED_NOISE: f64 = 0.25;
/// Each of two medians may be off by 1%.
const MEDIAN_PRECISION: f64 = 0.02;
/// The standard error of a median, in those of a mean.
const MEDIAN_ERROR: f64 = 1.2533;

/// How far the mean and the median may be from those of endless calls.
fn margins(row: &RangeRow<'_>) -> [f64; 2] {
    if row.count < MIN_CALLS {
        return [row.mean_ns, row.p50_ns].map(|time| time as f64 * ASSUMED_NOISE / 2f64.sqrt());
    }
    let (buckets, count) = (row.histogram(), row.count as f64);
    let sum = |term: &dyn Fn(f64) -> f64| -> f64 {
        buckets.iter().map(|bucket| term(bucket.middle_ns() as f64) * bucket.count as f64).sum()
    };
    let mean = sum(&|time| time) / count;
    let scatter = (sum(&|time| (time - mean).powi(2)) / (count - 1.0)).sqrt();
    let [low, high] = [25, 75].map(|percent| percentile(&buckets, row.count, percent));
    let scale = widened(STANDARD_ERRORS, row.count) / count.sqrt();
    [scatter * scale, MEDIAN_ERROR * deviation((high - low) / 2) * scale]
}

impl Comparison {
    pub(super) fn is_real(&self) -> bool {
        self.percent.abs() > self.noise_percent
    }
}

/// Compares the means and, if they settle nothing, the medians.
pub(super) fn compare(before: &RangeRow<'_>, after: &RangeRow<'_>, min_percent: f64) -> Comparison {
    let ([mean_before, p50_before], [mean_after, p50_after]) = (margins(before), margins(after));
    let floor_ns = MIN_CALL_NS.max(MIN_TOTAL_NS / before.count.min(after.count) as f64);
    let comparison = |statistic, before_ns: u64, after_ns: u64, noise_ns: f64| {
        let percent = |time: f64| time * 100.0 / before_ns.max(1) as f64;
        let noise_percent = percent(noise_ns.max(floor_ns)).max(min_percent);
        Comparison {
            statistic,
            before_ns,
            after_ns,
            percent: percent(after_ns as f64 - before_ns as f64),
            noise_percent,
        }
    };
    let means = comparison("mean", before.mean_ns, after.mean_ns, mean_before.hypot(mean_after));
    let p50_noise = p50_before.hypot(p50_after).max(before.p50_ns as f64 * MEDIAN_PRECISION);
    let medians = comparison("p50", before.p50_ns, after.p50_ns, p50_noise);
    if !means.is_real() && medians.is_real() && means.noise_percent > medians.noise_percent {
        medians
    } else {
        means
    }
}
