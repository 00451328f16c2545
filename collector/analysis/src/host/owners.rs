//! Which recorded process a sampled one is, given that pids repeat.

use std::collections::HashMap;

use mstx_reader::Job;
use mstx_reader::launcher::Launcher;

/// A sampled process's pid and time of birth.
pub(super) type ProcessKey = (u32, u64);

/// The recorded processes of one launcher.
pub(super) struct Owners {
    indexes: HashMap<ProcessKey, usize>,
    /// The host's, moved as its processes were if the job has been aligned.
    pub wall_offset: i64,
}

impl Owners {
    /// A recorded process is the sampled one with its pid that was born last before its first call.
    pub fn find(job: &Job, launcher: &Launcher) -> Self {
        let mut wall_offset = launcher.wall_offset;
        let mut births = HashMap::<u32, Vec<(usize, Option<u64>)>>::new();
        for (index, process) in job.processes.iter().enumerate() {
            if launcher.is_beside(process) {
                wall_offset = process.wall_offset;
                births.entry(process.pid).or_default().push((index, None));
            }
        }
        if !births.is_empty() {
            // Damage is reported by the second reading.
            launcher.read_samples(|sample| {
                for sampled in &sample.processes {
                    for (index, born) in births.get_mut(&sampled.pid).into_iter().flatten() {
                        let process = &job.processes[*index];
                        if sampled.born.wrapping_add_signed(process.wall_offset) <= process.start.0 {
                            *born = (*born).max(Some(sampled.born));
                        }
                    }
                }
            });
        }
        // After an `exec` one process has several traces. The last is the program that does the work.
        let mut found: Vec<_> = (births.into_iter())
            .flat_map(|(pid, list)| {
                list.into_iter().filter_map(move |(index, born)| Some(((pid, born?), index)))
            })
            .collect();
        found.sort_by_key(|&(_, index)| job.processes[index].start);
        Self { indexes: found.into_iter().collect(), wall_offset }
    }

    /// An index into [`Job::processes`].
    pub fn of(&self, key: ProcessKey) -> Option<usize> {
        self.indexes.get(&key).copied()
    }
}
