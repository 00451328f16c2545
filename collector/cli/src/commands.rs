//! One module for each subcommand.

mod archive;
mod collect;
mod completions;
mod diff;
mod doctor;
mod env;
mod export;
mod install_sdk;
mod memory;
mod pause;
mod report;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a program, and record it and all that it starts
    Collect(Box<collect::Args>),
    /// Print the variables that make any program record, with no launcher
    Env(Box<env::Args>),
    /// Stop recording in a running session, on this host
    Pause(pause::Args),
    /// Start recording in a running session, on this host
    Resume(pause::Args),
    /// Show where the time went: by name, call path, thread, step or rank
    Report(Box<report::Args>),
    /// Show what got slower or faster between two runs
    Diff(Box<diff::Args>),
    /// Print a shell's completion script
    Completions(completions::Args),
    /// Show memory pools: their peaks, leaks and misuse
    Memory(memory::Args),
    /// Write a trace in another tool's format
    Export(export::Args),
    /// Put a session and its logs into one compressed file, which every reading command accepts
    Archive(archive::Args),
    /// Show what works on this machine, and try recording
    Doctor(doctor::Args),
    /// Install the C and C++ headers, the libraries, and their CMake and pkg-config files
    InstallSdk(install_sdk::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Collect(args) => collect::run(*args),
            Self::Env(args) => env::run(*args),
            Self::Pause(args) => pause::run(args, true),
            Self::Resume(args) => pause::run(args, false),
            Self::Report(args) => report::run(*args),
            Self::Diff(args) => diff::run(*args),
            Self::Completions(args) => completions::run(args),
            Self::Memory(args) => memory::run(args),
            Self::Export(args) => export::run(args),
            Self::Archive(args) => archive::run(args),
            Self::Doctor(args) => doctor::run(args),
            Self::InstallSdk(args) => install_sdk::run(args),
        }
    }
}
