//! `mstx report`. Each view is a module.

mod host;
mod open;
mod ranks;
mod steps;
mod summary;
mod threads;
mod tree;

use std::path::Path;
use std::process::ExitCode;

use mstx_analysis::{Group, Naming, Note, StepRule};
use mstx_reader::{Job, Origin};

use crate::answer::{Format, Layout};
use crate::reading::{FilterArgs, NamingArgs, Reading, ReadingArgs};

#[derive(clap::Args)]
pub struct Args {
    /// What to show
    #[arg(long, value_enum, default_value = "summary")]
    view: View,
    #[command(flatten)]
    layout: Layout,
    /// For the summary: the column that orders its ranges
    #[arg(long, value_enum, default_value = "total")]
    sort: summary::Order,
    /// For the steps: the range that is a step, or the mark between steps [default: ProfilerStep#N, step N, step start or step]
    #[arg(long, value_name = "NAME")]
    step: Option<String>,
    #[command(flatten)]
    naming: NamingArgs,
    #[command(flatten)]
    reading: ReadingArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum View {
    /// Statistics for each name
    Summary,
    /// The call tree, with total and self time
    Tree,
    /// What each thread did
    Threads,
    /// Each name's fastest and slowest rank, and the straggler
    Ranks,
    /// Each step's time, and what made the outliers slow
    Steps,
    /// Each thread's unfinished ranges: where a job is stuck, or was when it died
    Open,
    /// CPU, memory, I/O and network, if they were recorded with --host-sys
    Host,
}

/// What every view is given.
struct Request {
    reading: Reading,
    layout: Layout,
    naming: Naming,
    /// Whether nearly unique names are to share a row.
    groups_names: bool,
}

impl Request {
    /// Teaches `naming` which names are nearly unique, if they are to share a row, and says which they are.
    fn group_names(&mut self) -> Option<Note> {
        self.groups_names.then(|| Group::note(&self.naming.group(&self.reading.walk()))).flatten()
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    anyhow::ensure!(args.step.is_none() || matches!(args.view, View::Steps), "--step needs --view steps");
    // A verdict must not depend on the format.
    let has_verdict = matches!(args.view, View::Ranks | View::Steps);
    let groups_names = (has_verdict || args.layout.format == Format::Table) && !args.naming.exact_names;
    let naming = args.naming.naming()?;
    let request = Request { reading: args.reading.open()?, layout: args.layout, naming, groups_names };
    match args.view {
        View::Summary => summary::print(request, args.sort),
        View::Tree => tree::print(request),
        View::Threads => threads::print(&request),
        View::Ranks => ranks::print(request),
        View::Steps => steps::print(request, &args.step.map(StepRule::named).unwrap_or_default()),
        View::Open => open::print(&request),
        View::Host => host::print(&request),
    }?;
    Ok(ExitCode::SUCCESS)
}

/// Prints the top of a session's summary, and its notes, on standard error.
pub fn brief(session: &Path) -> anyhow::Result<()> {
    summary::print_brief(&Reading::open(&[session.to_owned()], &FilterArgs::default())?);
    Ok(())
}

/// The cells that tell threads apart: host, rank, pid and tid. The host is empty if there is only one.
fn origin_cells(job: &Job) -> impl Fn(&Origin<'_>) -> [String; 4] {
    let has_hosts = job.processes.iter().any(|process| process.host != job.processes[0].host);
    move |origin| {
        let host = if has_hosts { origin.host } else { "" };
        let rank = origin.rank.map(|rank| rank.to_string()).unwrap_or_default();
        [host.to_owned(), rank, origin.pid.to_string(), origin.tid.to_string()]
    }
}
