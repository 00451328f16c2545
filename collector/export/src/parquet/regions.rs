//! The table of memory regions.

use std::io;

use mstx_reader::Outcome;
use parquet::errors::Result;

use super::dataset::Dataset;
use super::dictionary::{Dictionary, NULL};
use super::row_group::RowGroup;
use super::{MAX_ROWS, MAX_TEXT_BYTES};
use crate::folder::Folder;
use crate::regions::{self, Value};
use crate::{Export, Table};

/// `host` and `process`, which come first, are in the files' paths.
const PARTITION_COLUMNS: usize = 2;
const COLUMNS: &str = "
    required int64 pid; optional int64 rank; required binary domain (STRING); required int64 device;
    required binary address (STRING); required int64 size (UINT_64); optional binary range (STRING);
    optional int64 permissions; required int64 tid; required int64 start_ns; optional int64 end_tid;
    optional int64 end_ns;";

/// Of the two lists, the one for its type is filled.
#[derive(Default)]
struct Column {
    numbers: Vec<Option<u64>>,
    indices: Vec<u32>,
    texts: Dictionary,
}

#[derive(Default)]
struct Batch {
    process: usize,
    rows: usize,
    columns: [Column; regions::COLUMNS.len() - PARTITION_COLUMNS],
}

impl Batch {
    fn is_full(&self) -> bool {
        self.rows >= MAX_ROWS || self.columns.iter().any(|column| column.texts.plain.len() >= MAX_TEXT_BYTES)
    }

    fn write(self, dataset: &Dataset<'_>) -> Result<()> {
        if self.rows == 0 {
            return Ok(());
        }
        let mut group = RowGroup::new(&dataset.schema);
        for column in self.columns {
            if column.numbers.is_empty() {
                group.indexed(&column.texts, column.indices.into_iter())?;
            } else {
                group.integers(column.numbers.into_iter())?;
            }
        }
        dataset.append(self.process, group)
    }
}

pub(super) fn write(export: &Export<'_>, folder: &Folder<'_>) -> io::Result<Outcome> {
    let (dataset, mut batch) =
        (Dataset::new(&export.walk, folder, Table::Regions, COLUMNS)?, Batch::default());
    let outcome = regions::for_each(&export.walk, |process, row| {
        if process != batch.process || batch.is_full() {
            std::mem::replace(&mut batch, Batch { process, ..Batch::default() }).write(&dataset)?;
        }
        batch.rows += 1;
        for (column, value) in batch.columns.iter_mut().zip(&row[PARTITION_COLUMNS..]) {
            match *value {
                Value::Text(text) => column.indices.push(text.map_or(NULL, |text| column.texts.text(text))),
                Value::Number(number) => column.numbers.push(number),
            }
        }
        Ok(())
    })?;
    batch.write(&dataset)?;
    dataset.finish()?;
    Ok(outcome)
}
