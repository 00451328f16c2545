//! The `mstx` command. Each subcommand is a module of `commands`; the other modules are what they share.

mod carried;
mod commands;
mod reading;

use std::process::ExitCode;

use clap::Parser;

/// Records the msTX marks, ranges and memory pools of a program, and answers questions about them.
#[derive(Parser)]
#[command(name = "mstx", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    Cli::parse().command.run().unwrap_or_else(|error| {
        eprintln!("mstx: {error:#}");
        ExitCode::from(2)
    })
}
