//! A `tracing-subscriber` layer: entered spans become ranges, and events become marks.

use std::cell::RefCell;
use std::ffi::CString;
use std::{fmt, ptr};

use tracing_core::field::{Field, Visit};
use tracing_core::span::{Attributes, Id};
use tracing_core::{Event, Metadata, Subscriber};
use tracing_subscriber::field::RecordFields;
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

use crate::event::Target;
use crate::text::to_c_string;
use crate::{Domain, Range, Stream, is_attached};

/// Sends `tracing` spans and events to the msTX tool.
///
/// Each entry of a span is one range, so a future gives one for each poll. An event is a mark named
/// by its message and fields. The layer filters nothing: use `with_filter` for that.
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

    /// Adds the fields that a span was created with to its name, as in `load shard=3`. That costs an
    /// allocation for each span, and reports then count each value apart.
    #[must_use]
    pub fn with_span_fields(self) -> Self {
        Self { span_fields: true, ..self }
    }

    fn target(&self) -> Target {
        Target::new(self.domain.as_ref(), Stream::HOST)
    }

    /// A thread may have several layers and registries, whose span ids coincide.
    fn key(&self, id: &Id) -> SpanKey {
        (ptr::from_ref(self).addr(), id.into_u64())
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> tracing_subscriber::Layer<S> for Layer {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        if !is_attached() {
            return;
        }
        let metadata = attributes.metadata();
        if !self.span_fields {
            ThreadSpans::with(|spans| spans.newest = Some((self.key(id), metadata)));
        } else if let Some(span) = context.span(id) {
            let name = to_c_string(format_args!("{}{}", metadata.name(), fields(attributes, " ")));
            span.extensions_mut().replace(NameWithFields(name));
        }
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        if !is_attached() {
            return;
        }
        let key = self.key(id);
        ThreadSpans::with(|spans| {
            let range = if self.span_fields {
                context.span(id).map(|span| match span.extensions().get() {
                    Some(NameWithFields(name)) => self.target().range(name),
                    None => self.target().range(span.name()),
                })
            } else {
                let newest = spans.newest.take().filter(|(newest, _)| *newest == key);
                let metadata = newest.map(|(_, metadata)| metadata).or_else(|| context.metadata(id));
                metadata.map(|metadata| self.target().range(spans.name(metadata)))
            };
            spans.entered.extend(range.map(|range| (key, range)));
        });
    }

    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        if !is_attached() {
            return;
        }
        let key = self.key(id);
        ThreadSpans::with(|spans| {
            if let Some(index) = spans.entered.iter().rposition(|(entered, _)| *entered == key) {
                spans.entered.remove(index).1.end();
            }
        });
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if is_attached() {
            self.target().mark(format_args!("{}", fields(event, "")));
        }
    }
}

type SpanKey = (usize, u64);

struct NameWithFields(CString);

const CACHED_NAMES: usize = 251;

/// What spares the layer the registry's locks and look-ups.
struct ThreadSpans {
    entered: Vec<(SpanKey, Range)>,
    /// Most spans are entered as soon as they are made.
    newest: Option<(SpanKey, &'static Metadata<'static>)>,
    /// C strings by the address of their callsite's metadata. A collision replaces the entry.
    names: Vec<(usize, CString)>,
}

impl ThreadSpans {
    /// Does nothing in a thread that is being torn down, or in a tool that itself uses `tracing`.
    #[inline]
    fn with(act: impl FnOnce(&mut Self)) {
        thread_local! {
            static SPANS: RefCell<ThreadSpans> =
                const { RefCell::new(ThreadSpans { entered: Vec::new(), newest: None, names: Vec::new() }) };
        }
        let _ = SPANS.try_with(|spans| spans.try_borrow_mut().map(|mut spans| act(&mut spans)));
    }

    #[inline]
    fn name(&mut self, metadata: &'static Metadata<'static>) -> &CString {
        if self.names.is_empty() {
            self.names.resize_with(CACHED_NAMES, Default::default);
        }
        let callsite = ptr::from_ref(metadata).addr();
        let entry = &mut self.names[callsite % CACHED_NAMES];
        if entry.0 != callsite {
            *entry = (callsite, to_c_string(metadata.name()));
        }
        &entry.1
    }
}

/// Shows fields as `message key=value`, with `lead` before the first.
fn fields<'a>(values: &'a impl RecordFields, lead: &'static str) -> impl fmt::Display + 'a {
    fmt::from_fn(move |formatter| {
        values.record(&mut FieldWriter { formatter, separator: lead });
        Ok(())
    })
}

struct FieldWriter<'a, 'b> {
    formatter: &'a mut fmt::Formatter<'b>,
    separator: &'static str,
}

impl Visit for FieldWriter<'_, '_> {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let separator = std::mem::replace(&mut self.separator, " ");
        // A field that fails to format must not cost the others.
        let _ = match field.name() {
            "message" => write!(self.formatter, "{separator}{value:?}"),
            name => write!(self.formatter, "{separator}{name}={value:?}"),
        };
    }
}
