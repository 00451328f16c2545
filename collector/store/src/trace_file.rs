//! A process's mapped trace file, as its threads and its launcher see it.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, OnceLock, PoisonError};

use memmap2::{Advice, MmapOptions, MmapRaw};
use mstx_format::{
    BlockLabel, Counter, Encoder, Extent, Identity, MAX_EXTENTS, Status, TRACE_HEADER_BYTES, TraceHeader,
};

use crate::{Session, Slot, disk, handoff, names};

/// The header, and the extents mapped so far.
#[derive(Debug)]
pub struct TraceFile {
    path: PathBuf,
    header: MmapRaw,
    extents: Box<[OnceLock<(Extent, MmapRaw)>]>,
    growth: Mutex<()>,
    is_registered: AtomicBool,
    hides_from_children: bool,
}

impl TraceFile {
    /// Creates the file of this process. It is locked for as long as it is mapped, which tells readers that
    /// the process runs; `hides_from_children` keeps forked children from inheriting mapping and lock.
    pub fn create(session: &Session, identity: Identity, hides_from_children: bool) -> io::Result<Self> {
        let path = session.folder().join(format!("{}.mstx", names::process_key(&identity)));
        // It gets its name once whole, so that a kill never leaves a trace with no header.
        let draft = path.with_extension("new");
        let create = || {
            let file = disk::create_private(&draft)?;
            disk::is_locked(&file, true);
            disk::allocate(&file, 0, TRACE_HEADER_BYTES as u64)?;
            disk::append_at(&file, 0, bytemuck::bytes_of(&identity.sealed()), &[])?;
            // Renamed before it is mapped: valgrind aborts on adjacent mappings of one file under two names.
            std::fs::rename(&draft, &path)?;
            Self::map(&file, path.clone(), hides_from_children)
                .inspect_err(|_| drop(std::fs::remove_file(&path)))
        };
        session.spend(TRACE_HEADER_BYTES as u64, create).inspect_err(|_| drop(std::fs::remove_file(&draft)))
    }

    /// Maps another process's file, to drain it.
    pub(crate) fn open(path: PathBuf) -> io::Result<Self> {
        let file = disk::open_own(&path, &disk::private())?;
        read_header(&file)?;
        Self::map(&file, path, false)
    }

    fn map(file: &File, path: PathBuf, hides_from_children: bool) -> io::Result<Self> {
        Ok(Self {
            path,
            header: map_range(file, 0, TRACE_HEADER_BYTES, hides_from_children)?,
            extents: (0..MAX_EXTENTS).map(|_| OnceLock::new()).collect(),
            growth: Mutex::new(()),
            is_registered: AtomicBool::new(false),
            hides_from_children,
        })
    }

    /// Leaves the file for good. What is written afterwards goes nowhere.
    ///
    /// # Safety
    /// No payload of its slots is borrowed.
    pub unsafe fn let_go(&self) {
        self.mapped().map(|(_, map)| map).chain([&self.header]).for_each(disk::let_go);
    }

