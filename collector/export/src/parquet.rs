//! A Parquet dataset, partitioned by host and process.

mod batch;
mod dataset;
mod dictionary;
mod events;
mod regions;
mod row_group;

use std::io;

use mstx_reader::Outcome;

use crate::folder::Folder;
use crate::{Export, Table};

/// With these limits a row group takes some 10 MiB while it is gathered.
const MAX_ROWS: usize = 1 << 17;
const MAX_TEXT_BYTES: usize = 4 << 20;

pub(crate) fn write(export: &Export<'_>, folder: &Folder<'_>) -> io::Result<Outcome> {
    match export.table {
        Table::Events => events::write(export, folder),
        Table::Regions => regions::write(export, folder),
    }
}
