//! One module for each subcommand.

mod collect;
mod export;
mod install_sdk;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a program, and record it and all that it starts
    Collect(collect::Args),
    /// Write a trace in another tool's format
    Export(export::Args),
    /// Install the C and C++ headers, the libraries, and their CMake and pkg-config files
    InstallSdk(install_sdk::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Collect(args) => collect::run(args),
            Self::Export(args) => export::run(args),
            Self::InstallSdk(args) => install_sdk::run(args),
        }
    }
}
