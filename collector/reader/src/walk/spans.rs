//! Reads `X_start` and `X_stop` marks on one thread as a range `X`.

use std::collections::BTreeMap;

use crate::{Name, Placement, Range, Start, ThreadId, Timestamp, Visitor};

/// A domain and a span's name.
type Key = (String, String);

#[derive(Clone)]
pub(super) enum Edge<Label> {
    Start(Key, Label),
    Stop(Key),
}

/// The spans that have started and not stopped, the latest of each name last.
#[derive(Clone)]
pub(super) struct Spans<Open>(BTreeMap<(ThreadId, Key), Vec<(Start, Open)>>);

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
    ) -> bool {
        match edge {
            Edge::Start(key, label) => {
                // Like a range that another thread ends, a span takes no time from the ranges around it.
                let start = Start { thread, time, id: 0, placement: Placement::Foreign };
                self.0.entry((thread, key.clone())).or_default().push((start, visitor.start(&start, label)));
            }
            Edge::Stop(key) => {
                let key = (thread, key.clone());
                let Some((start, open)) = self.0.get_mut(&key).and_then(Vec::pop) else { return false };
                if self.0[&key].is_empty() {
                    self.0.remove(&key);
                }
                visitor
                    .end(&Range { start, end: Some((time, thread)), self_ns: time.since(start.time) }, open);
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
        for ((thread, (domain, span)), starts) in self.0 {
            let text = &format!("{span}_start");
            let label = label(
                visitor,
                thread,
                &Name { domain: &domain, text, group: text, stream: None, is_cut: false },
            );
            for (start, open) in starts {
                visitor.end(&Range { start, end: None, self_ns: 0 }, open);
                visitor.mark(thread, start.time, &label);
            }
        }
    }
}
