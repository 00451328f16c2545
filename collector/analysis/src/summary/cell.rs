//! What is known of one name. A name that occurs once costs 32 bytes.

use mstx_reader::{ThreadId, Timestamp};

use crate::histogram::Histogram;

/// One finished range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instance {
    /// The thread that started it.
    pub thread: ThreadId,
    /// When.
    pub start: Timestamp,
    /// Its length.
    pub duration_ns: u64,
}

#[derive(Clone, Debug, Default)]
pub(super) enum Cell {
    #[default]
    Unused,
    Marks {
        uses: Uses,
        first: Timestamp,
    },
    /// Spelt out, so that the tag fits beside the thread.
    OneRange {
        thread: ThreadId,
        start: Timestamp,
        duration_ns: u64,
        self_ns: u64,
    },
    Many(Box<Many>),
}

const _: () = assert!(size_of::<Cell>() == 32);

/// Counts events, and notices whether a thread repeats the name. `step 7` on each of 1,024 ranks is no repeat.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Uses {
    pub count: u64,
    last_thread: Option<std::num::NonZeroU32>,
    pub repeats: u32,
}

impl Uses {
    #[inline(always)]
    fn add(&mut self, thread: ThreadId) {
        let thread = std::num::NonZeroU32::new(thread.0.wrapping_add(1));
        self.repeats = self.repeats.saturating_add(u32::from(self.last_thread == thread));
        (self.count, self.last_thread) = (self.count + 1, thread);
    }

    fn merge(&mut self, other: Self) {
        (self.count, self.repeats) = (self.count + other.count, self.repeats.saturating_add(other.repeats));
    }
}

#[derive(Clone, Debug)]
pub(super) struct Many {
    pub ranges: Uses,
    pub total_ns: u64,
    pub self_ns: u64,
    pub min_ns: u64,
    /// Of equals, the earliest.
    pub slowest: Instance,
    pub histogram: Histogram,
    pub marks: Uses,
    pub first_mark: Timestamp,
}

impl Many {
    fn new() -> Self {
        Self {
            ranges: Uses::default(),
            total_ns: 0,
            self_ns: 0,
            min_ns: u64::MAX,
            slowest: Instance { thread: ThreadId(0), start: Timestamp(u64::MAX), duration_ns: 0 },
            histogram: Histogram::default(),
            marks: Uses::default(),
            first_mark: Timestamp(u64::MAX),
        }
    }

    #[inline(always)]
    fn add_range(&mut self, range: Instance, self_ns: u64) {
        self.ranges.add(range.thread);
        self.add_times(range.duration_ns, self_ns, range.duration_ns, range);
        self.histogram.record(range.duration_ns);
    }

    #[inline(always)]
    fn add_times(&mut self, total_ns: u64, self_ns: u64, min_ns: u64, slowest: Instance) {
        self.total_ns = self.total_ns.saturating_add(total_ns);
        self.self_ns = self.self_ns.saturating_add(self_ns);
        self.min_ns = self.min_ns.min(min_ns);
        if slowest.duration_ns >= self.slowest.duration_ns
            && (slowest.duration_ns > self.slowest.duration_ns || slowest.start < self.slowest.start)
        {
            self.slowest = slowest;
        }
    }

    fn add_marks(&mut self, uses: Uses, first: Timestamp) {
        self.marks.merge(uses);
        self.first_mark = self.first_mark.min(first);
    }

    fn merge(&mut self, other: &Cell) {
        match *other {
            Cell::Unused => {}
            Cell::Marks { uses, first } => self.add_marks(uses, first),
            Cell::OneRange { thread, start, duration_ns, self_ns } => {
                self.add_range(Instance { thread, start, duration_ns }, self_ns);
            }
            Cell::Many(ref other) => {
                self.ranges.merge(other.ranges);
                self.add_times(other.total_ns, other.self_ns, other.min_ns, other.slowest);
                self.histogram.merge(&other.histogram);
                self.add_marks(other.marks, other.first_mark);
            }
        }
    }
}

impl Cell {
    #[inline(always)]
    pub fn add_mark(&mut self, thread: ThreadId, time: Timestamp) {
        let (uses, first) = match self {
            Self::Marks { uses, first } => (uses, first),
            Self::Many(many) => (&mut many.marks, &mut many.first_mark),
            _ => {
                let mut uses = Uses::default();
                uses.add(thread);
                return self.merge(Self::Marks { uses, first: time });
            }
        };
        uses.add(thread);
        *first = time.min(*first);
    }

    #[inline(always)]
    pub fn add_range(&mut self, range: Instance, self_ns: u64) {
        let Instance { thread, start, duration_ns } = range;
        match self {
            Self::Many(many) => many.add_range(range, self_ns),
            _ => self.merge(Self::OneRange { thread, start, duration_ns, self_ns }),
        }
    }

    #[inline(never)]
    pub fn merge(&mut self, other: Self) {
        match (&mut *self, other) {
            (_, Self::Unused) => {}
            (Self::Unused, other) => *self = other,
            (Self::Many(many), other) => many.merge(&other),
            (Self::Marks { uses, first }, Self::Marks { uses: more, first: other_first }) => {
                uses.merge(more);
                *first = other_first.min(*first);
            }
            (_, other) => {
                let mut many = Box::new(Many::new());
                many.merge(self);
                many.merge(&other);
                *self = Self::Many(many);
            }
        }
    }

    /// Its ranges' total time and the slowest one's start, if it has any.
    pub fn range_key(&self) -> Option<(u64, Timestamp)> {
        match self {
            Self::OneRange { start, duration_ns, .. } => Some((*duration_ns, *start)),
            Self::Many(many) if many.ranges.count > 0 => Some((many.total_ns, many.slowest.start)),
            _ => None,
        }
    }

    /// Its marks' count and the first one's time, if it has any.
    pub fn mark_key(&self) -> Option<(u64, Timestamp)> {
        match self {
            Self::Marks { uses, first } => Some((uses.count, *first)),
            Self::Many(many) if many.marks.count > 0 => Some((many.marks.count, many.first_mark)),
            _ => None,
        }
    }

    /// The count and repeats of its marks or of its ranges, whichever are more.
    pub fn recurrence(&self) -> (u64, u32) {
        match self {
            Self::Unused => (0, 0),
            Self::Marks { uses, .. } => (uses.count, uses.repeats),
            Self::OneRange { .. } => (1, 0),
            Self::Many(many) => {
                (many.ranges.count.max(many.marks.count), many.ranges.repeats.max(many.marks.repeats))
            }
        }
    }
}
