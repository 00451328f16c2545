//! How a process that begins one session after another tells its workers which is the latest.
//!
//! It is a System V segment, since that needs neither a descriptor nor a file that outlives the sessions'
//! folders. Forked workers inherit it, and others find its id in their first session's control page.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64, fence};

use mstx_store::{Control, host};

#[repr(C)]
pub struct Leader {
    /// The segment's id, and above it a random number that tells it from a later segment with that id.
    key: AtomicU64,
    /// How many sessions have begun. It selects the latest's folder, while the other is free to be written.
    sessions: AtomicU64,
    folders: [[AtomicU8; libc::PATH_MAX as usize]; 2],
}

impl Leader {
    pub fn create() -> Option<&'static Self> {
        // SAFETY: the segment is new and of the right size. Once marked, it goes with its last process.
        unsafe {
            let id = libc::shmget(libc::IPC_PRIVATE, size_of::<Self>(), 0o600);
            let leader = Self::attach(id);
            libc::shmctl(id, libc::IPC_RMID, std::ptr::null_mut());
            leader.inspect(|leader| leader.key.store((host::nonce() | 1) << 32 | id as u64, Release))
        }
    }

    /// The leader that began this session, if one did and it can be reached.
    pub fn of(control: &Control) -> Option<&'static Self> {
        let key = Some(control.leader().load(Acquire)).filter(|&key| key != 0)?;
        // SAFETY: zeros are a valid `shmid_ds`, the size is checked, and a stranger's segment is not kept.
        unsafe {
            let mut facts: libc::shmid_ds = std::mem::zeroed();
            libc::shmctl(key as i32, libc::IPC_STAT, &raw mut facts);
            let is_alike = facts.shm_segsz == size_of::<Self>() && facts.shm_perm.cuid == libc::geteuid();
            let found = is_alike.then(|| Self::attach(key as i32))??;
            if found.key.load(Acquire) != key {
                libc::shmdt(std::ptr::from_ref(found).cast());
                return None;
            }
            Some(found)
        }
    }

    /// # Safety
    /// The segment, if there is one, is of this type's size.
    unsafe fn attach(id: i32) -> Option<&'static Self> {
        // SAFETY: the kernel chooses an unused address, and any bytes are valid.
        unsafe {
            let start = libc::shmat(id, std::ptr::null(), 0);
            start.cast::<Self>().as_ref().filter(|_| start.addr() != usize::MAX)
        }
    }

    /// Makes this session the latest. Only the leader may, from one thread at a time.
    pub fn announce(&self, folder: &Path, control: &Control) {
        control.leader().store(self.key.load(Relaxed), Release);
        let next = self.sessions() + 1;
        // A worker that sees any of these bytes must also see that its count is out of date.
        fence(Release);
        let bytes = folder.as_os_str().as_bytes().iter().chain(&[0]);
        self.folders[next as usize % 2]
            .iter()
            .zip(bytes)
            .for_each(|(place, &byte)| place.store(byte, Relaxed));
        self.sessions.store(next, Release);
    }

    pub fn sessions(&self) -> u64 {
        self.sessions.load(Acquire)
    }

    /// The count of sessions, and the latest's folder.
    pub fn latest(&self) -> (u64, PathBuf) {
        loop {
            let count = self.sessions();
            let bytes = self.folders[count as usize % 2].iter().map(|byte| byte.load(Relaxed));
            let folder = OsString::from_vec(bytes.take_while(|&byte| byte != 0).collect());
            fence(Acquire);
            if self.sessions() == count {
                return (count, folder.into());
            }
        }
    }
}
