//! The steps and the ranks, unless they would need too much memory.

use mstx_analysis::{Ranks, Steps, Summary, waiting_ns};
use mstx_export::Export;
use mstx_reader::Naming;
use mstx_views::steps::StepsReport;
use mstx_views::wording::count;
use mstx_views::{Note, Report};
use serde_json::Value;

use crate::{ranks, steps};

const MAX_STEPS: u64 = 1_000_000;
const MAX_PAIRS: u64 = 1_000_000;

/// Whether there are steps to find and ranks to compare, few enough to hold.
pub(crate) fn wanted(export: &Export<'_>, summary: &Summary, notes: &mut Vec<Note>) -> (bool, bool) {
    let (rule, processes) = (export.step_rule, summary.totals.processes);
    let ranges = || summary.ranges().map(|row| (row.name, row.count));
    let marks = summary.marks().map(|row| (row.name, row.count)).filter(|_| rule.name().is_some());
    let steps = ranges().chain(marks).filter(|(name, _)| rule.matches(name)).map(|(_, count)| count).sum();
    // Of a process and a name that it may have.
    let pairs = if processes > 1 { ranges().map(|(_, count)| count.min(processes)).sum() } else { 0 };
    let mut fits = |size: u64, limit: u64, things: &str, view: &str| {
        if size > limit {
            let limit = count(limit);
            let text = format!(
                "the {view} are left out, with over {limit} {things}; see `mstx report --view {view}`"
            );
            notes.push(Note::info("too_large", text));
        }
        size <= limit
    };
    (
        (steps > 0 || rule.name().is_some()) && fits(steps, MAX_STEPS, "steps", "steps"),
        pairs > 0 && fits(pairs, MAX_PAIRS, "pairs of a rank and a name", "ranks"),
    )
}

/// The steps and the ranks. Each is null if there are none.
pub(crate) fn pack(
    export: &Export<'_>,
    naming: &Naming,
    (steps, ranks): (Option<Steps>, Option<Ranks>),
    notes: &mut Vec<Note>,
) -> (Value, Value) {
    let (walk, job, rule) = (&export.walk, export.walk.job, export.step_rule);
    let steps = steps.map(|steps| StepsReport(steps, rule));
    let absent = steps.as_ref().filter(|steps| steps.0.steps.is_empty());
    notes.extend(absent.map(|steps| Note::info("no_steps", steps.verdict())));
    notes.extend(steps.iter().flat_map(|steps| steps.notes(job)));
    let packed_ranks = ranks.map(|ranks| {
        notes.extend(ranks.notes(job));
        let steps = steps.as_ref().map(|report| &report.0);
        ranks::pack(job, &ranks, steps, |steps| waiting_ns(walk, naming, rule, steps, &ranks))
    });
    (steps.map(|steps| steps::pack(job, &steps)).into(), packed_ranks.into())
}
