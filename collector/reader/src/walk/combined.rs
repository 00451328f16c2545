//! Visitors made of others, so that one walk feeds several analyses.

// A callback that is added to `Visitor` must be passed on here.
#![deny(clippy::missing_trait_methods)]

use super::{Name, Range, Start, Visitor};
use crate::{MemoryEvent, ThreadId, Timestamp};

impl<A: Visitor, B: Visitor> Visitor for (A, B) {
    type Label = (A::Label, B::Label);
    type Open = (A::Open, B::Open);
    const NEEDS_SURVEY: bool = A::NEEDS_SURVEY || B::NEEDS_SURVEY;
    const NEEDS_TIME_ORDER: bool = A::NEEDS_TIME_ORDER || B::NEEDS_TIME_ORDER;

    fn label(&mut self, thread: ThreadId, name: &Name<'_>) -> Self::Label {
        (self.0.label(thread, name), self.1.label(thread, name))
    }

    #[inline(always)]
    fn mark(&mut self, thread: ThreadId, time: Timestamp, label: &Self::Label) {
        self.0.mark(thread, time, &label.0);
        self.1.mark(thread, time, &label.1);
    }

    #[inline(always)]
    fn start(&mut self, start: &Start, label: &Self::Label) -> Self::Open {
        (self.0.start(start, &label.0), self.1.start(start, &label.1))
    }

    #[inline(always)]
    fn end(&mut self, range: &Range, open: Self::Open) {
        self.0.end(range, open.0);
        self.1.end(range, open.1);
    }

    fn memory(&mut self, thread: ThreadId, time: Timestamp, domain: &str, event: &MemoryEvent) {
        self.0.memory(thread, time, domain, event);
        self.1.memory(thread, time, domain, event);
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

    fn label(&mut self, thread: ThreadId, name: &Name<'_>) -> Self::Label {
        Some(self.as_mut()?.label(thread, name))
    }

    #[inline(always)]
    fn mark(&mut self, thread: ThreadId, time: Timestamp, label: &Self::Label) {
        if let (Some(visitor), Some(label)) = (self, label) {
            visitor.mark(thread, time, label);
        }
    }

    #[inline(always)]
    fn start(&mut self, start: &Start, label: &Self::Label) -> Self::Open {
        Some(self.as_mut()?.start(start, label.as_ref()?))
    }

    #[inline(always)]
    fn end(&mut self, range: &Range, open: Self::Open) {
        if let (Some(visitor), Some(open)) = (self, open) {
            visitor.end(range, open);
        }
    }

    fn memory(&mut self, thread: ThreadId, time: Timestamp, domain: &str, event: &MemoryEvent) {
        self.iter_mut().for_each(|visitor| visitor.memory(thread, time, domain, event));
    }

    fn enter(&mut self, process: usize) {
        self.iter_mut().for_each(|visitor| visitor.enter(process));
    }

    fn is_done(&self) -> bool {
        self.as_ref().is_none_or(V::is_done)
    }
}
