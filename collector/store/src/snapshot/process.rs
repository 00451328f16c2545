//! One process's blocks at one moment, each once.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mstx_format::{Counter, HeaderError, Identity, Nanos, Status, TraceHeader, state};

use super::Problem;
use crate::disk::open_to_read;
use crate::index::{self, Block, Source};
use crate::liveness::Inspector;
use crate::retention::carry::{Carry, whole_blocks};
use crate::retention::trim::{Extent, Input, MAX_SKEW_NS, trim};
use crate::trace_file::read_header;
use crate::{Deletion, Liveness, host, names};

/// A copy of a running process's header may catch a counter half written.
const HEADER_ATTEMPTS: usize = 3;
const STATUS_WORDS: usize = size_of::<Status>() / 8;

/// One process's header and blocks.
#[derive(Debug)]
pub struct ProcessSnapshot {
    /// Its trace file.
    pub path: PathBuf,
    /// Who it is.
    pub identity: Identity,
    /// The place and value of each word of its [`Status`] that is not 0, since a job may have very many processes.
    status: Vec<(usize, u64)>,
    /// Whether it can still record.
    pub liveness: Liveness,
    /// For a process running on this host, the moment up to which the blocks are complete on every thread.
    pub complete_until: Option<Nanos>,
    /// What a storage limit deleted.
    pub deletion: Deletion,
    /// Each block once, by thread and then in order.
    pub blocks: Vec<Block>,
    /// Blocks that were written and cannot be found.
    pub missing_blocks: u64,
    /// Files that held something besides blocks. A kill during a write does that too, and loses nothing.
    suspects: Vec<PathBuf>,
}

fn checked(header: Box<TraceHeader>) -> Result<Box<TraceHeader>, HeaderError> {
    header.status.check()?;
    Ok(header)
}

fn words_of(status: &Status) -> [u64; STATUS_WORDS] {
    // SAFETY: the sizes are equal, a status has no padding, and this one is a private copy.
    unsafe { std::mem::transmute_copy(status) }
}

impl ProcessSnapshot {
    /// Reads a trace file. `None` if a storage limit has deleted it, which it `may_delete`.
    pub(super) fn read(path: &Path, may_delete: bool, inspector: &Inspector) -> io::Result<Option<Self>> {
        let (now, file) = match open_to_read(path) {
            Err(error) if may_delete && error.kind() == ErrorKind::NotFound => return Ok(None),
            file => (host::now(), file?),
        };
        let attempt = |_| read_header(&file).and_then(|header| checked(header).map_err(io::Error::other));
        let read = || (1..HEADER_ATTEMPTS).map(attempt).find(Result::is_ok).unwrap_or_else(|| attempt(0));
        let liveness = inspector.liveness(&file, &*read()?);
        // Read again, since a process that has ended by now may have gone on after the first copy.
        let (header, mut blocks) = (read()?, Vec::new());
        let may_change = liveness != Liveness::Ended || may_delete;
        let is_clean = index::slot_blocks(&file, path, &header, may_change, &mut blocks)?;
        let is_here = liveness == Liveness::Running && header.identity.boot_id == host::boot_id();
        let process = Self {
            path: path.to_owned(),
            liveness,
            complete_until: is_here.then_some(now),
            identity: header.identity,
            status: words_of(&header.status).into_iter().enumerate().filter(|(_, word)| *word != 0).collect(),
            deletion: Deletion::default(),
            blocks,
            missing_blocks: 0,
            suspects: if is_clean { Vec::new() } else { vec![path.to_owned()] },
        };
        Ok(Some(process).filter(|process| process.counter(Counter::Retirements) == 0))
    }

    /// A copy of its counters, which have been checked.
    pub fn status(&self) -> Status {
        let mut words = [0; STATUS_WORDS];
        self.status.iter().for_each(|&(at, word)| words[at] = word);
        // SAFETY: the sizes are equal, and a status is all integers.
        unsafe { std::mem::transmute(words) }
    }

    /// One of those.
    pub fn counter(&self, counter: Counter) -> u64 {
        self.status().counter(counter).get().unwrap_or(0)
    }

