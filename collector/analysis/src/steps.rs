//! The time of each step.

mod finder;

pub use finder::{Step, steps_of};
