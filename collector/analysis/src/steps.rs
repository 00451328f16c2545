//! The time of each step, the steps that are outliers, and the ranges that made them so.
//!
//! One pass lists the steps. A second reads only the processes with outliers, and keeps self times only for
//! those steps and a few typical ones, so memory never grows with steps times names.

mod causes;
mod finder;
mod outliers;

use mstx_reader::{Job, Naming, Outcome, Timestamp, Walk};

use serde::Serialize;

pub use causes::Cause;
pub(crate) use finder::Finder;
pub use finder::{Step, steps_of};
pub use outliers::Outlier;

use crate::StepRule;
use crate::statistics::{deviation, median, quantile, widened};
use crate::step_rule::StepKind;

/// An outlier exceeds the median by this many deviations, and by this share of it.
const OUTLIER_DEVIATIONS: f64 = 6.0;
const OUTLIER_SHARE: f64 = 0.1;
/// An interrupt or a page fault adds up to this much to any step.
const MIN_EXCESS_NS: u64 = 10_000;

/// A job's steps.
#[derive(Debug)]
pub struct Steps {
    /// The job's steps, in order.
    pub steps: Vec<JobStep>,
    /// The steps that are outliers in some process, the largest excess first.
    pub outliers: Vec<Outlier>,
    /// The processes that have steps, in the job's order.
    pub processes: Vec<ProcessSteps>,
    /// What the walk found.
    pub outcome: Outcome,
    /// Whether processes' steps are matched by their numbers, and not by their places.
    is_by_number: bool,
}

/// One step, over all processes that took it.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct JobStep {
    /// Its number.
    pub step: u64,
    /// Its earliest start.
    pub start_ns: Timestamp,
    /// Its time in the slowest process.
    pub duration_ns: u64,
    /// Its time in the fastest.
    pub min_ns: u64,
    /// How many processes took it.
    pub processes: u32,
    /// Whether it is an outlier in any of them.
    pub is_outlier: bool,
}

impl JobStep {
    fn add(&mut self, other: &Self) {
        self.start_ns = self.start_ns.min(other.start_ns);
        self.duration_ns = self.duration_ns.max(other.duration_ns);
        self.min_ns = self.min_ns.min(other.min_ns);
        self.processes += other.processes;
        self.is_outlier |= other.is_outlier;
    }
}

/// The steps of one process.
#[derive(Debug, Serialize)]
#[allow(missing_docs, reason = "the fields of `Process`, and the usual statistics")]
pub struct ProcessSteps {
    /// An index into [`Job::processes`].
    #[serde(skip)]
    pub index: usize,
    pub process: String,
    pub host: String,
    pub pid: u32,
    pub rank: Option<u32>,
    /// What its steps are called.
    pub name: String,
    pub min_ns: u64,
    pub p50_ns: u64,
    pub p95_ns: u64,
    pub max_ns: u64,
    /// Longer steps are outliers. `None` with too few steps to tell.
    pub outlier_above_ns: Option<u64>,
    /// In order of their starts.
    pub steps: Vec<Step>,
}

impl ProcessSteps {
    fn new(job: &Job, rule: &StepRule, (index, (kind, steps)): (usize, (StepKind, Vec<Step>))) -> Self {
        let mut times: Vec<_> = steps.iter().map(|step| step.duration_ns).collect();
        let [p50_ns, p75_ns, p95_ns, max_ns] = [50, 75, 95, 100].map(|percent| quantile(&mut times, percent));
        // Durations are skewed, so the upper side is often the wider.
        let spread = median(times.iter().map(|time| time.abs_diff(p50_ns))).max(p75_ns - p50_ns);
        let noise = widened(OUTLIER_DEVIATIONS, steps.len() as u64) * deviation(spread);
        let limit = p50_ns.saturating_add(MIN_EXCESS_NS.max(noise.max(p50_ns as f64 * OUTLIER_SHARE) as u64));
        let process = &job.processes[index];
        Self {
            index,
            process: process.key.clone(),
            host: process.host.clone(),
            pid: process.pid,
            rank: process.rank,
            name: rule.title(kind).to_owned(),
            min_ns: times.iter().copied().min().unwrap_or(0),
            p50_ns,
            p95_ns,
            max_ns,
            outlier_above_ns: (steps.len() >= Steps::MIN_STEPS).then_some(limit),
            steps,
        }
    }

