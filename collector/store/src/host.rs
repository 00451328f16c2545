//! Facts about the machine that this code runs on.

use std::fs::File;
use std::io::Read;

use mstx_format::{Nanos, padded};

fn read_clock(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid to write, and these clocks cannot fail.
    unsafe { libc::clock_gettime(clock, &raw mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// `CLOCK_MONOTONIC`, the clock of every trace.
pub fn now() -> Nanos {
    Nanos(read_clock(libc::CLOCK_MONOTONIC))
}

/// The CPU time of the calling thread.
pub(crate) fn cpu_ns() -> u64 {
    read_clock(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// How often the calling thread has had to give up its core.
pub(crate) fn preemptions() -> i64 {
    // SAFETY: all zeros is a valid `rusage`, which is valid to write.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_THREAD, &raw mut usage);
        usage.ru_nivcsw
    }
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

/// Whether the kernel itself trusts the cycle counter to be steady and equal on all cores.
pub fn has_steady_counter() -> bool {
    let source = || read_start::<4>("/sys/devices/system/clocksource/clocksource0/current_clocksource");
    cfg!(target_arch = "aarch64") || (cfg!(target_arch = "x86_64") && source() == *b"tsc\n")
}

/// A number that no other process will choose.
pub fn nonce() -> u64 {
    let mut bytes = [0; 8];
    let _ = rustix::rand::getrandom(&mut bytes, rustix::rand::GetRandomFlags::NONBLOCK);
    // The time makes it distinct even where a sandbox refuses `getrandom`.
    u64::from_le_bytes(bytes) ^ now().0
}
