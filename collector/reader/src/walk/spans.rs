//! Reads `X_start` and `X_stop` marks on one track as a range `X`.

use std::collections::BTreeMap;

use crate::{Arguments, Context, Name, Placement, Range, Start, Task, ThreadId, Timestamp, Visitor};

/// A domain and a span's name.
type Key = (String, String);
/// A task, or else a thread.
type Track = Result<Task, ThreadId>;

#[derive(Clone)]
pub(super) enum Edge<Label> {
    Start(Key, Label),
    Stop(Key),
}

/// The spans that have started and not stopped, the latest of each name last.
#[derive(Clone)]
pub(super) struct Spans<Open>(BTreeMap<(Track, Key), Vec<Span<Open>>>);

#[derive(Clone)]
struct Span<Open> {
    start: Start,
    parent: Option<u64>,
    arguments: Arguments,
    open: Open,
}

impl<Label> Edge<Label> {
    pub fn of(name: &Name<'_>, label: impl FnOnce(&Name<'_>) -> Label) -> Option<Self> {
        let key = |span: &str| (name.domain.to_owned(), span.to_owned());
        match name.text.strip_suffix("_start") {
            Some(text) => Some(Self::Start(key(text), label(&Name { text, ..*name }))),
            None => name.text.strip_suffix("_stop").map(|text| Self::Stop(key(text))),
        }
    }
}

impl<Open> Spans<Open> {
    pub fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// Returns `false` for a stop with no start, which stays a mark.
    #[inline(never)]
    pub fn pass<V: Visitor<Open = Open>>(
        &mut self,
        visitor: &mut V,
        thread: ThreadId,
        time: Timestamp,
        edge: &Edge<V::Label>,
        context: &Context<'_, Open>,
    ) -> bool {
        let Context { task, parent, arguments, .. } = *context;
        let track = task.ok_or(thread);
        match edge {
            Edge::Start(key, label) => {
                // Like a range that another thread ends, a span takes no time from the ranges around it.
                let start = Start { thread, task, time, id: 0, placement: Placement::Foreign };
                let span = Span {
                    start,
                    parent,
                    arguments: arguments.clone(),
                    open: visitor.start(&start, label, context),
                };
                self.0.entry((track, key.clone())).or_default().push(span);
            }
            Edge::Stop(key) => {
                let key = (track, key.clone());
                let Some(Span { start, ref arguments, open, .. }) = self.0.get_mut(&key).and_then(Vec::pop)
                else {
                    return false;
                };
                if self.0[&key].is_empty() {
                    self.0.remove(&key);
                }
                visitor.end(
                    &Range { start, end: Some((time, thread)), self_ns: time.since(start.time), arguments },
                    open,
                );
            }
        }
        true
    }

    /// A start with no stop stays a mark.
    pub fn finish<V: Visitor<Open = Open>>(
        self,
        visitor: &mut V,
        mut label: impl FnMut(&mut V, ThreadId, &Name<'_>) -> V::Label,
    ) {
        for ((_, (domain, name)), spans) in self.0 {
            let text = &format!("{name}_start");
            let name = Name { domain: &domain, text, group: text, stream: None, is_cut: false };
            for Span { start, parent, ref arguments, open } in spans {
                visitor.end(&Range { start, end: None, self_ns: 0, arguments }, open);
                let label = label(visitor, start.thread, &name);
                visitor.mark(
                    start.thread,
                    start.time,
                    &label,
                    &Context { task: start.task, parent, arguments, outer: None },
                );
            }
        }
    }
}
