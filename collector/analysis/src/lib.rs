//! Turns a job into answers, with one module for each question.
//!
//! Each analysis is a [`Visitor`](mstx_reader::Visitor) of the reader, in memory that does not grow with the number of
//! events. It gives facts; `mstx-views` puts them into words.

#![forbid(unsafe_code)]

mod alignment;
mod calls;
mod collective;
mod counter;
mod counter_summary;
mod diff;
mod histogram;
pub mod host;
mod inventory;
pub mod memory;
mod open;
mod overview;
mod ranks;
mod statistics;
mod step_rule;
mod steps;
mod summary;
mod threads;
pub mod timeline;
mod tree;
mod waiting;

pub use alignment::{Alignment, align};
pub use calls::{Call, Children, slowest_calls};
pub use counter::{CounterTrack, Unit, for_each_sample, point_of, program_tracks, thin};
pub use counter_summary::{CounterRow, counter_rows};
pub use diff::{Change, Comparison, Diff, DiffRow, Side};
pub use histogram::{Bucket, widen_buckets};
pub use inventory::Inventory;
pub use open::{OpenRange, OpenRanges};
pub use overview::{Overview, OverviewRequest};
pub use ranks::{Evidence, Rank, RankRow, RankTime, Ranks, Straggler};
pub use statistics::median;
pub use step_rule::StepRule;
pub use steps::{Cause, JobStep, Outlier, ProcessSteps, Step, Steps, steps_of};
pub use summary::{Instance, MarkRow, RangeRow, Summary, group_names};
pub use threads::{ThreadRow, thread_rows};
pub use tree::{Tree, TreeRow};
pub use waiting::waiting_ns;
