//! What changed between two runs.

use std::io;

use mstx_analysis::{Change, Diff, DiffRow, Side};
use mstx_reader::Naming;

use crate::Unit::{Domain, Duration, Name, Number, Text};
use crate::wording::{count, duration, list, plural, quoted};
use crate::{Columns, Format, Input, Note, Printer, Provenance, Report, notes};

/// Compares the run before with the run after. A `limit` for [`failures`] also lowers what counts as a change.
pub fn read<'a>(
    inputs: &[Input<'a>; 2],
    naming: &Naming,
    exact_names: bool,
    limit: Option<f64>,
) -> (Provenance<'a>, Diff) {
    let walks = inputs.map(|input| input.walk);
    let min_percent = limit.map_or(Diff::MIN_PERCENT, |limit| limit.min(Diff::MIN_PERCENT));
    let diff = Diff::new(&walks, naming, !exact_names, min_percent);
    let about = |subject| move |note: Note| Note { text: format!("{subject}: {}", note.text), ..note };
    let notes_of = |side: usize, name| inputs[side].notes(&diff.outcomes[side]).into_iter().map(about(name));
    let grouped = notes::of_groups(&diff.groups).map(about("both runs together"));
    let notes = notes_of(0, "before").chain(notes_of(1, "after")).chain(grouped).collect();
    let [before, after] = &diff.outcomes;
    let runs = [("before", "Before: ", &walks[0], before), ("after", "After:  ", &walks[1], after)];
    (Provenance::of_runs(&runs, notes), diff)
}

fn change(row: &DiffRow) -> Option<String> {
    row.comparison.map(|times| format!("{:+.1}%", times.percent))
}

fn columns<'a>() -> Columns<'a, &'a DiffRow> {
    let mean = |side: Option<Side>| side.map(|side| side.mean_ns);
    let mut columns = Columns::<&DiffRow>::new()
        .column("domain", "Domain", Domain, |row| &row.domain)
        .column("name", "Range", Name, |row| &row.name)
        .before("domain")
        .display("Calls", Number, |row| {
            match [row.before, row.after].map(|side| side.map_or(0, |it| it.count)) {
                [before, after] if before == after => count(after),
                [before, after] => format!("{} to {}", count(before), count(after)),
            }
        })
        .display("Before", Duration, move |row| row.comparison.map(|it| it.before_ns).or(mean(row.before)))
        .display("After", Duration, move |row| row.comparison.map(|it| it.after_ns).or(mean(row.after)))
        .display("Change", Number, |row| change(row))
        .display("Noise", Number, |row| row.comparison.map(|it| format!("±{:.1}%", it.noise_percent)))
        .display("Verdict", Text, |row| match row.comparison.filter(|_| row.change != Change::Same) {
            Some(times) => format!("{} by {}", words(row.change), times.statistic),
            None => words(row.change).to_owned(),
        })
        .field("change", |row| <&str>::from(row.change))
        .field("statistic", |row| row.comparison.map(|it| it.statistic))
        .field("percent", |row| row.comparison.map(|it| it.percent))
        .field("noise_percent", |row| row.comparison.map(|it| it.noise_percent));
    for (run, prefix) in ["before", "after"].into_iter().enumerate() {
        for (at, key) in ["count", "total_ns", "self_ns", "mean_ns", "p50_ns"].into_iter().enumerate() {
            let figure = move |it: Side| [it.count, it.total_ns, it.self_ns, it.mean_ns, it.p50_ns][at];
            columns = columns
                .field(&format!("{prefix}_{key}"), move |row| [row.before, row.after][run].map(figure));
        }
    }
    columns
}

impl Report for Diff {
    fn write(&self, out: &mut Printer<'_>) -> io::Result<()> {
        out.field("verdict", &verdict(self))?;
        match out.format {
            Format::Json => out.field("ranges", &self.ranges)?,
            _ => out.table("ranges", &columns(), self.ranges.iter())?,
        }
        out.sentence(&verdict(self))
    }
}

fn words(change: Change) -> &'static str {
    if change == Change::Same { "within noise" } else { change.into() }
}

fn verdict(diff: &Diff) -> String {
    if diff.ranges.is_empty() {
        return "Neither run has finished ranges to compare.".to_owned();
    }
    let tally = |same: &[DiffRow]| format!("{} {}", same.len(), words(same[0].change));
    let tallies: Vec<_> =
        diff.ranges.chunk_by(|left, right| left.change == right.change).map(tally).collect();
    let mut sentence = format!("Of {}: {}.", plural(diff.ranges.len() as u64, "name"), tallies.join(", "));
    if let Some(DiffRow { name, comparison: Some(times), .. }) = diff.worst() {
        let (name, [before, after]) = (quoted(name), [times.before_ns, times.after_ns].map(duration));
        let change = times.percent;
        sentence += &format!(
            " Of the slower, {name} loses most self time: {before} to {after} a call ({change:+.1}%)."
        );
    }
    sentence
}

/// Names what got slower by more than `limit` percent, if anything did. The error says why that cannot be told.
pub fn failures(diff: &Diff, limit: f64) -> Result<Option<String>, &'static str> {
    if diff.ranges.iter().all(|row| row.comparison.is_none()) {
        return Err(
            "the runs share no finished range, so --fail-above has nothing to check; check the paths and filters",
        );
    }
    let words = |row: &DiffRow| format!("{} ({})", quoted(&row.name), change(row).unwrap_or_default());
    let failures = list(diff.slower_than(limit).map(words), 4);
    Ok((!failures.is_empty()).then(|| format!("slower by more than {limit}%: {failures}")))
}
