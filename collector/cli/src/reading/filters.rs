//! The options that select events.

use anyhow::{anyhow, bail};
use mstx_reader::{Condition, Filter};
use regex::Regex;

use crate::units::parse_duration;

/// Kept as text and parsed by [`filter`](Self::filter), so that a mistake gets a one-line error.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Filters")]
pub struct FilterArgs {
    /// Only this domain; repeat it, or list several with commas
    #[arg(long, value_name = "NAME")]
    domain: Vec<String>,
    /// Only names in which this regular expression is found
    #[arg(long, value_name = "REGEX")]
    name: Option<String>,
    /// Only these process ids
    #[arg(long, value_name = "LIST")]
    pid: Vec<String>,
    /// Only these thread ids
    #[arg(long, value_name = "LIST")]
    tid: Vec<String>,
    /// Only these ranks, such as 0,4-7
    #[arg(long, value_name = "LIST")]
    rank: Vec<String>,
    /// Only from this long after the job's start, such as 1.5s; ranges that reach in are kept whole
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    from: Option<String>,
    /// Only up to this long after the job's start
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    to: Option<String>,
    /// Only ranges at least this long, such as 10us, and no marks
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    min_duration: Option<String>,
    /// Only marks and ranges with such an argument: batch, batch=32, phase!=decode or 'batch>=32'; may be repeated
    #[arg(long, value_name = "CONDITION")]
    arg: Vec<String>,
    /// Align hosts on the first mark with this name, instead of by their wall clocks
    #[arg(long, value_name = "MARK")]
    pub align_on: Option<String>,
}

impl FilterArgs {
    pub fn filter(&self) -> anyhow::Result<Filter> {
        // A domain's own name may hold a comma.
        let domains = self.domain.iter().flat_map(|list| list.split(',').chain([list.as_str()]));
        let filter = Filter {
            domains: domains.map(str::to_owned).collect(),
            name: self.name.as_deref().map(|text| parse_regex("--name", text)).transpose()?,
            pids: numbers("--pid", &self.pid)?,
            tids: numbers("--tid", &self.tid)?,
            ranks: numbers("--rank", &self.rank)?,
            from_ns: time("--from", self.from.as_deref())?,
            to_ns: time("--to", self.to.as_deref())?,
            min_duration_ns: time("--min-duration", self.min_duration.as_deref())?.unwrap_or(0),
            arguments: self.arg.iter().map(|text| condition(text)).collect::<Result<_, _>>()?,
        };
        if filter.from_ns.zip(filter.to_ns).is_some_and(|(from, to)| from > to) {
            bail!("--from is later than --to; both are times since the job's start");
        }
        Ok(filter)
    }

    /// The options as they were given, but for `--from` and `--to`.
    pub(super) fn timeless_words(&self) -> impl Iterator<Item = String> {
        let options = [
            ("domain", self.domain.as_slice()),
            ("name", self.name.as_slice()),
            ("pid", &self.pid),
            ("tid", &self.tid),
            ("rank", &self.rank),
            ("min-duration", self.min_duration.as_slice()),
            ("arg", &self.arg),
            ("align-on", self.align_on.as_slice()),
        ];
        options
            .into_iter()
            .flat_map(|(name, values)| values.iter().map(move |value| format!("--{name}={value}")))
    }
}

/// Compiles the value of `option`, with an error of one line.
pub fn parse_regex(option: &str, text: &str) -> anyhow::Result<Regex> {
    Regex::new(text).map_err(|error| {
        let explanation = error.to_string();
        let cause = explanation.lines().last().unwrap_or_default().trim_start_matches("error: ");
        anyhow!(
            "{option} {text:?} is not a regular expression: {cause}; put \\ before punctuation to match it"
        )
    })
}

fn condition(text: &str) -> anyhow::Result<Condition> {
    Condition::parse(text).map_err(|remedy| anyhow!("--arg {text:?} is not a condition: {remedy}"))
}

fn time(option: &str, text: Option<&str>) -> anyhow::Result<Option<u64>> {
    let parse =
        |text| parse_duration(text).map_err(|remedy| anyhow!("{option} {text:?} is not a time: {remedy}"));
    text.map(parse).transpose()
}

fn numbers(option: &str, lists: &[String]) -> anyhow::Result<Vec<u32>> {
    const MAX_RUN: u32 = 1 << 20;
    let mut numbers = Vec::new();
    for item in lists.iter().flat_map(|list| list.split(',')) {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        match (first.trim().parse::<u32>(), last.trim().parse::<u32>()) {
            (Ok(first), Ok(last)) if first <= last && last - first < MAX_RUN => numbers.extend(first..=last),
            _ => bail!(
                "{option} {item:?} is not a number or a run of up to {MAX_RUN}; write a list such as 0,4-7"
            ),
        }
    }
    Ok(numbers)
}
