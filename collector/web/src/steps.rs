//! Step times and their outliers, as the page reads them.

use std::cmp::Reverse;
use std::collections::HashMap;

use mstx_analysis::{JobStep, Outlier};
use mstx_reader::Job;
use mstx_views::steps::{StepsReport, outlier_columns};
use serde_json::{Value, json};

use crate::budget::ByteBudget;
use crate::table;

const MAX_COLUMNS: usize = 600;

/// A run of steps, as its slowest.
fn pack_column(job: &Job, run: &[JobStep]) -> Value {
    let slowest = run.iter().min_by_key(|step| Reverse(step.duration_ns)).expect("a chunk is not empty");
    json!({
        "step": slowest.step, "start_ns": slowest.start_ns.since(job.start), "duration_ns": slowest.duration_ns,
        "min_ns": slowest.min_ns, "is_outlier": run.iter().any(|step| step.is_outlier),
    })
}

pub(crate) fn pack(job: &Job, report @ StepsReport(steps, _): &StepsReport<'_>) -> Value {
    let Some(slowest_ns) = steps.steps.iter().map(|step| step.duration_ns).max() else { return Value::Null };
    let indices: HashMap<_, _> = steps.processes.iter().map(|it| (&it.process, it.index)).collect();
    let place = |(outlier, _): &(&Outlier, usize)| json!({"process": indices.get(&outlier.process), "start_ns": outlier.start_ns.since(job.start)});
    let outliers = steps.outliers.iter().map(|outlier| (outlier, 0));
    let steps_a_column = steps.steps.len().div_ceil(MAX_COLUMNS);
    let columns =
        { ByteBudget::STEPS }.take(steps.steps.chunks(steps_a_column).map(|run| pack_column(job, run)));
    json!({
        "verdict": report.verdict(), "cards": [report.card()], "median_ns": steps.median_ns(),
        "slowest_ns": slowest_ns, "steps_a_column": steps_a_column, "columns": columns,
        "outliers": table::pack(job, ByteBudget::TABLE, &outlier_columns(), outliers, place),
    })
}
