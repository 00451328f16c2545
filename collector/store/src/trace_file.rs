//! A process's mapped trace file, as its threads and its launcher see it.

mod queue;

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Mutex, OnceLock, PoisonError};

use mstx_format::{
    BlockLabel, Counter, Encoder, Extent, Identity, MAX_EXTENTS, MIN_SLOT_BYTES, Status, TRACE_HEADER_BYTES,
    TraceHeader,
};

use crate::mapping::Mapping;
use crate::sandbox::{self, Opening};
use crate::{Session, Slot, disk, handoff, liveness, names};

/// What a trace file has from the start, for its first thread.
const FIRST_EXTENT: Extent = Extent { slot_bytes: MIN_SLOT_BYTES, slots: 1 };
const FIRST_LENGTH: u64 = (TRACE_HEADER_BYTES + MIN_SLOT_BYTES) as u64;

/// The header, and the extents mapped so far.
#[derive(Debug)]
pub struct TraceFile {
    path: PathBuf,
    header: Mapping,
    extents: Box<[OnceLock<(Extent, Mapping)>]>,
    growth: Mutex<()>,
    threads: AtomicU64,
    held_bytes: AtomicU64,
    is_registered: AtomicBool,
    hides_from_children: bool,
}

fn path_of(session: &Session, identity: &Identity) -> PathBuf {
    session.path(format_args!("{}.mstx", names::process_key(identity)))
}

impl TraceFile {
    /// Creates the file of this process, or has the launcher do so. `hides_from_children` keeps forked children from
    /// inheriting its mapping, and so its lock.
    pub fn create(session: &Session, identity: Identity, hides_from_children: bool) -> io::Result<Self> {
        let (path, opening) = (path_of(session, &identity), sandbox::opening());
        let ask = |error: io::Error| {
            let key = session.launcher().filter(|_| error.kind() != ErrorKind::QuotaExceeded);
            key.and_then(|key| key.request(Some(&identity), || session.control().has_launcher()).ok())
                .ok_or(error)
        };
        let file = sandbox::check().and_then(|()| Self::create_file(session, &identity)).or_else(ask)?;
        // On overlayfs a lock goes with the last descriptor, which a child that is about to `exec` may have for now.
        let is_overlay =
            rustix::fs::fstatfs(&file).is_ok_and(|disk| disk.f_type == libc::OVERLAYFS_SUPER_MAGIC);
        let may_keep_lock = disk::try_lock(&file, true).unwrap_or(false) && !is_overlay;
        let map = || {
            let trace = Self::map(&file, path.clone(), hides_from_children)?;
            let first =
                Mapping::new(&file, TRACE_HEADER_BYTES as u64, FIRST_EXTENT.bytes(), hides_from_children)?;
            trace.add_extent(0, FIRST_EXTENT, first);
            Ok(trace)
        };
        let trace = map().inspect_err(|_: &io::Error| {
            if opening != Opening::Unsafe && std::fs::remove_file(&path).is_ok() {
                session.control().usage().add(-(FIRST_LENGTH as i64));
            }
        })?;
        drop(file);
        let is_locked = sandbox::check().and_then(|()| disk::is_locked(&disk::open_to_read(&path)?, false));
        trace.status().counter(Counter::KeepsLock).set((may_keep_lock && is_locked.unwrap_or(false)).into());
        trace.note_pid_namespace();
        trace.status().draining.granted_length.store(FIRST_LENGTH, Relaxed);
        Ok(trace)
    }

    /// Creates the file of a process that cannot. If it `shares_pids` with us, we know its namespace for it.
    pub(crate) fn create_for(session: &Session, identity: &Identity, shares_pids: bool) -> io::Result<File> {
        let file = Self::create_file(session, identity)?;
        if shares_pids {
            Self::map(&file, PathBuf::new(), false)?.note_pid_namespace();
        }
        Ok(file)
    }

    fn note_pid_namespace(&self) {
        if let namespace @ 1.. = liveness::pid_namespace() {
            self.status().counter(Counter::PidNamespace).set(namespace);
        }
    }

    fn create_file(session: &Session, identity: &Identity) -> io::Result<File> {
        // It gets its name once whole, so that a kill never leaves a trace with no header.
        let (path, draft) = (path_of(session, identity), path_of(session, identity).with_extension("new"));
        session.spend(FIRST_LENGTH, false, || {
            let file = disk::create_private(&draft)?;
            let header = bytemuck::bytes_of(&identity.sealed()).to_vec();
            // Renamed before it is mapped: valgrind aborts on adjacent mappings of one file under two names.
            let result = (disk::write_at(&file, 0, &[&header]))
                .and_then(|()| disk::lengthen(&file, header.len() as u64, FIRST_LENGTH))
                .and_then(|()| std::fs::rename(&draft, &path));
            result.map(|()| file).inspect_err(|_| drop(std::fs::remove_file(&draft)))
        })
    }

    /// Maps another process's file.
    pub(crate) fn open(path: PathBuf) -> io::Result<Self> {
        let file = disk::open_own(&path, &disk::private())?;
        read_header(&file)?;
        Self::map(&file, path, false)
    }

    fn map(file: &File, path: PathBuf, hides_from_children: bool) -> io::Result<Self> {
        Ok(Self {
            path,
            header: Mapping::new(file, 0, TRACE_HEADER_BYTES, hides_from_children)?,
            extents: (0..MAX_EXTENTS).map(|_| OnceLock::new()).collect(),
            growth: Mutex::new(()),
            threads: AtomicU64::new(0),
            held_bytes: AtomicU64::new(0),
            is_registered: AtomicBool::new(false),
            hides_from_children,
        })
    }

