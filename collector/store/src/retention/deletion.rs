//! Deleting segments, or the files of a process that has ended.
//!
//! Deleters take no lock, since one may be stopped while it holds it. Each makes a *draft* of the next carry file,
//! removes all other drafts of it, and only then reads the present one. So a deleter that has been overtaken finds
//! its draft gone when it comes to rename it.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use mstx_format::{Counter, Nanos, TraceHeader};

use super::carry::{Carry, WholeBlock, read_words, whole_blocks};
use super::trim::{Extent, Input, trim};
use crate::segment::SEALED;
use crate::trace_file::read_header;
use crate::{Session, TraceFile, disk, host, index, names};

const MAX_CARRY_BYTES: u64 = 1 << 20;
/// A process's segments go in order, so one that is left is among the last.
const SEGMENTS_PROBED: u64 = 16;

/// One process's files.
struct Victim<'a> {
    session: &'a Session,
    trace: PathBuf,
    file: File,
    header: Box<TraceHeader>,
    progress: &'a dyn Fn(),
}

/// The next carry file, under a name of its own. Dropping it removes it.
struct Draft(PathBuf, File);

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

impl<'a> Victim<'a> {
    fn open(session: &'a Session, process: &str, progress: &'a dyn Fn()) -> io::Result<Self> {
        let trace = session.path(format_args!("{process}.mstx"));
        let file = disk::open_own(&trace, &disk::private())?;
        Ok(Self { session, header: read_header(&file)?, trace, file, progress })
    }

    /// One that a power loss has damaged is begun again. Readers then find its blocks missing, and say so.
    fn carry(&self) -> io::Result<Carry> {
        Carry::read(&self.trace, &self.header.identity)
            .or_else(|error| if is_damage(&error) { Ok(Carry::default()) } else { Err(error) })
    }

    fn draft(&self) -> io::Result<Draft> {
        let (folder, owner) =
            (self.session.path(names::RETENTION), format!("{:016x}-", self.header.identity.nonce));
        let name = format!("{owner}{:016x}.draft", host::nonce());
        let draft = Draft(folder.join(&name), disk::create_private(&folder.join(&name))?);
        names::list_all(&File::open(&folder)?, |other, _| {
            if other.starts_with(&owner) && other != name {
                let _ = fs::remove_file(folder.join(other));
            }
            true
        })?;
        Ok(draft)
    }

    /// Adds blocks to the carry file, whose content was read after `draft` was made.
    fn absorb(&self, draft: Draft, mut carry: Carry, mut blocks: Vec<WholeBlock<'_>>) -> io::Result<()> {
        let identity = &self.header.identity;
        blocks.retain(|(header, _)| !carry.deleted_blocks.contains(header.label.sequence));
        blocks.sort_unstable_by_key(|(header, _)| header.label.sequence);
        blocks.dedup_by_key(|(header, _)| header.label.sequence);
        carry.deleted_blocks.extend(blocks.iter().map(|(header, _)| header.label.sequence));
        carry.deletion.eviction.blocks += blocks.len() as u64;
        let carried = whole_blocks(&carry.body, identity.nonce).into_iter().map(|block| (block, true));
        let all = carried.chain(blocks.into_iter().map(|block| (block, false)));
        let mut inputs: Vec<_> = all.map(|(block, is_carried)| Input { block, is_carried }).collect();
        // Each thread may hold a block of ends whose starts go now, or the other way round.
        let (limit, slot_bytes) = (self.session.limit().bytes().unwrap_or(0), self.file.metadata()?.len());
        let max_bytes = (limit / 16 + slot_bytes).min(limit / 4).min(MAX_CARRY_BYTES) as usize;
        let body = trim(&mut inputs, Extent::Whole { max_bytes }, &mut carry.deletion, self.progress);
        carry.deletion.eviction.last_segment = u64::MAX;

        let (head, path) = (carry.head(identity), names::carry_path(&self.trace));
        // Without space of its own, ext4 would start writing it to the disk when it replaces the last.
        let bytes = (head.len() + 4 * body.len()) as u64;
        let _ = rustix::fs::fallocate(&draft.1, rustix::fs::FallocateFlags::KEEP_SIZE, 0, bytes);
        // The disk's margin does not apply, since this makes room.
        disk::write_at(&draft.1, 0, &[&head, bytemuck::cast_slice(&body)])?;
        let replaced = disk::size(&path);
        fs::rename(&draft.0, path)?;
        self.session.control().usage().add(bytes as i64 - replaced as i64);
        Ok(())
    }
}

fn is_damage(error: &io::Error) -> bool {
    error.kind() == ErrorKind::Other
}

