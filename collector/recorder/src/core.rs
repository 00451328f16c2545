//! Records marks, ranges and pool events in domains, and knows no API.
//!
//! The modules form layers, and each uses only its own layer and those before it, with no cycle.

// The machine.
mod allocator;
mod arena;
mod clock;
mod process_local;
mod syscall_guard;
mod thread_cache;
// What a forked child inherits.
mod domains;
mod event;
mod ids;
mod runtime;
// One process's part in a session.
mod capture;
mod lazy_file;
mod trace;
mod window;
// One thread's part.
mod block;
mod thread;
mod threads;
mod writer;
// What front ends call.
mod admission;
mod calls;
mod lifecycle;
mod record;

pub use admission::{admits, count_missed, count_misuse};
pub use calls::{create_domain, destroy_domain, end, mark, pool_event, start};
pub use domains::Domain;
pub use ids::new_handle;
pub use lifecycle::{attach, begin_session, leave_session};
pub use runtime::settings;
pub use window::set_paused;
