//! Why a result is empty, and what to do about it.

use std::collections::BTreeSet;

use mstx_analysis::Inventory;
use mstx_reader::{Filter, Job, Outcome, Walk};
use mstx_store::{DomainFilter, Settings};

use super::Note;
use crate::wording::{duration, list, plural, quoted};

const NO_CALL: &str = "the program attached, but made no mark, range or pool call while recording was on";

pub(super) fn note(walk: &Walk<'_>, outcome: &Outcome) -> Option<Note> {
    let (job, filter) = (walk.job, walk.filter);
    let totals = outcome.totals(job, filter);
    if totals.marks + totals.ranges + totals.unfinished_ranges > 0 {
        return None;
    }
    let may_want_pools = totals.memory_events > 0 && filter.name.is_none() && filter.min_duration_ns == 0;
    if may_want_pools && filter.domains.is_empty() {
        return None;
    }
    if filter.is_empty() || job.threads.is_empty() {
        return Some(if job.problems.is_empty() && outcome.problems.is_empty() {
            why_empty(job, None)
        } else {
            nothing_recorded("no intact event is left; copy the session again from where it was recorded")
        });
    }
    let (inventory, everything) = Inventory::new(&Walk { filter: &Filter::default(), ..*walk });
    if may_want_pools && inventory.pool_domains.iter().any(|domain| filter.admits_domain(domain)) {
        return None;
    }
    let choices = choices(&inventory, job, filter, &everything);
    Some(Note::warning("no_match", format!("nothing matches the filters; the trace has {choices}")))
}

/// Why a job holds no event: the likely cause, and the remedy. A launcher knows the `settings` that it recorded
/// with, which rule causes out.
pub fn why_empty(job: &Job, settings: Option<&Settings>) -> Note {
    nothing_recorded(&cause(job, settings))
}

fn nothing_recorded(cause: &str) -> Note {
    Note::warning("empty", format!("nothing was recorded: {cause}"))
}

fn cause(job: &Job, settings: Option<&Settings>) -> String {
    if job.unattributed_drops > 0 || job.processes.iter().any(|process| process.dropped_events > 0) {
        return "every event was dropped; make room, raise the size limit, or check with `mstx doctor`"
            .into();
    }
    if job.attached_programs == 0 && job.processes.is_empty() {
        return "no process attached to the collector. Either the program makes no msTX calls (is it built with \
                MSTX_DISABLE?), or it lost MSTX_INJECTION_PATH (sudo, ssh and containers drop it; see `mstx env`), \
                or it is a framework such as torch_npu or MindSpore, which needs --framework marks or memory"
            .into();
    }
    let is_filtered = job.filtered_domains > 0;
    let may_have = |is_set: fn(&Settings) -> bool| settings.is_none_or(is_set);
    let causes = [
        (
            is_filtered && may_have(|settings| matches!(settings.domains, DomainFilter::Include(_))),
            "--mstx-domain-include left out every call (names are exact, and \"default\" is one)",
        ),
        (
            is_filtered && may_have(|settings| matches!(settings.domains, DomainFilter::Exclude(_))),
            "--mstx-domain-exclude left out every call (exclude fewer domains)",
        ),
        (
            may_have(|settings| settings.start_paused),
            "it stayed paused (run `mstx resume`, or after --wait-for-signal send SIGUSR1)",
        ),
        (may_have(|settings| settings.delay_ns.is_some()), "no call came after the --delay (shorten it)"),
        (
            may_have(|settings| settings.duration_ns.is_some()),
            "no call came within the --duration (lengthen it)",
        ),
        (
            may_have(|settings| settings.capture.is_some()),
            "no range matched --capture-range (check its exact name and its SKIP)",
        ),
        (settings.is_none() && !is_filtered, NO_CALL),
    ];
    let causes: Vec<_> = causes.into_iter().filter_map(|(applies, cause)| applies.then_some(cause)).collect();
    if causes.is_empty() { NO_CALL.into() } else { causes.join(", or ") }
}

/// What there is to choose from, for each filter in use.
fn choices(inventory: &Inventory, job: &Job, filter: &Filter, outcome: &Outcome) -> String {
    let texts = |noun: &str, set: &BTreeSet<String>| {
        let shown: Vec<_> = set.iter().take(Inventory::LISTED).map(|text| quoted(text)).collect();
        match set.len() {
            0 => format!("no {noun}"),
            1..=Inventory::LISTED => format!("{noun} {}", shown.join(", ")),
            _ => format!("{noun} {} and more", shown.join(", ")),
        }
    };
    let numbers = |noun: &str, set: BTreeSet<u32>| match set.len() {
        0 => format!("no {noun}"),
        _ => format!("{noun} {}", list(set.iter().map(u32::to_string), Inventory::LISTED)),
    };
    let processes = || job.processes.iter();
    let end = outcome.end(job);
    let totals = outcome.totals(job, &Filter::default());
    let choices = [
        (!filter.domains.is_empty(), texts("domains", &(&inventory.domains | &inventory.pool_domains))),
        (filter.name.is_some(), texts("names", &inventory.names)),
        (!filter.pids.is_empty(), numbers("pids", processes().map(|process| process.pid).collect())),
        (!filter.tids.is_empty(), numbers("tids", job.threads.iter().map(|thread| thread.tid).collect())),
        (
            !filter.ranks.is_empty(),
            numbers("ranks", processes().filter_map(|process| process.rank).collect()),
        ),
        (
            filter.from_ns.or(filter.to_ns).is_some(),
            format!("a length of {}", duration(end.since(job.start))),
        ),
        (
            filter.min_duration_ns > 0,
            format!("{} of up to {}", plural(totals.ranges, "range"), duration(inventory.longest_ns)),
        ),
    ];
    choices.into_iter().filter_map(|(is_used, text)| is_used.then_some(text)).collect::<Vec<_>>().join("; ")
}
