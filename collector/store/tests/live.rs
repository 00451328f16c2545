//! Reading while blocks are drained and their slots reused, far more often than a real job does it.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};

use bytemuck::Zeroable;
use mstx_format::{BlockLabel, Decoder, Encoder, Identity, MIN_SLOT_BYTES, Nanos, Record};
use mstx_store::{Drainer, SegmentWriter, Session, Settings, TraceFile, snapshot};

const EVENTS_PER_BLOCK: u32 = 5;
const BLOCKS: u32 = 300;
const ROUNDS: usize = 30;

/// Records the ends of ranges 1, 2, 3 and so on. Thread 0 drains for itself; the other uses the launcher.
fn record(session: &Session, file: &TraceFile, thread: u64, completed: &AtomicU32) {
    let (mut encoder, mut segments) = (bytemuck::zeroed_box::<Encoder>(), SegmentWriter::default());
    let mut slot = file.claim(session, MIN_SLOT_BYTES).unwrap();
    for block in 0..BLOCKS {
        if block > 0 && thread != 0 && file.can_submit(session) {
            file.submit(session, std::mem::replace(&mut slot, file.claim(session, MIN_SLOT_BYTES).unwrap()));
        } else if block > 0 {
            segments.drain(session, file, &mut slot).unwrap();
        }
        file.begin(&mut slot, &mut encoder, BlockLabel { thread, ..BlockLabel::default() });
        for id in block * EVENTS_PER_BLOCK + 1..=(block + 1) * EVENTS_PER_BLOCK {
            encoder.end(slot.payload(), Nanos(0), id).unwrap();
            slot.publish(encoder.commit());
            completed.store(id, Release);
        }
        if block % 16 == 0 {
            std::thread::yield_now();
        }
    }
}

/// How many events each thread has, once they are found to be in order with none missing or repeated.
fn read(session: &Session) -> [u32; 2] {
    let found = snapshot(session.folder(), None).unwrap();
    assert_eq!(found.problems, []);
    let (mut counts, mut payload) = ([0; 2], Vec::new());
    for block in &found.processes[0].blocks {
        block.read(&mut payload).unwrap();
        let (count, mut decoder) = (&mut counts[block.header.label.thread as usize], Decoder::default());
        while let Some(record) = decoder.next(&payload).unwrap() {
            *count += 1;
            assert_eq!(record, Record::End { time: Nanos(0), low_id: *count });
        }
    }
    counts
}

#[test]
fn a_snapshot_is_a_prefix_that_holds_every_completed_call() {
    for _ in 0..ROUNDS {
        let folder = tempfile::tempdir().unwrap();
        let session = &Session::join(folder.path(), &Settings::default()).unwrap();
        let mut identity = Identity::zeroed();
        (identity.boot_id, identity.host) = (mstx_store::host::boot_id(), mstx_store::host::name());
        let file = &TraceFile::create(session, identity, false).unwrap();
        let (completed, stop) = (&[AtomicU32::new(0), AtomicU32::new(0)], &AtomicBool::new(false));
        let drainer = Drainer::new(session);
        std::thread::scope(|scope| {
            scope.spawn(move || drainer.run(stop, |error| panic!("{error}")));
            let writers = [0, 1]
                .map(|thread| scope.spawn(move || record(session, file, thread as u64, &completed[thread])));
            let reader = scope.spawn(move || {
                while !writers.iter().all(|writer| writer.is_finished()) {
                    let least = completed.each_ref().map(|count| count.load(Acquire));
                    let found = read(session);
                    assert!(
                        found[0] >= least[0] && found[1] >= least[1],
                        "{found:?} lacks some of {least:?}"
                    );
                }
            });
            let outcome = reader.join();
            stop.store(true, Release);
            session.control().ring();
            outcome.unwrap();
        });
        assert_eq!(read(session), [BLOCKS * EVENTS_PER_BLOCK; 2]);
    }
}
