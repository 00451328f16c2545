//! Counter tracks, thinned to what a page can hold.

use mstx_analysis::timeline::shorten;
use mstx_analysis::{CounterTrack, Unit, thin};
use mstx_reader::{Job, Outcome, Timestamp};
use serde_json::{Value, json};

use crate::budget::ByteBudget;

const MAX_COUNTERS: usize = 1024;
const MAX_POINTS: usize = 80_000;
/// More than a screen has columns, several times over.
const MAX_POINTS_EACH: usize = 12_000;
/// The page opens on the first counters, so they stay detailed however many others there are.
const FAVOURED_COUNTERS: usize = 4;
const FAVOURED_POINTS: usize = 3072;

type Point = (Timestamp, f64);

/// The points that hold at some time in `span`.
fn within(points: &[Point], (from, to): (Timestamp, Timestamp)) -> &[Point] {
    let points = &points[..points.partition_point(|point| point.0 <= to)];
    &points[points.partition_point(|point| point.0 <= from).saturating_sub(1)..]
}

/// The first of `tracks`, as many as fit.
pub(crate) fn pack(
    job: &Job,
    outcome: &Outcome,
    span: (Timestamp, Timestamp),
    tracks: &[CounterTrack],
) -> Vec<Value> {
    let tracks = &tracks[..tracks.len().min(MAX_COUNTERS)];
    let limit = (MAX_POINTS / tracks.len().max(1)).min(MAX_POINTS_EACH);
    let pack_one = |(at, track): (usize, &CounterTrack)| {
        let all = within(&track.points, span);
        let points = thin(all, if at < FAVOURED_COUNTERS { limit.max(FAVOURED_POINTS) } else { limit });
        let end = track.process.map_or(span.1, |process| outcome.end_of(job, process));
        // Whole numbers are shorter, and a byte or a tenth of a percent is as much as the page shows.
        let round = |value: f64| match track.unit {
            Unit::Number => json!(value),
            _ if value < 1e4 => json!((value * 10.0).round() / 10.0),
            _ => json!(value as u64),
        };
        let values = || points.iter().map(|point| point.1);
        json!({
            "process": track.process, "name": shorten(&track.name), "unit": track.unit,
            "end_ns": end.since(job.start), "is_thinned": points.len() < all.len(),
            "peak": round(values().reduce(f64::max).unwrap_or(0.0)), "floor": round(values().fold(0.0, f64::min)),
            "times": Value::from_iter(points.iter().map(|point| point.0.since(job.start))),
            "values": Value::from_iter(values().map(round)),
        })
    };
    { ByteBudget::COUNTERS }.take(tracks.iter().enumerate().map(pack_one))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_the_peak_the_trough_and_the_last_value() {
        let mut points: Vec<_> = (0..10_000).map(|at| (Timestamp(at * at), (10 + at % 7) as f64)).collect();
        (points[4321].1, points[4322].1) = (99.0, 1.0);
        let thinned = thin(&points, 78);
        assert!(thinned.len() <= 78 && thinned.is_sorted_by_key(|point| point.0));
        assert!([4321, 4322, 9999].iter().all(|&at| thinned.contains(&points[at])));
    }

    #[test]
    fn a_span_begins_with_the_value_that_holds_at_its_start() {
        let points = [10, 20, 30, 40].map(|time| (Timestamp(time), time as f64));
        assert_eq!(within(&points, (Timestamp(25), Timestamp(35))), &points[1..3]);
        assert_eq!(within(&points, (Timestamp(0), Timestamp(5))), []);
    }
}
