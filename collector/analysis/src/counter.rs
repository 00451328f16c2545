//! A quantity over time, as programs, pools and host samples give it to timelines.

mod samples;
mod series;

use mstx_reader::Timestamp;
pub use samples::{for_each_sample, point_of, program_tracks};
pub(crate) use series::Series;

/// What a counter's values measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// Bytes.
    Bytes,
    /// Bytes a second.
    BytesPerSecond,
    /// Percent of one core.
    Percent,
    /// Whatever the program counts.
    Number,
}

/// One line on a timeline.
#[derive(Clone, Debug, PartialEq)]
pub struct CounterTrack {
    /// An index into [`Job::processes`](mstx_reader::Job::processes), or `None` for a whole host or process tree.
    pub process: Option<usize>,
    /// Says what is counted, and for a track of no process also where.
    pub name: String,
    /// What the values measure.
    pub unit: Unit,
    /// In time order. Each value holds until the next.
    pub points: Vec<(Timestamp, f64)>,
}

/// At most `limit` of a counter's points, with its peaks and troughs among them.
pub fn thin(points: &[(Timestamp, f64)], limit: usize) -> Vec<(Timestamp, f64)> {
    if points.len() <= limit {
        return points.to_vec();
    }
    let mut series = Series::with_limit(limit);
    points.iter().for_each(|&(time, value)| series.add(time, value));
    series.points()
}
