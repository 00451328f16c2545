//! A view's columns and rows, as the page reads them.

use mstx_analysis::timeline::shorten;
use mstx_reader::{Job, Timestamp};
use mstx_views::{Columns, Unit, Value as Cell};
use serde_json::{Value, json};

use crate::budget::ByteBudget;

/// Adds a row's cells to the object `packed`.
pub(crate) fn pack_row<R>(job: &Job, columns: &Columns<'_, R>, row: &R, mut packed: Value) -> Value {
    for ((key, _, unit), cell) in columns.page_headings().zip(columns.page_values(row)) {
        packed[key] = match (unit, cell) {
            (Unit::Name | Unit::Domain, Cell::Text(text)) => shorten(&text).into(),
            (Unit::Instant, Cell::Whole(time)) => Timestamp(time).since(job.start).into(),
            (_, cell) => json!(cell),
        };
    }
    packed
}

/// The first of `rows` that fit, as `{"columns", "rows", "omitted"}`. `details` gives the object of what else the page
/// needs of a row, such as its place on the timeline.
pub(crate) fn pack<R>(
    job: &Job,
    budget: ByteBudget,
    columns: &Columns<'_, R>,
    rows: impl ExactSizeIterator<Item = R>,
    details: impl Fn(&R) -> Value,
) -> Value {
    let mut packed = budget.list(rows.map(|row| pack_row(job, columns, &row, details(&row))));
    packed["columns"] = columns.page_headings().map(|heading| json!(heading)).collect();
    packed
}
