//! The list of formats.

use std::io;
use std::path::{Path, PathBuf};

use mstx_analysis::Outcome;

use crate::{Export, Output, write_output};

/// Every format.
pub const FORMATS: &[Format] = &[
    Format::text("jsonl", "One JSON object for each mark and range", crate::jsonl::write),
    Format::text("csv", "One row for each mark and range", crate::csv::write),
];

type WriteFile = fn(&Export<'_>, &mut Output) -> io::Result<Outcome>;

/// A way to write a job.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// What users call it.
    pub name: &'static str,
    /// One line of help.
    pub about: &'static str,
    write: WriteFile,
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
    const fn text(name: &'static str, about: &'static str, write: WriteFile) -> Self {
        Self { name, about, write }
    }

    /// The format with this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.name == name)
    }

    /// Writes to `path`, which must not be one of `inputs`. `None` means that a pipe's reader left early.
    pub fn write(&self, export: &Export<'_>, path: &Path, inputs: &[PathBuf]) -> io::Result<Option<Written>> {
        write_output(path, inputs, |output| {
            Ok(Written { outcome: (self.write)(export, output)?, warning: None })
        })
    }
}