    /// Whether this step of its own is an outlier.
    pub fn is_outlier(&self, step: &Step) -> bool {
        self.outlier_above_ns.is_some_and(|limit| step.duration_ns > limit)
    }
}

impl Steps {
    /// With fewer, no step is typical.
    pub const MIN_STEPS: usize = 5;

    /// Finds the steps that the walk's filter selects, and explains the outliers by names as `naming` gives them.
    pub fn new(walk: &Walk<'_>, naming: &Naming, rule: &StepRule) -> Self {
        let mut steps = Self::find(walk, naming, rule);
        steps.explain(walk, naming, rule);
        steps
    }

    /// The first half of [`new`](Self::new): it leaves the outliers without causes, and needs no grouping.
    pub fn find(walk: &Walk<'_>, naming: &Naming, rule: &StepRule) -> Self {
        let (finders, outcome) = walk.named(naming).in_parallel(|| Finder::new(walk.job, rule));
        Self::from_parts(walk.job, rule, finders, outcome)
    }

    pub(crate) fn from_parts(job: &Job, rule: &StepRule, finders: Vec<Finder<'_>>, outcome: Outcome) -> Self {
        let processes: Vec<_> =
            finder::choose(finders).into_iter().map(|found| ProcessSteps::new(job, rule, found)).collect();
        let is_by_number = processes
            .iter()
            .all(|process| process.steps.is_sorted_by(|left, right| left.number < right.number));
        let mut result = Self { steps: Vec::new(), outliers: Vec::new(), processes, outcome, is_by_number };
        result.steps = result.job_steps();
        result.outliers = outliers::list(&result);
        result
    }

    /// The second half: reads the processes with outliers again, for the causes of the largest.
    pub fn explain(&mut self, walk: &Walk<'_>, naming: &Naming, rule: &StepRule) {
        outliers::explain(self, walk, naming, rule);
    }

    /// A process's row of the matrix: its time in each of [`steps`](Self::steps), if it took that step.
    pub fn row(&self, process: &ProcessSteps) -> Vec<Option<u64>> {
        let mut row = vec![None; self.steps.len()];
        self.placed(process).for_each(|(place, step)| row[place] = Some(step.duration_ns));
        row
    }

    /// The median of the job's step times.
    pub fn median_ns(&self) -> u64 {
        median(self.steps.iter().map(|step| step.duration_ns))
    }

    /// A process's steps, each with its index into `steps`.
    pub fn placed<'a>(&'a self, process: &'a ProcessSteps) -> impl Iterator<Item = (usize, &'a Step)> {
        process.steps.iter().enumerate().map(|(place, step)| {
            let by_number = || self.steps.partition_point(|other| other.step < step.number);
            (if self.is_by_number { by_number() } else { place }, step)
        })
    }

    fn job_steps(&self) -> Vec<JobStep> {
        let mut steps = Vec::<JobStep>::new();
        for process in &self.processes {
            let known = steps.len();
            steps.reserve_exact(process.steps.len().saturating_sub(known));
            for (place, step) in process.steps.iter().enumerate() {
                let own = JobStep {
                    step: step.number,
                    start_ns: step.start,
                    duration_ns: step.duration_ns,
                    min_ns: step.duration_ns,
                    processes: 1,
                    is_outlier: process.is_outlier(step),
                };
                let by_number = || steps[..known].binary_search_by_key(&step.number, |other| other.step).ok();
                match if self.is_by_number { by_number() } else { (place < known).then_some(place) } {
                    Some(place) => steps[place].add(&own),
                    None => steps.push(own),
                }
            }
            if self.is_by_number {
                steps.sort_unstable_by_key(|step| step.step);
            }
        }
        steps
    }
}
