//! The list of formats.

use std::io;
use std::path::{Path, PathBuf};

use mstx_reader::Outcome;

use self::Writer::{Binary, Files, Text};
use crate::folder::{Folder, write_folder};
use crate::{Export, Output, Table, chrome, csv, folded, jsonl, msprof, parquet, perfetto, write_output};

/// Every format but the page, which is `mstx-web`'s.
pub const FORMATS: &[Format] = &[
    Format::new("jsonl", "One JSON object for each mark and range", Text(jsonl::write)).with_tables(),
    Format::new("csv", "One row for each mark and range", Text(csv::write)).with_tables(),
    Format::new("parquet", "The same rows, as a dataset for DuckDB, pandas or Spark", Files(parquet::write))
        .with_tables(),
    // A browser gives Perfetto 2 GB or a little more, and a trace grows several times as it loads.
    Format::new("perfetto", "A timeline for ui.perfetto.dev", Binary(perfetto::write))
        .viewable_to(500_000_000),
    // chrome://tracing reads the file as one string.
    Format::new("chrome", "A timeline as Chrome's JSON trace events", Text(chrome::write))
        .viewable_to(256_000_000),
    Format::new("folded", "Call paths and their self time, for flame graph tools", Text(folded::write)),
    Format::new("msprof", "The folders, CSV and database that msprof writes", Files(msprof::write)),
];

type WriteFile = fn(&Export<'_>, &mut Output) -> io::Result<Outcome>;
type WriteFolder = fn(&Export<'_>, &Folder<'_>) -> io::Result<Outcome>;

#[derive(Clone, Copy, Debug)]
enum Writer {
    Text(WriteFile),
    Binary(WriteFile),
    Files(WriteFolder),
}

/// A way to write a job.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// What users call it.
    pub name: &'static str,
    /// One line of help.
    pub about: &'static str,
    writer: Writer,
    has_tables: bool,
    viewable_bytes: u64,
}

/// A finished export.
#[derive(Debug)]
pub struct Written {
    /// What the walk counted and found wrong.
    pub outcome: Outcome,
    /// What the user should know before opening it.
    pub warning: Option<String>,
}

impl Format {
    const fn new(name: &'static str, about: &'static str, writer: Writer) -> Self {
        Self { name, about, writer, has_tables: false, viewable_bytes: u64::MAX }
    }

    /// A format that is one file of text.
    pub const fn text(name: &'static str, about: &'static str, write: WriteFile) -> Self {
        Self::new(name, about, Text(write))
    }

    const fn with_tables(self) -> Self {
        Self { has_tables: true, ..self }
    }

    const fn viewable_to(self, viewable_bytes: u64) -> Self {
        Self { viewable_bytes, ..self }
    }

    /// Writes to `path`, which must not be one of `inputs`. `None` means that a pipe's reader left early.
    pub fn write(&self, export: &Export<'_>, path: &Path, inputs: &[PathBuf]) -> io::Result<Option<Written>> {
        if export.table != Table::Events && !self.has_tables {
            return Err(io::Error::other("--table needs --format jsonl, csv or parquet"));
        }
        match self.writer {
            Text(write) | Binary(write) => write_output(path, inputs, |output| {
                if matches!(self.writer, Binary(_)) && output.is_terminal() {
                    return Err(io::Error::other(
                        "this format is binary; name a file, or redirect the output",
                    ));
                }
                let outcome = write(export, output)?;
                Ok(Written { warning: self.size_warning(export, &outcome, output.bytes_written()), outcome })
            }),
            Files(write) => Ok(Some(Written {
                outcome: write_folder(path, |folder| write(export, folder))?,
                warning: None,
            })),
        }
    }

    /// Names filters that would bring a file of this size within a viewer's reach, if events are spread evenly.
    fn size_warning(&self, export: &Export<'_>, outcome: &Outcome, bytes: u64) -> Option<String> {
        if bytes <= self.viewable_bytes {
            return None;
        }
        let (job, filter) = (export.walk.job, export.walk.filter);
        let last = outcome.threads.values().map(|thread| thread.last).max()?.min(filter.span(job).1);
        let from = filter.from_ns.unwrap_or(0);
        let share = last.since(job.start).saturating_sub(from) / bytes.div_ceil(self.viewable_bytes);
        let mut selected = filter.processes(job);
        let one_process = match (selected.next().map(|first| &job.processes[first]), selected.next()) {
            (Some(first), Some(_)) => {
                first.rank.map_or(format!("--pid {}, ", first.pid), |rank| format!("--rank {rank}, "))
            }
            _ => String::new(),
        };
        Some(format!(
            "at {} MB this may be too large for a browser, which manages about {} MB; export a part with \
             --from {}ms --to {}ms, {one_process}--domain or --min-duration",
            bytes / 1_000_000,
            self.viewable_bytes / 1_000_000,
            from / 1_000_000,
            (from + share) / 1_000_000 + 1,
        ))
    }
}
