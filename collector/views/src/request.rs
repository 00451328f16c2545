//! What a view is asked.

use mstx_analysis::StepRule;
use mstx_reader::{Filter, Naming, Outcome, Walk};

use crate::summary::Order;
use crate::{Format, Note, Provenance, Report, notes};

/// A job and what to read of it.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    /// The job and the filter.
    pub walk: Walk<'a>,
    /// What aligning its hosts had to say.
    pub alignment: Option<&'a Note>,
}

impl Input<'_> {
    /// Whatever makes any result less than the whole truth.
    pub fn notes(&self, outcome: &Outcome) -> Vec<Note> {
        self.alignment.cloned().into_iter().chain(notes::of_walk(&self.walk, outcome)).collect()
    }
}

/// What every [`View`] is given.
#[derive(Debug)]
pub struct Request<'a> {
    /// What to read.
    pub input: Input<'a>,
    /// It has yet to learn which names are nearly unique.
    pub naming: Naming,
    /// Whether those names keep rows of their own.
    pub exact_names: bool,
    /// What the result is for. Programs get exact names, unless a verdict depends on them.
    pub format: Format,
    /// The order of the summary's ranges.
    pub order: Order,
    /// The most rows in a table.
    pub top: usize,
    /// Which events are steps.
    pub step_rule: &'a StepRule,
}

impl Request<'_> {
    /// Teaches `naming` which names are nearly unique, unless they are to stay apart, and says which they are.
    pub(crate) fn group_names(&mut self, walk: &Walk<'_>) -> Option<Note> {
        (!self.exact_names)
            .then(|| notes::of_groups(&mstx_analysis::group_names(walk, &mut self.naming)))
            .flatten()
    }

    /// The same among all ranges of the selected processes, for a view that explains some ranges by others.
    pub(crate) fn group_all_names(&mut self) -> Option<Note> {
        let walk = self.input.walk;
        let Filter { pids, ranks, .. } = walk.filter.clone();
        self.group_names(&Walk { filter: &Filter { pids, ranks, ..Filter::default() }, ..walk })
    }
}

/// A result, with what is printed around it.
pub(crate) type Document<'a> = (Provenance<'a>, Box<dyn Report + 'a>);

/// A choice of `mstx report --view`.
#[derive(Clone, Copy, Debug)]
pub struct View {
    /// What users call it.
    pub name: &'static str,
    /// One line of help.
    pub about: &'static str,
    /// Runs its analysis.
    pub read: fn(Request<'_>) -> Document<'_>,
}
