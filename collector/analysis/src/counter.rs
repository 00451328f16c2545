//! A quantity over time, as pools and host samples give it to timelines.

use mstx_reader::Timestamp;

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