    /// Where the file is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn header(&self) -> &TraceHeader {
        // SAFETY: the mapping is aligned and long enough, and all that changes in it is atomic.
        unsafe { &*self.header.as_ptr().cast() }
    }

    /// Who the process is.
    pub fn identity(&self) -> &Identity {
        &self.header().identity
    }

    /// Its counters.
    pub fn status(&self) -> &Status {
        &self.header().status
    }

    fn mapped(&self) -> impl Iterator<Item = &(Extent, MmapRaw)> {
        self.extents.iter().map_while(OnceLock::get)
    }

    fn acquire(
        &self,
        bytes: Option<usize>,
        acquire: fn(&AtomicU32) -> bool,
    ) -> impl Iterator<Item = Slot<'_>> {
        let extents =
            self.mapped().filter(move |(extent, _)| bytes.is_none_or(|bytes| bytes == extent.slot_bytes));
        extents.flat_map(move |(extent, map)| {
            (0..extent.slots).filter_map(move |slot| {
                let start = NonNull::new(map.as_mut_ptr().wrapping_add(slot * extent.slot_bytes))?;
                // SAFETY: the slot is inside a mapping that lives as long as `self`, at a multiple of 4,096.
                unsafe { Slot::acquire(start, extent.slot_bytes, acquire) }
            })
        })
    }

    /// Takes a free slot of this size, the first in the file since it is the likeliest to be warm.
    pub fn claim(&self, session: &Session, bytes: usize) -> io::Result<Slot<'_>> {
        let find = || self.acquire(Some(bytes), handoff::claim).next();
        if let Some(slot) = find() {
            return Ok(slot);
        }
        let _growing = self.growth.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            match find() {
                Some(slot) => return Ok(slot),
                None => self.grow(session, bytes)?,
            }
        }
    }

    fn grow(&self, session: &Session, slot_bytes: usize) -> io::Result<()> {
        let (index, offset) = self.mapped_end();
        let place = self.extents.get(index).ok_or(ErrorKind::OutOfMemory)?;
        let alike = self.mapped().filter(|(extent, _)| extent.slot_bytes == slot_bytes);
        let extent =
            Extent { slot_bytes, slots: 1 + alike.map(|(extent, _)| extent.slots).sum::<usize>() / 4 };
        let map = session.spend(extent.bytes() as u64, || {
            let file = disk::open_own(&self.path, &disk::private())?;
            // Mapped last: with large pages, qemu cuts a mapping at the end of its file.
            disk::allocate(&file, offset, extent.bytes() as u64)?;
            map_range(&file, offset, extent.bytes(), self.hides_from_children)
                .inspect_err(|_| drop(file.set_len(offset)))
        })?;
        self.status().set_extent(index, extent);
        let _ = place.set((extent, map));
        Ok(())
    }

    /// The index and offset of the first extent that is not mapped.
    fn mapped_end(&self) -> (usize, u64) {
        let start = (0, TRACE_HEADER_BYTES as u64);
        self.mapped().fold(start, |(index, offset), (extent, _)| (index + 1, offset + extent.bytes() as u64))
    }

    /// Starts a block in `slot`. The label's sequence number is filled in here.
    pub fn begin(&self, slot: &mut Slot<'_>, encoder: &mut Encoder, mut label: BlockLabel) {
        label.sequence = self.status().counter(Counter::NextBlock).add(1);
        encoder.begin(&label);
        slot.begin(label.sealed(self.identity().nonce), encoder.commit());
        self.status().counter(Counter::Blocks).add(1);
    }

    /// Whether a launcher will take another block. If it is behind or dead, callers drain their own.
    pub fn can_submit(&self, session: &Session) -> bool {
        session.control().has_launcher() && self.status().queued.load(Acquire) < session.max_queued_blocks()
    }

    /// Leaves a block to the launcher.
    pub fn submit(&self, session: &Session, slot: Slot<'_>) {
        self.status().queued.fetch_add(1, AcqRel);
        handoff::submit(slot.state());
        if !self.is_registered.swap(true, AcqRel) {
            session.control().registrations().fetch_add(1, Release);
        }
        session.control().ring();
    }

    /// The blocks left to the launcher, which alone may call this.
    pub(crate) fn submitted(&self) -> io::Result<impl Iterator<Item = Slot<'_>>> {
        loop {
            let (index, offset) = self.mapped_end();
            let Ok(Some(extent)) = self.status().extent(index) else { break };
            let file = disk::open_own(&self.path, &disk::private())?;
            if file.metadata()?.len() < offset + extent.bytes() as u64 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            let _ = self.extents[index].set((extent, map_range(&file, offset, extent.bytes(), false)?));
        }
        Ok(self.acquire(None, handoff::is_submitted))
    }
}

fn map_range(file: &File, offset: u64, bytes: usize, hides_from_children: bool) -> io::Result<MmapRaw> {
    // memmap2 rounds the offset down to a page, whatever size pages are.
    let map = MmapOptions::new().offset(offset).len(bytes).map_raw(file)?;
    if hides_from_children {
        let _ = map.advise(Advice::DontFork);
    }
    Ok(map)
}

/// A copy of a trace file's header, checked.
pub(crate) fn read_header(file: &File) -> io::Result<Box<TraceHeader>> {
    let mut bytes = vec![0; file.metadata()?.len().min(TRACE_HEADER_BYTES as u64) as usize];
    file.read_exact_at(&mut bytes, 0)?;
    Identity::parse(&bytes).map_err(io::Error::other)?;
    // SAFETY: `parse` checked the length, and a header is all integers.
    Ok(Box::new(unsafe { bytes.as_ptr().cast::<TraceHeader>().read_unaligned() }))
}

/// Whether the process that created the file still has it mapped.
pub(crate) fn is_in_use(path: &Path) -> bool {
    disk::open_to_read(path).is_ok_and(|file| disk::Lock::take(file, false, 0).is_none())
}
