//! The statistics of each name, as the page reads them.

use mstx_analysis::timeline::{Pin, shorten};
use mstx_analysis::{Group, Instance, MarkRow, RangeRow, Summary, widen_buckets};
use mstx_reader::Job;
use serde_json::{Value, json};

use super::allowance::Allowance;

/// Each row pins its slowest range, and so perhaps a thread, to the timeline.
const MAX_ROWS: usize = 2000;
const HISTOGRAM_BINS: usize = 32;

fn pin(row: &RangeRow<'_>) -> Pin {
    Pin { thread: row.slowest.thread, start: row.slowest.start, duration_ns: row.slowest.duration_ns }
}

/// The slowest range of each row.
pub(super) fn pins(summary: &Summary) -> Vec<Pin> {
    summary.ranges().take(MAX_ROWS).map(|row| pin(&row)).collect()
}

fn pack_range(job: &Job, row: &RangeRow<'_>) -> Value {
    let bins = widen_buckets(&row.histogram(), HISTOGRAM_BINS).into_iter();
    let bins = bins.map(|bin| json!([bin.low_ns.max(row.min_ns), bin.high_ns.min(row.max_ns), bin.count]));
    let Instance { thread, start, duration_ns } = row.slowest;
    let mut packed = json!(row);
    (packed["domain"], packed["name"]) = (shorten(row.domain).into(), shorten(row.name).into());
    packed["histogram"] = bins.collect();
    packed["slowest"] = json!({
        "process": job.thread(thread).process, "thread": thread.0,
        "start_ns": start.since(job.start), "duration_ns": duration_ns,
    });
    packed
}

pub(super) fn pack(job: &Job, summary: &Summary, groups: &[Group]) -> Value {
    let rows = { Allowance::RANGES }.take(summary.ranges().take(MAX_ROWS).map(|row| pack_range(job, &row)));
    let pack_mark = |row: MarkRow<'_>| json!({"domain": shorten(row.domain), "name": shorten(row.name), "count": row.count});
    json!({
        "ranges": {"omitted": summary.ranges().len() - rows.len(), "rows": rows},
        "marks": Allowance::MARKS.list(summary.marks().map(pack_mark)),
        "largest_group": groups.first().map(|group| shorten(&group.name)),
        "self_ns": summary.ranges().fold(0, |sum, row| row.self_ns.saturating_add(sum)),
        "busiest": summary.ranges().max_by_key(|row| row.self_ns).map(|row| pack_range(job, &row)),
    })
}
