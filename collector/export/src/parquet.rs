//! A Parquet dataset, partitioned by host and process.

mod batch;
mod dataset;
mod dictionary;
mod events;
mod listing;
mod row_group;

use std::io;

use mstx_reader::Outcome;

use crate::Export;
use crate::folder::Folder;

/// With these limits a row group takes some 12 MiB while it is gathered.
const MAX_ROWS: usize = 1 << 17;
const MAX_TEXT_BYTES: usize = 4 << 20;

pub(crate) fn write(export: &Export<'_>, folder: &Folder<'_>) -> io::Result<Outcome> {
    match export.table.listing() {
        None => events::write(export, folder),
        Some(listing) => listing::write(export, listing, folder),
    }
}