fn remove(session: &Session, path: &Path) -> io::Result<()> {
    let bytes = disk::size(path);
    fs::remove_file(path).map(|()| session.control().usage().add(-(bytes as i64)))
}

/// Deletes segments of one process, and moves what is open in them to its carry file.
pub(super) fn delete_segments(
    session: &Session,
    process: &str,
    paths: &[PathBuf],
    progress: &dyn Fn(),
) -> io::Result<()> {
    match Victim::open(session, process, progress) {
        // Their blocks were counted with their trace file, or cannot be read without it.
        Err(error) if error.kind() == ErrorKind::NotFound || is_damage(&error) => {}
        victim => {
            let victim = victim?;
            let (draft, identity) = (victim.draft()?, &victim.header.identity);
            // A writer that finds its segment sealed after a write repeats the write in another. Some file systems
            // have no modes, and there the writer notices only once the segment is gone.
            let seal_and_read = |path: &PathBuf| {
                let file = disk::open_to_read(path)?;
                let _ = file.set_permissions(Permissions::from_mode(SEALED));
                progress();
                read_words(file)
            };
            let segments: Vec<_> = paths.iter().map(seal_and_read).collect::<io::Result<_>>()?;
            let blocks = segments.iter().flat_map(|segment| whole_blocks(segment, identity.nonce)).collect();
            victim.absorb(draft, victim.carry()?, blocks)?;
        }
    }
    paths.iter().try_for_each(|path| remove(session, path).inspect(|()| progress()))
}

/// Deletes the last files of a process that has ended, and moves their counts to the session's. Returns `false` if
/// it has done only a part, since the process has many threads.
pub(super) fn retire(session: &Session, process: &str, progress: &dyn Fn()) -> io::Result<bool> {
    let victim = Victim::open(session, process, progress)?;
    let Victim { trace, file, header, .. } = &victim;
    let (identity, count) = (&header.identity, |counter| header.status.counter(counter).get().unwrap_or(0));
    let segments = count(Counter::NextSegment);
    let modified =
        |number| names::segment_path(trace, number).metadata().and_then(|file| file.modified()).ok();
    if let Some(time) = (segments.saturating_sub(SEGMENTS_PROBED)..segments).filter_map(modified).max() {
        return file.set_modified(time + Duration::from_micros(1)).map(|()| true);
    }

    let (mut carry, mut slots) = (victim.carry()?, Vec::new());
    index::slot_blocks(file, trace, header, false, &mut slots)?;
    slots.retain(|block| !carry.deleted_blocks.contains(block.header.label.sequence));
    slots.sort_unstable_by_key(|block| block.header.label.sequence);
    // Stores through a mapping hardly touch a file's time, so it may hold newer events than it seems to.
    let is_deferred = |latest: Nanos| {
        let seconds =
            Duration::from_secs(latest.0.saturating_add_signed(identity.wall_offset) / 1_000_000_000);
        let is_newer = file.metadata()?.modified()? < SystemTime::UNIX_EPOCH + seconds;
        let time = SystemTime::UNIX_EPOCH + seconds + Duration::from_secs(1);
        if is_newer { file.set_modified(time).map(|()| true) } else { Ok(false) }
    };
    let (mut words, mut payload, mut taken) = (Vec::new(), Vec::new(), 0);
    for block in &slots {
        if 4 * words.len() as u64 >= session.segment_bytes() {
            break;
        }
        taken += 1;
        if block.read(&mut payload).is_ok() {
            index::push_drained(&mut words, block.header.label, block.header.commit, &payload);
        }
    }
    let blocks = whole_blocks(&words, identity.nonce);
    let (calls, latest) = super::trim::count(blocks.iter().chain(&whole_blocks(&carry.body, identity.nonce)));
    if is_deferred(latest)? {
        return Ok(true);
    }
    if taken < slots.len() {
        let draft = victim.draft()?;
        carry = victim.carry()?;
        return victim.absorb(draft, carry, blocks).map(|()| false);
    }

    // Readers pass over a trace from the moment that it is marked, so no event is counted twice.
    let (mapped, counts, losses) =
        (TraceFile::open(trace.clone())?, session.control().counts(), session.control().losses());
    if mapped.status().counter(Counter::Retirements).add(1) == 0 {
        losses.deleted.add(carry.deletion.eviction.events + calls);
        counts.dropped.add(count(Counter::Dropped));
        losses.drop_causes.absorb(&header.status.drop_causes);
        let wall_ns = latest.max(carry.deletion.eviction.until).0.saturating_add_signed(identity.wall_offset);
        counts
            .deleted_until
            .raise_time(Nanos(wall_ns.saturating_add_signed(-session.control().wall_offset())));
    }
    let _ = remove(session, &names::carry_path(trace));
    remove(session, trace).map(|()| true)
}
