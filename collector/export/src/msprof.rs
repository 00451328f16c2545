//! The folders that msprof leaves, one for each process, as msprof-analyze reads them.

mod database;
mod events;
mod table;

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use mstx_reader::{Job, Outcome};

use crate::Export;
use crate::folder::Folder;

pub(crate) fn write(export: &Export<'_>, folder: &Folder<'_>) -> io::Result<Outcome> {
    let (walk, rank_ids) = (&export.walk, rank_ids(export.walk.job));
    let write_database = |process: usize| {
        let files = ProcessFolder::new(folder, walk.job, process)?;
        fs::write(files.stage("host/info.json.0"), format!("{{\"rank_id\": {}}}\n", rank_ids[process]))?;
        // SQLite would take a relative path that begins with `file:` for a URI.
        let path = std::path::absolute(files.stage(&format!("msprof_{}.db", files.time)))?;
        database::write(walk, process, rank_ids[process], &path).map_err(io::Error::other)
    };
    let outcome = walk.map_processes(write_database).into_iter().collect::<io::Result<_>>()?;
    if !export.is_database_only {
        let counters = export.counter_tracks_after(&outcome);
        let write_texts = |process| {
            let files = ProcessFolder::new(folder, walk.job, process)?;
            let stage =
                |stem, kind| files.stage(&format!("mindstudio_profiler_output/{stem}_{}.{kind}", files.time));
            table::write(walk, process, &stage("msprof_tx", "csv"))?;
            crate::chrome::write_process(
                walk,
                process,
                &counters,
                &mut File::create(stage("msprof", "json"))?,
            )
        };
        walk.map_processes(write_texts).into_iter().collect::<io::Result<()>>()?;
    }
    Ok(outcome)
}

/// Of folders with one rank id msprof-analyze reads only one. So a rank's first process keeps the rank, and its
/// other processes, like those with none, get numbers past all ranks.
fn rank_ids(job: &Job) -> Vec<u64> {
    let ranks = || job.processes.iter().map(|process| process.rank.map(u64::from));
    let (mut taken, mut spare) = (HashSet::new(), ranks().flatten().max().map_or(0, |last| last + 1)..);
    ranks().filter_map(|rank| rank.filter(|&rank| taken.insert(rank)).or_else(|| spare.next())).collect()
}

/// Its name depends only on the job, so a second export replaces the first.
struct ProcessFolder<'a> {
    parent: &'a Folder<'a>,
    name: PathBuf,
    /// The process's start in UTC, as file names have it.
    time: String,
}

impl<'a> ProcessFolder<'a> {
    fn new(parent: &'a Folder<'a>, job: &Job, index: usize) -> io::Result<Self> {
        let process = &job.processes[index];
        let start = jiff::Timestamp::from_nanosecond(process.start.0.into()).map_err(io::Error::other)?;
        let time = start.strftime("%Y%m%d%H%M%S").to_string();
        let nonce = process.key.rsplit('-').next().unwrap_or_default().to_uppercase();
        let name =
            format!("PROF_{:06}_{time}{:03}_{nonce}", (index + 1) % 1_000_000, start.subsec_millisecond());
        Ok(Self { parent, name: name.into(), time })
    }

    fn stage(&self, place: &str) -> PathBuf {
        self.parent.stage(self.name.join(place))
    }
}
