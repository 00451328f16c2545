//! Why a result is empty, and what to do about it.

use std::collections::BTreeSet;

use mstx_analysis::Inventory;
use mstx_reader::session::Options;
use mstx_reader::{Filter, Job, Outcome, Walk};
use mstx_store::DomainFilter;

use super::Note;
use crate::wording::{duration, list, plural, quoted};

const NO_CALL: &str = "the program attached, but made no mark, range or pool call while recording was on";
const NOT_ATTACHED: &str = "no process attached to the collector. Either the program makes no msTX calls (is it built \
    with MSTX_DISABLE?), or it lost MSTX_INJECTION_PATH (sudo, ssh and containers drop it; see `mstx env`)";
const NO_FRAMEWORK: &str =
    ", or it is a framework such as torch_npu or MindSpore, which needs --framework marks or memory";

pub(super) fn note(walk: &Walk<'_>, outcome: &Outcome) -> Option<Note> {
    let (job, filter) = (walk.job, walk.filter);
    let totals = outcome.totals(job, filter);
    if totals.marks + totals.ranges + totals.unfinished_ranges + totals.counter_samples > 0 {
        return None;
    }
    let may_want_pools = totals.memory_events > 0 && filter.name.is_none() && filter.min_duration_ns == 0;
    if may_want_pools && filter.domains.is_empty() {
        return None;
    }
    if filter.is_empty() || job.threads.is_empty() {
        return Some(if job.problems.is_empty() && outcome.problems.is_empty() {
            why_empty(job)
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

/// Why a job holds no event: the likely cause, and the remedy.
pub fn why_empty(job: &Job) -> Note {
    let (options, left) = (job.options(), job.processes_left_running());
    let has_dropped =
        job.unattributed_drops > 0 || job.processes.iter().any(|process| process.dropped_events > 0);
    let sessions = Sessions { job, options: &options };
    if has_dropped {
        let has_limit = sessions.may_have(|options| options.settings.limit.bytes().is_some());
        let raise = if has_limit { " raise the size limit," } else { "" };
        nothing_recorded(&format!("every event was dropped; make room,{raise} or check with `mstx doctor`"))
    } else if !left.is_empty() {
        let pids = format!(
            "{} {}",
            if left.len() == 1 { "pid" } else { "pids" },
            list(left.iter().map(u32::to_string), 3)
        );
        let so_far: String = sessions.causes().iter().map(|cause| format!(". So far {cause}")).collect();
        let text = format!(
            "no event yet: the program left {pids} running, which can still record here; read the session later \
             with `mstx report`{so_far}"
        );
        Note::warning("empty", text)
    } else if sessions.all_have(|options| options.is_mstx_off) {
        nothing_recorded("msTX was off; turn it on with --mstx=on")
    } else if job.attached_programs == 0 && job.processes.is_empty() {
        let has_framework =
            sessions.all_have(|options| options.has_framework_marks || options.has_framework_memory);
        nothing_recorded(&[NOT_ATTACHED, if has_framework { "" } else { NO_FRAMEWORK }].concat())
    } else {
        let mut causes = sessions.causes();
        if causes.is_empty() || (options.contains(&None) && job.filtered_domains == 0) {
            causes.push(NO_CALL);
        }
        nothing_recorded(&causes.join(", or "))
    }
}

fn nothing_recorded(cause: &str) -> Note {
    Note::warning("empty", format!("nothing was recorded: {cause}"))
}

/// A session that does not know its options may have had any.
struct Sessions<'a> {
    job: &'a Job,
    options: &'a [Option<Options>],
}

impl Sessions<'_> {
    fn may_have(&self, is_set: fn(&Options) -> bool) -> bool {
        self.options.iter().any(|options| options.as_ref().is_none_or(is_set))
    }

    fn all_have(&self, is_set: fn(&Options) -> bool) -> bool {
        self.options.iter().all(|options| options.as_ref().is_some_and(is_set))
    }

    /// The options that may have kept calls out.
    fn causes(&self) -> Vec<&'static str> {
        let (is_filtered, was_resumed) = (self.job.filtered_domains > 0, self.job.was_resumed());
        let stayed_paused = !was_resumed && self.may_have(|options| options.settings.start_paused);
        let causes = [
            (
                is_filtered
                    && self.may_have(|options| matches!(options.settings.domains, DomainFilter::Include(_))),
                "--mstx-domain-include left out every call (names are exact, and \"default\" is one)",
            ),
            (
                is_filtered
                    && self.may_have(|options| matches!(options.settings.domains, DomainFilter::Exclude(_))),
                "--mstx-domain-exclude left out every call (exclude fewer domains)",
            ),
            (
                stayed_paused,
                match self.may_have(|options| options.waits_for_signal) {
                    true => "it stayed paused (run `mstx resume`, or after --wait-for-signal send SIGUSR1)",
                    false => "it stayed paused (run `mstx resume`)",
                },
            ),
            (
                self.may_have(|options| options.settings.delay_ns.is_some()),
                "no call came after the --delay (shorten it)",
            ),
            (
                self.may_have(|options| options.settings.duration_ns.is_some()),
                "no call came within the --duration (lengthen it)",
            ),
            (
                self.may_have(|options| options.settings.capture.is_some()),
                "no range matched --capture-range (check its exact name and its SKIP)",
            ),
        ];
        causes.into_iter().filter_map(|(applies, cause)| applies.then_some(cause)).collect()
    }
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
        (!filter.arguments.is_empty(), texts("arguments", &inventory.arguments)),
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
