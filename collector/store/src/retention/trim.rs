//! Deleting the events of some blocks, but for those that later events need: what is open, and what closes it.
//!
//! One pass pairs the events, and a second copies those that are left into blocks with the original labels. A
//! deleter trims whole blocks into the carry file. A reader trims what is left up to the latest deleted event, so
//! that it sees one unbroken end of the run, whatever the order in which the threads' blocks went.

use mstx_format::{BLOCK_HEADER_BYTES, Decoder, Extension, MemoryEvent, Nanos, Record, WORKSPACE_DOMAIN};
use mstx_pairing::RangeMatcher;

use super::carry::{Deletion, WholeBlock};
use super::copy::BlockCopier;
use super::lifetimes::{Lifetimes, Others, beyond};

/// An end can be stamped this much before its start on another thread.
pub(crate) const MAX_SKEW_NS: u64 = 10_000;
/// With the size of a segment, these bound the time and memory that one deletion takes.
const MAX_CARRIED_RANGES: usize = 50_000;
const MAX_CARRIED_REGIONS: usize = 8_000;

/// One block to trim.
pub(crate) struct Input<'a> {
    pub block: WholeBlock<'a>,
    /// It comes from the carry file.
    pub is_carried: bool,
}

/// How far to trim.
#[derive(Clone, Copy)]
pub(crate) enum Extent {
    /// All of the blocks, leaving about this many bytes at most.
    Whole { max_bytes: usize },
    /// Up to the latest deleted event. No other block has one that early.
    ToLatestDeleted { knows_all_heaps: bool },
}

/// The record's time, if it is one of those that are kept or deleted.
#[inline(always)]
pub(super) fn event_time(record: &Record<'_>) -> Option<Nanos> {
    match *record {
        Record::Domain { .. }
        | Record::Message { .. }
        | Record::Extension { extension: Extension::Track(_) | Extension::Arguments(_), .. } => None,
        Record::Mark { time, .. }
        | Record::Start { time, .. }
        | Record::End { time, .. }
        | Record::Memory { time, .. }
        | Record::Extension { time, .. } => Some(time),
    }
}

/// Whether reports count the event as a call.
#[inline(always)]
pub(super) fn is_call(event: &Record<'_>) -> bool {
    !matches!(event, Record::Extension { extension, .. } if !matches!(extension, Extension::Counter { .. }))
}

/// The calls in some blocks, and the time of the latest event.
pub(super) fn count<'a>(blocks: impl Iterator<Item = &'a WholeBlock<'a>>) -> (u64, Nanos) {
    blocks.fold((0, Nanos(0)), |(mut calls, latest), (header, payload)| {
        let mut decoder = Decoder::new(header.label.base);
        while let Ok(Some(record)) = decoder.next(payload) {
            calls += u64::from(event_time(&record).is_some() && is_call(&record));
        }
        (calls, latest.max(decoder.time()))
    })
}

/// The first pass. Events are known by their *ordinals*, counted through all the blocks.
#[derive(Default)]
struct Pairing {
    matcher: RangeMatcher<u32>,
    /// The highest id on each of the matcher's tracks. Blocks share tracks, since each track is an allocation.
    last_ids: Vec<u64>,
    track: usize,
    /// The ordinal and low id of each end that has no start so far.
    early_ends: Vec<(u32, u32)>,
    lifetimes: Lifetimes,
    /// By ordinal.
    is_kept: Vec<bool>,
    latest: Nanos,
}

impl Pairing {
    /// Returns the block's calls. Events after `until` are kept as they are.
    fn add(&mut self, (header, payload): WholeBlock<'_>, until: Nanos) -> u64 {
        let (mut decoder, mut workspace, mut calls) = (Decoder::new(header.label.base), None, 0);
        while let Ok(Some(record)) = decoder.next(payload) {
            let Some(time) = event_time(&record) else {
                if let Record::Domain { number, name } = record {
                    workspace = workspace.or((name == WORKSPACE_DOMAIN.as_bytes()).then_some(number));
                }
                continue;
            };
            let ordinal = self.is_kept.len() as u32;
            let is_beginning = matches!(
                record,
                Record::Start { .. } | Record::Memory { event: MemoryEvent::Region { .. }, .. }
            );
            let is_later = time > if is_beginning { until.plus(MAX_SKEW_NS) } else { until };
            self.is_kept.push(is_later);
            calls += u64::from(is_call(&record));
            match record {
                _ if is_later => {}
                Record::Start { id, .. } => self.start(id, ordinal),
                Record::End { low_id, .. } => {
                    let (matcher, track) = (&mut self.matcher, self.track);
                    if matcher.end_innermost(track, low_id).or_else(|| matcher.end(track, low_id)).is_none() {
                        self.early_ends.push((ordinal, low_id));
                    }
                }
                Record::Memory { domain, event, .. } => {
                    self.lifetimes.add_memory(ordinal, time, domain, event, workspace == Some(domain));
                }
                Record::Extension { extension: Extension::TrackBegin { track, .. }, .. } => {
                    self.lifetimes.add_track(ordinal, time, track, false);
                }
                Record::Extension { extension: Extension::TrackEnd { track }, .. } => {
                    self.lifetimes.add_track(ordinal, time, track, true);
                }
                _ => {}
            }
        }
        self.latest = self.latest.max(decoder.time());
        calls
    }

