//! `mstx diff`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use mstx_views::diff;

use crate::layout::Layout;
use crate::reading::{FilterArgs, NamingArgs, Reading};

#[derive(clap::Args)]
pub struct Args {
    /// The first run: a trace file, an archive or a folder
    before: PathBuf,
    /// The run to compare with it
    after: PathBuf,
    /// Exit with 1 if a name's calls got slower by more than this, beyond noise
    #[arg(long, value_name = "PERCENT", allow_hyphen_values = true)]
    fail_above: Option<String>,
    #[command(flatten)]
    layout: Layout,
    #[command(flatten)]
    naming: NamingArgs,
    #[command(flatten)]
    filters: FilterArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let limit = args.fail_above.as_deref().map(parse_percent).transpose()?;
    let naming = args.naming.naming()?;
    let readings =
        [Reading::open(&[args.before], &args.filters)?, Reading::open(&[args.after], &args.filters)?];
    // One bar counts the work on both.
    readings[1].end_progress();
    let mut inputs = readings.each_ref().map(Reading::input);
    inputs[1].walk.progress = inputs[0].walk.progress;
    let (provenance, result) = diff::read(&inputs, &naming, args.naming.exact_names(), limit);
    args.layout.print(&readings[0], &provenance, &result)?;
    let failures =
        limit.map_or(Ok(None), |limit| diff::failures(&result, limit)).map_err(anyhow::Error::msg)?;
    failures.iter().for_each(crate::say);
    Ok(ExitCode::from(u8::from(failures.is_some())))
}

fn parse_percent(text: &str) -> anyhow::Result<f64> {
    let number = text.strip_suffix('%').unwrap_or(text).parse::<f64>().ok();
    number.filter(|number| number.is_finite() && *number >= 0.0).with_context(|| {
        format!("--fail-above {text:?} is not a percentage; write a number from 0 up, such as 10")
    })
}