    /// Where the file is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn header(&self) -> &TraceHeader {
        // SAFETY: the mapping is aligned and long enough, and all that changes in it is atomic.
        unsafe { self.header.start().cast().as_ref() }
    }

    /// Who the process is.
    pub fn identity(&self) -> &Identity {
        &self.header().identity
    }

    /// Its counters.
    pub fn status(&self) -> &Status {
        &self.header().status
    }

    /// The most threads that have had a slot at once.
    pub(crate) fn threads(&self) -> u64 {
        self.threads.load(Relaxed)
    }

    pub(crate) fn count_thread(&self) {
        self.threads.fetch_add(1, Relaxed);
    }

    fn mapped(&self) -> impl Iterator<Item = &(Extent, Mapping)> {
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
            // SAFETY: the slot is inside a mapping that lives as long as `self`, at a multiple of 4,096.
            (0..extent.slots).filter_map(move |slot| unsafe {
                Slot::acquire(map.start().add(slot * extent.slot_bytes), extent.slot_bytes, acquire)
            })
        })
    }

    /// Takes a free slot of this size, the first in the file since it is the likeliest to be warm.
    pub(crate) fn claim(&self, session: &Session, bytes: usize) -> io::Result<Slot<'_>> {
        loop {
            let (index, offset) = self.mapped_end();
            match self.acquire(Some(bytes), handoff::claim).next() {
                Some(slot) => return Ok(slot),
                None => self.grow(session, index, offset, bytes)?,
            }
        }
    }

    /// Adds the extent with this index and offset, unless another thread does.
    fn grow(&self, session: &Session, index: usize, offset: u64, slot_bytes: usize) -> io::Result<()> {
        let place = self.extents.get(index).ok_or(ErrorKind::OutOfMemory)?;
        let alike = self.mapped().take(index).filter(|(extent, _)| extent.slot_bytes == slot_bytes);
        let extent =
            Extent { slot_bytes, slots: 1 + alike.map(|(extent, _)| extent.slots).sum::<usize>() / 4 };
        let (length, draining) = (offset + extent.bytes() as u64, &self.status().draining);
        // Mapped last: with large pages, qemu cuts a mapping at the end of its file.
        let by_path = || {
            Mapping::new(&self.lengthen(session, length)?, offset, extent.bytes(), self.hides_from_children)
        };
        let by_launcher = || {
            draining.wanted_length.fetch_max(length, AcqRel);
            let (_, last) = self.mapped().nth(index.checked_sub(1)?)?;
            (draining.granted_length.load(Acquire) >= length).then(|| last.continued(extent.bytes()))
        };
        let map = self.by_path_or_launcher(session, by_path, by_launcher)?;
        // The slow part is done outside the lock, so that no thread waits for another's disk or launcher.
        let _growing = self.growth.lock().unwrap_or_else(PoisonError::into_inner);
        if place.get().is_none() {
            self.add_extent(index, extent, map);
        }
        Ok(())
    }

    fn add_extent(&self, index: usize, extent: Extent, map: Mapping) {
        self.status().set_extent(index, extent);
        let _ = self.extents[index].set((extent, map));
    }

    /// Opens the file, and makes sure that `length` of it has space on the disk.
    pub(crate) fn lengthen(&self, session: &Session, length: u64) -> io::Result<File> {
        let (file, granted) =
            (disk::open_own(&self.path, &disk::private())?, &self.status().draining.granted_length);
        let from = granted.load(Acquire);
        if from < length {
            session.spend(length - from, false, || disk::lengthen(&file, from, length))?;
            // Another may have paid for some of it meanwhile.
            let overlap = granted.fetch_max(length, AcqRel).min(length) - from;
            session.control().usage().add(-(overlap as i64));
        }
        Ok(file)
    }

    /// The index and offset of the first extent that is not mapped.
    fn mapped_end(&self) -> (usize, u64) {
        let start = (0, TRACE_HEADER_BYTES as u64);
        self.mapped().fold(start, |(index, offset), (extent, _)| (index + 1, offset + extent.bytes() as u64))
    }

    /// Maps what another process has added to its file.
    fn map_new_extents(&self) -> io::Result<()> {
        loop {
            let (index, offset) = self.mapped_end();
            let Ok(Some(extent)) = self.status().extent(index) else { return Ok(()) };
            let file = disk::open_own(&self.path, &disk::private())?;
            if file.metadata()?.len() < offset + extent.bytes() as u64 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            let _ = self.extents[index].set((extent, Mapping::new(&file, offset, extent.bytes(), false)?));
        }
    }

    /// Starts a block in `slot`. The label's sequence number is filled in here.
    pub(crate) fn begin(&self, slot: &mut Slot<'_>, encoder: &mut Encoder, mut label: BlockLabel) {
        label.sequence = self.status().counter(Counter::NextBlock).add(1);
        encoder.begin(&label);
        slot.begin(label.sealed(self.identity().nonce), encoder.commit());
        self.status().counter(Counter::Blocks).add(1);
    }
}

/// A copy of a trace file's header, checked.
pub(crate) fn read_header(file: &File) -> io::Result<Box<TraceHeader>> {
    let mut bytes = vec![0; file.metadata()?.len().min(TRACE_HEADER_BYTES as u64) as usize];
    file.read_exact_at(&mut bytes, 0)?;
    Identity::parse(&bytes).map_err(io::Error::other)?;
    // SAFETY: `parse` checked the length, and a header is all integers.
    Ok(Box::new(unsafe { bytes.as_ptr().cast::<TraceHeader>().read_unaligned() }))
}
