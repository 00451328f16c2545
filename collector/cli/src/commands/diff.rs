//! `mstx diff`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use mstx_analysis::wording::{count, duration, list, quoted};
use mstx_analysis::{Change, Diff, DiffRow, Group, Note, Side};
use mstx_reader::Totals;
use serde::Serialize;

use crate::answer::{Format, Layout, head, write_rest, write_verdict};
use crate::reading::{FilterArgs, NamingArgs, Reading, print_notes, write_notes};
use crate::sheet::Sheet;
use crate::table::Column::{Number, Text};
use crate::table::{Table, domain_cell, name_cell};

const SIDES: [&str; 2] = ["before", "after"];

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

#[derive(Serialize)]
struct Document<'a> {
    before: Totals,
    after: Totals,
    #[serde(flatten)]
    diff: &'a Diff,
    notes: &'a [Note],
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let limit = args.fail_above.as_deref().map(parse_percent).transpose()?;
    let naming = args.naming.naming()?;
    let readings =
        [Reading::open(&[args.before], &args.filters)?, Reading::open(&[args.after], &args.filters)?];
    // One bar counts the work on both.
    readings[1].end_progress();
    let mut walks = readings.each_ref().map(Reading::walk);
    walks[1].progress = walks[0].progress;
    let min_percent = limit.map_or(Diff::MIN_PERCENT, |limit| limit.min(Diff::MIN_PERCENT));
    let diff = Diff::new(&walks, &naming, !args.naming.exact_names, min_percent);

    let notes_of = |side: usize| {
        let notes = readings[side].notes(&diff.outcomes[side]).into_iter();
        notes.map(move |note| about(SIDES[side], note))
    };
    let grouped = Group::note(&diff.groups).map(|note| about("both runs together", note));
    let notes: Vec<_> = notes_of(0).chain(notes_of(1)).chain(grouped).collect();
    let totals = [0, 1].map(|side| diff.outcomes[side].totals(walks[side].job, walks[side].filter));
    readings[0].end_progress();
    mstx_export::write_output(Path::new("-"), &[], |output| match args.layout.format {
        Format::Table => {
            for (side, label) in ["Before:", "After: "].into_iter().enumerate() {
                writeln!(output, "{label} {}", head(walks[side].job, &diff.outcomes[side], &totals[side]))?;
            }
            writeln!(output)?;
            write_table(&diff, args.layout.rows(), output)?;
            if !notes.is_empty() {
                writeln!(output)?;
            }
            write_notes(&notes, "", output)
        }
        Format::Csv => write_csv(&diff, output),
        Format::Json => {
            let document = Document { before: totals[0], after: totals[1], diff: &diff, notes: &notes };
            serde_json::to_writer(&mut *output, &document)?;
            writeln!(output)
        }
    })?;
    if args.layout.format != Format::Table {
        print_notes(&notes);
    }
    limit.map_or(Ok(ExitCode::SUCCESS), |limit| check(&diff, limit))
}

fn about(subject: &str, note: Note) -> Note {
    Note { text: format!("{subject}: {}", note.text), ..note }
}

fn parse_percent(text: &str) -> anyhow::Result<f64> {
    let number = text.strip_suffix('%').unwrap_or(text).parse::<f64>().ok();
    number.filter(|number| number.is_finite() && *number >= 0.0).with_context(|| {
        format!("--fail-above {text:?} is not a percentage; write a number from 0 up, such as 10")
    })
}

fn check(diff: &Diff, limit: f64) -> anyhow::Result<ExitCode> {
    if diff.ranges.iter().all(|row| row.comparison.is_none()) {
        bail!(
            "the runs share no finished range, so --fail-above has nothing to check; check the paths and filters"
        );
    }
    let words = |row: &DiffRow| format!("{} ({})", quoted(&row.name), percent_cell(row));
    let failures = list(diff.slower_than(limit).map(words), 4);
    if failures.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    crate::say(format_args!("slower by more than {limit}%: {failures}"));
    Ok(ExitCode::FAILURE)
}

fn percent_cell(row: &DiffRow) -> String {
    row.comparison.map(|times| format!("{:+.1}%", times.percent)).unwrap_or_default()
}

fn write_table(diff: &Diff, top: usize, output: &mut dyn Write) -> io::Result<()> {
    let numbers = ["Calls", "Before", "After", "Change", "Noise"].map(Number);
    let mut table =
        Table::new(&[&[Text("Range"), Text("Domain")], &numbers[..], &[Text("Verdict")]].concat());
    for row in diff.ranges.iter().take(top) {
        let calls = match [row.before, row.after].map(|side| side.map_or(0, |side| side.count)) {
            [before, after] if before == after => count(after),
            [before, after] => format!("{} to {}", count(before), count(after)),
        };
        let times = match row.comparison {
            Some(times) => [Some(times.before_ns), Some(times.after_ns)],
            None => [row.before, row.after].map(|side| side.map(|side| side.mean_ns)),
        };
        let [before, after] = times.map(|time| time.map(duration).unwrap_or_default());
        let noise = row.comparison.map(|times| format!("±{:.1}%", times.noise_percent)).unwrap_or_default();
        let verdict = match (row.change, row.comparison) {
            (Change::Same, _) => "within noise".to_owned(),
            (change, Some(times)) => format!("{} by {}", <&str>::from(change), times.statistic),
            (change, None) => <&str>::from(change).to_owned(),
        };
        table.row([
            name_cell(&row.name),
            domain_cell(&row.domain),
            calls,
            before,
            after,
            percent_cell(row),
            noise,
            verdict,
        ]);
    }
    table.write(output)?;
    write_rest(diff.ranges.len(), top, output)?;
    write_verdict(&diff.verdict, !diff.ranges.is_empty(), output)
}

fn write_csv(diff: &Diff, output: &mut dyn Write) -> io::Result<()> {
    let sides = SIDES
        .map(|side| ["count", "total_ns", "self_ns", "mean_ns", "p50_ns"].map(|key| format!("{side}_{key}")));
    let header = format!("domain,name,change,statistic,percent,noise_percent,{}", sides.concat().join(","));
    let mut sheet = Sheet::new(output, &header)?;
    for DiffRow { domain, name, change, before, after, comparison } in &diff.ranges {
        let numbers =
            |side: Side| [side.count, side.total_ns, side.self_ns, side.mean_ns, side.p50_ns].map(Some);
        let numbers = [before, after].map(|side| side.map_or([None; 5], numbers));
        let (change, statistic) = (<&str>::from(*change), comparison.map(|times| times.statistic));
        let (percent, noise) = comparison.map(|times| (times.percent, times.noise_percent)).unzip();
        let mut cells: Vec<&dyn crate::sheet::Cell> =
            vec![domain, name, &change, &statistic, &percent, &noise];
        cells.extend(numbers.as_flattened().iter().map(|number| number as &dyn crate::sheet::Cell));
        sheet.row(&cells)?;
    }
    Ok(())
}
