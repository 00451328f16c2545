//! Lists the steps of each process.

use std::collections::BTreeMap;

use foldhash::HashMap;
use mstx_reader::{Context, Job, Name, Range, Start, ThreadId, Timestamp, Visitor, Walk};

use crate::StepRule;
use crate::step_rule::{StepKind, StepName};

/// One step of one process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Step {
    /// The number in its name, or else its place among the process's steps, from 0.
    #[serde(rename = "step")]
    pub number: u64,
    /// When it started.
    #[serde(rename = "start_ns")]
    pub start: Timestamp,
    /// How long it took.
    pub duration_ns: u64,
    /// The thread that started it.
    #[serde(skip)]
    pub thread: ThreadId,
    #[serde(skip)]
    is_numbered: bool,
    /// It is a range in a task, so other work may take turns with it on its thread.
    #[serde(skip)]
    pub is_in_task: bool,
    /// The low bits of its range's id, which tell apart steps that start together.
    #[serde(skip)]
    low_id: u16,
}

impl Step {
    /// Whether it is the range that starts so.
    pub(super) fn is(&self, start: &Start) -> bool {
        (self.start, self.thread, self.low_id) == (start.time, start.thread, start.id as u16)
    }

    /// When it ended.
    pub fn end(&self) -> Timestamp {
        self.start.plus(self.duration_ns)
    }
}

/// The finished steps of the process with this index, in order of their starts.
pub fn steps_of(walk: &Walk<'_>, process: usize, rule: &StepRule) -> Vec<Step> {
    let mut finder = Finder::new(walk.job, rule);
    walk.in_order([process], &mut finder);
    choose([finder]).remove(&process).map(|(_, steps)| steps).unwrap_or_default()
}

pub(crate) struct Finder<'a> {
    job: &'a Job,
    rule: &'a StepRule,
    found: BTreeMap<(usize, StepKind), Vec<Step>>,
    /// By process, and task or thread.
    last_marks: HashMap<(usize, Result<u64, ThreadId>), (Timestamp, StepName)>,
}

impl<'a> Finder<'a> {
    pub fn new(job: &'a Job, rule: &'a StepRule) -> Self {
        Self { job, rule, found: BTreeMap::new(), last_marks: HashMap::default() }
    }

    fn add(
        &mut self,
        thread: ThreadId,
        range: Option<&Start>,
        name: StepName,
        start: Timestamp,
        end: Timestamp,
    ) {
        let (number, is_numbered) = (name.number.unwrap_or(0), name.number.is_some());
        let (is_in_task, low_id) = range.map_or((false, 0), |range| (range.task.is_some(), range.id as u16));
        let step =
            Step { number, start, duration_ns: end.since(start), thread, is_numbered, is_in_task, low_id };
        self.found.entry((self.job.thread(thread).process, name.kind)).or_default().push(step);
    }
}

impl Visitor for Finder<'_> {
    type Label = Option<StepName>;
    type Open = Option<StepName>;
    const NEEDS_SURVEY: bool = false;
    const NEEDS_TIME_ORDER: bool = false;

    fn label(&mut self, _: ThreadId, name: &Name<'_>) -> Option<StepName> {
        self.rule.read(name.text)
    }

    #[inline]
    fn mark(
        &mut self,
        thread: ThreadId,
        time: Timestamp,
        label: &Option<StepName>,
        context: &Context<'_, Self::Open>,
    ) {
        let Some(name) = label.filter(|name| name.applies_to_marks()) else { return };
        let track = (self.job.thread(thread).process, context.task.map(|task| task.id).ok_or(thread));
        let Some((start, name)) = self.last_marks.insert(track, (time, name)) else { return };
        // Marks may be missing from a gap, and the stretch across it would pass for one slow step.
        let mut gaps = self.job.process_of(thread).gaps.iter();
        if !gaps.any(|gap| gap.from < time && gap.to.map_or(gap.from > start, |to| to > start)) {
            self.add(thread, None, StepName { kind: StepKind::NamedMark, ..name }, start, time);
        }
    }

    #[inline(always)]
    fn start(
        &mut self,
        _: &Start,
        label: &Option<StepName>,
        _: &Context<'_, Self::Open>,
    ) -> Option<StepName> {
        *label
    }

    #[inline(always)]
    fn end(&mut self, range: &Range<'_>, open: Option<StepName>) {
        if let Some((name, (end, _))) = open.zip(range.end) {
            self.add(range.start.thread, Some(&range.start), name, range.start.time, end);
        }
    }

    fn end_task(&mut self, thread: ThreadId, task: u64) {
        self.last_marks.remove(&(self.job.thread(thread).process, Ok(task)));
    }
}

/// For each process that has steps, their kind and the steps in order.
pub(super) fn choose<'a>(
    finders: impl IntoIterator<Item = Finder<'a>>,
) -> BTreeMap<usize, (StepKind, Vec<Step>)> {
    let mut lists = BTreeMap::<_, Vec<Step>>::new();
    for (key, mut steps) in finders.into_iter().flat_map(|finder| finder.found) {
        let list = lists.entry(key).or_default();
        steps.append(list);
        *list = steps;
    }
    lists
        .values_mut()
        .for_each(|steps| steps.sort_unstable_by_key(|step| (step.start, step.thread, step.low_id)));
    let mut lists: Vec<_> = lists.into_iter().collect();
    lists.sort_by_key(|(_, steps)| steps[0].start);

    let mut chosen = BTreeMap::new();
    for ((process, kind), mut steps) in lists {
        if chosen.get(&process).is_none_or(|&(earlier, _)| kind.replaces(earlier)) {
            let unnumbered = (0..).zip(&mut steps).filter(|(_, step)| !step.is_numbered);
            unnumbered.for_each(|(place, step)| step.number = place);
            steps.shrink_to_fit();
            chosen.insert(process, (kind, steps));
        }
    }
    chosen
}
