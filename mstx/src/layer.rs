//! A `tracing-subscriber` layer: spans become ranges, and events become marks.

mod fields;

use std::cell::RefCell;
use std::iter;
use std::time::{Duration, Instant};

use mstx_sys::{client, mstxTaskId};
use tracing_core::span::{Attributes, Id, Record};
use tracing_core::{Event, Subscriber};
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

use crate::event::Target;
use crate::{Argument, Domain, OwnedRange, Stream, Task, is_attached};
use fields::{Fields, shown};

/// Sends `tracing` spans and events to the msTX tool.
///
/// A span is one range, from its creation until it closes, under its parent. Its fields are arguments, as is
/// `busy_ns`, the time for which it was entered. An event is a mark named by its message and fields. The layer
/// filters nothing: use `with_filter` for that.
///
/// ```
/// use tracing_subscriber::prelude::*;
///
/// tracing_subscriber::registry().with(mstx::Layer::new()).init();
/// tracing::info_span!("load").in_scope(|| tracing::info!(rows = 3, "parsed"));
/// ```
#[derive(Debug, Default)]
pub struct Layer {
    domain: Option<Domain>,
    span_fields: bool,
}

impl Layer {
    /// A layer that records in the default domain, and names a range by its span's name alone.
    pub fn new() -> Self {
        Self::default()
    }

    /// Records in `domain`.
    #[must_use]
    pub fn with_domain(self, domain: Domain) -> Self {
        Self { domain: Some(domain), ..self }
    }

    /// Adds the fields that a span was created with to its name, as in `load shard=3`. Reports then
    /// count each value apart, and tools that take no arguments see them.
    #[must_use]
    pub fn with_span_fields(self) -> Self {
        Self { span_fields: true, ..self }
    }

    fn target(&self) -> Target<'static> {
        Target::new(self.domain.as_ref(), Stream::HOST)
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> tracing_subscriber::Layer<S> for Layer {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let Some(span) = is_attached().then(|| context.span(id)).flatten() else { return };
        // Another of these layers may have seen the span first.
        let known = span.extensions_mut().remove::<SpanState>();
        let mut state = known.unwrap_or_else(|| {
            let parent_range =
                || span.parent()?.extensions().get::<SpanState>().map(|parent| parent.range.id());
            SpanState::new(match attributes.is_contextual() {
                true => Task::under_current(),
                false => Task::under(parent_range().unwrap_or_default()),
            })
        });
        let fields = Fields::of(attributes);
        let arguments: Vec<_> = fields.arguments().collect();
        let (target, entered) = (self.target().with(&arguments), state.task.enter());
        let range = match self.span_fields {
            true => target.range(format_args!("{}{}", span.name(), shown(attributes, " "))),
            false => target.range(span.name()),
        };
        drop(entered);
        let outer = std::mem::replace(&mut state.range, range.into_owned());
        state.outer_ranges.extend(outer.is_open().then_some(outer));
        span.extensions_mut().replace(state);
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        if is_attached() {
            // A value's `Debug` may use the span, so it runs before that is locked.
            let fields = Fields::of(values);
            with_state(id, &context, |state| state.later_fields.update(fields));
        }
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        with_state(id, &context, SpanState::enter);
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        with_state(id, &context, SpanState::exit);
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        with_state(&id, &context, SpanState::close);
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        if is_attached() {
            let parent = event.parent().and_then(|id| with_state(id, &context, |state| state.task.0));
            let previous = parent.map(client::task_enter);
            self.target().mark(format_args!("{}", shown(event, "")));
            previous.map(client::task_enter);
        }
    }
}

/// Does nothing for a span that no tool was told of.
fn with_state<S: Subscriber + for<'a> LookupSpan<'a>, R>(
    id: &Id,
    context: &Context<'_, S>,
    act: impl FnOnce(&mut SpanState) -> R,
) -> Option<R> {
    is_attached().then(|| context.span(id)?.extensions_mut().get_mut().map(act))?
}

/// Each span is a task, since nothing says whether it will be suspended.
struct SpanState {
    range: OwnedRange,
    /// Those of other layers.
    outer_ranges: Vec<OwnedRange>,
    task: Task,
    later_fields: Fields,
    entries: usize,
    busy_since: Option<Instant>,
    busy: Duration,
}

thread_local! {
    /// The tasks of the spans that this thread is in, each with the task that it came from.
    static ENTERED: RefCell<Vec<(mstxTaskId, mstxTaskId)>> = const { RefCell::new(Vec::new()) };
}

impl SpanState {
    fn new(task: Task) -> Self {
        let (range, outer_ranges, later_fields, busy) = Default::default();
        Self { range, outer_ranges, task, later_fields, entries: 0, busy_since: None, busy }
    }

    fn enter(&mut self) {
        let task @ 1.. = self.task.0 else { return };
        let _ = ENTERED.try_with(|entered| entered.borrow_mut().push((task, client::task_enter(task))));
        self.entries += 1;
        self.busy_since.get_or_insert_with(Instant::now);
    }

    fn exit(&mut self) {
        self.entries = self.entries.saturating_sub(1);
        if let Some(since) = self.busy_since.take_if(|_| self.entries == 0) {
            self.busy += since.elapsed();
        }
        let _ = ENTERED.try_with(|entered| {
            let mut entered = entered.borrow_mut();
            let Some(at) = entered.iter().rposition(|&(task, _)| task == self.task.0) else { return };
            let (_, previous) = entered.remove(at);
            // Spans may exit in any order. One that was entered later then returns to where this one would have.
            match entered.get_mut(at) {
                Some(later) => later.1 = previous,
                None => _ = client::task_enter(previous),
            }
        });
    }

    fn close(&mut self) {
        let busy = Argument::new(b"busy_ns", (self.busy.as_nanos() as u64).into());
        let arguments: Vec<_> = iter::once(busy).chain(self.later_fields.arguments()).collect();
        for range in iter::once(std::mem::take(&mut self.range)).chain(self.outer_ranges.drain(..).rev()) {
            range.end_with(&arguments);
        }
    }
}
