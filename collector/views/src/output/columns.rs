//! The columns of a table: each has a key for programs, a heading and a unit for people, and a value for each row.

use std::borrow::Cow;

use mstx_reader::{Job, Timestamp};
use serde::Serialize;

use super::Grid;
use crate::wording::{count, duration, only_if, quantity, safe, shorten, size};

/// A cell, as programs get it.
#[derive(Debug, Serialize)]
#[serde(untagged)]
#[allow(missing_docs, reason = "JSON's types")]
pub enum Value<'a> {
    Missing,
    Flag(bool),
    Whole(u64),
    Signed(i64),
    Real(f64),
    Text(Cow<'a, str>),
    /// A list or an object. CSV has its JSON text.
    Nested(serde_json::Value),
}

impl Value<'_> {
    pub(crate) fn nested(value: &impl Serialize) -> Self {
        serde_json::to_value(value).map_or(Self::Missing, Self::Nested)
    }
}

impl<'a> From<mstx_reader::Value<'a>> for Value<'a> {
    fn from(value: mstx_reader::Value<'a>) -> Self {
        match value {
            mstx_reader::Value::Signed(number) => Self::Signed(number),
            mstx_reader::Value::Unsigned(number) => Self::Whole(number),
            mstx_reader::Value::Float(number) => Self::Real(number),
            mstx_reader::Value::Boolean(flag) => Self::Flag(flag),
            mstx_reader::Value::Text(text) => text.into(),
        }
    }
}

macro_rules! values {
    ($($type:ty => $make:expr),*) => {$(
        impl<'a> From<$type> for Value<'a> {
            fn from(value: $type) -> Self {
                $make(value)
            }
        }
    )*};
}
values!(
    bool => Self::Flag, u64 => Self::Whole, f64 => Self::Real,
    u32 => |number| Self::Whole(u64::from(number)), usize => |number| Self::Whole(number as u64),
    Timestamp => |time: Timestamp| Self::Whole(time.0),
    &'a str => |text| Self::Text(Cow::Borrowed(text)), &'a String => |text| Self::Text(Cow::from(text)),
    String => |text| Self::Text(Cow::Owned(text))
);

impl<'a, T: Into<Self>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Missing, T::into)
    }
}

/// How people read a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// As it is.
    Text,
    /// A mark's or range's name, cut to leave room for numbers.
    Name,
    /// In a terminal the default domain is blank, so that a job with no other has no such column.
    Domain,
    /// As it is, but aligned as a number: an id, or a figure with its own sign.
    Number,
    /// A number of any size and sign, with a fraction cut to six digits.
    Quantity,
    /// With commas.
    Count,
    /// Nanoseconds.
    Duration,
    /// A time, shown since the job's start.
    Instant,
    /// Bytes.
    Size,
}

impl Unit {
    /// A name as a terminal shows it.
    pub(crate) fn name(name: &str) -> String {
        if name.is_empty() { "(unnamed)".to_owned() } else { shorten(&safe(name), 60).into_owned() }
    }

    fn show(self, job: &Job, value: Value<'_>) -> String {
        match (self, value) {
            (_, Value::Missing) => String::new(),
            (Self::Name, Value::Text(name)) => Self::name(&name),
            (Self::Domain, Value::Text(name)) if name == mstx_format::DEFAULT_DOMAIN => String::new(),
            (Self::Domain, Value::Text(name)) => shorten(&safe(&name), 24).into_owned(),
            (Self::Count, Value::Whole(number)) => count(number),
            (Self::Duration, Value::Whole(time)) => duration(time),
            (Self::Instant, Value::Whole(time)) => duration(Timestamp(time).since(job.start)),
            (Self::Size, Value::Whole(bytes)) => size(bytes),
            (Self::Quantity, Value::Real(number)) => quantity(number),
            (_, Value::Signed(number)) => number.to_string(),
            (_, Value::Nested(value)) => value.to_string(),
            (_, Value::Text(text)) => text.into_owned(),
            (_, Value::Whole(number)) => number.to_string(),
            (_, Value::Real(number)) => number.to_string(),
            (_, Value::Flag(flag)) => flag.to_string(),
        }
    }
}

/// The outputs that have a column, as bits.
pub(super) const TERMINAL: u8 = 1;
pub(super) const JSON: u8 = 2;
pub(super) const CSV: u8 = 4;
const PAGE: u8 = 8;

pub(super) struct Column<'a, R> {
    pub key: String,
    pub value: Box<dyn Fn(&R) -> Value<'a> + 'a>,
    outputs: u8,
    /// In a terminal, and on the page.
    headings: [&'a str; 2],
    unit: Unit,
    is_shown: fn(&R) -> bool,
}

/// The columns for rows of type `R`. Programs get them in the order in which they were added.
pub struct Columns<'a, R> {
    columns: Vec<Column<'a, R>>,
    /// Their indices, in the order for people.
    order: Vec<usize>,
}

