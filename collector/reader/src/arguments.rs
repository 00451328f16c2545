//! The named values that marks and ranges carry.

use std::fmt;

use serde::Serialize;

use crate::walk::text;

/// The value of an argument or a counter. Bytes that are not UTF-8 have become U+FFFD.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[allow(missing_docs, reason = "the types say it")]
pub enum Value<'a> {
    Signed(i64),
    Unsigned(u64),
    Float(f64),
    Boolean(bool),
    Text(&'a str),
}

impl Value<'static> {
    /// The error is a text's bytes.
    pub(crate) fn of(value: mstx_format::Value<'_>) -> Result<Self, &[u8]> {
        match value {
            mstx_format::Value::Signed(value) => Ok(Self::Signed(value)),
            mstx_format::Value::Unsigned(value) => Ok(Self::Unsigned(value)),
            mstx_format::Value::Float(value) => Ok(Self::Float(value)),
            mstx_format::Value::Boolean(value) => Ok(Self::Boolean(value)),
            mstx_format::Value::Text(bytes) => Err(bytes),
        }
    }
}

impl Value<'_> {
    /// The nearest float, with 1 for `true`. `None` for text.
    pub fn number(self) -> Option<f64> {
        match self {
            Self::Signed(value) => Some(value as f64),
            Self::Unsigned(value) => Some(value as f64),
            Self::Float(value) => Some(value),
            Self::Boolean(value) => Some(value.into()),
            Self::Text(_) => None,
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Signed(value) => value.fmt(out),
            Self::Unsigned(value) => value.fmt(out),
            // Unlike `Display`, it gives 1e300 an exponent.
            Self::Float(value) => fmt::Debug::fmt(value, out),
            Self::Boolean(value) => value.fmt(out),
            Self::Text(text) => text.fmt(out),
        }
    }
}

/// A part of [`Arguments::texts`].
type Span = std::ops::Range<usize>;

/// An event's arguments, with distinct names, in the order in which they were given.
#[derive(Clone, Debug, Default)]
pub struct Arguments {
    texts: String,
    entries: Vec<(Span, Result<Value<'static>, Span>)>,
}

impl Arguments {
    /// No arguments.
    pub const NONE: &'static Self = &Self { texts: String::new(), entries: Vec::new() };

    /// Whether there are none.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Each name and value.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, Value<'_>)> {
        let text = |span: &Span| &self.texts[span.clone()];
        let entries = self.entries.iter();
        entries
            .map(move |(name, value)| (text(name), value.clone().unwrap_or_else(|it| Value::Text(text(&it)))))
    }

    /// The value with this name.
    pub fn get(&self, name: &str) -> Option<Value<'_>> {
        self.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }

    pub(crate) fn clear(&mut self) {
        self.texts.clear();
        self.entries.clear();
    }

    /// Adds those that a block holds. A later value of a name wins.
    pub(crate) fn merge(&mut self, recorded: mstx_format::Arguments, payload: &[u32]) {
        for argument in recorded.list(payload).flatten().take(mstx_format::MAX_ARGUMENTS) {
            let name = self.store(argument.name);
            let value = Value::of(argument.value).map_err(|bytes| self.store(bytes));
            let texts = self.texts.as_bytes();
            match self.entries.iter_mut().find(|entry| texts[entry.0.clone()] == texts[name.clone()]) {
                Some(entry) => entry.1 = value,
                None => self.entries.push((name, value)),
            }
        }
    }

    fn store(&mut self, bytes: &[u8]) -> Span {
        let start = self.texts.len();
        self.texts.push_str(&text(bytes));
        start..self.texts.len()
    }
}

/// As in `batch=32 phase=decode`.
impl fmt::Display for Arguments {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.iter().enumerate()).try_for_each(|(at, (name, value))| {
            write!(out, "{}{name}={value}", if at == 0 { "" } else { " " })
        })
    }
}

impl Serialize for Arguments {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}
