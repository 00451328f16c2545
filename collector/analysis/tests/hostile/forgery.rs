//! Turns any bytes into a session. Checksums are added after the nonsense, so that it reaches the decoder
//! and the pairing; further damage comes after the checksums, for the code that finds blocks.

use std::mem::offset_of;
use std::path::Path;

use bytemuck::Zeroable;
use mstx_format::{
    Argument, BLOCK_HEADER_BYTES, BlockHeader, BlockLabel, Commit, Counter, Encoder, Eviction, Extent,
    Identity, Key, MIN_SLOT_BYTES, MemoryEvent, Message, Nanos, RegionKey, TRACE_HEADER_BYTES, Tally,
    TaskParent, TraceHeader, TrackId, TrackKind, Value, state,
};

const NONCE: u64 = 0x5eed;
const FILES: [&str; 4] = ["p.mstx", "p.0.seg", "p.1.seg", "p.carry"];
const MAX_SLOTS: usize = 4;
const DOMAINS: [&[u8]; 4] = [b"default", b"net", b"ptaCaching", b"ptaWorkspace"];
const TEXTS: [&[u8]; 8] = [b"", b"a", b"step 1", b"step start", b"a_start", b"a_stop", b"\xff\xb8seg", b"b"];

/// The bytes, and then zeros for ever.
struct Choices<'a>(std::slice::Iter<'a, u8>);

impl Choices<'_> {
    fn below(&mut self, limit: usize) -> usize {
        usize::from(self.0.next().copied().unwrap_or(0)) % limit
    }

    fn exact(&mut self, bytes: usize) -> u64 {
        (0..bytes).fold(0, |value, _| value << 8 | self.below(256) as u64)
    }

    /// Mostly small, so that numbers meet; sometimes at an edge, or anything.
    fn number(&mut self) -> u64 {
        match self.below(256) as u64 {
            choice @ ..224 => choice % 16,
            224..232 => (1 << 32) - 4 + self.below(8) as u64,
            232..240 => u64::MAX - self.below(4) as u64,
            choice => self.exact(choice as usize % 8 + 1),
        }
    }

    fn value(&mut self) -> Value<'static> {
        match self.below(5) {
            0 => Value::Signed(self.number() as i64),
            1 => Value::Unsigned(self.number()),
            2 => Value::Float(f64::from_bits(self.number())),
            3 => Value::Boolean(self.below(2) == 1),
            _ => Value::Text(TEXTS[self.below(TEXTS.len())]),
        }
    }

    fn track_kind(&mut self, last_id: u64) -> TrackKind {
        match self.below(6) {
            0 => TrackKind::Stream { device: self.below(2) as u32, stream: self.number() },
            1 => TrackKind::Task { parent: TaskParent::None },
            2 => TrackKind::Task { parent: TaskParent::Range(last_id.wrapping_sub(self.number()) as u32) },
            _ => TrackKind::Task { parent: TaskParent::Current },
        }
    }

    fn memory_event(&mut self) -> MemoryEvent {
        let (device, [handle, address, size]) = (self.below(2) as u32, [(); 3].map(|()| self.number()));
        let region = if self.below(2) == 0 { RegionKey::Address(address) } else { RegionKey::Handle(handle) };
        match self.below(6) {
            0 => MemoryEvent::Heap { device, handle, address, size },
            1 => MemoryEvent::HeapEnd { handle },
            2 => MemoryEvent::Reserved { device, size },
            3 => MemoryEvent::Region { device, heap: self.number(), handle, address, size },
            4 => MemoryEvent::Free { region },
            _ => MemoryEvent::Permit { region, flags: size as u32 },
        }
    }
}

struct Forger<'a> {
    choices: Choices<'a>,
    files: [Vec<u8>; FILES.len()],
    header: Box<TraceHeader>,
    encoder: Box<Encoder>,
    time: Nanos,
    next_id: u64,
    /// How many kinds of record it writes: with or without the extensions.
    kinds: usize,
}

