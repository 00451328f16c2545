//! Facts about the machine that this code runs on.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicI64, Ordering};

use mstx_format::{Nanos, padded};

const UNKNOWN_OFFSET: i64 = i64::MIN;

/// What this process's time namespace adds to the monotonic clock.
static NAMESPACE_OFFSET: AtomicI64 = AtomicI64::new(UNKNOWN_OFFSET);

fn read_clock(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid to write, and these clocks cannot fail.
    unsafe { libc::clock_gettime(clock, &raw mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The host's `CLOCK_MONOTONIC`, the clock of every trace. It is the same in every time namespace.
pub fn now() -> Nanos {
    let offset = match NAMESPACE_OFFSET.load(Ordering::Relaxed) {
        UNKNOWN_OFFSET => adopt_time_namespace(),
        offset => offset,
    };
    Nanos(read_clock(libc::CLOCK_MONOTONIC).wrapping_sub(offset as u64))
}

/// Finds the offset that [`now`] takes away. A forked child must call it, since it may be in a new namespace.
#[cold]
pub fn adopt_time_namespace() -> i64 {
    let text = read_start::<64>("/proc/self/timens_offsets");
    let mut numbers = words(&text).skip(1).map(|word| str::from_utf8(word).ok()?.parse::<i64>().ok());
    let listed = numbers.next().flatten().zip(numbers.next().flatten());
    let listed =
        listed.map(|(seconds, nanoseconds)| seconds.wrapping_mul(1_000_000_000).wrapping_add(nanoseconds));
    let known =
        Some(NAMESPACE_OFFSET.load(Ordering::Relaxed)).filter(|&known| known != UNKNOWN_OFFSET).unwrap_or(0);
    // The file describes the namespace that children get, which differs after `unshare`.
    let namespace = |path| std::fs::metadata(path).ok().map(|file| file.ino());
    let is_own = || namespace("/proc/self/ns/time") == namespace("/proc/self/ns/time_for_children");
    let offset = listed.filter(|&listed| listed != known && is_own()).unwrap_or(known);
    NAMESPACE_OFFSET.store(offset, Ordering::Relaxed);
    offset
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte <= b' ').filter(|word| !word.is_empty())
}

/// The CPU time of the calling thread.
pub(crate) fn cpu_ns() -> u64 {
    read_clock(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// What to add to [`now`] to get Unix-epoch nanoseconds.
pub fn wall_offset() -> i64 {
    let sample = |_| {
        let (before, wall, after) = (now(), read_clock(libc::CLOCK_REALTIME), now());
        (after.since(before), wall.wrapping_sub(before.0.midpoint(after.0)) as i64)
    };
    // The tightest of a few samples, in case one is interrupted.
    (0..3).map(sample).min().map_or(0, |(_, offset)| offset)
}

/// The start of a small file, such as one in `/proc`, padded with zeros. All zeros if it cannot be read.
pub fn read_start<const N: usize>(path: &str) -> [u8; N] {
    let mut bytes = [0; N];
    let _ =
        crate::sandbox::check().and_then(|()| File::open(path)).and_then(|mut file| file.read(&mut bytes));
    bytes
}

/// The kernel's boot id.
pub fn boot_id() -> [u8; 40] {
    padded(&read_start::<36>("/proc/sys/kernel/random/boot_id"))
}

/// The host's name.
pub fn name() -> [u8; 64] {
    padded(rustix::system::uname().nodename().to_bytes())
}

/// The cycle counter. Unless [`has_steady_counter`], reading it may be slow or forbidden.
#[inline(always)]
pub fn read_counter() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(target_arch = "aarch64")]
    {
        let ticks;
        // SAFETY: Linux lets every process read the virtual counter.
        unsafe {
            std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nomem, nostack, preserves_flags))
        };
        ticks
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    now().0
}

/// Whether the cycle counter is cheap to read, and the kernel knows of nothing that makes it unsteady or unequal
/// between cores. The recorder still checks it against [`now`] each millisecond.
pub fn has_steady_counter() -> bool {
    if cfg!(target_arch = "aarch64") {
        // The kernel traps it on processors with certain errata.
        return !enters_kernel(|| _ = std::hint::black_box(read_counter()));
    }
    // Whichever source it uses, the kernel stops offering `tsc` once that fails its checks. On Hyper-V it does so
    // unchecked, but the source that it offers there is the counter itself, scaled equally for all cores.
    let offered = read_start::<256>("/sys/devices/system/clocksource/clocksource0/available_clocksource");
    cfg!(target_arch = "x86_64")
        && words(&offered).any(|source| matches!(source, b"tsc" | b"hyperv_clocksource_tsc_page"))
}

/// Whether `work` takes at least half as long as the simplest system call.
fn enters_kernel(work: impl Fn()) -> bool {
    fn least_ns(work: impl Fn()) -> Option<u64> {
        let batch = |_| {
            let start = now();
            (0..64).for_each(|_| work());
            now().since(start)
        };
        (0..4).map(batch).min()
    }
    let system_call = least_ns(|| _ = std::hint::black_box(rustix::process::getppid()));
    least_ns(work) >= system_call.map(|ns| ns / 2)
}

/// A number that no other process will choose.
pub fn nonce() -> u64 {
    let mut bytes = [0; 8];
    let _ = rustix::rand::getrandom(&mut bytes, rustix::rand::GetRandomFlags::NONBLOCK);
    // The time makes it distinct even where a sandbox refuses `getrandom`.
    u64::from_le_bytes(bytes) ^ now().0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trap_is_told_from_a_plain_instruction() {
        assert!(enters_kernel(|| _ = std::hint::black_box(rustix::system::uname())));
        assert!(!enters_kernel(|| _ = std::hint::black_box(0)));
    }
}
