//! `mstx export`.

use std::path::PathBuf;
use std::process::ExitCode;

use crate::reading::ReadingArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    reading: ReadingArgs,
    /// The format to write
    #[arg(long, value_parser = ["jsonl"])]
    format: String,
    /// The file to write, or - for standard output
    #[arg(long, short)]
    output: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let reading = args.reading.open()?;
    let outcome = if args.output.as_os_str() == "-" {
        mstx_export::jsonl::write(&reading.walk(), std::io::stdout().lock())?
    } else {
        mstx_export::jsonl::write(&reading.walk(), std::fs::File::create(&args.output)?)?
    };
    reading.warn(&outcome);
    Ok(ExitCode::SUCCESS)
}
