//! The launcher's own trace: ordinary blocks, which it drains itself.

use std::ffi::OsStr;
use std::io;

use bytemuck::Zeroable;
use mstx_format::{BlockFull, BlockLabel, Encoder, Identity, Nanos, Termination, padded};
use mstx_reader::launcher::Sample;
use mstx_store::{Session, Slot, SlotSupply, TraceFile, host};

/// Samples leave this much of a block, so that neither a limit nor a full disk keeps the program's end out.
const END_WORDS: usize = Encoder::room_for(0) / 4;

/// Creates the file. Its name and its header say that it is a launcher's.
pub fn create(session: &Session, program: &OsStr) -> io::Result<TraceFile> {
    let mut identity = Identity::zeroed();
    identity.is_launcher = 1;
    identity.nonce = host::nonce();
    identity.pid = std::process::id();
    identity.parent_pid = std::os::unix::process::parent_id();
    identity.rank = -1;
    identity.start = host::now();
    identity.wall_offset = session.control().wall_offset();
    identity.boot_id = host::boot_id();
    identity.host = host::name();
    identity.command = padded(program.as_encoded_bytes());
    TraceFile::create(session, identity, true)
}

/// Each record is in the mapped file at once, so a kill loses none.
pub struct Writer<'a> {
    session: &'a Session,
    file: &'a TraceFile,
    slot: Option<Slot<'a>>,
    encoder: Box<Encoder>,
    supply: SlotSupply<'a>,
    samples: u8,
}

// SAFETY: the slot is owned, and nothing in it belongs to one thread.
unsafe impl Send for Writer<'_> {}

impl<'a> Writer<'a> {
    pub fn new(session: &'a Session, file: &'a TraceFile) -> io::Result<Self> {
        let (encoder, supply) = (bytemuck::zeroed_box(), SlotSupply::default());
        let mut writer = Self { session, file, slot: None, encoder, supply, samples: 0 };
        writer.next_block(file.identity().start).map(|()| writer)
    }

    fn next_block(&mut self, base: Nanos) -> io::Result<()> {
        let label = BlockLabel { base, tid: self.file.identity().pid, ..BlockLabel::default() };
        self.supply.next_block(self.session, self.file, &mut self.slot, 0, &mut self.encoder, label)
    }

    pub fn host_sample(&mut self, sample: &Sample) -> io::Result<()> {
        let time = Nanos(sample.time);
        self.samples = self.samples.wrapping_add(1);
        for piece in sample.pieces(self.samples)? {
            while self.try_piece(time, &piece) == Err(BlockFull) {
                self.next_block(time)?;
            }
        }
        Ok(())
    }

    fn try_piece(&mut self, time: Nanos, piece: &[u8]) -> Result<(), BlockFull> {
        let slot = self.slot.as_mut().ok_or(BlockFull)?;
        let payload = slot.payload();
        let words = payload.len() - END_WORDS;
        self.encoder.host_sample(&mut payload[..words], time, piece)?;
        slot.publish(self.encoder.commit());
        Ok(())
    }

    /// Writes the last record.
    pub fn program_end(mut self, time: Nanos, pid: u32, termination: Termination) {
        if let Some(slot) = &mut self.slot
            && self.encoder.process_end(slot.payload(), time, pid, termination).is_ok()
        {
            slot.publish(self.encoder.commit());
        }
    }
}

#[cfg(test)]
mod tests {
    use mstx_reader::Job;
    use mstx_store::Settings;

    use super::*;

    #[test]
    fn the_end_goes_to_the_last_trace_of_the_program_and_the_launcher_is_no_process() {
        let folder = tempfile::tempdir().unwrap();
        let session = Session::join(folder.path(), &Settings::default()).unwrap();
        let file = create(&session, "app".as_ref()).unwrap();
        let (launcher, mut writer) = (*file.identity(), Writer::new(&session, &file).unwrap());
        // The program before and after an `exec`, its pid again in a container, and its child.
        for (nonce, (pid, parent_pid)) in (1..).zip([(7, launcher.pid), (7, launcher.pid), (7, 0), (8, 7)]) {
            let mut identity = launcher;
            (identity.is_launcher, identity.nonce, identity.start) = (0, nonce, launcher.start.plus(nonce));
            (identity.pid, identity.parent_pid) = (pid, parent_pid);
            TraceFile::create(&session, identity, false).unwrap();
        }
        let missing = vec![("a source".into(), "x".repeat(40_000))];
        let samples = [1, 2].map(|span_ns| Sample { span_ns, missing: missing.clone(), ..Sample::default() });
        samples.iter().for_each(|sample| writer.host_sample(sample).unwrap());
        writer.program_end(launcher.start.plus(1001), 7, Termination::Signal(9));

        let job = Job::open(&[folder.path().into()]).unwrap();
        let end = |process: &mstx_reader::Process| {
            process.termination.map(|end| (end.time.since(process.start), end.termination))
        };
        let ends: Vec<_> = job.processes.iter().map(end).collect();
        assert_eq!(ends, [None, Some((999, Termination::Signal(9))), None, None]);
        assert!(job.threads.is_empty());
        let mut found = Vec::new();
        assert_eq!(job.launchers[0].read_samples(|sample| found.push(sample.clone())), []);
        assert_eq!(found, samples);
    }
}
