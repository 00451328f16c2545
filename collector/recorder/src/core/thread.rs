//! A writer with its owning thread, and the guard through which that thread uses it.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicU64, AtomicUsize, compiler_fence};

use mstx_format::Nanos;
use mstx_store::host;

use super::clock::Ticks;
use super::thread_cache::{own_place, thread_pointer};
use super::writer::Writer;

/// A call with a departed thread's address and id, but later than this, comes from a new thread.
const MAX_DEPARTURE_NS: u64 = 1_000_000_000;

/// A frame further up than this may be on another stack, such as a coroutine's.
const MAX_JUMP_BYTES: usize = 64 * 1024;

const UNCACHED: usize = 0;

/// Who the calling thread is, known without a system call. It cannot pass to another thread.
#[derive(Clone, Copy)]
pub struct Caller {
    address: usize,
    /// Derived from the thread's id.
    cpu_clock: libc::clockid_t,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Caller {
    pub fn current() -> Self {
        let mut cpu_clock = 0;
        // SAFETY: the thread is the caller, and `cpu_clock` is valid to write.
        let address = unsafe {
            libc::pthread_getcpuclockid(libc::pthread_self(), &raw mut cpu_clock);
            libc::pthread_self() as usize
        };
        Self { address, cpu_clock, stays_on_its_thread: PhantomData }
    }

    pub fn hash(self) -> usize {
        self.address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40
    }
}

/// The stack pointer where a call came in.
#[derive(Clone, Copy)]
pub struct Frame(usize);

impl Frame {
    #[inline(always)]
    pub fn here() -> Self {
        let pointer;
        // SAFETY: it only reads a register.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags));
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack, preserves_flags));
            // No frame is then taken to have ended.
            #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
            {
                pointer = 1;
            }
        }
        Self(pointer)
    }

    /// Whether a signal handler has jumped out of that call. Whatever interrupts a call runs deeper in the same
    /// stack, or on the signal stack.
    #[cold]
    fn outlives(self, earlier: Self) -> bool {
        // SAFETY: zeros are a valid `stack_t`. Only asking cannot fail, so it leaves `errno` alone.
        let stack = unsafe {
            let mut stack: libc::stack_t = std::mem::zeroed();
            libc::sigaltstack(ptr::null(), &raw mut stack);
            stack
        };
        let is_on_signal_stack = |frame: Self| frame.0.wrapping_sub(stack.ss_sp.addr()) < stack.ss_size;
        match (is_on_signal_stack(earlier), is_on_signal_stack(self)) {
            (true, false) => true,
            (false, true) => false,
            _ => self.0 != 1 && self.0.wrapping_sub(earlier.0) < MAX_JUMP_BYTES,
        }
    }
}

/// It starts as zeros, and is zeros again in a forked child.
#[repr(C, align(128))]
pub struct Thread {
    /// The [`Frame`] of the call that uses the writer, and otherwise `idle_state`.
    state: AtomicUsize,
    /// The owner's thread pointer if it may come here through the thread cache, or else [`UNCACHED`].
    idle_state: AtomicUsize,
    writer: UnsafeCell<Writer>,
    pub next: AtomicPtr<Thread>,
    /// The owner. Changing it takes the writer. 0 means that it is in no list.
    pub tid: AtomicI32,
    address: AtomicUsize,
    cpu_clock: AtomicI32,
    pub departed_at: AtomicU64,
}

impl Thread {
    pub fn has_address_of(&self, caller: Caller) -> bool {
        self.address.load(Relaxed) == caller.address
    }

    pub fn is_owned_by(&self, caller: Caller) -> bool {
        self.has_address_of(caller) && self.cpu_clock.load(Relaxed) == caller.cpu_clock
    }

    /// The same for a thread that was not found by its key, and so may have departed.
    pub fn is_still_owned_by(&self, caller: Caller) -> bool {
        let departed_at = Nanos(self.departed_at.load(Relaxed));
        self.is_owned_by(caller) && (departed_at.0 == 0 || host::now().since(departed_at) < MAX_DEPARTURE_NS)
    }

