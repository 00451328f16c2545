//! Visitors made of others, so that one walk feeds several analyses.

// A callback that is added to `Visitor` must be passed on here.
#![deny(clippy::missing_trait_methods)]

use super::{Context, CounterSample, Name, Range, Start, Visitor};
use crate::{MemoryEvent, ThreadId, Timestamp};

impl<A: Visitor, B: Visitor> Visitor for (A, B) {
    type Label = (A::Label, B::Label);
    type Open = (A::Open, B::Open);
    const NEEDS_SURVEY: bool = A::NEEDS_SURVEY || B::NEEDS_SURVEY;
    const NEEDS_TIME_ORDER: bool = A::NEEDS_TIME_ORDER || B::NEEDS_TIME_ORDER;
    const NEEDS_PARENTS: bool = A::NEEDS_PARENTS || B::NEEDS_PARENTS;
    const NEEDS_ARGUMENTS: bool = A::NEEDS_ARGUMENTS || B::NEEDS_ARGUMENTS;

    fn label(&mut self, thread: ThreadId, name: &Name<'_>) -> Self::Label {
        (self.0.label(thread, name), self.1.label(thread, name))
    }

    #[inline(always)]
    fn mark(
        &mut self,
        thread: ThreadId,
        time: Timestamp,
        label: &Self::Label,
        context: &Context<'_, Self::Open>,
    ) {
        self.0.mark(thread, time, &label.0, &context.map(|open| Some(&open.0)));
        self.1.mark(thread, time, &label.1, &context.map(|open| Some(&open.1)));
    }

    #[inline(always)]
    fn start(&mut self, start: &Start, label: &Self::Label, context: &Context<'_, Self::Open>) -> Self::Open {
        (
            self.0.start(start, &label.0, &context.map(|open| Some(&open.0))),
            self.1.start(start, &label.1, &context.map(|open| Some(&open.1))),
        )
    }

    #[inline(always)]
    fn end(&mut self, range: &Range<'_>, open: Self::Open) {
        self.0.end(range, open.0);
        self.1.end(range, open.1);
    }

    fn inherit(&mut self, thread: ThreadId, id: u64, open: &Self::Open) -> Self::Open {
        (self.0.inherit(thread, id, &open.0), self.1.inherit(thread, id, &open.1))
    }

    fn end_task(&mut self, thread: ThreadId, task: u64) {
        self.0.end_task(thread, task);
        self.1.end_task(thread, task);
    }

    fn counter(&mut self, thread: ThreadId, time: Timestamp, sample: &CounterSample<'_>) {
        self.0.counter(thread, time, sample);
        self.1.counter(thread, time, sample);
    }

    fn memory(
        &mut self,
        thread: ThreadId,
        time: Timestamp,
        domain: &str,
        event: &MemoryEvent,
        context: &Context<'_, Self::Open>,
    ) {
        self.0.memory(thread, time, domain, event, &context.map(|open| Some(&open.0)));
        self.1.memory(thread, time, domain, event, &context.map(|open| Some(&open.1)));
    }

    fn enter(&mut self, process: usize) {
        self.0.enter(process);
        self.1.enter(process);
    }

    fn is_done(&self) -> bool {
        self.0.is_done() && self.1.is_done()
    }
}

impl<V: Visitor> Visitor for Option<V> {
    type Label = Option<V::Label>;
    type Open = Option<V::Open>;
    const NEEDS_SURVEY: bool = V::NEEDS_SURVEY;
    const NEEDS_TIME_ORDER: bool = V::NEEDS_TIME_ORDER;
    const NEEDS_PARENTS: bool = V::NEEDS_PARENTS;
    const NEEDS_ARGUMENTS: bool = V::NEEDS_ARGUMENTS;

    fn label(&mut self, thread: ThreadId, name: &Name<'_>) -> Self::Label {
        Some(self.as_mut()?.label(thread, name))
    }

    #[inline(always)]
    fn mark(
        &mut self,
        thread: ThreadId,
        time: Timestamp,
        label: &Self::Label,
        context: &Context<'_, Self::Open>,
    ) {
        if let (Some(visitor), Some(label)) = (self, label) {
            visitor.mark(thread, time, label, &context.map(Option::as_ref));
        }
    }

    #[inline(always)]
    fn start(&mut self, start: &Start, label: &Self::Label, context: &Context<'_, Self::Open>) -> Self::Open {
        Some(self.as_mut()?.start(start, label.as_ref()?, &context.map(Option::as_ref)))
    }

    #[inline(always)]
    fn end(&mut self, range: &Range<'_>, open: Self::Open) {
        if let (Some(visitor), Some(open)) = (self, open) {
            visitor.end(range, open);
        }
    }

    fn inherit(&mut self, thread: ThreadId, id: u64, open: &Self::Open) -> Self::Open {
        Some(self.as_mut()?.inherit(thread, id, open.as_ref()?))
    }

    fn end_task(&mut self, thread: ThreadId, task: u64) {
        self.iter_mut().for_each(|visitor| visitor.end_task(thread, task));
    }

    fn counter(&mut self, thread: ThreadId, time: Timestamp, sample: &CounterSample<'_>) {
        self.iter_mut().for_each(|visitor| visitor.counter(thread, time, sample));
    }

    fn memory(
        &mut self,
        thread: ThreadId,
        time: Timestamp,
        domain: &str,
        event: &MemoryEvent,
        context: &Context<'_, Self::Open>,
    ) {
        self.iter_mut()
            .for_each(|visitor| visitor.memory(thread, time, domain, event, &context.map(Option::as_ref)));
    }

    fn enter(&mut self, process: usize) {
        self.iter_mut().for_each(|visitor| visitor.enter(process));
    }

    fn is_done(&self) -> bool {
        self.as_ref().is_none_or(V::is_done)
    }
}