    /// Adds the blocks of its numbered segments, and returns the carry file that goes with them.
    pub(super) fn add_segments(&mut self, sources: &[(u64, Arc<Source>)]) -> io::Result<Carry> {
        let (carry, suspects) = (Carry::read(&self.path, &self.identity), self.suspects.len());
        // Format 1 leaves a deleted segment behind if its deleter is killed.
        let eviction =
            carry.as_ref().ok().map(|carry| carry.deletion.eviction).filter(|eviction| eviction.crc != 0);
        for (_, source) in
            sources.iter().filter(|(number, _)| eviction.is_none_or(|it| it.last_segment != *number))
        {
            self.add_segment(source);
        }
        // The earlier copy leaves more to read, and serves unless a segment has gone since.
        if self.suspects.len() == suspects { carry } else { Carry::read(&self.path, &self.identity) }
    }

    fn add_segment(&mut self, source: &Arc<Source>) {
        if !index::drained_blocks(source, self.identity.nonce, &mut self.blocks).unwrap_or(false) {
            self.suspects.push(source.path().to_owned());
        }
    }

    /// Keeps the best copy of each block that had begun when the header was read, and counts those missing.
    pub(super) fn settle(&mut self, mut carry: Carry) -> Option<Problem> {
        let (carry_path, is_format_1) = (names::carry_path(&self.path), self.identity.version() == 1);
        self.deletion = carry.deletion;
        if is_format_1 && !carry.body.is_empty() {
            self.add_segment(&Source::copied(carry_path.clone(), std::mem::take(&mut carry.body)));
        }
        // A kill leaves the header exact. Power loss may leave it older than the segments, which then all count.
        let next_block =
            if self.liveness == Liveness::Running { self.counter(Counter::NextBlock) } else { u64::MAX };
        let is_wanted = |number| number < next_block && !carry.deleted_blocks.contains(number);
        self.blocks.retain(|block| is_wanted(block.header.label.sequence));
        self.sort();
        self.blocks.dedup_by_key(|block| block.header.label.sequence);
        let found = self.deletion.eviction.blocks.saturating_add(self.blocks.len() as u64);
        let written = self.counter(Counter::Blocks).min(next_block);
        self.missing_blocks = written.saturating_sub(found);
        if !is_format_1 && self.deletion.eviction.until != Nanos(0) {
            let is_whole = self.trim(&carry, carry_path.clone());
            self.deletion.eviction.blocks = found.saturating_sub(self.blocks.len() as u64);
            if !is_whole {
                let message =
                    "damaged; some ranges and regions that were open at the storage limit's cut are lost";
                return Some(Problem { path: carry_path, message: message.into() });
            }
        }
        let path = self.suspects.first().unwrap_or(&self.path).clone();
        let cause = if self.suspects.is_empty() {
            "a file of this process is missing or cut"
        } else {
            "cut or damaged"
        };
        let message =
            format!("{cause}; {} of {written} blocks are lost with their events", self.missing_blocks);
        (self.missing_blocks > 0).then_some(Problem { path, message })
    }

    fn sort(&mut self) {
        self.blocks.sort_by_key(|Block { header, .. }| {
            (header.label.thread, header.label.sequence, header.state != state::DRAINED)
        });
    }

    /// Replaces all that is as old as the latest deleted event by what was open then. Returns whether the carry file
    /// was whole.
    fn trim(&mut self, carry: &Carry, carry_path: PathBuf) -> bool {
        let (identity, until) = (self.identity, self.deletion.eviction.until.plus(MAX_SKEW_NS));
        let mut early = Vec::new();
        // One that cannot be read stays, to be reported when its events are wanted.
        self.blocks.retain(|block| {
            let mut payload = Vec::new();
            let is_taken = block.header.label.base <= until && block.read(&mut payload).is_ok();
            early.extend(is_taken.then_some((block.header, payload)));
            !is_taken
        });
        let carried = whole_blocks(&carry.body, identity.nonce);
        let carried_bytes: usize =
            carried.iter().map(|(header, _)| size_of_val(header) + header.payload_bytes()).sum();
        let others =
            early.iter().map(|(header, payload)| Input { block: (*header, payload), is_carried: false });
        let mut inputs: Vec<_> =
            carried.into_iter().map(|block| Input { block, is_carried: true }).chain(others).collect();
        let losses = self.counter(Counter::Dropped) | self.missing_blocks | self.deletion.shortfall.regions;
        let extent =
            Extent::ToLatestDeleted { knows_all_heaps: identity.has_unseen_past == 0 && losses == 0 };
        let left = trim(&mut inputs, extent, &mut self.deletion, &|| {});
        self.add_segment(&Source::copied(carry_path, left));
        self.sort();
        carried_bytes == 4 * carry.body.len()
    }
}
