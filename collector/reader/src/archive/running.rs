//! Which processes still ran when they were archived. That can be found out only where they run.

use std::collections::HashMap;
use std::path::Path;

use mstx_format::Nanos;
use mstx_store::{Liveness, ProcessSnapshot};

/// Has a line for each of them: its nonce, and the time up to which its copy is complete, or 0.
pub(super) const NAME: &str = "running.txt";

pub(super) fn describe(processes: &[ProcessSnapshot]) -> String {
    let line = |process: &ProcessSnapshot| {
        format!("{:016x} {}\n", process.identity.nonce, process.complete_until.unwrap_or_default().0)
    };
    processes.iter().filter(|process| process.liveness == Liveness::Running).map(line).collect()
}

/// Marks the processes of an unpacked folder as they were.
pub(crate) fn restore(folder: &Path, processes: &mut [ProcessSnapshot]) {
    let path = folder.join(NAME);
    let is_plausible =
        path.metadata().is_ok_and(|file| file.is_file() && file.len() <= 64 * super::MAX_ENTRIES);
    let Some(Ok(text)) = is_plausible.then(|| std::fs::read_to_string(path)) else { return };
    let parse = |line: &str| {
        let (nonce, until) = line.split_once(' ')?;
        Some((u64::from_str_radix(nonce, 16).ok()?, until.parse().ok()?))
    };
    let running: HashMap<u64, u64> = text.lines().filter_map(parse).collect();
    for process in processes {
        if let Some(&until) = running.get(&process.identity.nonce) {
            (process.liveness, process.complete_until) =
                (Liveness::Running, (until != 0).then_some(Nanos(until)));
        }
    }
}
