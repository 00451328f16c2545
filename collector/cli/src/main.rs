//! The `mstx` command. Each subcommand is a module of `commands`; the other modules are what they share.

mod commands;
mod layout;
mod msprof;
mod reading;
mod recording;
mod units;
mod usage;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

/// Records the msTX marks, ranges and memory pools of a program, and answers questions about them.
#[derive(Parser)]
#[command(name = "mstx", version, after_help = msprof::HELP)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// Writes one line to standard error, safe for a terminal. That nobody reads it is no error.
fn say(message: impl Display) {
    let line = format!("mstx: {}\n", mstx_views::wording::safe(&message.to_string()));
    let _ = io::stderr().write_all(line.as_bytes());
}

fn is_closed_pipe(cause: &(dyn std::error::Error + 'static)) -> bool {
    cause.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe)
}

fn main() -> ExitCode {
    mstx_launcher::prepare_process();
    match usage::parse(std::env::args_os().collect()).and_then(|cli| cli.command.run()) {
        Ok(status) => status,
        Err(error) if error.chain().any(is_closed_pipe) => ExitCode::SUCCESS,
        Err(error) => {
            say(format_args!("{error:#}"));
            ExitCode::from(error.downcast_ref().map_or(2, mstx_launcher::NotStarted::status))
        }
    }
}
