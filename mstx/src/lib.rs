//! Safe msTX instrumentation, and the [`tool`] trait for receiving it.

pub mod tool;
