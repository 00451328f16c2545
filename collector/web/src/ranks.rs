//! Ranks compared by name and by step, as the page reads them.

use mstx_analysis::{ProcessSteps, RankRow, Ranks, Step, Steps, median};
use mstx_reader::Job;
use mstx_views::ranks::{card, columns, verdict};
use mstx_views::wording::rank_label;
use serde_json::{Value, json};

use crate::budget::ByteBudget;
use crate::table;

const MAX_ROWS: usize = 1024;
const MAX_COLUMNS: usize = 240;
const MAX_CELLS: usize = 24_000;

/// A step, and its time less its waiting.
type Cell<'a> = (&'a Step, u64);

/// Each process's steps in columns. Where a column has several, it shows the one with the most work.
fn pack_heat(job: &Job, steps: &Steps, waiting_ns: &[Vec<u64>]) -> Value {
    let shown = &steps.processes[..steps.processes.len().min(MAX_ROWS)];
    let steps_a_column = steps.steps.len().div_ceil((MAX_CELLS / shown.len()).min(MAX_COLUMNS));
    let cells_of = |(process, waits): (_, &Vec<u64>)| {
        let mut cells = vec![None::<Cell<'_>>; steps.steps.len().div_ceil(steps_a_column)];
        for ((place, step), wait) in steps.placed(process).zip(waits) {
            let (cell, work_ns) =
                (&mut cells[place / steps_a_column], step.duration_ns.saturating_sub(*wait));
            if cell.is_none_or(|(_, most)| work_ns > most) {
                *cell = Some((step, work_ns));
            }
        }
        cells
    };
    let matrix: Vec<_> = shown.iter().zip(waiting_ns).map(cells_of).collect();
    let pack_cell =
        |(step, work_ns): Cell<'_>| [step.number, step.start.since(job.start), step.duration_ns, work_ns];
    let pack_row = |(process, cells): (&ProcessSteps, &Vec<Option<Cell<'_>>>)| {
        let cells: Vec<_> = cells.iter().map(|cell| cell.map(pack_cell)).collect();
        json!({"process": process.index, "rank": process.rank, "pid": process.pid, "cells": cells})
    };
    let rows = { ByteBudget::HEAT }.take(shown.iter().zip(&matrix).map(pack_row));
    let cells = || matrix.iter().flatten().flatten();
    json!({
        "omitted": steps.processes.len() - rows.len(), "rows": rows, "steps_a_column": steps_a_column,
        "first_steps": Value::from_iter(steps.steps.iter().step_by(steps_a_column).map(|step| step.step)),
        "median_ns": median(cells().map(|cell| cell.0.duration_ns)),
        "median_work_ns": median(cells().map(|cell| cell.1)),
        "has_waits": waiting_ns.iter().flatten().any(|&wait| wait > 0),
    })
}

fn details(row: &&RankRow) -> Value {
    let [fastest, slowest] = [row.fastest.rank, row.slowest.rank].map(|it| rank_label(it.pid, it.rank));
    json!({"fastest": fastest, "slowest": slowest, "is_wait": row.is_wait})
}

/// `waiting_ns` is asked for only if there is a heat map.
pub(crate) fn pack(
    job: &Job,
    ranks: &Ranks,
    steps: Option<&Steps>,
    waiting_ns: impl Fn(&Steps) -> Vec<Vec<u64>>,
) -> Value {
    if ranks.ranks.len() < 2 {
        return Value::Null;
    }
    let heat = steps
        .filter(|steps| steps.processes.len() > 1)
        .map(|steps| pack_heat(job, steps, &waiting_ns(steps)));
    json!({
        "verdict": verdict(ranks), "count": ranks.ranks.len(), "cards": [card(ranks)], "heat": heat,
        "straggler": ranks.straggler.as_ref().map(|straggler| straggler.rank),
        "has_ranks": ranks.ranks[0].rank.is_some(),
        "ranges": table::pack(job, ByteBudget::TABLE, &columns(), ranks.ranges.iter(), details),
    })
}
