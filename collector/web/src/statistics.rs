//! The statistics of each name, as the page reads them.

use mstx_analysis::timeline::shorten;
use mstx_analysis::{Instance, RangeRow, Summary, widen_buckets};
use mstx_reader::{Job, NameGroup};
use mstx_views::summary::{card, mark_columns, range_columns};
use serde_json::{Value, json};

use crate::budget::ByteBudget;
use crate::table;

/// Each row pins its slowest range, and so perhaps a thread, to the timeline.
const MAX_ROWS: usize = 2000;
const HISTOGRAM_BINS: usize = 32;

/// The slowest range of each row.
pub(crate) fn pins(summary: &Summary) -> Vec<Instance> {
    summary.ranges().take(MAX_ROWS).map(|row| row.slowest).collect()
}

fn details(job: &Job, row: &RangeRow<'_>) -> Value {
    let bins = widen_buckets(&row.histogram(), HISTOGRAM_BINS).into_iter();
    let bins = bins.map(|bin| json!([bin.low_ns.max(row.min_ns), bin.high_ns.min(row.max_ns), bin.count]));
    let Instance { thread, start, duration_ns } = row.slowest;
    json!({
        "min_ns": row.min_ns, "p95_ns": row.p95_ns, "histogram": Value::from_iter(bins),
        "slowest": {
            "process": job.thread(thread).process, "thread": thread.0,
            "start_ns": start.since(job.start), "duration_ns": duration_ns,
        },
    })
}

pub(crate) fn pack(job: &Job, summary: &Summary, groups: &[NameGroup]) -> Value {
    let rows = summary.ranges().take(MAX_ROWS);
    let mut ranges = table::pack(job, ByteBudget::RANGES, &range_columns(), rows, |row| details(job, row));
    ranges["omitted"] = (summary.ranges().len() - ranges["rows"].as_array().map_or(0, Vec::len)).into();
    let self_ns = summary.ranges().fold(0, |sum, row| row.self_ns.saturating_add(sum));
    json!({
        "ranges": ranges, "self_ns": self_ns, "cards": [card(summary, self_ns)],
        "marks": table::pack(job, ByteBudget::MARKS, &mark_columns(), summary.marks(), |_| json!({})),
        "largest_group": groups.first().map(|group| shorten(&group.name)),
    })
}