/// Adding columns, and changing the last one added.
impl<'a, R> Columns<'a, R> {
    pub(crate) fn new() -> Self {
        Self { columns: Vec::new(), order: Vec::new() }
    }

    /// Adds one for every output.
    pub(crate) fn column<V: Into<Value<'a>>>(
        mut self,
        key: &str,
        heading: &'a str,
        unit: Unit,
        value: impl Fn(&R) -> V + 'a,
    ) -> Self {
        let (key, outputs) = (key.to_owned(), TERMINAL | JSON | CSV | PAGE);
        let value = Box::new(move |row: &R| value(row).into());
        self.order.push(self.columns.len());
        self.columns.push(Column { key, value, outputs, headings: [heading; 2], unit, is_shown: |_| true });
        self
    }

    /// Adds one for JSON and CSV.
    pub(crate) fn field<V: Into<Value<'a>>>(self, key: &str, value: impl Fn(&R) -> V + 'a) -> Self {
        self.column(key, "", Unit::Text, value).change(|last| last.outputs = JSON | CSV)
    }

    /// Adds one for a terminal.
    pub(crate) fn display<V: Into<Value<'a>>>(
        self,
        heading: &'a str,
        unit: Unit,
        value: impl Fn(&R) -> V + 'a,
    ) -> Self {
        self.column("", heading, unit, value).change(|last| last.outputs = TERMINAL)
    }

    /// Adds one for the page.
    pub(crate) fn page<V: Into<Value<'a>>>(
        self,
        key: &str,
        heading: &'a str,
        unit: Unit,
        value: impl Fn(&R) -> V + 'a,
    ) -> Self {
        self.column(key, heading, unit, value).change(|last| last.outputs = PAGE)
    }

    fn change(mut self, change: impl FnOnce(&mut Column<'a, R>)) -> Self {
        change(self.columns.last_mut().expect("a column was added first"));
        self
    }

    pub(crate) fn csv_only(self) -> Self {
        self.change(|last| last.outputs = CSV)
    }

    pub(crate) fn off_page(self) -> Self {
        self.change(|last| last.outputs &= !PAGE)
    }

    pub(crate) fn all_off_page(mut self) -> Self {
        self.columns.iter_mut().for_each(|column| column.outputs &= !PAGE);
        self
    }

    pub(crate) fn on_page_as(self, heading: &'a str) -> Self {
        self.change(|last| last.headings[1] = heading)
    }

    pub(crate) fn in_terminal_if(self, is_useful: bool) -> Self {
        self.change(|last| last.outputs &= !only_if(!is_useful, TERMINAL))
    }

    /// A terminal leaves its other cells blank.
    pub(crate) fn shown_if(self, is_shown: fn(&R) -> bool) -> Self {
        self.change(|last| last.is_shown = is_shown)
    }

    /// The same for all columns so far.
    pub(crate) fn all_shown_if(mut self, is_shown: fn(&R) -> bool) -> Self {
        self.columns.iter_mut().for_each(|column| column.is_shown = is_shown);
        self
    }

    /// People see it before the column with this key.
    pub(crate) fn before(mut self, key: &str) -> Self {
        let place =
            self.order.iter().position(|&at| self.columns[at].key == key).expect("that column was added");
        self.order[place..].rotate_right(1);
        self
    }
}

/// Reading them.
impl<'a, R> Columns<'a, R> {
    pub(super) fn for_programs(&self, output: u8) -> Vec<&Column<'a, R>> {
        self.columns.iter().filter(|column| column.outputs & output != 0).collect()
    }

    fn for_people(&self, output: u8) -> impl Iterator<Item = &Column<'a, R>> {
        self.order.iter().map(|&at| &self.columns[at]).filter(move |column| column.outputs & output != 0)
    }

    pub(crate) fn grid(&self, job: &Job, rows: impl IntoIterator<Item = R>) -> Grid<'a> {
        let mut grid = Grid::new(self.for_people(TERMINAL).map(|column| (column.headings[0], column.unit)));
        for row in rows {
            let cell =
                |it: &Column<'a, R>| if (it.is_shown)(&row) { (it.value)(&row) } else { Value::Missing };
            grid.row(self.for_people(TERMINAL).map(|column| column.unit.show(job, cell(column))));
        }
        grid
    }

    /// The key, heading and unit of each that the page has.
    pub fn page_headings(&self) -> impl Iterator<Item = (&str, &'a str, Unit)> {
        self.for_people(PAGE).map(|column| (column.key.as_str(), column.headings[1], column.unit))
    }

    /// A row's values in those.
    pub fn page_values(&self, row: &R) -> impl Iterator<Item = Value<'a>> {
        self.for_people(PAGE).map(move |column| (column.value)(row))
    }
}
