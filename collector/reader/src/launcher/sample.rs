//! A sample of a host, and the pieces in which blocks hold it.
//!
//! Samples hold increases, not running totals, so a block needs no other.
#![allow(missing_docs, reason = "docs/trace-format.md describes each field")]

use std::io;

use serde::{Deserialize, Serialize};

/// With its head, a piece fits the smallest block.
const MAX_PIECE_BYTES: usize = 15 << 10;

/// What was not collected, and why.
pub type Missing = Vec<(String, String)>;

/// What happened in the `span_ns` up to `time`. One that spans nothing only says what is missing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub time: u64,
    pub span_ns: u64,
    pub processes: Vec<ProcessSample>,
    pub interfaces: Vec<InterfaceSample>,
    pub missing: Missing,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProcessSample {
    pub pid: u32,
    /// A time shortly before it started, which tells processes with equal pids apart.
    pub born: u64,
    pub name: String,
    pub counts: Counts,
    pub threads: Vec<ThreadSample>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub cpu_ns: Option<u64>,
    pub children_cpu_ns: Option<u64>,
    pub wait_ns: Option<u64>,
    pub resident_bytes: Option<u64>,
    pub read_bytes: Option<u64>,
    pub written_bytes: Option<u64>,
    pub storage_read_bytes: Option<u64>,
    pub storage_written_bytes: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ThreadSample {
    pub tid: u32,
    pub name: String,
    pub cpu_ns: u64,
    pub wait_ns: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct InterfaceSample {
    pub name: String,
    pub received_bytes: u64,
    pub sent_bytes: u64,
}

/// What comes before a piece: the low byte of a count of samples, the bytes of the sample before it, and those after it.
type Head = (u8, usize, usize);

impl Sample {
    /// The bodies of its records. Only a tree of hundreds of processes needs more than one. `number` tells them
    /// from those of the samples around it.
    pub fn pieces(&self, number: u8) -> io::Result<Vec<Vec<u8>>> {
        let bytes = postcard::to_allocvec(self).map_err(io::Error::other)?;
        let piece = |(index, piece): (usize, &[u8])| {
            let before = index * MAX_PIECE_BYTES;
            let head: Head = (number, before, bytes.len() - before - piece.len());
            Ok([&postcard::to_allocvec(&head).map_err(io::Error::other)?, piece].concat())
        };
        bytes.chunks(MAX_PIECE_BYTES).enumerate().map(piece).collect()
    }
}

/// Makes samples of pieces, and leaves out those that lack one.
#[derive(Default)]
pub(super) struct Joiner {
    number: u8,
    bytes: Vec<u8>,
}

impl Joiner {
    pub fn add(&mut self, piece: &[u8], visit: impl FnOnce(&Sample)) -> io::Result<()> {
        let ((number, before, after), piece): (Head, _) =
            postcard::take_from_bytes(piece).map_err(io::Error::other)?;
        if (number, before) != (self.number, self.bytes.len()) {
            self.bytes.clear();
        }
        if before == self.bytes.len() {
            self.number = number;
            self.bytes.extend_from_slice(piece);
            if after == 0 {
                visit(&postcard::from_bytes(&std::mem::take(&mut self.bytes)).map_err(io::Error::other)?);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lost_pieces_cost_only_their_samples() {
        let sample = |time| {
            let process =
                |pid| ProcessSample { pid, born: time, name: "worker".into(), ..Default::default() };
            Sample { time, processes: (0..2000).map(process).collect(), ..Sample::default() }
        };
        let samples = [1, 2, 3].map(sample);
        let pieces: Vec<_> =
            samples.iter().flat_map(|sample| sample.pieces(sample.time as u8).unwrap()).collect();
        assert_eq!(pieces.len(), 9);
        for (from, to) in (0..9).flat_map(|from| (from..=9).map(move |to| (from, to))) {
            let (mut joiner, mut found) = (Joiner::default(), Vec::new());
            for piece in pieces[..from].iter().chain(&pieces[to..]) {
                joiner.add(piece, |sample| found.push(sample.clone())).unwrap();
            }
            let is_whole = |at: &usize| (3 * at..3 * at + 3).all(|piece| !(from..to).contains(&piece));
            assert!(found.iter().eq((0..3).filter(is_whole).map(|at| &samples[at])), "{from}..{to}");
        }
    }
}
