//! Records marks, ranges, counters and pool events in domains and tasks, and knows no API.
//!
//! The modules form layers, and each uses only its own layer and those before it, with no cycle.

// The machine.
mod allocator;
mod arena;
mod clock;
mod process_local;
mod recycler;
mod sanitizer;
mod syscall_guard;
mod thread_cache;
// What a forked child inherits.
mod deferred_heaps;
mod domains;
mod event;
mod ids;
mod leader;
mod runtime;
// One process's part in a session.
mod capture;
mod lazy_file;
mod membership;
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
mod pools;
mod record;
mod sessions;
mod tasks;

// The recycler takes its atomics from here, so that a test can give it loom's.
use std::sync::atomic;

pub use admission::{count_missed, count_misuse};
pub use calls::{counter, create_domain, destroy_domain, end, end_with, mark, mark_with, start, start_with};
pub use deferred_heaps::Heap;
pub use domains::Domain;
pub use ids::new_handle;
pub use lifecycle::{attach, begin_session, set_paused};
pub use pools::{admits, pool_event, register_heap, unregister_heap};
pub use runtime::settings;
pub use sessions::leave as leave_session;
pub use tasks::{Parent, create_task, end_task, enter_task};
