//! Statistics for each name.

use std::io;

use mstx_analysis::{MarkRow, RangeRow, Summary};
use mstx_reader::Naming;

use crate::Unit::{Count, Domain, Duration, Name};
use crate::output::{card_duration, card_name};
use crate::request::Document;
use crate::wording::plural;
use crate::{Card, Columns, Format, Input, Printer, Provenance, Report, Request, Tone, View, notes};

pub(crate) const VIEW: View = View { name: "summary", about: "Statistics for each name", read };

/// What orders the ranges, the largest first. `None` is their totals.
pub type Order = Option<fn(&RangeRow<'_>) -> u64>;

/// Each order, by its name.
pub const ORDERS: [(&str, Order); 8] = [
    ("total", None),
    ("self", Some(|row| row.self_ns)),
    ("count", Some(|row| row.count)),
    ("mean", Some(|row| row.mean_ns)),
    ("p50", Some(|row| row.p50_ns)),
    ("p95", Some(|row| row.p95_ns)),
    ("p99", Some(|row| row.p99_ns)),
    ("max", Some(|row| row.max_ns)),
];

fn read(Request { input, mut naming, exact_names, format, order, .. }: Request<'_>) -> Document<'_> {
    let (mut summary, groups) = if format == Format::Table && !exact_names {
        Summary::grouped(&input.walk, &mut naming)
    } else {
        (Summary::new(&input.walk, &naming), Vec::new())
    };
    order.into_iter().for_each(|key| summary.sort_ranges(key));
    (Provenance::new(&input, &summary.outcome, notes::of_groups(&groups)), Box::new(summary))
}

/// The summary in memory that is bounded however many names there are.
pub fn read_bounded<'a>(input: &Input<'a>) -> (Provenance<'a>, Summary) {
    let mut naming = Naming::bounded();
    let (summary, groups) = Summary::grouped(&input.walk, &mut naming);
    let remarks = notes::of_groups(&groups).into_iter().chain(notes::of_naming(&naming));
    (Provenance::new(input, &summary.outcome, remarks), summary)
}

/// The columns that ranges and marks share.
fn names<'a, R: 'a>(
    kind: &'static str,
    heading: &'static str,
    of: fn(&R) -> (&'a str, &'a str, u64),
) -> Columns<'a, R> {
    Columns::new()
        .field("kind", move |_| kind)
        .csv_only()
        .column("domain", "Domain", Domain, move |row| of(row).0)
        .column("name", heading, Name, move |row| of(row).1)
        .before("domain")
        .on_page_as("Name")
        .column("count", "Count", Count, move |row| of(row).2)
}

/// The table of ranges.
pub fn range_columns<'a>() -> Columns<'a, RangeRow<'a>> {
    names::<RangeRow<'a>>("range", "Range", |row| (row.domain, row.name, row.count))
        .column("total_ns", "Total", Duration, |row| row.total_ns)
        .column("self_ns", "Self", Duration, |row| row.self_ns)
        .column("min_ns", "Min", Duration, |row| row.min_ns)
        .off_page()
        .column("mean_ns", "Mean", Duration, |row| row.mean_ns)
        .column("p50_ns", "p50", Duration, |row| row.p50_ns)
        .column("p95_ns", "p95", Duration, |row| row.p95_ns)
        .off_page()
        .column("p99_ns", "p99", Duration, |row| row.p99_ns)
        .column("max_ns", "Max", Duration, |row| row.max_ns)
}

/// The table of marks.
pub fn mark_columns<'a>() -> Columns<'a, MarkRow<'a>> {
    names::<MarkRow<'a>>("mark", "Mark", |row| (row.domain, row.name, row.count))
}

impl Report for Summary {
    fn write(&self, out: &mut Printer<'_>) -> io::Result<()> {
        out.table("ranges", &range_columns(), self.ranges())?;
        out.table("marks", &mark_columns(), self.marks())
    }
}

/// The name with the most self time, out of `all_self_ns`.
pub fn card(summary: &Summary, all_self_ns: u64) -> Option<Card> {
    let row = summary.ranges().max_by_key(|row| row.self_ns)?;
    let share = row.self_ns as f64 * 100.0 / all_self_ns.max(1) as f64;
    let (decimals, time, ranges) =
        (usize::from(share < 9.95), card_duration(row.self_ns), plural(row.count, "range"));
    let text = format!("{share:.decimals$}% of all self time: {time} in {ranges}");
    Some(Card::new("Most time", card_name(row.name), text, Tone::Plain))
}
