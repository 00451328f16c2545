//! Why a run recorded nothing. The launcher knows the options, so it can say more than a report can.

use mstx_store::DomainFilter;

use super::Args;
use crate::launch::Finished;
use crate::recording::TOOL_VARIABLE;

/// The likely cause, and the remedy.
pub fn cause(Finished { session, settings, .. }: &Finished, args: &Args) -> String {
    let counts = session.control().counts();
    let count = |tally: &mstx_format::Tally| tally.get().unwrap_or(0);
    if count(&counts.attached) == 0 {
        return format!(
            "no process made an msTX call. Check that the program is instrumented and built without \
             MSTX_DISABLE, and that {TOOL_VARIABLE} reaches it (sudo, ssh and containers drop it); for PyTorch \
             or MindSpore, add --framework marks"
        );
    }
    if let dropped @ 1.. = count(&counts.dropped) {
        return format!(
            "all {dropped} calls were dropped, since no trace could be written; check with `mstx doctor`"
        );
    }
    let is_filtered = count(&counts.filtered_domains) > 0;
    let causes = [
        (
            is_filtered && matches!(settings.domains, DomainFilter::Include(_)),
            "--mstx-domain-include filtered out every call; its names must be exact, and `default` is one",
        ),
        (
            is_filtered && matches!(settings.domains, DomainFilter::Exclude(_)),
            "--mstx-domain-exclude filtered out every call; exclude fewer domains",
        ),
        (settings.delay_ns.is_some(), "no call came after the --delay; shorten it"),
        (settings.duration_ns.is_some(), "no call came within the --duration; lengthen it"),
        (args.launcher.wait_for_signal, "no call came after --wait-for-signal got a SIGUSR1; send it sooner"),
        (
            settings.start_paused && !args.launcher.wait_for_signal,
            "it stayed paused after --start-paused; run `mstx resume` meanwhile",
        ),
        (settings.capture.is_some(), "no range matched --capture-range; check its exact name and its SKIP"),
    ];
    let causes: Vec<_> = causes.into_iter().filter_map(|(applies, cause)| applies.then_some(cause)).collect();
    if causes.is_empty() {
        return "the program loaded the collector, but made no mark, range or pool call while it was recording".into();
    }
    causes.join(". Or ")
}
