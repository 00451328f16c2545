//! A shared mapping of part of a file, which can be continued without the file.

use std::fs::File;
use std::io;
use std::ptr::{NonNull, null_mut};

use rustix::mm::{self, Advice, MapFlags, MremapFlags, ProtFlags};

const READ_WRITE: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);

/// From libc, which has it at hand. rustix would open a file for it on kernels before 6.4.
fn page_bytes() -> usize {
    // SAFETY: it takes no pointer.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Unmapped when dropped.
#[derive(Debug)]
pub(crate) struct Mapping {
    /// The first page, the bytes in it before the part wanted, and all the bytes mapped.
    pages: NonNull<u8>,
    lead: usize,
    bytes: usize,
}

// SAFETY: it hands out only raw pointers.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// `hides_from_children` keeps a forked child from inheriting it, and so the file's lock.
    pub fn new(file: &File, offset: u64, bytes: usize, hides_from_children: bool) -> io::Result<Self> {
        let lead = offset as usize % page_bytes();
        // SAFETY: the kernel chooses an unused address, and the advice is about that mapping alone.
        unsafe {
            let pages =
                mm::mmap(null_mut(), lead + bytes, READ_WRITE, MapFlags::SHARED, file, offset - lead as u64)?;
            if hides_from_children {
                let _ = mm::madvise(pages, lead + bytes, Advice::LinuxDontFork);
            }
            Self::of(pages.cast(), lead, lead + bytes)
        }
    }

    fn of(pages: *mut u8, lead: usize, bytes: usize) -> io::Result<Self> {
        Ok(Self { pages: NonNull::new(pages).ok_or(io::ErrorKind::OutOfMemory)?, lead, bytes })
    }

    /// Maps the next `bytes` of the same file, with no descriptor.
    pub fn continued(&self, bytes: usize) -> io::Result<Self> {
        let last_page = (self.bytes - 1) / page_bytes() * page_bytes();
        let lead = self.bytes - last_page;
        // SAFETY: with an old size of 0 the kernel leaves a shared mapping as it is, and makes a second one from the
        // same place in the file, at an unused address.
        let pages = unsafe {
            mm::mremap(self.pages.as_ptr().add(last_page).cast(), 0, lead + bytes, MremapFlags::MAYMOVE)
        }?;
        Self::of(pages.cast(), lead, lead + bytes)
    }

    /// Where the part that was wanted starts.
    pub fn start(&self) -> NonNull<u8> {
        // SAFETY: the lead is inside the mapping.
        unsafe { self.pages.add(self.lead) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the pages are the mapping's own, and whatever points into them borrows its owner.
        let _ = unsafe { mm::munmap(self.pages.as_ptr().cast(), self.bytes) };
    }
}
