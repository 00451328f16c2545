//! Writes a job in the formats of other tools, one module for each.

#![forbid(unsafe_code)]

pub mod jsonl;
