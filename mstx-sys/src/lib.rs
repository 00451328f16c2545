//! The msTX ABI under its C names, and a [`client`] that finds a tool and calls it.
//!
//! The crate exports no symbol and needs no shared library. Each executable or shared object that
//! links it holds one function table, which a tool fills at the first call.
//!
//! The C headers are generated from these definitions, comments included. C may pass any integer
//! as an enum, so read an enum that came from C as a `u32`.

#![allow(non_camel_case_types, non_snake_case)]

pub mod client;
mod extensions;
mod functions;
mod hook;
mod memory;
mod types;

pub use extensions::*;
pub use functions::*;
pub use hook::*;
pub use memory::*;
pub use types::*;
