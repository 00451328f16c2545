//! The counters that a program sets.

use std::convert::Infallible;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};
use mstx_format::DEFAULT_DOMAIN;
use mstx_reader::{Context, CounterSample, Name, Outcome, Range, Start, ThreadId, Timestamp, Visitor, Walk};

use super::{CounterTrack, Series, Unit};

/// Of each process, as are the next.
const MAX_TRACKS: usize = 256;
const MAX_COUNTED: usize = 1 << 16;

/// Passes on the samples of each of `processes`, in order of time. The first error stops the walk.
pub fn for_each_sample<E>(
    walk: &Walk<'_>,
    processes: impl IntoIterator<Item = usize>,
    accept: impl FnMut(ThreadId, Timestamp, &CounterSample<'_>) -> Result<(), E>,
) -> Result<Outcome, E> {
    let mut samples = Samples { accept, result: Ok(()) };
    let outcome = walk.in_order(processes, &mut samples);
    samples.result.map(|()| outcome)
}

struct Samples<F, E> {
    accept: F,
    result: Result<(), E>,
}

impl<F: FnMut(ThreadId, Timestamp, &CounterSample<'_>) -> Result<(), E>, E> Visitor for Samples<F, E> {
    type Label = ();
    type Open = ();
    const NEEDS_SURVEY: bool = false;

    fn label(&mut self, _: ThreadId, _: &Name<'_>) {}

    fn start(&mut self, _: &Start, (): &(), _: &Context<'_, ()>) {}

    fn end(&mut self, _: &Range<'_>, (): ()) {}

    fn counter(&mut self, thread: ThreadId, time: Timestamp, sample: &CounterSample<'_>) {
        if self.result.is_ok() {
            self.result = (self.accept)(thread, time, sample);
        }
    }

    fn is_done(&self) -> bool {
        self.result.is_err()
    }
}

/// A sample's value, if it is a number that can be drawn. Its line's name, such as `loss (train)`, replaces `name`.
pub fn point_of(sample: &CounterSample<'_>, name: &mut String) -> Option<f64> {
    name.clear();
    name.push_str(sample.name);
    if sample.domain != DEFAULT_DOMAIN {
        name.extend([" (", sample.domain, ")"]);
    }
    sample.value.number().filter(|number| number.is_finite())
}

/// The first counters of each process, thinned and in order of name, and how many are left out. `outcome` is that
/// of an earlier walk, and spares the processes that have none a second reading.
pub fn program_tracks(walk: &Walk<'_>, outcome: &Outcome) -> (Vec<CounterTrack>, usize) {
    let has_samples = |thread| outcome.threads.get(&thread).is_some_and(|counts| counts.counter_samples > 0);
    let read = |process| walk.job.threads_of(process).any(has_samples).then(|| tracks_of(walk, process));
    let (tracks, omitted): (Vec<_>, Vec<_>) = walk.map_processes(read).into_iter().flatten().unzip();
    (tracks.into_iter().flatten().collect(), omitted.iter().sum())
}

fn tracks_of(walk: &Walk<'_>, process: usize) -> (Vec<CounterTrack>, usize) {
    let (mut lines, mut omitted) = (HashMap::<String, Series<f64>>::default(), HashSet::default());
    let (mut name, mut now) = (String::new(), Timestamp(0));
    let Ok(_) = for_each_sample(walk, [process], |_, time, sample| {
        if let Some(value) = point_of(sample, &mut name) {
            now = now.max(time);
            if let Some(series) = lines.get_mut(&name) {
                series.add(now, value);
            } else if lines.len() < MAX_TRACKS {
                lines.entry(name.clone()).or_default().add(now, value);
            } else if omitted.len() < MAX_COUNTED {
                omitted.insert(FixedState::default().hash_one(&name));
            }
        }
        Ok::<_, Infallible>(())
    });
    let track = |(name, series): (_, Series<f64>)| CounterTrack {
        process: Some(process),
        name,
        unit: Unit::Number,
        points: series.points(),
    };
    let mut tracks: Vec<_> = lines.into_iter().map(track).collect();
    tracks.sort_by(|left, right| left.name.cmp(&right.name));
    (tracks, omitted.len())
}
