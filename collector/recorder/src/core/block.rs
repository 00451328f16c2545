//! One thread's block, and beginning the next.

use std::io;

use mstx_format::{BlockLabel, Encoder, Nanos};
use mstx_store::{Slot, SlotSupply};

use super::syscall_guard::SyscallGuard;
use super::trace::Trace;

/// All zeros is no block.
#[derive(Default)]
#[repr(C)]
pub struct Block {
    pub slot: Option<Slot<'static>>,
    /// Whether the block in `slot` is this thread's, and not that of the writer's last owner.
    pub is_own: bool,
    supply: SlotSupply<'static>,
}

impl Block {
    /// Whether its label has a name that the thread no longer has.
    pub fn is_misnamed(&self) -> bool {
        self.is_own && self.slot.as_ref().is_some_and(|slot| slot.label().name != thread_name())
    }

    /// Starts an empty block with `room` bytes. On failure the last one stays as it is.
    pub fn next(
        &mut self,
        trace: &'static Trace,
        encoder: &mut Encoder,
        time: Nanos,
        room: usize,
    ) -> io::Result<()> {
        let _guard = SyscallGuard::new();
        let own_label = self.slot.as_ref().filter(|_| self.is_own).map(Slot::label);
        let file = trace.file()?;
        let label = BlockLabel {
            thread: own_label.map_or_else(|| trace.number_thread(), |label| label.thread),
            base: if own_label.is_some() { time.max(encoder.time()) } else { time },
            name: thread_name(),
            tid: rustix::thread::gettid().as_raw_pid().cast_unsigned(),
            ..BlockLabel::default()
        };
        self.supply.next_block(trace.session, file, &mut self.slot, room, encoder, label)?;
        self.is_own = true;
        Ok(())
    }
}

fn thread_name() -> [u8; 16] {
    let mut name = [0; 16];
    // SAFETY: the kernel writes at most 16 bytes. The call cannot fail, so it leaves `errno` alone.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    name
}
