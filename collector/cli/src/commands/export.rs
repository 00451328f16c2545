//! `mstx export`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use mstx_analysis::StepRule;
use mstx_export::{Export, FORMATS, Format, Table};

use crate::layout::print_notes;
use crate::reading::ReadingArgs;
use crate::usage::choices;

#[derive(clap::Args, Default)]
pub struct Args {
    /// The format to write
    #[arg(long, value_parser = choices(formats().map(|format| (format.name, format.about, format.name.to_owned()))))]
    format: String,
    /// The file or folder to write, or - for standard output
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// For jsonl, csv and parquet: a row for each mark and range, each memory region, or each sample of a counter
    #[arg(long, value_parser = choices(Table::ALL.map(|table| (table.name(), "", table))), default_value = Table::Events.name())]
    table: Table,
    /// For msprof: write only the databases
    #[arg(long)]
    database_only: bool,
    /// For html: the range or mark that is a step [default: the frameworks' names]
    #[arg(long, value_name = "NAME")]
    step: Option<String>,
    #[command(flatten)]
    reading: ReadingArgs,
}

fn formats() -> impl Iterator<Item = &'static Format> {
    FORMATS.iter().chain([&mstx_web::HTML])
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let format = formats()
        .find(|format| format.name == args.format)
        .with_context(|| format!("no format is called {}", args.format))?;
    ensure!(!args.database_only || format.name == "msprof", "--database-only needs --format msprof");
    ensure!(args.step.is_none() || format.name == "html", "--step needs --format html");
    let reading = args.reading.open()?;
    let selection =
        &args.reading.selection(&reading.job, args.step.iter().map(|name| format!("--step={name}")));
    let step_rule = &args.step.map(StepRule::named).unwrap_or_default();
    let export = Export {
        walk: reading.input().walk,
        table: args.table,
        is_database_only: args.database_only,
        selection,
        step_rule,
    };
    if let Some(written) = format.write(&export, &args.output, &args.reading.paths)? {
        reading.warn(&written.outcome);
        if args.table == Table::Regions {
            print_notes(mstx_views::memory::why_no_regions(&export.walk, &written.outcome).as_slice());
        }
        let has_samples = written.outcome.threads.values().any(|thread| thread.counter_samples > 0);
        if args.table == Table::Counters && !has_samples {
            crate::say(
                "warning: the table is empty; the program set no counter, or the filters leave all out",
            );
        }
        if let Some(warning) = written.warning {
            crate::say(format_args!("warning: {warning}"));
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Exports all that `session` holds. For `msprof`, `output` is the folder that gets the `PROF_` folders.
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
