//! What a job holds, for a filter that matched none of it.

use std::collections::BTreeSet;

use mstx_reader::{
    Arguments, Context, CounterSample, MemoryEvent, Name, Outcome, Range, Start, ThreadId, Timestamp,
    Visitor, Walk,
};

/// The first few of what a job holds, in alphabetical order.
#[derive(Debug, Default)]
#[allow(missing_docs, reason = "the fields say what they are")]
pub struct Inventory {
    pub domains: BTreeSet<String>,
    pub names: BTreeSet<String>,
    pub arguments: BTreeSet<String>,
    pub pool_domains: BTreeSet<String>,
    pub longest_ns: u64,
}

/// Keeps one more than is listed, to know that there are more.
fn keep(set: &mut BTreeSet<String>, text: &str) {
    let listed = Inventory::LISTED;
    if (set.len() <= listed || set.last().is_some_and(|last| text < last.as_str())) && !set.contains(text) {
        set.insert(text.to_owned());
        if set.len() > listed + 1 {
            set.pop_last();
        }
    }
}

impl Inventory {
    /// If there are more domains or names than this, only one more is kept.
    pub const LISTED: usize = 12;

    /// Reads the job.
    pub fn new(walk: &Walk<'_>) -> (Self, Outcome) {
        let (parts, outcome) = walk.in_parallel(Self::default);
        (parts.into_iter().reduce(Self::merge).unwrap_or_default(), outcome)
    }

    fn add_arguments(&mut self, arguments: &Arguments) {
        arguments.iter().for_each(|(name, _)| keep(&mut self.arguments, name));
    }

    fn merge(mut self, other: Self) -> Self {
        other.domains.iter().for_each(|domain| keep(&mut self.domains, domain));
        other.names.iter().for_each(|name| keep(&mut self.names, name));
        other.arguments.iter().for_each(|name| keep(&mut self.arguments, name));
        self.pool_domains.extend(other.pool_domains);
        self.longest_ns = self.longest_ns.max(other.longest_ns);
        self
    }
}

impl Visitor for Inventory {
    type Label = ();
    type Open = ();
    const NEEDS_SURVEY: bool = false;
    const NEEDS_ARGUMENTS: bool = true;

    fn label(&mut self, _: ThreadId, name: &Name<'_>) {
        keep(&mut self.domains, name.domain);
        keep(&mut self.names, name.text);
    }

    fn mark(&mut self, _: ThreadId, _: Timestamp, (): &(), context: &Context<'_, Self::Open>) {
        self.add_arguments(context.arguments);
    }

    fn counter(&mut self, _: ThreadId, _: Timestamp, sample: &CounterSample<'_>) {
        keep(&mut self.domains, sample.domain);
        keep(&mut self.names, sample.name);
    }

    fn start(&mut self, _: &Start, (): &(), _: &Context<'_, Self::Open>) {}

    fn end(&mut self, range: &Range<'_>, (): ()) {
        self.add_arguments(range.arguments);
        self.longest_ns = self.longest_ns.max(range.duration_ns().unwrap_or(0));
    }

    fn memory(
        &mut self,
        _: ThreadId,
        _: Timestamp,
        domain: &str,
        _: &MemoryEvent,
        _: &Context<'_, Self::Open>,
    ) {
        if !self.pool_domains.contains(domain) {
            self.pool_domains.insert(domain.to_owned());
        }
    }
}