impl Forger<'_> {
    fn records(&mut self, label: &BlockLabel) -> Vec<u32> {
        let mut payload = vec![0; 1024];
        let Self { choices, encoder, time, next_id, kinds, .. } = self;
        encoder.begin(label);
        for _ in 0..choices.below(32) {
            *time = time.plus(choices.number());
            let (kind, domain) = (choices.below(*kinds), choices.below(DOMAINS.len()));
            let name = || DOMAINS[domain];
            // A full block leaves the event out, which is as good a choice as any.
            let _ = match kind {
                0..6 => {
                    let id = if kind == 5 { choices.number() } else { next_id.wrapping_add(1) };
                    *next_id = if kind == 0 { *next_id } else { id };
                    let message =
                        Message::new(TEXTS[choices.below(TEXTS.len())], domain as u32, kind as u64 / 4);
                    encoder.named(&mut payload, *time, (kind != 0).then_some(id), &message, name)
                }
                6..9 => {
                    encoder.end(&mut payload, *time, next_id.wrapping_sub(choices.below(8) as u64) as u32)
                }
                9 => encoder.end(&mut payload, *time, choices.number() as u32),
                12..15 => encoder.set_track(&mut payload, TrackId(choices.below(4) as u64)),
                15 | 16 => encoder.begin_track(
                    &mut payload,
                    *time,
                    TrackId(choices.below(4) as u64),
                    choices.track_kind(*next_id),
                ),
                17 => encoder.end_track(&mut payload, *time, TrackId(choices.below(4) as u64)),
                18 => {
                    let key = Key { text: TEXTS[choices.below(TEXTS.len())], domain: domain as u32 };
                    encoder.counter(&mut payload, *time, key, choices.value(), name)
                }
                19.. => {
                    let arguments =
                        [(); 3].map(|()| Argument { name: TEXTS[choices.below(3)], value: choices.value() });
                    encoder.arguments(&mut payload, &arguments[..choices.below(4)], kind == 19, 0)
                }
                _ => encoder.memory(&mut payload, *time, domain as u32, choices.memory_event(), name),
            };
        }
        payload.truncate(encoder.commit().words as usize);
        while !payload.is_empty() && choices.below(8) == 7 {
            let at = choices.below(payload.len());
            payload[at] ^= (choices.number() as u32).rotate_left(choices.below(32) as u32);
        }
        payload
    }

    fn block(&mut self) {
        let (status, choices) = (&self.header.status, &mut self.choices);
        let sequence = status.counter(Counter::Blocks).add(1);
        let sequence = if choices.below(16) == 15 { choices.number() } else { sequence };
        self.time = if choices.below(4) == 3 { Nanos(choices.number()) } else { self.time };
        let thread = choices.below(3) as u64;
        let label = BlockLabel { sequence, thread, base: self.time, ..BlockLabel::default() }.sealed(NONCE);
        let payload = self.records(&label);
        let sum = payload.iter().fold(sequence as u32, |sum, &word| sum.wrapping_add(word));
        let mut header = BlockHeader::drained(label, Commit { words: payload.len() as u32, sum }, &payload);

        let slots = (self.files[0].len() - TRACE_HEADER_BYTES) / MIN_SLOT_BYTES;
        let place = self.choices.below(FILES.len()).max(usize::from(slots == MAX_SLOTS));
        let (start, file) = (self.files[place].len(), &mut self.files[place]);
        header.state = if place == 0 { state::LIVE } else { state::DRAINED };
        let bytes = BLOCK_HEADER_BYTES + header.payload_bytes();
        file.extend_from_slice(bytemuck::bytes_of(&header));
        file.extend_from_slice(bytemuck::cast_slice(&payload));
        file.resize(start + if place == 0 { MIN_SLOT_BYTES } else { bytes }, 0);
        if place == 0 {
            self.header.status.set_extent(slots, Extent { slot_bytes: MIN_SLOT_BYTES, slots: 1 });
        }
    }

    /// Gives one of the header's counters, extents or switches any value that passes its check.
    fn set_tally(&mut self) {
        let first = offset_of!(TraceHeader, status) + size_of::<Tally>();
        let at = first + self.choices.below(256) * size_of::<Tally>();
        let tally = Tally::default();
        tally.set(self.choices.number() % (1 << 50));
        self.files[0][at..][..size_of::<Tally>()].copy_from_slice(bytes_of(&tally));
    }

    fn damage(&mut self) {
        let file = &mut self.files[self.choices.below(FILES.len())];
        let at = self.choices.exact(2) as usize % (file.len() + 1);
        let end = file.len().min(at + self.choices.below(256));
        match self.choices.below(4) {
            0 => file.truncate(at),
            1 => file[at..end].fill(0),
            2 => file.extend_from_within(at..end),
            _ => file[at..end].iter_mut().take(1).for_each(|byte| *byte ^= 1 << self.choices.below(8)),
        }
    }
}

/// For types that are all integers and atomics, which `bytemuck` refuses.
fn bytes_of<T: Zeroable>(value: &T) -> &[u8] {
    // SAFETY: no other thread has the value, and its padding was zeroed with it.
    unsafe { std::slice::from_raw_parts(std::ptr::from_ref(value).cast(), size_of::<T>()) }
}

/// Writes the session that `bytes` describe into `folder`.
pub fn forge(bytes: &[u8], folder: &Path) {
    let mut choices = Choices(bytes.iter());
    let mut header: Box<TraceHeader> = bytemuck::zeroed_box();
    let mut identity = Identity::zeroed();
    (identity.nonce, identity.start) = (NONCE, Nanos(choices.number()));
    (identity.wall_offset, identity.rank) = (choices.number() as i64, choices.number() as i64);
    header.identity = identity.sealed();
    let [events, blocks, until, last_segment] = [(); 4].map(|()| choices.number());
    let eviction = Eviction { events, blocks, until: Nanos(until), last_segment, crc: 0 };
    let carry = mstx_store::Deletion { eviction, ..Default::default() }.carry_file(&header.identity);
    let (tallies, damages) = (choices.below(8).saturating_sub(4), choices.below(8).saturating_sub(4));

    let files = [vec![0; TRACE_HEADER_BYTES], Vec::new(), Vec::new(), carry];
    let encoder = bytemuck::zeroed_box();
    let kinds = [12, 22][choices.below(2)];
    let mut forger = Forger { kinds, choices, files, header, encoder, time: identity.start, next_id: 0 };
    let (later, now) = forger.choices.0.as_slice().split_at(forger.choices.0.len().min(32));
    forger.choices = Choices(now.iter());
    while forger.choices.0.len() > 0 {
        forger.block();
    }
    forger.files[0][..size_of::<TraceHeader>()].copy_from_slice(bytes_of(&*forger.header));
    forger.choices = Choices(later.iter());
    (0..tallies).for_each(|_| forger.set_tally());
    (0..damages).for_each(|_| forger.damage());
    for (name, content) in FILES.iter().zip(&forger.files) {
        std::fs::write(folder.join(name), content).expect("the folder is writable");
    }
}
