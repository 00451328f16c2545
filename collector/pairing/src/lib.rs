//! Matches the ends of ranges with their starts, for the reader and for the storage limit.
//!
//! A start has a 64-bit id and lies on a *track*, whose ids rise. An end has only the low 32 bits of an id, may come
//! from any track, and closes the newest open range with that low half. The state grows with the open ranges and
//! the tracks, never with the ranges that have ended, and a clone of it is a checkpoint.
//!
//! It also runs inside the recorder, so it does no I/O and keeps everything in a few vectors. Ids that no recorder
//! gives, such as falling or repeated ones, may leave ends unmatched, but cause no panic.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod matcher;
mod open_list;
mod track_index;

pub use matcher::{OpenRange, RangeMatcher};
pub use open_list::OpenList;
