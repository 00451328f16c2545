//! What every reading command shares: its paths and filters, its progress bar and its warnings.

mod filters;
mod naming;
mod newest;
mod progress_bar;

use std::path::PathBuf;
use std::sync::Arc;

pub use filters::{FilterArgs, parse_regex};
use mstx_reader::{Filter, Job, Outcome, Progress, Walk};
use mstx_views::{Input, Note, notes};
pub use naming::NamingArgs;
pub use newest::newest_session;
use progress_bar::ProgressBar;

use crate::layout::print_notes;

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
    filter: Filter,
    alignment: Option<Note>,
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
        let aligned = filters.align_on.as_deref().map_or(Ok(None), |mark| notes::align(&mut job, mark));
        let (alignment, progress) = (aligned.map_err(anyhow::Error::msg)?, Arc::default());
        Ok(Self { job, filter, alignment, bar: ProgressBar::start(&progress), progress })
    }

    pub fn input(&self) -> Input<'_> {
        let walk = Walk::new(&self.job, &self.filter, &self.progress);
        Input { walk, alignment: self.alignment.as_ref() }
    }

    /// Takes the progress bar off the terminal. Call it before printing a result.
    pub fn end_progress(&self) {
        self.bar.end();
    }

    /// Says on standard error whatever makes the result less than the whole truth.
    pub fn warn(&self, outcome: &Outcome) {
        let notes = self.input().notes(outcome);
        self.end_progress();
        print_notes(&notes);
    }
}
