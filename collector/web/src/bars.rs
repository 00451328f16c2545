//! The timeline's processes, threads and bars, as the page reads them.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use mstx_analysis::timeline::{Bar, Details, Row, Shape, Timeline, Track, shorten};
use mstx_reader::{Ending, Gap, GapCause, Job, Outcome, Placement, Timestamp};
use serde_json::{Value, json};

use crate::budget::ByteBudget;

/// The names that bars refer to by index. The first stands for those that did not fit.
struct Titles<'a> {
    list: Vec<Value>,
    indices: HashMap<(&'a str, &'a str), usize>,
    unnamed_bars: usize,
    /// The details that fit in the room that the names leave, and how many do not.
    details: HashSet<*const Details>,
    omitted_details: usize,
}

impl<'a> Titles<'a> {
    /// Names the pins first, then the longest bars. Their details follow in the same order.
    fn new(job: &Job, timeline: &'a Timeline) -> Self {
        let rows = timeline.tracks.iter().flat_map(|track| &track.rows);
        let mut bars: Vec<_> = rows.flat_map(|row| &row.bars).collect();
        bars.sort_by_key(|bar| Reverse((bar.is_pinned, bar.duration_ns())));
        let list = vec![json!(["", "(name left out)"])];
        let mut titles = Self {
            list,
            indices: HashMap::new(),
            unnamed_bars: 0,
            details: HashSet::new(),
            omitted_details: 0,
        };
        let (mut budget, mut is_full) = (ByteBudget::TITLES, false);
        for key in bars.iter().copied().map(Self::key) {
            if titles.indices.contains_key(&key) {
                continue;
            }
            is_full = is_full || !budget.admits(&json!(key));
            if is_full {
                titles.unnamed_bars += 1;
            } else {
                titles.indices.insert(key, titles.list.len());
                titles.list.push(json!(key));
            }
        }
        let details = || bars.iter().filter_map(|bar| bar.details.as_deref());
        // A row lists each after its bar's index, which has at most so many digits.
        let fitting = details().take_while(|details| budget.admits(&pack_details(job, 999_999, details)));
        titles.details = fitting.map(std::ptr::from_ref).collect();
        titles.omitted_details = details().count() - titles.details.len();
        titles
    }

    fn key(bar: &Bar) -> (&str, &str) {
        (bar.title.domain(), bar.title.name())
    }
}

/// The shape of a single event, as `SHAPE` in the page numbers it, or how busy a merged bar is, in percent.
fn detail(bar: &Bar) -> u64 {
    match bar.shape {
        _ if bar.count > 1 => bar.busy_percent(),
        Shape::Range(Placement::Nested) => 0,
        Shape::Range(Placement::Crossing) => 1,
        Shape::Range(Placement::Foreign) => 2,
        Shape::Range(Placement::Unfinished) => 3,
        Shape::Mark => 4,
    }
}

/// The bar's index, its task, tid and parent, how many arguments are left out, and the others' names and values.
fn pack_details(job: &Job, at: usize, details: &Details) -> Value {
    // As text, since an id may not fit a JavaScript number.
    let (task, tid) = details.task.map(|(task, thread)| (task.to_string(), job.thread(thread).tid)).unzip();
    let parent = details.parent.as_ref().map(|parent| parent.name());
    let head = [json!(at), json!(task), json!(tid), json!(parent), json!(details.omitted_arguments)];
    head.into_iter().chain(details.arguments().map(Value::from)).collect()
}

/// Five numbers a bar, the first being the time since the bar before started.
fn pack_row(job: &Job, row: &Row, titles: &Titles<'_>) -> Value {
    let mut previous = job.start;
    let numbers = row.bars.iter().flat_map(|bar| {
        let step = bar.start.since(previous);
        previous = previous.plus(step);
        let title = titles.indices.get(&Titles::key(bar)).map_or(0, |&index| index as u64);
        [step, bar.duration_ns(), title, bar.count, detail(bar)]
    });
    let bars = Value::from_iter(numbers);
    let details = row.bars.iter().enumerate().filter_map(|(at, bar)| {
        let details = bar.details.as_deref()?;
        titles.details.contains(&std::ptr::from_ref(details)).then(|| pack_details(job, at, details))
    });
    Value::from_iter([("kind", json!(row.kind)), ("bars", bars), ("details", details.collect())])
}

fn pack_track(job: &Job, track: &Track, titles: &Titles<'_>) -> Value {
    let thread = job.thread(track.thread);
    let mut packed = match track.task_slot {
        None => json!({"thread": track.thread.0, "tid": thread.tid, "name": thread.name}),
        Some(slot) => json!({"name": format!("tasks {}", slot + 1)}),
    };
    packed["cell_ns"] = track.cell_ns.into();
    packed["rows"] = track.rows.iter().map(|row| pack_row(job, row, titles)).collect();
    packed
}

fn pack_gap(job: &Job, gap: &Gap, end: Timestamp) -> Value {
    let cause = match gap.cause {
        GapCause::Paused => "paused",
        GapCause::PausedAtTimes => "paused at times",
        GapCause::Dropped => "calls dropped",
        GapCause::Deleted => "deleted by the storage limit",
        GapCause::Damaged => "blocks missing",
    };
    json!({"from_ns": gap.from.since(job.start), "to_ns": gap.to.unwrap_or(end).since(job.start), "cause": cause})
}

/// Lists the processes that have a track, and those in `with_counters`.
pub(crate) fn pack(
    job: &Job,
    outcome: &Outcome,
    timeline: &Timeline,
    with_counters: BTreeSet<usize>,
) -> Value {
    let titles = Titles::new(job, timeline);
    let process_of = |track: &Track| job.thread(track.thread).process;
    let mut indices = with_counters;
    indices.extend(timeline.tracks.iter().map(process_of));
    let (mut budget, mut gap_budget) = (ByteBudget::PROCESSES, ByteBudget::GAPS);
    let (mut processes, mut packed_tracks, mut omitted_gaps) = (Vec::new(), 0, 0);
    for index in indices {
        let process = &job.processes[index];
        let mut packed = json!({
            "index": index, "rank": process.rank, "pid": process.pid, "host": process.host,
            "command": shorten(&process.command), "has_vanished": process.ending == Ending::Vanished,
            "gaps": [], "tracks": [],
        });
        if !budget.admits(&packed) {
            break;
        }
        let end = outcome.end_of(job, index);
        let gaps = gap_budget.take(process.gaps.iter().map(|gap| pack_gap(job, gap, end)));
        let first = timeline.tracks.partition_point(|track| process_of(track) < index);
        let own = timeline.tracks[first..].iter().take_while(|track| process_of(track) == index);
        let tracks = budget.take(own.map(|track| pack_track(job, track, &titles)));
        omitted_gaps += process.gaps.len() - gaps.len();
        packed_tracks += tracks.len();
        (packed["gaps"], packed["tracks"]) = (gaps.into(), tracks.into());
        processes.push(packed);
    }
    let mut packed = json!({
        "omitted_threads": timeline.omitted_threads + timeline.tracks.len() - packed_tracks,
        "omitted_gaps": omitted_gaps,
        "omitted_titles": titles.unnamed_bars,
        "omitted_details": titles.omitted_details,
    });
    (packed["processes"], packed["titles"]) = (processes.into(), titles.list.into());
    packed
}
