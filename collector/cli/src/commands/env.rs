//! `mstx env`.

mod quoting;

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use mstx_launcher::NewSession;

use self::quoting::Format;
use crate::recording::{LauncherArgs, RecordingArgs};

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    /// The folder in which the session's folder is made (required)
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Who reads the variables
    #[arg(long, default_value = "sh")]
    format: Format,
    #[command(flatten)]
    recording: RecordingArgs,
    #[command(flatten)]
    launcher: LauncherArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if let Some(option) = args.launcher.first_given() {
        anyhow::bail!("{option} needs a launcher; leave it out, or run the program with `mstx collect`");
    }
    // Clap cannot require it, since it may come from the config file.
    let output = args.output.context("--output is required: the folder in which to record")?;
    let new = NewSession::create(&output, args.recording.options()?)?;
    let mut stdout = std::io::stdout();
    let text = args.format.spell(&args.recording.variables(&new.settings)?, stdout.is_terminal())?;
    stdout.write_all(text.as_bytes()).context("cannot print the variables")?;
    new.keep();
    Ok(ExitCode::SUCCESS)
}
