//! One mapped slot of a trace file.

use std::marker::PhantomData;
use std::mem::offset_of;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering, fence};

use mstx_format::{BLOCK_HEADER_BYTES, BlockHeader, BlockLabel, Commit};

use crate::handoff;

/// How far ahead of the records a slot is fetched.
const PREFETCH_BYTES: usize = 1024;

/// A reused slot was last read by the launcher. Between distant cores, taking each line back only when it is
/// written adds half to the cost of a call.
#[inline(always)]
fn prefetch_to_write(address: *const u8) {
    // SAFETY: these are hints, which never fault whatever the address.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("prfm pstl1keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
    }
}

/// A slot that the holder owns, by the protocol in `handoff`. It cannot be copied, so its payload has one
/// writer. `Option<Slot>` is `None` when all zeros.
#[derive(Debug)]
#[repr(C)]
pub struct Slot<'file> {
    start: NonNull<u8>,
    payload_words: usize,
    file: PhantomData<&'file ()>,
}

impl<'file> Slot<'file> {
    /// Takes the slot if `acquire` says that its state word makes it ours.
    ///
    /// # Safety
    /// `start` is aligned to 8, and is `bytes` of shared mapping that outlive `'file`. `acquire` follows the
    /// protocol.
    pub(crate) unsafe fn acquire(
        start: NonNull<u8>,
        bytes: usize,
        acquire: fn(&AtomicU32) -> bool,
    ) -> Option<Self> {
        let slot = Self { start, payload_words: (bytes - BLOCK_HEADER_BYTES) / 4, file: PhantomData };
        acquire(slot.state()).then_some(slot)
    }

    /// The slot's size, with its header.
    pub fn bytes(&self) -> usize {
        BLOCK_HEADER_BYTES + self.payload_words * 4
    }

    pub(crate) fn state(&self) -> &'file AtomicU32 {
        // SAFETY: the header starts with this word, which is only ever used atomically.
        unsafe { self.start.cast().as_ref() }
    }

    #[inline(always)]
    fn commit_word(&self) -> &AtomicU64 {
        // SAFETY: the field is inside the slot, aligned, and only ever used atomically.
        unsafe { self.start.add(offset_of!(BlockHeader, commit)).cast().as_ref() }
    }

    fn label_place(&self) -> NonNull<BlockLabel> {
        // SAFETY: the field is inside the slot.
        unsafe { self.start.add(offset_of!(BlockHeader, label)).cast() }
    }

    /// The label of the block that it holds.
    pub fn label(&self) -> BlockLabel {
        // SAFETY: the place is valid and aligned, and the slot is ours.
        unsafe { self.label_place().read() }
    }

    /// Where records go.
    #[inline(always)]
    pub fn payload(&mut self) -> &mut [u32] {
        // SAFETY: the words are inside the slot, which is ours. Readers copy them through the kernel, and
        // check what they got.
        unsafe {
            std::slice::from_raw_parts_mut(
                self.start.add(BLOCK_HEADER_BYTES).cast().as_ptr(),
                self.payload_words,
            )
        }
    }

    /// Makes the records written so far part of the trace.
    #[inline(always)]
    pub fn publish(&self, commit: Commit) {
        self.commit_word().store(bytemuck::cast(commit), Ordering::Release);
        prefetch_to_write(self.start.as_ptr().wrapping_add(commit.words as usize * 4 + PREFETCH_BYTES));
    }

    /// Starts a block in a slot that is new, or whose last block is drained.
    pub(crate) fn begin(&mut self, label: BlockLabel, commit: Commit) {
        handoff::reclaim(self.state());
        // A reader must never see the new label under the old state.
        fence(Ordering::Release);
        // SAFETY: the place is valid and aligned, and the slot is ours.
        unsafe { self.label_place().write_volatile(label) };
        self.publish(commit);
        handoff::open(self.state());
        // Nor new records under the old label: a release store holds back only what comes before it.
        fence(Ordering::Release);
    }

    /// The size of its block in a segment.
    pub(crate) fn block_bytes(&self) -> u64 {
        let commit: Commit = bytemuck::cast(self.commit_word().load(Ordering::Acquire));
        BLOCK_HEADER_BYTES as u64 + 4 * u64::from(commit.words)
    }

    /// The block as a segment holds it.
    pub(crate) fn drained(&mut self) -> (BlockHeader, &[u32]) {
        let commit: Commit = bytemuck::cast(self.commit_word().load(Ordering::Acquire));
        let label = self.label();
        let payload = self.payload().get(..commit.words as usize).unwrap_or_default();
        (BlockHeader::drained(label, commit, payload), payload)
    }

    /// Gives back a slot whose block is drained.
    pub fn release(self) {
        handoff::release(self.state());
    }
}
