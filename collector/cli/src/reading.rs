//! What every reading command shares: its paths and filters, its progress bar and its warnings.

mod filters;
mod naming;
mod newest;
mod progress_bar;

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

pub use filters::{FilterArgs, parse_regex};
use mstx_analysis::{Note, Severity};
use mstx_reader::{Filter, Job, Outcome, Progress, Walk};
pub use naming::NamingArgs;
pub use newest::newest_session;
use progress_bar::ProgressBar;

use crate::table::safe;

/// The arguments of every reading command.
#[derive(clap::Args, Default)]
pub struct ReadingArgs {
    /// Trace files, archives or folders, read as one job [default: the newest session in this folder]
    #[arg(value_name = "PATH", help_heading = None)]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub filters: FilterArgs,
}

/// An opened job, and what to read of it.
pub struct Reading {
    pub job: Job,
    pub filter: Filter,
    /// What opening it had to say.
    notes: Vec<Note>,
    progress: Arc<Progress>,
    bar: ProgressBar,
}

impl ReadingArgs {
    pub fn open(&self) -> anyhow::Result<Reading> {
        if self.paths.is_empty() {
            Reading::open(&[newest_session()?], &self.filters)
        } else {
            Reading::open(&self.paths, &self.filters)
        }
    }

    /// The words that select `job` again from any folder, less `--from` and `--to` and plus `more`, quoted for a shell.
    pub fn selection(&self, job: &Job, more: impl Iterator<Item = String>) -> String {
        let paths = if self.paths.is_empty() { &job.sessions } else { &self.paths };
        let paths = paths.iter().flat_map(std::path::absolute).map(|path| path.display().to_string());
        let words: Vec<_> = paths.chain(self.filters.timeless_words()).chain(more).collect();
        shlex::try_join(words.iter().map(String::as_str)).expect("arguments hold no NUL")
    }
}

impl Reading {
    pub fn open(paths: &[PathBuf], filters: &FilterArgs) -> anyhow::Result<Self> {
        let filter = filters.filter()?;
        let mut job = Job::open(paths)?;
        let notes =
            filters.align_on.as_deref().map(|mark| mstx_analysis::align(&mut job, mark)).transpose()?;
        let progress = Arc::default();
        Ok(Self {
            job,
            filter,
            notes: notes.unwrap_or_default(),
            bar: ProgressBar::start(&progress),
            progress,
        })
    }

    pub fn walk(&self) -> Walk<'_> {
        Walk { job: &self.job, filter: &self.filter, progress: &self.progress }
    }

    /// Takes the progress bar off the terminal. Call it before printing a result.
    pub fn end_progress(&self) {
        self.bar.end();
    }

    /// Whatever makes the result less than the whole truth.
    pub fn notes(&self, outcome: &Outcome) -> Vec<Note> {
        self.notes.iter().cloned().chain(mstx_analysis::notes(&self.walk(), outcome)).collect()
    }

    /// Says those notes on standard error.
    pub fn warn(&self, outcome: &Outcome) {
        let notes = self.notes(outcome);
        self.end_progress();
        print_notes(&notes);
    }
}

/// Says notes on standard error, which may be closed.
pub fn print_notes(notes: &[Note]) {
    let _ = write_notes(notes, "mstx: ", &mut io::stderr());
}

/// Writes each note as a line that is safe for a terminal.
pub fn write_notes(notes: &[Note], prefix: &str, output: &mut dyn Write) -> io::Result<()> {
    notes.iter().try_for_each(|note| {
        let severity = if note.severity == Severity::Warning { "warning" } else { "note" };
        output.write_all(format!("{prefix}{severity}: {}\n", safe(&note.text)).as_bytes())
    })
}
