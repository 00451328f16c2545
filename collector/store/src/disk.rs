//! Writing files without harming the process that does it, or the job that shares the disk.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, IoSlice, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use memmap2::MmapRaw;
use rustix::fs::{FallocateFlags, FlockOperation};
use rustix::io::Errno;

const MAX_MARGIN_BYTES: u64 = 1 << 30;

/// Options for a file that only its owner may use. `O_NONBLOCK` keeps a planted FIFO from hanging the open.
pub(crate) fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true).mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    options
}

/// Creates a file that did not exist, private to its owner.
pub fn create_private(path: &Path) -> io::Result<File> {
    private().create_new(true).open(path)
}

/// Opens a file to write, and refuses one that somebody else put in its place.
pub(crate) fn open_own(path: &Path, options: &OpenOptions) -> io::Result<File> {
    let file = options.open(path)?;
    let metadata = file.metadata()?;
    let user = rustix::process::geteuid();
    // Root may join a user's session, and network file systems give its files another owner.
    if metadata.is_file() && metadata.nlink() <= 1 && (metadata.uid() == user.as_raw() || user.is_root()) {
        Ok(file)
    } else {
        Err(ErrorKind::PermissionDenied.into())
    }
}

/// Opens a file to read, and refuses a FIFO or a device with a trace's name, which could hang the reader.
pub(crate) fn open_to_read(path: &Path) -> io::Result<File> {
    let file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a regular file")) }
}

/// The system's words for this are "no such device".
pub(crate) fn explain_mapping(error: io::Error) -> io::Error {
    match error.raw_os_error() {
        Some(libc::ENODEV) => {
            io::Error::new(ErrorKind::Unsupported, "its file system has no shared mappings")
        }
        _ => error,
    }
}

/// Puts zeroed memory in the place of a file's mapping. That frees its pages and its lock, and yet a late
/// access is harmless.
pub(crate) fn let_go(map: &MmapRaw) {
    let (protection, flags) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED);
    // SAFETY: the pages are the mapping's own, which starts on a page, and zeros are valid in all that we map.
    unsafe {
        let lead = map.as_ptr().addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
        libc::mmap(map.as_mut_ptr().sub(lead).cast(), lead + map.len(), protection, flags, -1, 0);
    }
}

/// Fails unless `bytes` more leave the job 5% of the disk or 1 GiB, whichever is less.
pub fn check_margin(file: &File, bytes: u64) -> io::Result<()> {
    let Ok(disk) = rustix::fs::fstatvfs(file) else { return Ok(()) };
    let (total, free) =
        (disk.f_blocks.saturating_mul(disk.f_frsize), disk.f_bavail.saturating_mul(disk.f_frsize));
    // Some file systems report no size at all.
    if total == 0 || free >= bytes + (total / 20).min(MAX_MARGIN_BYTES) {
        Ok(())
    } else {
        Err(ErrorKind::StorageFull.into())
    }
}

/// Gives a range of the file real space, so that storing to its mapping cannot raise `SIGBUS`.
pub(crate) fn allocate(file: &File, offset: u64, bytes: u64) -> io::Result<()> {
    check_margin(file, bytes)?;
    let result = match rustix::fs::fallocate(file, FallocateFlags::empty(), offset, bytes) {
        Err(Errno::OPNOTSUPP | Errno::NOSYS | Errno::INVAL | Errno::PERM | Errno::INTR) => {
            write_zeros(file, offset, offset + bytes)
        }
        result => result.map_err(io::Error::from),
    };
    result.inspect_err(discard_signal).inspect_err(|_| drop(file.set_len(offset)))
}

fn write_zeros(file: &File, start: u64, end: u64) -> io::Result<()> {
    let zeros = vec![0; (end - start).min(32 * 1024) as usize];
    (start..end)
        .step_by(zeros.len())
        .try_for_each(|at| file.write_all_at(&zeros[..zeros.len().min((end - at) as usize)], at))
}

/// Makes a file of one page that long and gives it space, changing only its last byte.
pub(crate) fn fill_end(file: &File, bytes: u64) -> io::Result<()> {
    file.write_all_at(&[0], bytes - 1).inspect_err(discard_signal)
}

/// Writes both parts at `offset`, in one call where it can, or else leaves the file as it was.
pub(crate) fn append_at(file: &File, offset: u64, head: &[u8], body: &[u8]) -> io::Result<()> {
    check_margin(file, (head.len() + body.len()) as u64)?;
    let parts = [IoSlice::new(head), IoSlice::new(body)];
    // SAFETY: `IoSlice` has the layout of `iovec`, and both parts outlive the call.
    let written = unsafe { libc::pwritev(file.as_raw_fd(), parts.as_ptr().cast(), 2, offset as libc::off_t) };
    // After a short or failed write, writing the rest either succeeds or gives the reason.
    let written = usize::try_from(written).unwrap_or(0);
    let (of_head, of_body) = (written.min(head.len()), written.saturating_sub(head.len()));
    file.write_all_at(&head[of_head..], offset + of_head as u64)
        .and_then(|()| file.write_all_at(&body[of_body..], offset + (head.len() + of_body) as u64))
        .inspect_err(discard_signal)
        .inspect_err(|_| drop(file.set_len(offset)))
}

/// Appends a line to the log file at `path`, or to standard error.
pub(crate) fn append_line(path: Option<&Path>, line: &str) -> io::Result<()> {
    let result = match path {
        Some(path) => open_own(path, private().append(true).create(true))?.write_all(line.as_bytes()),
        None => {
            // SAFETY: the descriptor is only borrowed. `io::stderr` takes a lock that a fork may leave held.
            let mut stderr = std::mem::ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) });
            stderr.write_all(line.as_bytes())
        }
    };
    result.inspect_err(discard_signal)
}

/// Takes back the signal that the kernel raised along with this error. Callers block signals while they write.
fn discard_signal(error: &io::Error) {
    let signal = match error.raw_os_error() {
        Some(libc::EFBIG) => libc::SIGXFSZ,
        Some(libc::EPIPE) => libc::SIGPIPE,
        _ => return,
    };
    // SAFETY: all zeros is a valid `sigset_t` and `timespec`, and the pointers are to live locals.
    unsafe {
        let (mut signals, no_wait) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigemptyset(&raw mut signals);
        libc::sigaddset(&raw mut signals, signal);
        libc::sigtimedwait(&raw const signals, std::ptr::null_mut(), &raw const no_wait);
    }
}

/// An advisory lock. It is released by name, since a child forked meanwhile would keep it through a close.
pub(crate) struct Lock(pub File);

impl Lock {
    /// Tries for up to `patience_ms`, since the holder may be stopped. Where the file system has no locks
    /// it succeeds.
    pub fn take(file: File, exclusive: bool, patience_ms: u64) -> Option<Self> {
        let deadline = crate::host::now().plus(patience_ms * 1_000_000);
        while is_locked(&file, exclusive) {
            if crate::host::now() >= deadline {
                return None;
            }
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
        Some(Self(file))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = rustix::fs::flock(&self.0, FlockOperation::Unlock);
    }
}

/// Takes the lock, unless somebody else holds it.
pub(crate) fn is_locked(file: &File, exclusive: bool) -> bool {
    let operation = if exclusive {
        FlockOperation::NonBlockingLockExclusive
    } else {
        FlockOperation::NonBlockingLockShared
    };
    rustix::fs::flock(file, operation) == Err(Errno::WOULDBLOCK)
}
