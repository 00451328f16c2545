//! `mstx memory`: pools, peaks, leaks and misuse.

use std::process::ExitCode;

use anyhow::{bail, ensure};
use mstx_analysis::StepRule;
use mstx_views::Format;
use mstx_views::memory::{Memory, Rows, why_empty};

use crate::layout::Layout;
use crate::reading::ReadingArgs;
use crate::usage::choices;

#[derive(clap::Args)]
pub struct Args {
    /// Exit with 1 if there is a finding of severity error, and with 2 if there is no pool to check
    #[arg(long)]
    check: bool,
    /// The range or mark that is a step, for leaks by step [default: ProfilerStep#N, step N, step start, step]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    step: Option<String>,
    #[command(flatten)]
    layout: Layout,
    /// For csv: what a row is [default: findings]
    #[arg(long, value_parser = choices([("findings", "", Rows::Findings), ("pools", "", Rows::Pools)]))]
    table: Option<Rows>,
    #[command(flatten)]
    reading: ReadingArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    ensure!(args.table.is_none() || args.layout.format == Format::Csv, "--table needs --format csv");
    let reading = args.reading.open()?;
    let steps = args.step.map(StepRule::named).unwrap_or_default();
    let memory = Memory::read(&reading.input().walk, &steps, args.table.unwrap_or_default());
    if args.check && memory.report.is_empty() {
        let reason = why_empty(&reading.input().walk).text;
        reading.warn(&memory.outcome);
        bail!("nothing to check: {reason}");
    }
    args.layout.print(&reading, &memory.provenance(&reading.input()), &memory)?;
    Ok(ExitCode::from(u8::from(args.check && memory.has_errors())))
}
