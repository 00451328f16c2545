//! Writes a job in the formats of other tools, one module for each and one line in [`FORMATS`].
//!
//! Exports stream: their memory depends on how many ranges are open, not on how many there were. An output
//! appears whole or not at all, and a name stays text in whatever reads it.

#![forbid(unsafe_code)]

mod chrome;
mod counters;
mod csv;
mod digits;
mod export;
mod folded;
mod folder;
mod format;
mod interner;
mod json;
mod jsonl;
mod lines;
mod listing;
mod msprof;
mod output;
mod parquet;
mod perfetto;
mod protobuf;
mod regions;
mod sink;
mod timeline;

pub use export::{Export, Table};
pub use format::{FORMATS, Format, Written};
pub use output::{Output, write_output};
