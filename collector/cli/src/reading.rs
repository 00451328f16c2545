//! What every reading command shares: its paths and filters.

use std::path::PathBuf;

use mstx_analysis::{Filter, Job, Outcome, Progress, Walk};

/// The arguments of every reading command.
#[derive(clap::Args, Default)]
pub struct ReadingArgs {
    /// Trace files, archives or folders
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
}

/// An opened job, and what to read of it.
pub struct Reading {
    pub job: Job,
    pub filter: Filter,
    progress: Progress,
}

impl ReadingArgs {
    pub fn open(&self) -> anyhow::Result<Reading> {
        Ok(Reading { job: Job::open(&self.paths)?, filter: Filter::default(), progress: Progress::default() })
    }
}

impl Reading {
    pub fn walk(&self) -> Walk<'_> {
        Walk { job: &self.job, filter: &self.filter, progress: &self.progress }
    }

    /// Says on standard error whatever makes the result less than the whole truth.
    pub fn warn(&self, outcome: &Outcome) {
        for problem in self.job.problems.iter().chain(&outcome.problems) {
            eprintln!("mstx: warning: {problem}");
        }
    }
}
