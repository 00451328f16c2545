//! The fields of spans and events, as arguments and as text.

use std::fmt;

use tracing_core::field::{Field, Visit};
use tracing_subscriber::field::RecordFields;

use crate::{Argument, Value};

enum Kept {
    Number(Value<'static>),
    Text(String),
}

/// The latest value of each field.
#[derive(Default)]
pub struct Fields(Vec<(&'static str, Kept)>);

impl Fields {
    /// None under a tool that takes no arguments.
    pub fn of(values: &impl RecordFields) -> Self {
        let mut fields = Self::default();
        if mstx_sys::client::has_collector() {
            values.record(&mut fields);
        }
        fields
    }

    pub fn update(&mut self, later: Self) {
        later.0.into_iter().for_each(|(name, value)| self.set(name, value));
    }

    pub fn arguments(&self) -> impl Iterator<Item = Argument<'_>> {
        self.0.iter().map(|(name, kept)| match kept {
            Kept::Number(value) => Argument::new(name.as_bytes(), *value),
            Kept::Text(text) => Argument::new(name.as_bytes(), text.as_str().into()),
        })
    }

    fn set(&mut self, name: &'static str, value: Kept) {
        self.0.retain(|(known, _)| *known != name);
        self.0.push((name, value));
    }
}

macro_rules! record_numbers {
    ($($method:ident: $type:ty),*) => {$(
        fn $method(&mut self, field: &Field, value: $type) {
            self.set(field.name(), Kept::Number(value.into()));
        }
    )*};
}

impl Visit for Fields {
    record_numbers!(record_i64: i64, record_u64: u64, record_f64: f64, record_bool: bool);

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field.name(), Kept::Text(value.to_owned()));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let mut text = String::new();
        // `format!` would panic on a value that fails to format.
        let _ = fmt::write(&mut text, format_args!("{value:?}"));
        self.set(field.name(), Kept::Text(text));
    }
}

/// Shows fields as `message key=value`, with `lead` before the first.
pub fn shown<'a>(values: &'a impl RecordFields, lead: &'static str) -> impl fmt::Display + 'a {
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
