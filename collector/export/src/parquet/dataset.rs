//! The files of a dataset: one for each process, in Hive's layout.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use mstx_reader::{Job, Process, Walk};
use parquet::errors::Result;
use parquet::file::metadata::KeyValue;
use parquet::file::writer::SerializedFileWriter;

use super::row_group::{RowGroup, Schema};
use crate::Table;
use crate::folder::Folder;

/// A file that is open only while a row group is added, since there may be more processes than descriptors.
struct Appender {
    path: PathBuf,
    file: Option<File>,
}

impl Write for Appender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.file {
            Some(file) => file.write(bytes),
            closed => closed.insert(File::options().append(true).create(true).open(&self.path)?).write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file = None;
        Ok(())
    }
}

pub(super) struct Dataset<'a> {
    pub job: &'a Job,
    pub schema: Schema,
    files: BTreeMap<usize, Mutex<SerializedFileWriter<Appender>>>,
}

impl<'a> Dataset<'a> {
    pub fn new(walk: &Walk<'a>, folder: &Folder<'_>, table: Table, columns: &str) -> io::Result<Self> {
        let (job, schema, mut files) = (walk.job, Schema::new(columns)?, BTreeMap::new());
        for process in walk.filter.processes(job) {
            let place =
                |table: Table| partition(&job.processes[process]).join(format!("{}.parquet", table.name()));
            let is_there = |other: &Table| *other != table && folder.path.join(place(*other)).exists();
            if let Some(other) = Table::ALL.into_iter().find(is_there) {
                return Err(io::Error::other(format!("it holds {}; give each table a folder", other.name())));
            }
            let file = Appender { path: folder.stage(place(table)), file: None };
            let writer =
                SerializedFileWriter::new(file, schema.columns.root_schema_ptr(), schema.properties.clone())?;
            files.insert(process, Mutex::new(writer));
        }
        Ok(Self { job, schema, files })
    }

    /// Adds a row group to the file of a selected process.
    pub fn append(&self, process: usize, group: RowGroup<'_>) -> Result<()> {
        let mut file = self.files[&process].lock().unwrap_or_else(PoisonError::into_inner);
        let mut writer = file.next_row_group()?;
        group.chunks.into_iter().try_for_each(|(bytes, closed)| writer.append_column(&bytes, closed))?;
        writer.close()?;
        Ok(file.flush()?)
    }

    pub fn finish(self) -> Result<()> {
        self.files.into_iter().try_for_each(|(process, file)| {
            let mut file = file.into_inner().unwrap_or_else(PoisonError::into_inner);
            let process = &self.job.processes[process];
            for (key, value) in [
                ("mstx.command", process.command.clone()),
                ("mstx.dropped_events", process.dropped_events.to_string()),
            ] {
                file.append_key_value_metadata(KeyValue::new(key.to_owned(), value));
            }
            file.close().map(drop)
        })
    }
}

fn partition(process: &Process) -> PathBuf {
    let escape = |byte: u8| match byte {
        b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'-' | b'_' | b'.' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    let host: String = process.host.bytes().map(escape).collect();
    // Readers reject an empty value, and take this one for a missing one.
    let host = if host.is_empty() { "__HIVE_DEFAULT_PARTITION__" } else { &host };
    format!("host={host}/process={}", process.key).into()
}
