//! Step times and their outliers, as the page reads them.

use std::cmp::Reverse;
use std::collections::HashMap;

use mstx_analysis::timeline::shorten;
use mstx_analysis::{Cause, JobStep, Outlier, Steps};
use mstx_reader::Job;
use serde_json::{Value, json};

use super::allowance::Allowance;

const MAX_COLUMNS: usize = 600;

/// A run of steps, as its slowest.
fn pack_column(job: &Job, run: &[JobStep]) -> Value {
    let slowest = run.iter().min_by_key(|step| Reverse(step.duration_ns)).expect("a chunk is not empty");
    json!({
        "step": slowest.step, "start_ns": slowest.start_ns.since(job.start), "duration_ns": slowest.duration_ns,
        "min_ns": slowest.min_ns, "is_outlier": run.iter().any(|step| step.is_outlier),
    })
}

pub(super) fn pack(job: &Job, steps: &Steps) -> Value {
    let Some((slowest_place, _)) =
        steps.steps.iter().enumerate().min_by_key(|(_, step)| Reverse(step.duration_ns))
    else {
        return Value::Null;
    };
    let indices: HashMap<_, _> = steps.processes.iter().map(|it| (&it.process, it.index)).collect();
    let pack_cause = |cause: &Cause| json!({"name": shorten(&cause.name), "excess_ns": cause.excess_ns});
    let pack_outlier = |outlier: &Outlier| {
        let cause = |is_beside| outlier.causes.iter().flatten().find(|it| it.is_on_other_thread == is_beside);
        json!({
            "step": outlier.step, "process": indices.get(&outlier.process), "rank": outlier.rank, "pid": outlier.pid,
            "start_ns": outlier.start_ns.since(job.start), "duration_ns": outlier.duration_ns,
            "excess_ns": outlier.excess_ns,
            "cause": cause(false).map(pack_cause), "beside": cause(true).map(pack_cause),
        })
    };
    let steps_a_column = steps.steps.len().div_ceil(MAX_COLUMNS);
    let columns =
        { Allowance::STEPS }.take(steps.steps.chunks(steps_a_column).map(|run| pack_column(job, run)));
    json!({
        "verdict": steps.verdict, "count": steps.steps.len(), "median_ns": steps.median_ns(),
        "steps_a_column": steps_a_column, "columns": columns,
        "slowest": pack_column(job, &steps.steps[slowest_place..=slowest_place]),
        "slowest_outlier": steps.outliers.iter().find(|it| it.place == slowest_place).map(pack_outlier),
        "outliers": Allowance::TABLE.list(steps.outliers.iter().map(pack_outlier)),
    })
}
