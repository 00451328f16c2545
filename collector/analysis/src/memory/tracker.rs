//! The visitor that turns a process's events into operations with their sites, and finds its steps.

use std::rc::Rc;

use mstx_reader::{Context, Filter, MemoryEvent, Name, Range, Start, ThreadId, Timestamp, Visitor};

use super::MemoryReport;
use super::ledger::{Ledger, Operation};
use super::sequencer::Sequencer;
use super::sites::{Frame, RangeName, Site, Stack};
use crate::StepRule;
use crate::step_rule::{StepKind, StepName};

/// Operations are applied this many at a time, so that the regions of all can be fetched together.
const BATCH: usize = 64;

pub(super) struct Tracker<'a> {
    ledger: Ledger<'a>,
    sequencer: Sequencer,
    batch: Vec<Operation>,
    first_thread: usize,
    stacks: Vec<Stack>,
    filter: &'a Filter,
    steps: &'a StepRule,
    step_kind: Option<StepKind>,
}

impl<'a> Tracker<'a> {
    pub fn new(ledger: Ledger<'a>, filter: &'a Filter, steps: &'a StepRule) -> Self {
        let threads = ledger.process().threads.clone();
        Self {
            ledger,
            sequencer: Sequencer::default(),
            batch: Vec::new(),
            first_thread: threads.start,
            stacks: threads.map(|_| Stack::default()).collect(),
            filter,
            steps,
            step_kind: None,
        }
    }

    #[inline(always)]
    fn stack(&mut self, thread: ThreadId) -> &mut Stack {
        &mut self.stacks[thread.index() - self.first_thread]
    }

    #[inline(never)]
    fn flush(&mut self) {
        self.ledger.fetch(&self.batch);
        for operation in self.batch.drain(..) {
            self.sequencer.push(operation, &mut self.ledger);
        }
    }

    fn start_step(&mut self, kind: StepKind) {
        if self.step_kind.is_none_or(|earlier| kind.replaces(earlier)) {
            self.step_kind = Some(kind);
        }
    }

    fn end_step(&mut self, kind: StepKind, time: Timestamp) {
        if self.step_kind == Some(kind) {
            self.flush();
            self.sequencer.expire(time, &mut self.ledger);
            self.ledger.end_step(time);
        }
    }

    pub fn finish(mut self) -> MemoryReport {
        self.flush();
        self.sequencer.expire(Timestamp(u64::MAX), &mut self.ledger);
        self.ledger.close()
    }
}

impl Visitor for Tracker<'_> {
    type Label = Rc<RangeName>;
    /// Only in a task, or for one to inherit.
    type Open = Option<Rc<Frame>>;
    const NEEDS_SURVEY: bool = false;
    const NEEDS_ARGUMENTS: bool = true;

    fn label(&mut self, _: ThreadId, name: &Name<'_>) -> Rc<RangeName> {
        Rc::new(RangeName::new(name.text, self.steps))
    }

    #[inline(always)]
    fn mark(&mut self, _: ThreadId, time: Timestamp, name: &Rc<RangeName>, _: &Context<'_, Self::Open>) {
        if name.step.is_some_and(StepName::applies_to_marks) {
            self.end_step(StepKind::NamedMark, time);
            self.start_step(StepKind::NamedMark);
        }
    }

    #[inline(always)]
    fn start(
        &mut self,
        start: &Start,
        name: &Rc<RangeName>,
        context: &Context<'_, Self::Open>,
    ) -> Self::Open {
        if let Some(step) = name.step {
            self.start_step(step.kind);
        }
        let mut name = name.clone();
        if !context.arguments.is_empty()
            && !self.filter.arguments.is_empty()
            && self.filter.admits_arguments(context.arguments)
        {
            let mut chosen = RangeName::new(&name.text, self.steps);
            chosen.has_arguments = true;
            name = Rc::new(chosen);
        }
        if start.task.is_some() {
            return Some(Frame::in_task(context.outer.and_then(Option::as_ref), &name));
        }
        self.stack(start.thread).start(start.id, name);
        None
    }

    fn inherit(&mut self, thread: ThreadId, id: u64, _: &Self::Open) -> Self::Open {
        self.stack(thread).frame_of(id)
    }

    #[inline(always)]
    fn end(&mut self, range: &Range<'_>, frame: Self::Open) {
        let name = frame.map(|frame| frame.name.clone());
        if let Some(name) = name.or_else(|| self.stack(range.start.thread).end(range.start.id))
            && let Some(step) = name.step
            && let Some((time, _)) = range.end
        {
            self.end_step(step.kind, time);
        }
    }

    #[inline(always)]
    fn memory(
        &mut self,
        thread: ThreadId,
        time: Timestamp,
        domain: &str,
        event: &MemoryEvent,
        context: &Context<'_, Self::Open>,
    ) {
        if let Some(domain) = self.ledger.domain_index(domain) {
            let frame = match context.task {
                Some(_) => context.outer.cloned().flatten(),
                None => self.stack(thread).innermost(),
            };
            let site = Site { time, thread, frame };
            self.batch.push(Operation { domain, event: *event, site });
            if self.batch.len() == BATCH {
                self.flush();
            }
        }
    }

    fn is_done(&self) -> bool {
        self.ledger.is_stopped()
    }
}
