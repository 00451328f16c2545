//! A session's folder, and the budget for what may be written into it.

use std::fs::DirBuilder;
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use mstx_format::{MAX_SLOT_BYTES, MIN_SLOT_BYTES};

use crate::names::SessionFile;
use crate::{Control, Limit, Settings, names, retention};

/// 4 MiB of the largest blocks: a second of calls at a million a second, while the launcher waits for the disk.
const MAX_QUEUED_BLOCKS: u32 = 16;
const MAX_SEGMENT_BYTES: u64 = 1 << 30;
/// Deleting a segment reads it whole, perhaps inside the user's process.
const MAX_DELETABLE_SEGMENT_BYTES: u64 = 16 << 20;

/// One host's part in a session.
#[derive(Debug)]
pub struct Session {
    folder: PathBuf,
    control: Control,
    limit: Limit,
}

impl Session {
    /// Joins the session in `folder`, creating the folder and this host's control file if need be.
    pub fn join(folder: &Path, settings: &Settings) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        // Resolved once, since the program may change its directory.
        let folder = std::path::absolute(folder)?;
        let control = Control::join(&folder.join(format!("{}.control", names::host_key())), settings)?;
        if let Limit::KeepNewest(_) = settings.limit {
            retention::open_lock(&folder)?;
        }
        Ok(Self { folder, control, limit: settings.limit })
    }

    /// Where the files are.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The state shared on this host.
    pub fn control(&self) -> &Control {
        &self.control
    }

    /// The bound on the folder's size.
    pub fn limit(&self) -> Limit {
        self.limit
    }

    /// Whether any process has recorded anything.
    pub fn has_traces(&self) -> bool {
        let mut has_traces = self.control.counts().deleted_until.get().unwrap_or(0) != 0;
        let _ = names::list(&self.folder, |_, name, file| {
            has_traces |= matches!(file, SessionFile::Trace { .. }) && !names::is_launchers(name.as_ref());
        });
        has_traces
    }

    /// The slot size for a busy thread. Under a limit it is smaller, so that slots leave room for segments.
    pub fn busy_slot_bytes(&self) -> usize {
        let share = self.limit.bytes().map_or(u64::MAX, |bytes| bytes / 512);
        1 << share.clamp(MIN_SLOT_BYTES as u64, MAX_SLOT_BYTES as u64).ilog2()
    }

    /// How many of a process's blocks may wait for the launcher.
    pub(crate) fn max_queued_blocks(&self) -> u32 {
        let share = self.limit.bytes().map_or(u64::MAX, |bytes| bytes / 128 / self.busy_slot_bytes() as u64);
        share.min(MAX_QUEUED_BLOCKS.into()) as u32
    }

    /// The size at which to start another file. A limit is kept to within a few of these.
    pub fn segment_bytes(&self) -> u64 {
        self.limit.bytes().map_or(MAX_SEGMENT_BYTES, |bytes| (bytes / 64).min(MAX_DELETABLE_SEGMENT_BYTES))
    }

    /// Takes `bytes` from the budget, deleting old data if the limit says so. Call it before writing them.
    pub fn reserve(&self, bytes: u64) -> io::Result<()> {
        self.recount_before(bytes);
        match self.limit {
            Limit::None => Ok(()),
            _ if self.try_reserve(bytes) => Ok(()),
            Limit::KeepNewest(limit) => retention::make_room(self, bytes, limit),
            Limit::KeepFirst(_) => {
                self.control.set_full();
                Err(ErrorKind::QuotaExceeded.into())
            }
        }
    }

    pub(crate) fn try_reserve(&self, bytes: u64) -> bool {
        let fits = |used: u64| used.checked_add(bytes).filter(|&total| Some(total) <= self.limit.bytes());
        self.control.used_bytes().fetch_update(AcqRel, Acquire, fits).is_ok()
    }

    /// Runs `write` within the budget, and gives the bytes back if it fails.
    pub(crate) fn spend<T>(&self, bytes: u64, write: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        self.reserve(bytes)?;
        write().inspect_err(|_| {
            let _ = self.control.used_bytes().fetch_update(AcqRel, Acquire, |used| used.checked_sub(bytes));
        })
    }

    /// Counts what other hosts, or this one before a reboot, have written: at first, and then once for each
    /// segment's worth.
    fn recount_before(&self, bytes: u64) {
        let (used, step) = (self.control.used_bytes().load(Acquire), self.segment_bytes().max(1));
        if self.limit != Limit::None
            && (used == 0 || used % step + bytes >= step)
            && let Ok(bytes) = retention::folder_bytes(&self.folder)
        {
            self.control.used_bytes().fetch_max(bytes, AcqRel);
        }
    }
}
