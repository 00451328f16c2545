//! Writing files without harming the process that does it, or the job that shares the disk.

use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, IoSlice, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use memmap2::MmapRaw;
use mstx_format::DropCause;
use rustix::fs::{FallocateFlags, FlockOperation, OFlags};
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
    if is_own(&file.metadata()?) { Ok(file) } else { Err(ErrorKind::PermissionDenied.into()) }
}

pub(crate) fn is_own(file: &Metadata) -> bool {
    let user = rustix::process::geteuid();
    // Root may join a user's session, and network file systems give its files another owner.
    file.is_file() && file.nlink() <= 1 && (file.uid() == user.as_raw() || user.is_root())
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

/// Whether the file is on one of the usual file systems whose operations wait for no server.
pub(crate) fn is_local(file: &File) -> bool {
    use libc::{
        BTRFS_SUPER_MAGIC, EXT4_SUPER_MAGIC, F2FS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, TMPFS_MAGIC,
        XFS_SUPER_MAGIC,
    };
    const ZFS: libc::c_long = 0x2fc1_2fc1;
    let local = [
        EXT4_SUPER_MAGIC,
        XFS_SUPER_MAGIC,
        BTRFS_SUPER_MAGIC,
        F2FS_SUPER_MAGIC,
        ZFS,
        TMPFS_MAGIC,
        OVERLAYFS_SUPER_MAGIC,
    ];
    rustix::fs::fstatfs(file).is_ok_and(|disk| local.contains(&disk.f_type))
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

/// Lengthens the file, and gives it real space so that storing to its mapping cannot raise `SIGBUS`. It never changes
/// what the file holds, since a process and its launcher may both be at it.
pub(crate) fn lengthen(file: &File, from: u64, to: u64) -> io::Result<()> {
    check_margin(file, to - from)?;
    let result = match rustix::fs::fallocate(file, FallocateFlags::empty(), from, to - from) {
        Err(Errno::OPNOTSUPP | Errno::NOSYS | Errno::INVAL | Errno::PERM | Errno::INTR) => {
            append_zeros(file, to - from)
        }
        result => result.map_err(io::Error::from),
    };
    result.inspect_err(discard_signal)
}

fn append_zeros(mut file: &File, bytes: u64) -> io::Result<()> {
    let zeros = vec![0; bytes.min(32 * 1024) as usize];
    rustix::fs::fcntl_setfl(file, OFlags::APPEND)?;
    (0..bytes)
        .step_by(zeros.len())
        .try_for_each(|at| file.write_all(&zeros[..zeros.len().min((bytes - at) as usize)]))
}

/// The size of a file, or 0 if there is none.
pub(crate) fn size(path: &Path) -> u64 {
    path.symlink_metadata().map_or(0, |file| file.len())
}

/// Makes a file of one page that long and gives it space, changing only its last byte.
pub(crate) fn fill_end(file: &File, bytes: u64) -> io::Result<()> {
    file.write_all_at(&[0], bytes - 1).inspect_err(discard_signal)
}

/// Writes the parts at `offset`, in one call where it can.
pub(crate) fn write_at(file: &File, mut offset: u64, parts: &[&[u8]]) -> io::Result<()> {
    let slices: Vec<_> = parts.iter().map(|part| IoSlice::new(part)).collect();
    // SAFETY: `IoSlice` has the layout of `iovec`, and the parts outlive the call.
    let written = unsafe {
        libc::pwritev(file.as_raw_fd(), slices.as_ptr().cast(), slices.len() as _, offset as libc::off_t)
    };
    // After a short or failed write, writing the rest either succeeds or gives the reason.
    let mut written = usize::try_from(written).unwrap_or(0);
    for part in parts {
        let done = written.min(part.len());
        file.write_all_at(&part[done..], offset + done as u64).inspect_err(discard_signal)?;
        (written, offset) = (written - done, offset + part.len() as u64);
    }
    Ok(())
}

/// Appends a line to the log file at `path`, or to standard error.
pub(crate) fn append_line(path: Option<&Path>, line: &str) -> io::Result<()> {
    let result = match path {
        Some(path) => crate::sandbox::check()
            .and_then(|()| open_own(path, private().append(true).create(true)))?
            .write_all(line.as_bytes()),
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

/// Takes the file's `flock`, and returns whether it was free. Fails where the file system has no locks.
pub(crate) fn try_lock(file: &File, exclusive: bool) -> io::Result<bool> {
    let operation = if exclusive {
        FlockOperation::NonBlockingLockExclusive
    } else {
        FlockOperation::NonBlockingLockShared
    };
    match rustix::fs::flock(file, operation) {
        Err(Errno::WOULDBLOCK) => Ok(false),
        result => Ok(result.map(|()| true)?),
    }
}

/// Whether another holds a lock that keeps this kind out.
pub(crate) fn is_locked(file: &File, exclusive: bool) -> io::Result<bool> {
    let is_free = try_lock(file, exclusive)?;
    // Released by name, since a child forked meanwhile would keep it through a close.
    let _ = rustix::fs::flock(file, FlockOperation::Unlock);
    Ok(!is_free)
}

/// What an error of this crate means for the calls that it costs.
pub fn drop_cause(error: &io::Error) -> DropCause {
    match (error.kind(), error.raw_os_error()) {
        (ErrorKind::StorageFull, _) => DropCause::DiskFull,
        (_, Some(errno)) => DropCause::Refused(errno as u16),
        (ErrorKind::QuotaExceeded, None) => DropCause::SizeLimit,
        (crate::sandbox::REFUSAL, None) => DropCause::Sandbox,
        (ErrorKind::OutOfMemory, None) => DropCause::Refused(libc::ENOMEM as u16),
        (ErrorKind::PermissionDenied, None) => DropCause::Refused(libc::EACCES as u16),
        _ => DropCause::Refused(libc::EIO as u16),
    }
}

/// An error with that meaning.
pub(crate) fn error_of(cause: DropCause) -> io::Error {
    match cause {
        DropCause::DiskFull => ErrorKind::StorageFull.into(),
        DropCause::SizeLimit => ErrorKind::QuotaExceeded.into(),
        DropCause::Refused(errno) => io::Error::from_raw_os_error(errno.into()),
        DropCause::Sandbox | DropCause::Reentry => crate::sandbox::REFUSAL.into(),
    }
}
