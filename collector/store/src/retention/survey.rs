//! Measuring a session's folder and finding its oldest files, a little at a time.
//!
//! A folder may hold a hundred thousand files, and a process may live for one call. So the state is in a file, where
//! any process of the host takes it up. It is only advice: one that is lost or stale costs another survey.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

use bytemuck::{Pod, Zeroable};
use mstx_format::{checksum, padded, unpadded};
use rustix::fs::AtFlags;

use crate::names::{self, SessionFile};
use crate::session::MAX_DELETABLE_SEGMENT_BYTES;
use crate::trace_file::read_header;
use crate::{Limit, Session, disk, host, liveness};

const MAX_CANDIDATES: u64 = 512;

/// A file that may be deleted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Candidate {
    modified_ns: i64,
    /// File times are coarse, so a segment's number or a process's start decides among equals.
    order: u64,
    bytes: u64,
    name: [u8; 128],
}

impl Candidate {
    pub fn name(&self) -> &str {
        std::str::from_utf8(unpadded(&self.name)).unwrap_or_default()
    }

    /// Whether it has not been written since the survey.
    pub fn is_unchanged(&self, folder: &File) -> bool {
        size_and_time(folder, self.name()).is_some_and(|(_, modified_ns)| modified_ns == self.modified_ns)
    }
}

