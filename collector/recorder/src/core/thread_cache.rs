//! A table from the thread pointer to something of that thread's, read in a few instructions. Calling
//! `pthread_getspecific` instead would add a quarter to the instructions of a call.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

const PLACES: usize = 1024;

/// Threads may share a place, so whoever finds an entry must check whose it is.
static CACHE: [AtomicPtr<()>; PLACES] = [const { AtomicPtr::new(null_mut()) }; PLACES];

/// What this thread or another last put there, or null.
#[inline(always)]
pub fn own_place() -> &'static AtomicPtr<()> {
    &CACHE[((thread_pointer() as u32).wrapping_mul(0x61c8_8647) >> (32 - PLACES.ilog2())) as usize]
}

pub fn clear() {
    let used = CACHE.iter().filter(|place| !place.load(Ordering::Relaxed).is_null());
    used.for_each(|place| place.store(null_mut(), Ordering::Relaxed));
}

/// Never 0, and different for any two live threads.
#[inline(always)]
pub fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: each processor's ELF TLS ABI keeps the thread pointer there, and it is fixed for the thread.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov {}, fs:0", out(reg) pointer, options(pure, nomem, nostack, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mrs {}, tpidr_el0", out(reg) pointer, options(pure, nomem, nostack, preserves_flags));
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        {
            pointer = libc::pthread_self() as usize;
        }
    }
    pointer
}
