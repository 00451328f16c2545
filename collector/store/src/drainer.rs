//! The launcher's side of a session: draining from outside the processes, and timing the window.

use std::collections::HashSet;
use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::time::Duration;

use mstx_format::Nanos;

use crate::names::{self, SessionFile};
use crate::trace_file::is_in_use;
use crate::{SegmentWriter, Session, TraceFile, host};

/// How soon a failed write is tried again, and the mapping of an ended process is let go.
const HOUSEKEEPING_NS: u64 = 1_000_000_000;

/// Drains the full blocks of one host's processes. A session has at most one on each host.
#[derive(Debug)]
pub struct Drainer<'a> {
    session: &'a Session,
    seen: HashSet<String>,
    processes: Vec<(TraceFile, SegmentWriter)>,
    registrations: u32,
    next_housekeeping: Nanos,
}

impl<'a> Drainer<'a> {
    /// Tells the session's processes to leave full blocks to this drainer.
    pub fn new(session: &'a Session) -> Self {
        session.control().set_launcher(true);
        Self {
            session,
            seen: HashSet::new(),
            processes: Vec::new(),
            registrations: 0,
            next_housekeeping: Nanos(0),
        }
    }

    /// Drains until `stop` is set and the doorbell rung. The thread must block `SIGXFSZ`. Blocks that cannot
    /// be written stay readable in their trace files; `report` hears why.
    pub fn run(mut self, stop: &AtomicBool, mut report: impl FnMut(&io::Error)) {
        let control = self.session.control();
        loop {
            let (rings, is_last) = (control.rings(), stop.load(Acquire));
            if is_last {
                // Processes that outlive the launcher drain their own blocks from here on.
                control.set_launcher(false);
            }
            if let Err(error) = self.discover() {
                report(&error);
            }
            for (trace, writer) in &mut self.processes {
                if let Err(error) = drain(self.session, trace, writer) {
                    report(&error);
                }
            }
            if is_last {
                return;
            }
            let now = host::now();
            if now >= self.next_housekeeping {
                self.next_housekeeping = now.plus(HOUSEKEEPING_NS);
                self.processes.retain(|(trace, _)| is_in_use(trace.path()) || has_submitted(trace));
            }
            let wake =
                control.advance(now).map_or(self.next_housekeeping, |due| due.min(self.next_housekeeping));
            control.wait(rings, Duration::from_nanos(wake.since(now)));
        }
    }

    fn discover(&mut self) -> io::Result<()> {
        let registrations = self.session.control().registrations().load(Acquire);
        if std::mem::replace(&mut self.registrations, registrations) == registrations {
            return Ok(());
        }
        let this_host = (host::boot_id(), host::name());
        let mut present = HashSet::new();
        names::list(self.session.folder(), |_, name, file| {
            if matches!(file, SessionFile::Trace { .. })
                && present.insert(name.to_owned())
                && !self.seen.contains(name)
                && let Ok(trace) = TraceFile::open(self.session.folder().join(name))
                && (trace.identity().boot_id, trace.identity().host) == this_host
            {
                self.processes.push((trace, SegmentWriter::default()));
            }
        })?;
        self.seen = present;
        Ok(())
    }
}

fn has_submitted(trace: &TraceFile) -> bool {
    trace.submitted().is_ok_and(|mut slots| slots.next().is_some())
}

fn drain(session: &Session, trace: &TraceFile, writer: &mut SegmentWriter) -> io::Result<()> {
    if trace.status().queued.load(Acquire) == 0 {
        return Ok(());
    }
    let mut slots: Vec<_> = trace.submitted()?.collect();
    // Oldest first, so that a storage limit deletes in order of age.
    slots.sort_by_key(|slot| slot.label().sequence);
    for mut slot in slots {
        writer.drain(session, trace, &mut slot)?;
        slot.release();
        trace.status().queued.fetch_sub(1, AcqRel);
    }
    Ok(())
}