fn size_and_time(folder: &File, name: &str) -> Option<(u64, i64)> {
    let file = rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
    Some((
        file.st_size as u64,
        file.st_mtime.wrapping_mul(1_000_000_000).wrapping_add(file.st_mtime_nsec as i64),
    ))
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Progress {
    checksum: u32,
    candidates: u32,
    /// Where in the folder a survey goes on, or 0 if none is under way.
    position: u64,
    /// The bytes that it has found so far.
    bytes: u64,
}

/// A host's survey, finished or not.
pub(super) struct Survey {
    file: File,
    progress: Progress,
    /// The oldest last.
    pub candidates: Vec<Candidate>,
}

impl Survey {
    pub fn load(session: &Session) -> io::Result<Self> {
        let path = session.path(format_args!("{}/{}.survey", names::RETENTION, session.host_key()));
        let file = disk::open_own(&path, disk::private().create(true))?;
        let mut progress = Progress::default();
        let _ = file.read_exact_at(bytemuck::bytes_of_mut(&mut progress), 0);
        let mut candidates = bytemuck::zeroed_vec(progress.candidates.min(MAX_CANDIDATES as u32) as usize);
        let _ = file.read_exact_at(bytemuck::cast_slice_mut(&mut candidates), size_of::<Progress>() as u64);
        let mut survey = Self { file, progress, candidates };
        if survey.sealed().checksum != progress.checksum {
            (survey.progress, survey.candidates) = Default::default();
        }
        Ok(survey)
    }

    fn sealed(&self) -> Progress {
        let progress = Progress { checksum: 0, candidates: self.candidates.len() as u32, ..self.progress };
        Progress {
            checksum: checksum(bytemuck::bytes_of(&progress), bytemuck::cast_slice(&self.candidates)),
            ..progress
        }
    }

    pub fn save(&self) -> io::Result<()> {
        disk::write_at(
            &self.file,
            0,
            &[bytemuck::bytes_of(&self.sealed()), bytemuck::cast_slice(&self.candidates)],
        )
    }

    pub fn is_under_way(&self) -> bool {
        self.progress.position != 0
    }

    /// Takes out the segments of `process` that can go with the oldest candidate, from the files that must go to
    /// free `excess` bytes.
    pub fn take_more_segments(&mut self, process: &str, excess: u64) -> Vec<Candidate> {
        let mut bytes = 0;
        let is_wanted = |candidate: &&Candidate| {
            let is_needed = bytes < excess;
            bytes += candidate.bytes;
            is_needed && bytes <= MAX_DELETABLE_SEGMENT_BYTES
        };
        let (wanted, end) =
            (self.candidates.iter().rev().take_while(is_wanted).count(), self.candidates.len());
        let is_its = |candidate: &mut Candidate| matches!(SessionFile::parse(candidate.name()), Some(SessionFile::Segment { process: owner, .. }) if owner == process);
        self.candidates.extract_if(end - wanted.max(1)..end - 1, is_its).collect()
    }

    /// Begins a survey or goes on with it, until it is finished or `may_go_on` says otherwise.
    pub fn advance(&mut self, session: &Session, may_go_on: impl Fn() -> bool) -> io::Result<()> {
        let (mut folder, usage) = (File::open(session.path(""))?, session.control().usage());
        if !self.is_under_way() {
            self.candidates.clear();
            self.progress.bytes = working_bytes(session)?;
        }
        let capacity = match session.limit() {
            // About as many as the smallest files that one survey is to serve for.
            Limit::KeepNewest(limit) => (limit >> 20).clamp(32, MAX_CANDIDATES) as usize,
            _ => 0,
        };
        folder.seek(SeekFrom::Start(std::mem::take(&mut self.progress.position)))?;
        names::list_all(&folder, |name, next_position| {
            if let Some(file) = SessionFile::parse(name)
                && let Some((bytes, modified_ns)) = size_and_time(&folder, name)
            {
                self.progress.bytes += bytes;
                let has_place = self.candidates.len() < capacity
                    || self.candidates.first().is_some_and(|newest| modified_ns <= newest.modified_ns);
                if let Some(order) = has_place.then(|| order_if_deletable(session, name, file)).flatten() {
                    let candidate = Candidate { modified_ns, order, bytes, name: padded(name.as_bytes()) };
                    self.candidates
                        .insert(self.candidates.partition_point(|newer| *newer > candidate), candidate);
                    self.candidates.drain(..self.candidates.len().saturating_sub(capacity));
                }
            }
            self.progress.position = if may_go_on() { 0 } else { next_position };
            !self.is_under_way()
        })?;
        if !self.is_under_way() {
            // With nothing to delete, too high a count would cost events.
            let limit = session.limit().bytes().unwrap_or(0);
            let max_fall = if capacity > 0 && self.candidates.is_empty() { u64::MAX } else { limit / 1024 };
            usage.correct(self.progress.bytes, max_fall, limit / 64);
        }
        Ok(())
    }
}

fn order_if_deletable(session: &Session, name: &str, file: SessionFile<'_>) -> Option<u64> {
    match file {
        SessionFile::Segment { number, .. } => {
            session.path(name).symlink_metadata().is_ok_and(|file| disk::is_own(&file)).then_some(number)
        }
        SessionFile::Trace { .. } => {
            let file = disk::open_to_read(&session.path(name))
                .ok()
                .filter(|file| file.metadata().is_ok_and(|it| disk::is_own(&it)))?;
            let header = read_header(&file).ok()?;
            liveness::has_ended(&file, &header).then_some(header.identity.start.0)
        }
        _ => None,
    }
}

/// The size of the surveys and drafts. It removes the drafts of deleters that were killed.
fn working_bytes(session: &Session) -> io::Result<u64> {
    const ABANDONED_AFTER_NS: i64 = 10_000_000_000;
    let (folder, mut total) = (File::open(session.path(names::RETENTION))?, 0);
    let now_ns = (host::now().0 as i64).saturating_add(host::wall_offset());
    names::list_all(&folder, |name, _| {
        match size_and_time(&folder, name).filter(|_| !name.starts_with('.')) {
            Some((_, modified_ns))
                if name.ends_with(".draft") && now_ns - modified_ns > ABANDONED_AFTER_NS =>
            {
                let _ = rustix::fs::unlinkat(&folder, name, AtFlags::empty());
            }
            file => total += file.map_or(0, |(bytes, _)| bytes),
        }
        true
    })
    .map(|()| total)
}
