//! Everything that builds on a summary, from one more walk.

use mstx_reader::{Naming, Outcome, Walk};

use crate::open::Found;
use crate::ranks::Tally;
use crate::steps::Finder;
use crate::timeline::{Plan, Timeline};
use crate::tree::Paths;
use crate::{Instance, OpenRanges, Ranks, StepRule, Steps, Tree};

/// What an [`Overview`] is to hold.
#[derive(Clone, Copy, Debug)]
pub struct OverviewRequest<'a> {
    /// How names are grouped.
    pub naming: &'a Naming,
    /// That of an earlier walk with the same filter.
    pub outcome: &'a Outcome,
    /// The ranges that the timeline keeps exact.
    pub pins: &'a [Instance],
    /// Which events are steps, if those are wanted.
    pub steps: Option<&'a StepRule>,
    /// Whether ranks are compared.
    pub ranks: bool,
}

/// Several analyses of one job. Each is what its own constructor would give.
#[derive(Debug)]
#[allow(missing_docs, reason = "each type says what it is")]
pub struct Overview<'a> {
    pub tree: Tree,
    pub timeline: Timeline,
    /// `None` if every range is finished.
    pub open: Option<OpenRanges<'a>>,
    pub steps: Option<Steps>,
    pub ranks: Option<Ranks>,
}

impl<'a> Overview<'a> {
    /// Reads the job once, and again only the processes whose steps have outliers to explain.
    pub fn new(
        walk: &Walk<'a>,
        OverviewRequest { naming, outcome, pins, steps, ranks }: OverviewRequest<'_>,
    ) -> Self {
        let (job, plan) = (walk.job, Plan::new(walk.job, outcome, pins));
        let has_open = outcome.threads.values().any(|thread| thread.unfinished_ranges > 0);
        let (parts, _) = walk.named(naming).in_parallel(|| {
            let comparisons = (steps.map(|rule| Finder::new(job, rule)), ranks.then(|| Tally::new(job)));
            ((Paths::new(job), plan.visitor()), (has_open.then(Found::default), comparisons))
        });
        let ((paths, tracks), (found, (finders, tallies))): ((_, _), (Vec<_>, (Vec<_>, Vec<_>))) =
            parts.into_iter().collect();
        let explained = |rule| {
            let mut steps = Steps::from_parts(job, rule, present(finders), outcome.clone());
            steps.explain(walk, naming, rule);
            steps
        };
        Self {
            tree: Tree::from_parts(paths, outcome.clone()),
            timeline: plan.finish(tracks),
            open: has_open.then(|| OpenRanges::from_parts(job, present(found), outcome.clone())),
            ranks: ranks.then(|| Ranks::from_parts(job, present(tallies), outcome.clone())),
            steps: steps.map(explained),
        }
    }
}

fn present<V>(parts: Vec<Option<V>>) -> Vec<V> {
    parts.into_iter().flatten().collect()
}
