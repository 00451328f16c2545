//! One module for each subcommand.

mod collect;
mod export;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a program, and record it and all that it starts
    Collect(collect::Args),
    /// Write a trace in another tool's format
    Export(export::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Collect(args) => collect::run(args),
            Self::Export(args) => export::run(args),
        }
    }
}
