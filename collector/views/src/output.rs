//! The forms that every result takes.

mod card;
mod columns;
mod csv;
mod grid;
mod printer;
mod provenance;

pub use card::{Card, Tone};
pub(crate) use card::{card_duration, card_name};
pub use columns::{Columns, Unit, Value};
pub use csv::push_csv_cell;
pub use grid::Grid;
pub use printer::{Format, Printer, Report};
pub use provenance::{Provenance, write_notes};
