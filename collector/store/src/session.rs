//! A session's folder, and the budget for what may be written into it.

use std::fmt::Display;
use std::fs::{DirBuilder, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use mstx_format::{MAX_SLOT_BYTES, MIN_SLOT_BYTES};

use crate::names::SessionFile;
use crate::{Control, LauncherKey, Limit, Settings, disk, names, retention, sandbox};

/// A second of calls at a million a second, while the launcher waits for the disk.
const MAX_QUEUED_BYTES: u64 = 4 << 20;
const MAX_SEGMENT_BYTES: u64 = 1 << 30;
/// Deleting a segment decodes it, perhaps inside a call of the user's program.
pub(crate) const MAX_DELETABLE_SEGMENT_BYTES: u64 = 256 << 10;
/// The ranges that a thread's block starts may have to be carried until another thread's block ends them. So
/// under a storage limit a process's threads share this much.
const DELETABLE_BLOCKS_BYTES: u64 = 256 << 10;

/// One host's part in a session.
#[derive(Debug)]
pub struct Session {
    folder: PathBuf,
    /// The folder, held open so that it may be moved, and the path that leads to it then.
    held: Option<(File, PathBuf)>,
    host_key: String,
    control: Control,
    limit: Limit,
    is_local: bool,
    launcher: Option<LauncherKey>,
}

impl Session {
    /// Joins the session in `folder`, creating the folder and this host's control file if need be.
    pub fn join(folder: &Path, settings: &Settings) -> io::Result<Self> {
        sandbox::check()?;
        let launcher = settings.launcher.filter(|_| settings.folder.as_deref() == Some(folder));
        // Resolved once, since the program may change its directory.
        let (folder, host_key) = (std::path::absolute(folder)?, names::host_key());
        let open =
            || disk::open_own(&folder.join(format!("{host_key}.control")), disk::private().create(true));
        let create = || DirBuilder::new().recursive(true).mode(0o700).create(&folder).and_then(|()| open());
        let ask = |error| launcher.and_then(|key| key.request(None, || true).ok()).ok_or(error);
        let file = open().or_else(ask).or_else(|_| create())?;
        let (is_local, control) = (disk::is_local(&file), Control::join(file, settings)?);
        sandbox::note_joined();
        if settings.limit != Limit::None {
            let _ = DirBuilder::new().mode(0o700).create(folder.join(names::RETENTION));
        }
        Ok(Self { folder, held: None, host_key, control, limit: settings.limit, is_local, launcher })
    }

    /// Makes it a launcher's session, which follows its folder if that is moved, and admits those who have `key`.
    pub fn hold(&mut self, key: LauncherKey) {
        let with_path = |folder: File| {
            let path = PathBuf::from(format!("/proc/self/fd/{}", folder.as_raw_fd()));
            path.is_dir().then_some((folder, path))
        };
        (self.held, self.launcher) = (File::open(&self.folder).ok().and_then(with_path), Some(key));
    }

    /// Makes [`folder`](Self::folder) say where a folder that is held is now.
    pub fn locate(&mut self) {
        if let Some(moved) =
            self.held.as_ref().filter(|_| !self.folder.is_dir()).and_then(|held| held.1.read_link().ok())
        {
            self.folder = moved;
        }
    }

    /// Moves the control page to the address of that of `old`, so that a pointer to its gate stays valid.
    pub fn take_address_of(&mut self, old: Self) {
        self.control.take_address_of(old.control);
    }

    /// Where the files are.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The path of one of them.
    pub(crate) fn path(&self, name: impl Display) -> PathBuf {
        self.held.as_ref().map_or(&self.folder, |held| &held.1).join(name.to_string())
    }

    pub(crate) fn is_local(&self) -> bool {
        self.is_local
    }

    pub(crate) fn host_key(&self) -> &str {
        &self.host_key
    }

    pub(crate) fn open_control_file(&self) -> io::Result<File> {
        disk::open_own(&self.path(format_args!("{}.control", self.host_key)), &disk::private())
    }

    pub(crate) fn launcher(&self) -> Option<LauncherKey> {
        self.launcher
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
        let _ = names::list(&self.path(""), |name, file| {
            has_traces |= matches!(file, SessionFile::Trace { .. }) && !names::is_launchers(name.as_ref());
        });
        has_traces
    }

    /// The slot size for one of `threads` that has written so much. It grows with that, so that slots never take
    /// more of the disk than data does. Under a limit it is smaller, so that slots leave room for segments.
    pub(crate) fn slot_bytes(&self, written: u64, threads: u64) -> usize {
        let share = match self.limit {
            Limit::None => u64::MAX,
            Limit::KeepFirst(limit) => limit / 512,
            Limit::KeepNewest(limit) => (limit / 512).min(DELETABLE_BLOCKS_BYTES / threads.max(4)),
        };
        // A power of four, since each size keeps slots of its own.
        1 << ((written / 2).min(share).clamp(MIN_SLOT_BYTES as u64, MAX_SLOT_BYTES as u64).ilog2() & !1)
    }

    /// How much of a process's slots may wait to be drained.
    pub(crate) fn max_queued_bytes(&self) -> u64 {
        self.limit.bytes().map_or(MAX_QUEUED_BYTES, |limit| (limit / 128).min(MAX_QUEUED_BYTES))
    }

    /// The size at which to start another segment.
    pub(crate) fn segment_bytes(&self) -> u64 {
        match self.limit {
            Limit::KeepNewest(limit) => (limit / 64).min(MAX_DELETABLE_SEGMENT_BYTES),
            _ => MAX_SEGMENT_BYTES,
        }
    }

    /// Runs `write` within the budget, deleting old data first if the limit says so. It gives the bytes back if that
    /// fails. `can_be_deleted` tells a segment's bytes from those that stay while their process lives.
    pub(crate) fn spend<T>(
        &self,
        bytes: u64,
        can_be_deleted: bool,
        write: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        retention::reserve(self, bytes, can_be_deleted)?;
        write().inspect_err(|_| self.control.usage().add(-(bytes as i64)))
    }
}
