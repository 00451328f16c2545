//! `mstx report`.

use std::path::Path;
use std::process::ExitCode;

use mstx_analysis::StepRule;
use mstx_views::{Format, Request, VIEWS, View, summary};

use crate::layout::Layout;
use crate::reading::{FilterArgs, NamingArgs, Reading, ReadingArgs};
use crate::usage::choices;

const BRIEF_ROWS: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// What to show
    #[arg(long, value_parser = choices(VIEWS.iter().map(|view| (view.name, view.about, view))), default_value = VIEWS[0].name)]
    view: &'static View,
    #[command(flatten)]
    layout: Layout,
    /// For the summary: the column that orders its ranges
    #[arg(long, value_parser = choices(summary::ORDERS.map(|(name, order)| (name, "", order))), default_value = "total")]
    sort: summary::Order,
    /// For the steps: the range that is a step, or the mark between steps [default: ProfilerStep#N, step N, step start or step]
    #[arg(long, value_name = "NAME")]
    step: Option<String>,
    #[command(flatten)]
    naming: NamingArgs,
    #[command(flatten)]
    reading: ReadingArgs,
}

pub fn run(Args { view, layout, sort: order, step, naming, reading }: Args) -> anyhow::Result<ExitCode> {
    anyhow::ensure!(step.is_none() || view.name == "steps", "--step needs --view steps");
    let (exact_names, naming) = (naming.exact_names(), naming.naming()?);
    let (reading, step_rule) = (reading.open()?, &step.map(StepRule::named).unwrap_or_default());
    let request = Request {
        input: reading.input(),
        naming,
        exact_names,
        format: layout.format,
        top: layout.top(),
        order,
        step_rule,
    };
    let (provenance, report) = (view.read)(request);
    layout.print(&reading, &provenance, &*report)?;
    Ok(ExitCode::SUCCESS)
}

/// Prints the top of a session's summary, and its notes, on standard error.
pub fn brief(session: &Path) -> anyhow::Result<()> {
    let reading = Reading::open(&[session.to_owned()], &FilterArgs::default())?;
    let (provenance, summary) = summary::read_bounded(&reading.input());
    reading.end_progress();
    // That nobody reads standard error is no error.
    let _ = provenance.write(&summary, Format::Table, BRIEF_ROWS, &mut std::io::stderr());
    Ok(())
}
