//! The tables other than that of events.

use std::io;

use mstx_reader::Outcome;
use parquet::errors::Result;

use super::dataset::Dataset;
use super::dictionary::{Dictionary, NULL};
use super::row_group::RowGroup;
use super::{MAX_ROWS, MAX_TEXT_BYTES};
use crate::Export;
use crate::folder::Folder;
use crate::listing::{Cell, Listing, process_cells};

/// `host` and `process`, which come first, are in the files' paths.
const PARTITION_COLUMNS: usize = 2;

/// Of the two lists, the one for its type is filled.
#[derive(Default)]
struct Column {
    numbers: Vec<Option<u64>>,
    indices: Vec<u32>,
    values: Dictionary,
}

struct Batch {
    process: usize,
    rows: usize,
    columns: Vec<Column>,
}

impl Batch {
    fn is_full(&self) -> bool {
        self.rows >= MAX_ROWS || self.columns.iter().any(|column| column.values.plain.len() >= MAX_TEXT_BYTES)
    }

    fn write(self, dataset: &Dataset<'_>) -> Result<()> {
        if self.rows == 0 {
            return Ok(());
        }
        let mut group = RowGroup::new(&dataset.schema);
        for column in self.columns {
            if column.numbers.is_empty() {
                group.indexed(&column.values, column.indices.into_iter())?;
            } else {
                group.integers(column.numbers.into_iter())?;
            }
        }
        dataset.append(self.process, group)
    }
}

pub(super) fn write(export: &Export<'_>, listing: &Listing, folder: &Folder<'_>) -> io::Result<Outcome> {
    let columns = format!("required int64 pid; optional int64 rank; {}", listing.columns);
    let dataset = Dataset::new(&export.walk, folder, export.table, &columns)?;
    let columns = || (0..dataset.schema.columns.num_columns()).map(|_| Column::default()).collect();
    let new_batch = |process| Batch { process, rows: 0, columns: columns() };
    let mut batch = new_batch(0);
    let outcome = (listing.for_each)(&export.walk, &mut |process, cells| {
        if process != batch.process || batch.is_full() {
            std::mem::replace(&mut batch, new_batch(process)).write(&dataset)?;
        }
        batch.rows += 1;
        let first = process_cells(&dataset.job.processes[process]);
        for (column, cell) in batch.columns.iter_mut().zip(first[PARTITION_COLUMNS..].iter().chain(cells)) {
            match *cell {
                Cell::Text(text) => column.indices.push(text.map_or(NULL, |text| column.values.text(text))),
                Cell::Number(number) => column.numbers.push(number),
                // A double's plain encoding is that of its bits.
                Cell::Value(value) => {
                    let number = value.number().filter(|number| number.is_finite());
                    column.indices.push(column.values.integer(number.map(f64::to_bits)));
                }
            }
        }
        Ok(())
    })?;
    batch.write(&dataset)?;
    dataset.finish()?;
    Ok(outcome)
}
