//! Writes a list of calls as the trace of one process.

use mstx_analysis::memory::{self, MemoryReport};
use mstx_format::{BlockLabel, Counter, Encoder, Identity, MAX_SLOT_BYTES, Message, Nanos};
use mstx_reader::{Filter, Job, MemoryEvent, Progress, RegionKey, Walk};
use mstx_store::{Session, Settings, SlotSupply, TraceFile};

const START: Nanos = Nanos(1_000_000_000);

#[derive(Clone, Debug)]
enum Call {
    Start(u64, String),
    End(u64),
    Memory(MemoryEvent),
}

/// Calls are made by `thread` at `time`, which then moves on by `pace`.
#[derive(Clone, Debug, Default)]
pub struct Script {
    pub thread: usize,
    pub time: u64,
    pub pace: u64,
    pub domain: &'static str,
    pub is_killed: bool,
    pub is_forked: bool,
    /// Added to each thread's times, which are then rounded down to 40 ns.
    pub skews: [u64; 4],
    calls: [Vec<(u64, Call)>; 4],
    pauses: Vec<(u64, u64)>,
    last_id: u64,
}

impl Script {
    /// Its calls are too far apart for clocks to matter.
    pub fn new() -> Self {
        Self { pace: 20_000, time: 20_000, domain: "pool", ..Self::default() }
    }

    fn call(&mut self, call: Call) {
        self.calls[self.thread].push(((self.time + self.skews[self.thread]) / 40 * 40, call));
        self.time += self.pace;
    }

    fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn on(&mut self, thread: usize) -> &mut Self {
        self.thread = thread;
        self
    }

    pub fn event(&mut self, event: MemoryEvent) {
        self.call(Call::Memory(event));
    }

    pub fn heap(&mut self, address: u64, size: u64) -> u64 {
        let handle = self.new_id();
        self.event(MemoryEvent::Heap { device: 0, handle, address, size });
        handle
    }

    pub fn region(&mut self, heap: u64, address: u64, size: u64) -> u64 {
        let handle = self.new_id();
        self.event(MemoryEvent::Region { device: 0, heap, handle, address, size });
        handle
    }

    pub fn free(&mut self, address: u64) {
        self.event(MemoryEvent::Free { region: RegionKey::Address(address) });
    }

    pub fn start(&mut self, name: &str) -> u64 {
        let id = self.new_id();
        self.call(Call::Start(id, name.to_owned()));
        id
    }

    pub fn end(&mut self, id: u64) {
        self.call(Call::End(id));
    }

    pub fn inside<T>(&mut self, name: &str, body: impl FnOnce(&mut Self) -> T) -> T {
        let id = self.start(name);
        let result = body(self);
        self.end(id);
        result
    }

    pub fn pause(&mut self) {
        self.pauses.push((self.time, self.time + 100_000));
        self.time += 120_000;
    }

    pub fn report(&self) -> MemoryReport {
        self.read(&Filter::default(), |walk| memory::analyze(walk, &Default::default()).0)
    }

    pub fn read<T>(&self, filter: &Filter, read: impl FnOnce(&Walk<'_>) -> T) -> T {
        let folder = tempfile::tempdir().unwrap();
        let job =
            Job::open(&[self.write(&Session::join(folder.path(), &Settings::default()).unwrap())]).unwrap();
        assert!(job.problems.is_empty(), "{:?}", job.problems);
        let mut job = job;
        job.start = job.processes[0].start;
        read(&Walk::new(&job, filter, &Progress::default()))
    }

    fn write(&self, session: &Session) -> std::path::PathBuf {
        let mut identity: Identity = bytemuck::Zeroable::zeroed();
        (identity.nonce, identity.pid, identity.start) = (1, 1, START);
        identity.has_unseen_past = self.is_forked.into();
        let trace = TraceFile::create(session, identity, false).unwrap();
        let mut encoder: Box<Encoder> = bytemuck::zeroed_box();
        for (thread, calls) in (0..).zip(&self.calls) {
            let (mut supply, mut slot) = (SlotSupply::default(), None);
            for block in calls.chunks(4000) {
                let base = START.plus(block[0].0);
                let label = BlockLabel { thread, tid: 100 + thread as u32, base, ..BlockLabel::default() };
                supply
                    .next_block(session, &trace, &mut slot, MAX_SLOT_BYTES / 2, &mut encoder, label)
                    .unwrap();
                let slot = slot.as_mut().unwrap();
                for (time, call) in block {
                    let (payload, time) = (slot.payload(), START.plus(*time));
                    let result = match call {
                        Call::Start(id, name) => encoder.named(
                            payload,
                            time,
                            Some(*id),
                            &Message::new(name.as_bytes(), 0, 0),
                            || &[],
                        ),
                        Call::End(id) => encoder.end(payload, time, *id as u32),
                        Call::Memory(event) => {
                            encoder.memory(payload, time, 1, *event, || self.domain.as_bytes())
                        }
                    };
                    assert!(result.is_ok());
                }
                slot.publish(encoder.commit());
            }
        }
        for &(from, to) in &self.pauses {
            trace.status().log_switch(START.plus(from), false);
            trace.status().log_switch(START.plus(to), true);
        }
        if !self.is_killed {
            trace.status().counter(Counter::ExitTime).set_time(START.plus(self.time + 10_000));
        }
        trace.path().to_owned()
    }
}
