//! Everything that records from outside the program: preparing a session, starting the program as if no launcher
//! were there, passing signals on, draining its blocks, and sampling the host.
//!
//! Whatever needs a thread, a descriptor or a large library belongs here and not in the recorder. A launcher may be
//! killed at any time: the program records on, and what the launcher wrote stays readable.

pub mod embedded;
mod environment;
mod framework;
mod group_probe;
mod inheritance;
mod launch;
mod new_session;
mod not_started;
mod sampler;
mod signals;
mod trace;

use std::fmt::Arguments;

use mstx_store::{LogLevel, Settings};

pub use environment::{TOOL_VARIABLE, Variable, is_collector, variables};
pub use framework::Framework;
pub use inheritance::prepare_process;
pub use launch::{Finished, Options, replace_with, run};
pub use new_session::NewSession;
pub use not_started::NotStarted;
pub use sampler::Source;

/// Tells the user of something that does not stop the recording, whatever the log's level.
pub type Warn = fn(Arguments<'_>);

/// Logs to where the collector does.
fn log(settings: &Settings, level: LogLevel, message: Arguments<'_>) {
    if level >= settings.log_level {
        let _ = mstx_store::log::write(settings.log_path.as_deref(), level, "launcher", message);
    }
}
