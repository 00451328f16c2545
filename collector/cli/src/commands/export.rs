//! `mstx export`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::builder::{PossibleValue, PossibleValuesParser};
use mstx_export::{Export, FORMATS, Format};

use crate::reading::ReadingArgs;

#[derive(clap::Args, Default)]
pub struct Args {
    /// The format to write
    #[arg(long, value_parser = format_names())]
    format: String,
    /// The file or folder to write, or - for standard output
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// For msprof: write only the databases
    #[arg(long)]
    database_only: bool,
    #[command(flatten)]
    reading: ReadingArgs,
}

fn format_names() -> PossibleValuesParser {
    PossibleValuesParser::new(FORMATS.iter().map(|format| PossibleValue::new(format.name).help(format.about)))
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let format =
        Format::named(&args.format).with_context(|| format!("no format is called {}", args.format))?;
    let reading = args.reading.open()?;
    let export = Export { walk: reading.walk(), is_database_only: args.database_only };
    if let Some(written) = format.write(&export, &args.output, &args.reading.paths)? {
        reading.warn(&written.outcome);
        if let Some(warning) = written.warning {
            eprintln!("mstx: warning: {warning}");
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Exports all that `session` holds. For `msprof`, `output` is the folder that gets the `PROF_` folders.
#[allow(dead_code)]
pub fn export_session(
    session: &Path,
    format: &str,
    output: &Path,
    database_only: bool,
) -> anyhow::Result<()> {
    let mut args =
        Args { format: format.to_owned(), output: output.to_owned(), database_only, ..Args::default() };
    args.reading.paths.push(session.to_owned());
    run(args).map(drop)
}
