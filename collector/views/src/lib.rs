//! Puts the analyses' facts into columns and sentences, once, for a terminal, JSON, CSV and the page.
//!
//! A view is one module. It lists its [`Columns`] and implements [`Report`] for the finished analysis, so it does not
//! matter which walk made that. For `mstx report`, it also has a [`View`] in [`VIEWS`].

#![forbid(unsafe_code)]

mod calls;
mod counters;
pub mod diff;
mod host;
pub mod memory;
pub mod notes;
pub mod open;
mod output;
pub mod ranks;
mod request;
pub mod steps;
pub mod summary;
mod threads;
pub mod tree;
pub mod wording;

pub use notes::Note;
pub use output::{
    Card, Columns, Format, Grid, Printer, Provenance, Report, Tone, Unit, Value, push_csv_cell, write_notes,
};
pub use request::{Input, Request, View};

/// The views of `mstx report`. The first is the default.
pub const VIEWS: &[View] = &[
    summary::VIEW,
    tree::VIEW,
    calls::VIEW,
    counters::VIEW,
    threads::VIEW,
    ranks::VIEW,
    steps::VIEW,
    open::VIEW,
    host::VIEW,
];
