//! Which names share a row: one map from a name to its group, for all analyses of a command.

mod families;
mod limit;

use std::fmt::Write;

pub use families::{Families, NameGroup, write_pattern};
use limit::NameLimit;
pub use limit::OTHER_NAMES;
use regex::Regex;

use crate::{Arguments, Name};

/// How names are read. The default keeps every name as it is.
#[derive(Debug, Default)]
pub struct Naming {
    patterns: Vec<Regex>,
    pub(crate) reads_spans: bool,
    pub(crate) arguments: Vec<String>,
    families: Families,
    limit: Option<NameLimit>,
}

impl Naming {
    /// Names that match one of `patterns` share a row, named for what it captures or else for the pattern.
    /// With `reads_spans`, marks `X_start` and `X_stop` on one thread are a range `X`.
    pub fn new(patterns: Vec<Regex>, reads_spans: bool) -> Self {
        Self { patterns, reads_spans, ..Self::default() }
    }

    /// Also splits each row by the values that these arguments have at a mark or a start, as in `forward batch=32`.
    pub fn by_arguments(self, arguments: Vec<String>) -> Self {
        Self { arguments, ..self }
    }

    /// Keeps about 100,000 names as they are, and lets later ones share rows, so that memory is bounded.
    pub fn bounded() -> Self {
        Self { limit: Some(NameLimit::default()), ..Self::default() }
    }

    /// Whether that bound has joined any names.
    pub fn has_overflowed(&self) -> bool {
        self.limit.as_ref().is_some_and(NameLimit::has_refused)
    }

    /// Joins the names of these families from now on.
    pub fn learn(&mut self, families: Families) {
        self.families = families;
    }

    /// What these arguments add to the name of a row.
    pub(crate) fn suffix(&self, arguments: &Arguments) -> String {
        let mut suffix = String::new();
        for (name, value) in self.arguments.iter().filter_map(|name| Some((name, arguments.get(name)?))) {
            let _ = write!(suffix, " {name}={value}");
        }
        suffix
    }

    pub(crate) fn group_of<'a>(&'a self, name: &Name<'a>, buffer: &'a mut String) -> &'a str {
        if self.limit.as_ref().is_some_and(|limit| limit.replaces(name, buffer)) {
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
}