    /// # Safety
    /// The last owner is dead, and the caller has claimed `tid`.
    pub unsafe fn give_to(&self, owner: Option<Caller>) {
        self.departed_at.store(0, Relaxed);
        self.cpu_clock.store(owner.map_or(0, |owner| owner.cpu_clock), Relaxed);
        self.address.store(owner.map_or(0, |owner| owner.address), Relaxed);
        // The last owner may have stayed cached, or jumped out of a signal handler that interrupted a call.
        self.idle_state.store(UNCACHED, Relaxed);
        self.state.store(UNCACHED, Relaxed);
    }
}

/// The owner's use of its writer. It keeps out the owner's signal handlers and wrappers; no other thread comes.
pub struct WriterGuard {
    thread: &'static Thread,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl WriterGuard {
    /// The caller's writer if it is in the thread cache and not in use, and the cycle counter.
    #[inline(always)]
    pub fn cached(frame: Frame) -> Option<(Self, Ticks)> {
        // A store just before the counter is read would cost a twentieth of the call.
        Self::cached_after(frame, Ticks::now)
    }

    /// The same with no counter.
    #[inline(always)]
    pub fn cached_untimed(frame: Frame) -> Option<Self> {
        Self::cached_after(frame, || ()).map(|(writer, ())| writer)
    }

    #[inline(always)]
    fn cached_after<T>(frame: Frame, read: impl FnOnce() -> T) -> Option<(Self, T)> {
        // SAFETY: only threads are put in the cache, and they are never freed.
        let found = unsafe { own_place().load(Acquire).cast::<Thread>().as_ref() }?;
        (found.state.load(Relaxed) == thread_pointer()).then(|| {
            let reading = read();
            // SAFETY: a thread pointer is there only while that thread owns it and is not using it.
            (unsafe { Self::enter(found, frame) }, reading)
        })
    }

    /// `None` unless the caller owns `thread`, and has not interrupted one of its own calls.
    pub fn lock(thread: &'static Thread, caller: Caller, frame: Frame) -> Option<Self> {
        let state = thread.state.load(Relaxed);
        let is_idle = state == thread.idle_state.load(Relaxed);
        if !thread.is_owned_by(caller) || !(is_idle || frame.outlives(Frame(state))) {
            return None;
        }
        // SAFETY: the caller is the owner, and any earlier guard is gone with its stack frame.
        let mut writer = unsafe { Self::enter(thread, frame) };
        if !is_idle {
            writer.recover();
        }
        Some(writer)
    }

    /// # Safety
    /// The caller owns `thread`, and has no guard of it.
    #[inline(always)]
    unsafe fn enter(thread: &'static Thread, frame: Frame) -> Self {
        thread.state.store(frame.0, Relaxed);
        compiler_fence(SeqCst);
        Self { thread, stays_on_its_thread: PhantomData }
    }

    /// Lets later calls find the writer through the thread cache, if its key's destructor has yet to run and so
    /// will stop that. `keyed` is what the key points to.
    pub fn update_cache(&self, keyed: *const Thread) {
        let is_cached = ptr::eq(keyed, self.thread) && self.thread.departed_at.load(Relaxed) == 0;
        self.thread.idle_state.store(if is_cached { thread_pointer() } else { UNCACHED }, Relaxed);
        let entry = ptr::from_ref(self.thread).cast_mut().cast();
        if is_cached && own_place().load(Relaxed) != entry {
            own_place().store(entry, Release);
        }
    }
}

impl Deref for WriterGuard {
    type Target = Writer;

    fn deref(&self) -> &Writer {
        // SAFETY: there is one guard at a time. Zeros are a valid writer.
        unsafe { &*self.thread.writer.get() }
    }
}

impl DerefMut for WriterGuard {
    fn deref_mut(&mut self) -> &mut Writer {
        // SAFETY: as above.
        unsafe { &mut *self.thread.writer.get() }
    }
}

impl Drop for WriterGuard {
    #[inline(always)]
    fn drop(&mut self) {
        compiler_fence(SeqCst);
        self.thread.state.store(self.thread.idle_state.load(Relaxed), Relaxed);
    }
}
