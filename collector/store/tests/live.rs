//! Reading while blocks are drained and their slots reused, far more often than a real job does it.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use bytemuck::Zeroable;
use mstx_format::{BlockLabel, Decoder, Encoder, Identity, Nanos, Record};
use mstx_store::{Drainer, Session, Settings, SlotSupply, TraceFile, snapshot};

const EVENTS_PER_BLOCK: u32 = 5;
const BLOCKS: u32 = 300;
const ROUNDS: usize = 30;

/// Records the ends of ranges 1, 2, 3 and so on.
fn record(session: &Session, file: &TraceFile, thread: u64, completed: &AtomicU32) {
    let (mut encoder, mut supply, mut slot) =
        (bytemuck::zeroed_box::<Encoder>(), SlotSupply::default(), None);
    for block in 0..BLOCKS {
        let label = BlockLabel { thread, ..BlockLabel::default() };
        supply.next_block(session, file, &mut slot, 0, &mut encoder, label).unwrap();
        let slot = slot.as_mut().unwrap();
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
    for round in 0..ROUNDS {
        let folder = tempfile::tempdir().unwrap();
        let session = &Session::join(folder.path(), &Settings::default()).unwrap();
        let mut identity = Identity::zeroed();
        (identity.boot_id, identity.host) = (mstx_store::host::boot_id(), mstx_store::host::name());
        let file = &TraceFile::create(session, identity, false).unwrap();
        let completed = &[AtomicU32::new(0), AtomicU32::new(0)];
        let drainer = Drainer::new(session);
        std::thread::scope(|scope| {
            // With none, the threads drain their own blocks.
            let _draining = (round % 2 == 0).then(|| drainer.start(scope, |error| panic!("{error}")));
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
            reader.join().unwrap();
        });
        assert_eq!(read(session), [BLOCKS * EVENTS_PER_BLOCK; 2]);
    }
}
