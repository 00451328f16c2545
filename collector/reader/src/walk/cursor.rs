//! The reading position in one thread's blocks.

use std::borrow::Cow;
use std::sync::atomic::Ordering;

use foldhash::HashMap;
use mstx_format::{DEFAULT_DOMAIN, Decoder, Malformed, Nanos, TrackId};
use mstx_store::Block;

use super::spans::Edge;
use crate::{Name, Problem, Progress};

/// A thread's current block, and the names that it has defined so far.
#[derive(Clone)]
pub(super) struct Cursor<'a, Label> {
    remaining: std::slice::Iter<'a, Block>,
    current: Option<&'a Block>,
    pub payload: Vec<u32>,
    pub decoder: Decoder,
    pub names: Names<Label>,
    /// What the next events are on.
    pub task: TrackId,
    /// Those of the next mark, start or end.
    pub arguments: Option<mstx_format::Arguments>,
}

#[derive(Clone)]
pub(super) struct Names<Label> {
    /// By message index; `None` where the filter leaves the name out.
    pub labels: Vec<Option<Label>>,
    /// The same for marks that start or stop a span. It is empty unless spans are read.
    pub edges: Vec<Option<Edge<Label>>>,
    /// The same, to label an event again. It is empty unless names are grouped by arguments.
    pub kept: Vec<Option<KeptName>>,
    pub domains: Domains,
}

/// A [`Name`] that owns its texts.
#[derive(Clone)]
pub(super) struct KeptName([String; 3], Option<u64>, bool);

impl KeptName {
    pub fn new(name: &Name<'_>) -> Self {
        Self([name.domain, name.text, name.group].map(str::to_owned), name.stream, name.is_cut)
    }

    pub fn get(&self) -> Name<'_> {
        let Self([domain, text, group], stream, is_cut) = self;
        Name { domain, text, group, stream: *stream, is_cut: *is_cut }
    }
}

impl<'a, Label> Cursor<'a, Label> {
    pub fn new(blocks: &'a [Block], decoder: Decoder) -> Self {
        let names =
            Names { labels: Vec::new(), edges: Vec::new(), kept: Vec::new(), domains: Domains::default() };
        Self {
            remaining: blocks.iter(),
            current: None,
            payload: Vec::new(),
            decoder,
            names,
            task: TrackId::THREAD,
            arguments: None,
        }
    }

    /// Leaves a block that has been read to its end. Returns `false` if that is already done.
    pub fn close_block(&mut self) -> bool {
        self.names.labels.clear();
        self.names.edges.clear();
        self.names.kept.clear();
        (self.task, self.arguments) = (TrackId::THREAD, None);
        self.current.take().is_some()
    }

    /// No event that is still to be read is earlier. `None` after the last block.
    pub fn next_base(&self) -> Option<Nanos> {
        self.remaining.as_slice().first().map(|block| block.header.label.base)
    }

    /// Moves on to the next block. After an error the cursor is at the end of an empty block.
    pub fn load_next(&mut self, progress: &Progress) -> Result<(), Problem> {
        self.current = self.remaining.next();
        let Some(block) = self.current else { return Ok(()) };
        progress.done.fetch_add(block.header.payload_bytes() as u64, Ordering::Relaxed);
        self.decoder = Decoder::new(block.header.label.base);
        block.read(&mut self.payload).map_err(|error| self.abandon(&error))
    }

    /// Gives up the current block.
    #[cold]
    pub fn abandon(&mut self, cause: &dyn std::fmt::Display) -> Problem {
        self.payload.clear();
        let (path, sequence) = self
            .current
            .map(|block| (block.source.path().to_owned(), block.header.label.sequence))
            .unwrap_or_default();
        Problem { path, message: format!("block {sequence} is lost with its events: {cause}") }
    }
}

/// The domains that a thread has named.
#[derive(Clone, Default)]
pub(super) struct Domains(HashMap<u32, String>);

impl Domains {
    pub fn define(&mut self, number: u32, name: &[u8]) {
        self.0.entry(number).or_insert_with(|| text(name).into_owned());
    }

    #[inline]
    pub fn name(&self, number: u32) -> Result<&str, Malformed> {
        if number == 0 {
            Ok(DEFAULT_DOMAIN)
        } else {
            self.0.get(&number).map(String::as_str).ok_or(Malformed)
        }
    }
}

#[inline]
pub(crate) fn text(bytes: &[u8]) -> Cow<'_, str> {
    // The strict check is several times faster on valid text.
    std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}
