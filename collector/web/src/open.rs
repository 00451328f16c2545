//! The ranges that nothing ended, as the page reads them.

use mstx_analysis::OpenRanges;
use mstx_reader::Job;
use mstx_views::open::{Row, card, columns, newest};
use serde_json::{Value, json};

use crate::budget::ByteBudget;
use crate::table;

/// One thread that leaks ranges must not crowd out the others.
const MAX_OF_A_THREAD: usize = 100;

pub(crate) fn pack(job: &Job, open: &OpenRanges<'_>, all: u64) -> Value {
    let rows = newest(job, open, MAX_OF_A_THREAD);
    let cards = json!([rows.first().map(|first| card(job, first, all))]);
    let place = |row: &Row<'_>| json!({"process": job.thread(row.thread).process, "thread": row.thread.0});
    let mut packed = table::pack(job, ByteBudget::TABLE, &columns(job), rows.into_iter(), place);
    packed["cards"] = cards;
    packed
}
