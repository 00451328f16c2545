//! Writing on a thread of its own, since the kernel's copy costs about as much as making the bytes.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, mpsc};

/// Small enough to be in cache still when it is written.
const CHUNK_BYTES: usize = 256 * 1024;
const QUEUED_CHUNKS: usize = 4;

/// Takes whole chunks from any thread, and keeps each thread's in order.
pub(crate) struct Sink<'a> {
    full: mpsc::SyncSender<Vec<u8>>,
    spare: &'a Mutex<Vec<Vec<u8>>>,
    has_failed: &'a AtomicBool,
}

/// Runs `produce`, and writes what it sends.
pub(crate) fn write_behind<T>(
    output: &mut (impl Write + Send),
    produce: impl FnOnce(&Sink<'_>) -> T,
) -> io::Result<T> {
    let (spare, has_failed) = (&Mutex::new(Vec::new()), &AtomicBool::new(false));
    let (full, chunks) = mpsc::sync_channel::<Vec<u8>>(QUEUED_CHUNKS);
    let write_all = move || {
        chunks.into_iter().try_for_each(|mut chunk| {
            output.write_all(&chunk).inspect_err(|_| has_failed.store(true, Ordering::Relaxed))?;
            chunk.clear();
            if let Ok(mut spare) = spare.lock() {
                spare.push(chunk);
            }
            Ok(())
        })
    };
    std::thread::scope(|scope| {
        let writer = std::thread::Builder::new().spawn_scoped(scope, write_all)?;
        let product = produce(&Sink { full, spare, has_failed });
        writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(|()| product)
    })
}

/// One producer's unsent bytes, which are sent when it is dropped.
pub(crate) struct Chunk<'a> {
    pub bytes: Vec<u8>,
    pub sink: &'a Sink<'a>,
}

impl<'a> Chunk<'a> {
    pub fn new(sink: &'a Sink<'a>) -> Self {
        Self { bytes: Vec::new(), sink }
    }

    /// Call it where another producer's bytes may follow.
    #[inline(always)]
    pub fn end_record(&mut self) {
        if self.bytes.len() >= CHUNK_BYTES {
            self.send();
        }
    }

    #[inline(never)]
    pub fn send(&mut self) {
        let spare = self.sink.spare.lock().ok().and_then(|mut spare| spare.pop());
        // If the writer has stopped, `write_behind` returns its error.
        let _ = self.sink.full.send(std::mem::replace(&mut self.bytes, spare.unwrap_or_default()));
    }

    pub fn has_failed(&self) -> bool {
        self.sink.has_failed.load(Ordering::Relaxed)
    }
}

impl Drop for Chunk<'_> {
    fn drop(&mut self) {
        self.send();
    }
}
