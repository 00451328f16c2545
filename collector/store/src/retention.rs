//! The storage limit: deleting a session's oldest files to make room for new ones.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::atomic::Ordering::Release;
use std::time::{Duration, SystemTime};

use mstx_format::{Counter, padded, unpadded};
use rustix::fs::AtFlags;

use crate::disk::{self, Lock};
use crate::names::{self, SessionFile};
use crate::trace_file::{is_in_use, read_header};
use crate::{Session, carry, index};

/// A caller waits this long for another deleter, and then writes past the limit sooner than lose events.
const LOCK_PATIENCE_MS: u64 = 2000;

/// The most memory that deleting a segment takes, in segments.
const WORKING_SEGMENTS: usize = 64;

/// A file that may be deleted. The name is inline because each allocation in the recorder is a mapping.
struct Candidate {
    modified: (i64, u64),
    bytes: u64,
    name: [u8; 256],
}

pub(crate) fn open_lock(folder: &Path) -> io::Result<File> {
    disk::open_own(&folder.join(names::LOCK), disk::private().create(true))
}

fn survey(folder: &Path, mut found: impl FnMut(Candidate)) -> io::Result<u64> {
    let mut bytes = 0;
    names::list(folder, |folder, name, _| {
        if let Ok(file) = rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
            bytes += file.st_size as u64;
            found(Candidate {
                modified: (file.st_mtime, file.st_mtime_nsec),
                bytes: file.st_size as u64,
                name: padded(name.as_bytes()),
            });
        }
    })?;
    Ok(bytes)
}

pub(crate) fn folder_bytes(folder: &Path) -> io::Result<u64> {
    survey(folder, drop)
}

impl Candidate {
    fn name(&self) -> &str {
        std::str::from_utf8(unpadded(&self.name)).unwrap_or_default()
    }

    fn file(&self) -> Option<SessionFile<'_>> {
        SessionFile::parse(self.name())
    }

    fn segment_owner(&self) -> Option<&str> {
        if let SessionFile::Segment { process, .. } = self.file()? { Some(process) } else { None }
    }

    /// File times are coarse, so numbers decide among a fast writer's segments.
    fn age(&self) -> ((i64, u64), u64) {
        (
            self.modified,
            if let Some(SessionFile::Segment { number, .. }) = self.file() { number } else { u64::MAX },
        )
    }
}

/// Deletes the oldest files until `bytes` more fit, and reserves them.
pub(crate) fn make_room(session: &Session, bytes: u64, limit: u64) -> io::Result<()> {
    // Under `ulimit -v` a failed allocation would abort the program, so ask for the address space first.
    drop(
        memmap2::MmapOptions::new()
            .len(WORKING_SEGMENTS * session.segment_bytes() as usize + (4 << 20))
            .no_reserve_swap()
            .map_anon()?,
    );
    let Some(_lock) = Lock::take(open_lock(session.folder())?, true, LOCK_PATIENCE_MS) else { return Ok(()) };
    while !session.try_reserve(bytes) {
        let mut candidates = Vec::new();
        let used = survey(session.folder(), |candidate| candidates.push(candidate))?;
        // Room for a further segment spares the next caller this work.
        let excess = (used + bytes + session.segment_bytes()).saturating_sub(limit);
        candidates.sort_unstable_by_key(Candidate::age);
        if !delete_oldest(session, &candidates, excess, limit) {
            session.control().used_bytes().store(used, Release);
            return if session.try_reserve(bytes) { Ok(()) } else { Err(ErrorKind::QuotaExceeded.into()) };
        }
    }
    Ok(())
}

/// Deletes about `excess` bytes, all from one survey since a folder may hold very many small files. Returns
/// whether anything changed.
fn delete_oldest(session: &Session, candidates: &[Candidate], mut excess: u64, limit: u64) -> bool {
    let mut owners: Vec<_> = candidates.iter().filter_map(Candidate::segment_owner).collect();
    owners.sort_unstable();
    let mut has_changed = false;
    for candidate in candidates {
        if excess == 0 {
            break;
        }
        let path = || session.folder().join(candidate.name());
        let result = match candidate.file() {
            Some(SessionFile::Usage) => std::fs::remove_file(path()).map(|()| true),
            Some(SessionFile::Segment { process, number }) => delete_segment(&path(), process, number, limit),
            Some(SessionFile::Trace { process }) if owners.binary_search(&process).is_err() => {
                retire(session, &path())
            }
            _ => continue,
        };
        if result.unwrap_or(false) {
            (has_changed, excess) = (true, excess.saturating_sub(candidate.bytes));
            if let Some(Ok(index)) = candidate.segment_owner().map(|owner| owners.binary_search(&owner)) {
                owners.remove(index);
            }
        }
    }
    has_changed
}

fn delete_segment(path: &Path, process: &str, number: u64, limit: u64) -> io::Result<bool> {
    let Some(lock) = Lock::take(disk::open_own(path, &disk::private())?, true, 0) else { return Ok(false) };
    // An empty one is about to get its first block.
    if lock.0.metadata()?.len() == 0 {
        return Ok(false);
    }
    carry::delete_segment(&path.with_file_name(format!("{process}.mstx")), number, limit).map(|()| true)
}

/// Deletes the last files of an ended process, and moves their counts to the session's.
fn retire(session: &Session, path: &Path) -> io::Result<bool> {
    if is_in_use(path) {
        return Ok(false);
    }
    let file = disk::open_own(path, &disk::private())?;
    let header = read_header(&file)?;
    // It may have begun a segment, and ended, since the survey.
    let last_segment = header.status.counter(Counter::NextSegment).get().unwrap_or(0).checked_sub(1);
    if last_segment.is_some_and(|number| names::segment_path(path, number).exists()) {
        return Ok(false);
    }
    let (carry_path, nonce) = (names::carry_path(path), header.identity.nonce);
    let (mut deleted, carried) = carry::read(&carry_path, nonce)?;
    let mut blocks = Vec::new();
    index::slot_blocks(&file, path, &header, false, &mut blocks)?;
    if blocks.iter().any(|block| block.header.state == mstx_format::state::FULL)
        && session.control().has_launcher()
    {
        return Ok(false);
    }
    index::drained_blocks(
        &index::Source::copied(carry_path.clone(), carried),
        carry::START,
        nonce,
        &mut blocks,
    )?;
    let mut payload = Vec::new();
    for block in blocks {
        if block.read(&mut payload).is_ok() {
            carry::count(&block.header, &payload, &mut deleted);
        }
    }
    // Stores through a mapping hardly touch a file's time, so it may hold newer events than it seems to.
    let last_wall_ns = deleted.until.0.saturating_add_signed(header.identity.wall_offset);
    let last_event = SystemTime::UNIX_EPOCH + Duration::from_secs(last_wall_ns / 1_000_000_000);
    if file.metadata()?.modified()? < last_event {
        file.set_modified(last_event + Duration::from_secs(2))?;
        return Ok(true);
    }
    std::fs::remove_file(path)?;
    let counts = session.control().counts();
    counts.dropped.add(deleted.events + header.status.counter(Counter::Dropped).get().unwrap_or(0));
    let until = mstx_format::Nanos(last_wall_ns.saturating_add_signed(-session.control().wall_offset()));
    counts.deleted_until.set_time(counts.deleted_until.time().ok().flatten().unwrap_or_default().max(until));
    let _ = std::fs::remove_file(carry_path);
    Ok(true)
}
