//! Merges some threads by time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use mstx_format::{Decoder, Nanos};

use super::cursor::Cursor;
use super::dispatcher::{Dispatcher, Limit};
use super::placements::Placements;
use super::{Outcome, ThreadSet, Visitor, Walk};
use crate::{Problem, Timestamp};

/// In loose order a thread runs this far ahead of the others, or until it meets an end whose start is yet to come.
/// That is several times faster than taking turns at each event.
const LEAD_NS: u64 = 100_000;

/// A walk through one process, paused between blocks.
///
/// A clone is a checkpoint: with a clone of the visitor, it goes on as the original would. It holds the open ranges,
/// and a block for each thread that has begun and not ended.
#[derive(Clone)]
pub struct Pairing<'a, Label, Open> {
    cursors: Vec<Cursor<'a, Label>>,
    /// The track to read next, and a time before which it has no event left.
    current: Option<(Nanos, usize)>,
    /// The same for the other tracks that are not at their ends.
    queue: BinaryHeap<Reverse<(Nanos, usize)>>,
    complete_until: Nanos,
    lead_ns: u64,
    problems: Vec<Problem>,
    pub(super) has_time_run_back: bool,
    pub(super) dispatcher: Dispatcher<'a, Open>,
}

impl<'a, Label, Open: Clone> Pairing<'a, Label, Open> {
    pub(super) fn new(walk: &Walk<'a>, set: &ThreadSet, placements: &[Placements], is_loose: bool) -> Self {
        let job = walk.job;
        let cursors: Vec<_> = job.threads[set.threads.clone()]
            .iter()
            .map(|thread| Cursor::new(&thread.blocks, Decoder::default()))
            .collect();
        let firsts =
            (0..).zip(&cursors).filter_map(|(track, cursor)| Some(Reverse((cursor.next_base()?, track))));
        let mut queue: BinaryHeap<_> = firsts.collect();
        Self {
            cursors,
            current: queue.pop().map(|first| first.0),
            queue,
            complete_until: job.processes[set.process].complete_until,
            lead_ns: if is_loose { LEAD_NS } else { 0 },
            problems: Vec::new(),
            has_time_run_back: false,
            dispatcher: Dispatcher::new(walk, set, placements),
        }
    }

    /// Reads on to the end of a block. Returns `false` when nothing is left, and then [`finish`](Self::finish) is due.
    pub fn advance<V: Visitor<Label = Label, Open = Open>>(&mut self, visitor: &mut V) -> bool {
        let end = self.complete_until;
        while let Some((time, track)) = self.current
            && time <= end
        {
            let in_order_until = self.queue.peek().map_or(end, |Reverse((next, _))| end.min(*next));
            let limit = Limit { until: in_order_until.plus(self.lead_ns).min(end), in_order_until };
            let cursor = &mut self.cursors[track];
            let problem = match self.dispatcher.read(visitor, track, cursor, limit) {
                Ok(Some(time)) => {
                    self.requeue((time, track));
                    continue;
                }
                Ok(None) if cursor.close_block() => return true,
                Ok(None) => self.next_block(track, limit).err(),
                Err(malformed) => Some(cursor.abandon(&malformed)),
            };
            if let Some(problem) = problem {
                self.dispatcher.ranges.counts(track).damaged_blocks += 1;
                self.problems.push(problem);
            }
        }
        false
    }

    /// Puts the current track back, and takes the earliest.
    #[inline(always)]
    fn requeue(&mut self, next: (Nanos, usize)) {
        self.current = Some(match self.queue.peek_mut() {
            Some(mut earliest) if earliest.0 < next => std::mem::replace(&mut earliest.0, next),
            _ => next,
        });
    }

    fn next_block(&mut self, track: usize, limit: Limit) -> Result<(), Problem> {
        let cursor = &mut self.cursors[track];
        match cursor.next_base() {
            Some(base) if base > limit.until => self.requeue((base, track)),
            Some(base) => {
                self.has_time_run_back |= base < cursor.decoder.time();
                return cursor.load_next(self.dispatcher.walk.progress);
            }
            None => {
                *cursor = Cursor::new(&[], cursor.decoder);
                self.current = self.queue.pop().map(|next| next.0);
            }
        }
        Ok(())
    }

    /// Ends what is still open as unfinished, and adds what was counted to `outcome`.
    pub fn finish<V: Visitor<Label = Label, Open = Open>>(mut self, visitor: &mut V, outcome: &mut Outcome) {
        let wall_offset = self.dispatcher.wall_offset;
        for (track, cursor) in self.cursors.iter().enumerate() {
            self.dispatcher.ranges.counts(track).last =
                Timestamp::of(cursor.decoder.time().min(self.complete_until), wall_offset);
        }
        self.dispatcher.finish(visitor, outcome);
        outcome.problems.append(&mut self.problems);
    }
}
