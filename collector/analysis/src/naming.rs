//! Which events share a row.

mod budget;
mod families;
mod spans;

use budget::Budget;
pub use budget::OTHER_NAMES;
pub use families::Group;
pub(crate) use families::{Families, MIN_NAMES, write_pattern};
use mstx_reader::{Name, Outcome, Range, Start, ThreadId, Timestamp, Visitor, Walk};
use regex::Regex;
use spans::{Edge, Spans};

use crate::Summary;

/// How names are read. The default keeps every name as it is.
#[derive(Debug, Default)]
pub struct Naming {
    patterns: Vec<Regex>,
    reads_spans: bool,
    families: Families,
    budget: Option<Budget>,
}

impl Naming {
    /// Names that match one of `patterns` share a row, named for what it captures or else for the pattern.
    /// With `reads_spans`, marks `X_start` and `X_stop` on one thread are a range `X`.
    pub fn new(patterns: Vec<Regex>, reads_spans: bool) -> Self {
        Self { patterns, reads_spans, ..Self::default() }
    }

    /// Keeps about 100,000 names as they are, and lets later ones share rows, so that memory is bounded.
    pub fn bounded() -> Self {
        Self { budget: Some(Budget::default()), ..Self::default() }
    }

    /// Whether that bound was reached.
    pub fn has_overflowed(&self) -> bool {
        self.budget.as_ref().is_some_and(Budget::has_refused)
    }

    /// Reads the job to learn which names are nearly unique and differ only in numbers, and joins those from
    /// now on. [`Summary::grouped`] does the same and keeps the summary.
    pub fn group(&mut self, walk: &Walk<'_>) -> Vec<Group> {
        let (families, groups) = Summary::unordered(walk, self).families();
        self.learn(families);
        groups
    }

    pub(crate) fn learn(&mut self, families: Families) {
        self.families = families;
    }

    fn rename<'a>(&'a self, name: &Name<'a>, buffer: &'a mut String) -> &'a str {
        if self.budget.as_ref().is_some_and(|budget| budget.replaces(name, buffer)) {
            return buffer;
        }
        let Some(pattern) = self.patterns.iter().find(|pattern| pattern.is_match(name.text)) else {
            return self.families.rename(name.domain, name.text, buffer);
        };
        let Some(captures) = (pattern.captures_len() > 1).then(|| pattern.captures(name.text)).flatten()
        else {
            return pattern.as_str();
        };
        *buffer = captures.iter().skip(1).flatten().map(|part| part.as_str()).collect::<Vec<_>>().join(" ");
        buffer
    }

    /// [`Walk::in_parallel`], for visitors of marks and ranges that see names in this way.
    pub fn in_parallel<V: Visitor<Open: Send> + Send>(
        &self,
        walk: &Walk<'_>,
        new_visitor: impl Fn() -> V + Sync,
    ) -> (Vec<V>, Outcome) {
        if self.patterns.is_empty() && !self.reads_spans && self.families.is_empty() && self.budget.is_none()
        {
            return walk.in_parallel(new_visitor);
        }
        let (parts, outcome) = walk.in_parallel(|| self.wrap(new_visitor()));
        (parts.into_iter().map(|part| part.visitor).collect(), outcome)
    }

    /// The same for [`Walk::in_order`], over one process.
    pub(crate) fn in_order<V: Visitor>(&self, walk: &Walk<'_>, process: usize, visitor: V) -> V {
        let mut renamed = self.wrap(visitor);
        walk.in_order([process], &mut renamed);
        renamed.visitor
    }

    /// Reads spans as this does, and keeps every name as it is.
    pub(crate) fn ungrouped(&self) -> Self {
        Self::new(Vec::new(), self.reads_spans)
    }

    fn wrap<V: Visitor>(&self, visitor: V) -> Renamed<'_, V> {
        Renamed { naming: self, visitor, spans: Spans::new(), buffer: String::new() }
    }
}

struct Renamed<'a, V: Visitor> {
    naming: &'a Naming,
    visitor: V,
    spans: Spans<V::Open>,
    buffer: String,
}

impl<V: Visitor> Visitor for Renamed<'_, V> {
    type Label = (V::Label, Option<Box<Edge<V::Label>>>);
    type Open = V::Open;
    const NEEDS_FORESIGHT: bool = V::NEEDS_FORESIGHT;
    const NEEDS_TIME_ORDER: bool = V::NEEDS_TIME_ORDER;

    fn label(&mut self, thread: ThreadId, name: &Name<'_>) -> Self::Label {
        let mut label = |name: &Name<'_>| {
            self.visitor.label(thread, &Name { text: self.naming.rename(name, &mut self.buffer), ..*name })
        };
        (label(name), self.naming.reads_spans.then(|| Edge::of(name, label)).flatten().map(Box::new))
    }

    #[inline(always)]
    fn mark(&mut self, thread: ThreadId, time: Timestamp, (label, edge): &Self::Label) {
        if !edge.as_ref().is_some_and(|edge| self.spans.pass(&mut self.visitor, (thread, time), edge)) {
            self.visitor.mark(thread, time, label);
        }
    }

    #[inline(always)]
    fn start(&mut self, start: &Start, (label, _): &Self::Label) -> V::Open {
        self.visitor.start(start, label)
    }

    #[inline(always)]
    fn end(&mut self, range: &Range, open: V::Open) {
        self.visitor.end(range, open);
    }

    fn enter(&mut self, process: usize) {
        self.visitor.enter(process);
    }

    fn leave(&mut self, process: usize) {
        self.spans.finish(&mut self.visitor);
        self.visitor.leave(process);
    }
}
