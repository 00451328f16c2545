//! One HTML file that needs no network: the page's source, and the analysis of the job as JSON inside it.
//!
//! Times in the page are nanoseconds since the job's start, since epoch nanoseconds do not fit a JavaScript
//! number. Each list has a [`ByteBudget`], which together keep the file under 25 MB.

#![forbid(unsafe_code)]

mod bars;
mod budget;
mod comparisons;
mod counters;
mod flame;
mod memory;
mod open;
mod ranks;
mod statistics;
mod steps;
mod table;
mod template;

use std::collections::HashSet;
use std::io;

use budget::ByteBudget;
use mstx_analysis::host::HostUsage;
use mstx_analysis::memory::MemoryReport;
use mstx_analysis::timeline::{MAX_BARS, Timeline, shorten};
use mstx_analysis::{CounterTrack, Overview, OverviewRequest, Summary, program_tracks};
use mstx_export::{Export, Format, Output};
use mstx_reader::{Naming, Outcome, Timestamp, Walk};
use mstx_views::{Report, notes};
use serde_json::{Value, json};

/// The page, as a format of `mstx export`.
pub const HTML: Format =
    Format::text("html", "A report for a browser, in one file that needs no network", write);

/// The summary comes first, since it decides how names are grouped and which ranges the timeline keeps exact.
fn write(export: &Export<'_>, output: &mut Output) -> io::Result<Outcome> {
    let (walk, job) = (&export.walk, export.walk.job);
    let mut naming = Naming::bounded();
    let (summary, groups) = Summary::grouped(walk, &mut naming);
    let mut data = json!({"job": describe(walk), "totals": summary.totals});
    data["statistics"] = statistics::pack(job, &summary, &groups);
    let mut notes = notes::of_walk(walk, &summary.outcome);
    let (has_steps, ranks) = comparisons::wanted(export, &summary, &mut notes);
    let (pins, totals, outcome) = (statistics::pins(&summary), summary.totals, { summary }.outcome);

    let steps = has_steps.then_some(export.step_rule);
    let request = OverviewRequest { naming: &naming, outcome: &outcome, pins: &pins, steps, ranks };
    let Overview { tree, timeline, open, steps, ranks } = Overview::new(walk, request);
    data["flame"] = flame::pack(job, &{ tree });
    data["open"] = open.map(|open| open::pack(job, &open, totals.unfinished_ranges)).into();
    (data["steps"], data["ranks"]) = comparisons::pack(export, &naming, (steps, ranks), &mut notes);
    let pools = if export.may_have_pools(&outcome) {
        mstx_analysis::memory::analyze(walk, export.step_rule).0
    } else {
        MemoryReport::default()
    };
    data["memory"] = memory::pack(job, &pools);
    let host = HostUsage::read(job, walk.filter);
    notes.extend(notes::of_naming(&naming).into_iter().chain(host.notes(job)));
    data["timeline"] =
        pack_timeline(export, &outcome, &timeline, memory::counter_tracks(&pools), host.tracks);
    data["notes"] = ByteBudget::NOTES.list(notes.iter().map(|note| json!(note)));
    data["notes"]["cards"] = json!([notes::card(totals.dropped_events, &notes)]);
    template::write(&data, output)?;
    Ok(outcome)
}

fn describe(walk: &Walk<'_>) -> Value {
    let (job, filter) = (walk.job, walk.filter);
    let processes: Vec<_> = filter.processes(job).map(|process| &job.processes[process]).collect();
    let started = jiff::Timestamp::from_nanosecond(job.start.0.into()).ok().filter(|_| job.start.0 > 0);
    json!({
        "title": processes.first().map_or("No process".into(), |process| shorten(&process.command)),
        "started": started.map(|time| time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()),
        "hosts": processes.iter().map(|process| &process.host).collect::<HashSet<_>>().len(),
        "is_filtered": !filter.is_empty(),
        "version": env!("CARGO_PKG_VERSION"),
    })
}

/// From the first event to the last, within the filter's span. A program's start-up would be an empty margin.
fn span_of(
    walk: &Walk<'_>,
    timeline: &Timeline,
    counters: &[CounterTrack],
) -> Option<(Timestamp, Timestamp)> {
    let bars = timeline.tracks.iter().flat_map(|track| &track.rows).flat_map(|row| &row.bars);
    let changes = counters.iter().flat_map(|track| &track.points).map(|&(time, _)| time);
    let times = bars.flat_map(|bar| [bar.start, bar.end]).chain(changes);
    let (from, to) = walk.filter.span(walk.job);
    Some((times.clone().min()?.max(from), times.max()?.min(to)))
}

fn pack_timeline(
    export: &Export<'_>,
    outcome: &Outcome,
    timeline: &Timeline,
    pools: Vec<CounterTrack>,
    host: Vec<CounterTrack>,
) -> Value {
    let (walk, job) = (&export.walk, export.walk.job);
    let (of_program, omitted) = program_tracks(walk, outcome);
    // The pools refer to their counters by index, so those come first.
    let mut tracks: Vec<_> = pools.into_iter().chain(of_program).collect();
    let span = span_of(walk, timeline, &tracks).unwrap_or((job.start, outcome.end(job)));
    tracks.extend(host);
    let counters = counters::pack(job, outcome, span, &tracks);
    let with_counters = tracks[..counters.len()].iter().filter_map(|track| track.process).collect();
    let mut packed = bars::pack(job, outcome, timeline, with_counters);
    packed["omitted_counters"] = (omitted + tracks.len() - counters.len()).into();
    packed["max_bars"] = MAX_BARS.into();
    packed["counters"] = counters.into();
    (packed["from_ns"], packed["to_ns"]) = (span.0.since(job.start).into(), span.1.since(job.start).into());
    let selection = export.selection.into();
    packed["selection"] =
        if { ByteBudget::SELECTION }.admits(&selection) { selection } else { "PATH...".into() };
    packed
}