    #[inline(always)]
    fn start(&mut self, id: u64, ordinal: u32) {
        if self.last_ids.get(self.track).is_none_or(|&last| last >= id) {
            self.track = self.last_ids.iter().position(|&last| last < id).unwrap_or(self.last_ids.len());
            self.last_ids.resize(self.last_ids.len().max(self.track + 1), 0);
        }
        self.last_ids[self.track] = id;
        self.matcher.start(self.track, id, ordinal);
    }

    /// Says which events to keep, and notes in `deletion` what did not fit.
    fn finish(mut self, extent: Extent, deletion: &mut Deletion) -> Vec<bool> {
        let shortfall = &mut deletion.shortfall;
        self.early_ends.retain(|&(_, low_id)| self.matcher.end(0, low_id).is_none());
        let mut starts: Vec<_> = self.matcher.open().map(|range| *range.value).collect();
        drop(self.matcher);
        let others = match extent {
            Extent::ToLatestDeleted { knows_all_heaps } => {
                self.early_ends.clear();
                Others::AreLater { knows_all_heaps }
            }
            Extent::Whole { max_bytes } => {
                deletion.eviction.until = deletion.eviction.until.max(self.latest);
                // The oldest starts are the outermost, and the oldest ends the likeliest to have no start.
                shortfall.ranges += beyond(&mut starts, MAX_CARRIED_RANGES, |&ordinal| ordinal).len() as u64;
                let lost = self.early_ends.len().saturating_sub(MAX_CARRIED_RANGES.min(max_bytes / 4));
                for (_, low_id) in self.early_ends.drain(..lost) {
                    shortfall.lose_end(deletion.eviction.until, low_id);
                }
                Others::MayBeEarlier { capacity: MAX_CARRIED_REGIONS.min(max_bytes / 128) }
            }
        };
        let survivors = self.lifetimes.survivors(others);
        shortfall.regions += survivors.forgotten_regions;
        shortfall.frees_lost_until = shortfall.frees_lost_until.max(survivors.frees_lost_until);
        let ends = self.early_ends.into_iter().map(|(ordinal, _)| ordinal);
        starts.into_iter().chain(ends).chain(survivors.kept).for_each(|at| self.is_kept[at as usize] = true);
        self.is_kept
    }
}

/// Returns what is left of `inputs`, as drained blocks, and adds the rest to `deletion`. `progress` is called
/// after each block.
pub(crate) fn trim(
    inputs: &mut [Input<'_>],
    extent: Extent,
    deletion: &mut Deletion,
    progress: &dyn Fn(),
) -> Vec<u32> {
    inputs.sort_unstable_by_key(|input| input.block.0.label.sequence);
    let (until, max_bytes) = match extent {
        Extent::Whole { max_bytes } => (Nanos(u64::MAX), max_bytes),
        Extent::ToLatestDeleted { .. } => (deletion.eviction.until, usize::MAX),
    };
    let mut pairing = Pairing::default();
    let words = inputs.iter().map(|input| BLOCK_HEADER_BYTES / 4 + input.block.1.len()).sum();
    pairing.is_kept.reserve(words);
    let pair = |input: &Input<'_>| {
        let (first, calls) = (pairing.is_kept.len(), pairing.add(input.block, until));
        progress();
        (first..pairing.is_kept.len(), calls)
    };
    let events: Vec<_> = inputs.iter().map(pair).collect();
    // An end that was given up just now had no start among these blocks, so it casts no doubt on them.
    let doubts = deletion.shortfall;
    let is_kept = pairing.finish(extent, deletion);

    let mut copier = BlockCopier::new(words);
    for (&Input { block, is_carried }, (ordinals, calls)) in inputs.iter().zip(events) {
        let (is_kept, base) = (&is_kept[ordinals], block.0.label.base);
        let is_full = copier.bytes() > max_bytes;
        let is_doubtful = !is_carried && base <= doubts.ends_lost_until.max(doubts.frees_lost_until);
        // What may have been closed by something that was given up is given up too, sooner than shown as open.
        let shortfall = &mut deletion.shortfall;
        let keeps = |at: usize, event: &Record<'_>| {
            let (is_given_up, count) = match *event {
                _ if !is_kept[at] => return false,
                Record::Start { time, id, .. } => (
                    is_full || (is_doubtful && doubts.may_have_ended(time, id as u32)),
                    &mut shortfall.ranges,
                ),
                Record::Memory { time, event: MemoryEvent::Region { .. }, .. } => {
                    (is_doubtful && time <= doubts.frees_lost_until, &mut shortfall.regions)
                }
                _ => return true,
            };
            *count += u64::from(is_given_up);
            !is_given_up
        };
        let kept_calls = if !is_kept.contains(&true) {
            0
        } else if is_full || is_doubtful || is_kept.contains(&false) {
            copier.copy(block, keeps)
        } else {
            copier.append(block);
            calls
        };
        deletion.eviction.events += calls - kept_calls;
        progress();
    }
    copier.finish()
}
