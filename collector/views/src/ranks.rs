//! Each name across ranks, and the straggler.

use std::io;

use mstx_analysis::timeline::shorten;
use mstx_analysis::{Evidence, Rank, RankRow, RankTime, Ranks, Straggler};
use mstx_reader::Job;

use crate::Unit::{Count, Domain, Duration, Name, Number, Text};
use crate::output::card_duration;
use crate::request::Document;
use crate::wording::{count, duration, list, only_if, percent, plural, quoted, rank_label};
use crate::{Card, Columns, Format, Note, Printer, Provenance, Report, Request, Tone, View};

pub(crate) const VIEW: View =
    View { name: "ranks", about: "Each name's fastest and slowest rank, and the straggler", read };

fn read(mut request: Request<'_>) -> Document<'_> {
    let walk = request.input.walk;
    let grouped = request.group_names(&walk);
    let ranks = Ranks::new(&walk, &request.naming);
    let remarks = ranks.notes(walk.job).into_iter().chain(grouped);
    (Provenance::new(&request.input, &ranks.outcome, remarks), Box::new(ranks))
}

fn label(rank: &Rank) -> String {
    rank_label(rank.pid, rank.rank)
}

/// Adds the columns of the fastest or the slowest rank.
fn with_extreme<'a>(
    columns: Columns<'a, &'a RankRow>,
    [key, heading, page_heading]: [&'static str; 3],
    of: fn(&RankRow) -> RankTime,
) -> Columns<'a, &'a RankRow> {
    columns
        .field(&format!("{key}_rank"), move |row| of(row).rank.rank)
        .field(&format!("{key}_pid"), move |row| of(row).rank.pid)
        .display(heading, Text, move |row| label(&of(row).rank))
        .column(&format!("{key}_ns"), "Total", Duration, move |row| of(row).total_ns)
        .on_page_as(page_heading)
}

/// The table of names.
pub fn columns<'a>() -> Columns<'a, &'a RankRow> {
    let names = Columns::<&RankRow>::new()
        .column("domain", "Domain", Domain, |row| &row.domain)
        .off_page()
        .column("name", "Range", Name, |row| &row.name)
        .before("domain")
        .on_page_as("Name")
        .column("ranks", "Ranks", Count, |row| row.ranks);
    let first_half = with_extreme(names, ["fastest", "Fastest", "Least"], |row| row.fastest).column(
        "median_ns",
        "Median",
        Duration,
        |row| row.median_ns,
    );
    with_extreme(first_half, ["slowest", "Slowest", "Most"], |row| row.slowest)
        .column("spread_ns", "Spread", Duration, |row| row.spread_ns)
        .display("Of median", Number, |row| percent(row.spread_ns, row.median_ns))
        .field("is_wait", |row| row.is_wait)
        .display("", Text, |row| row.is_wait.then_some("waiting"))
}

impl Report for Ranks {
    fn write(&self, out: &mut Printer<'_>) -> io::Result<()> {
        out.field("verdict", &verdict(self))?;
        out.field("straggler", &self.straggler)?;
        out.field("ranks", &self.ranks)?;
        match out.format {
            Format::Json => out.field("ranges", &self.ranges)?,
            _ => out.table("ranges", &columns(), self.ranges.iter())?,
        }
        out.sentence(&verdict(self))
    }

    fn notes(&self, _: &Job) -> Vec<Note> {
        let text = format!("left out {} with no rank", plural(self.rankless as u64, "process"));
        only_if(self.rankless > 0, vec![Note::info("no_rank", text)])
    }
}

/// The finding, for people. It may hold users' text.
pub fn verdict(Ranks { ranks, straggler, .. }: &Ranks) -> String {
    let noun = if ranks.iter().any(|rank| rank.rank.is_some()) { "rank" } else { "process" };
    match (&ranks[..], straggler) {
        ([], _) => "There are no finished ranges to compare.".to_owned(),
        ([only], _) => format!("Only {} has finished ranges, so there is nothing to compare.", label(only)),
        (_, None) => format!("No {noun} stands out among the {}.", count(ranks.len() as u64)),
        (_, Some(straggler @ Straggler { rank, others, .. })) => {
            let same = only_if(
                !others.is_empty(),
                format!(" The same goes for {}.", list(others.iter().map(label), 4)),
            );
            format!("The straggler is {}: {}.{same}", label(rank), explanation(straggler, noun))
        }
    }
}

fn explanation(straggler: &Straggler, noun: &str) -> String {
    let (name, excess) =
        (quoted(straggler.name.as_deref().unwrap_or_default()), duration(straggler.excess_ns));
    match straggler.evidence {
        Evidence::LateTo(ref wait) => {
            let wait = quoted(wait);
            format!("it comes {excess} late to {wait} in all, and none of the ranges read accounts for that")
        }
        Evidence::ExtraWork => format!("it loses {excess} in {name}, which a typical {noun} does not run"),
        Evidence::Slower { self_ns, has_children, calls: (own, usual) } => {
            let inner = only_if(has_children, " itself, outside its inner ranges");
            let calls = only_if(own != usual, format!(", in {} calls against {}", count(own), count(usual)));
            let (own, typical) = (duration(self_ns), duration(self_ns - straggler.excess_ns));
            format!("it loses {excess} in {name}{inner} ({own} against a typical {noun}'s {typical}{calls})")
        }
    }
}

/// The straggler. Processes with no ranks have no card, since they are often not meant to be alike.
pub fn card(ranks: &Ranks) -> Option<Card> {
    ranks.ranks.first()?.rank?;
    let Some(Straggler { rank, name, excess_ns, others, .. }) = &ranks.straggler else {
        return Some(Card::new("Straggler", "None", verdict(ranks), Tone::Good));
    };
    let place =
        name.as_ref().map_or("outside its ranges".to_owned(), |name| format!("in “{}”", shorten(name)));
    let same =
        only_if(!others.is_empty(), format!(". The same goes for {}", plural(others.len() as u64, "other")));
    let text = format!("Loses {} {place}{same}", card_duration(*excess_ns));
    Some(Card::new("Straggler", label(rank), text, Tone::Warning))
}
