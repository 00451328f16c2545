//! The launcher's side of a session: draining from outside the processes, and timing the window.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::thread::{Builder, Scope};
use std::time::Duration;

use mstx_format::{Counter, Nanos};

use crate::admission::Admissions;
use crate::names::{self, SessionFile};
use crate::segment::{MAX_BATCH, SegmentWriter};
use crate::trace_file::read_header;
use crate::{Session, TraceFile, disk, host, liveness};

/// How soon a failed write is tried again, and the mapping of an ended process is let go.
const HOUSEKEEPING_NS: u64 = 1_000_000_000;

/// Serves one host's processes. A session has at most one on each host.
#[derive(Debug)]
pub struct Drainer<'a> {
    session: &'a Session,
    admissions: Option<Admissions>,
    is_stopping: AtomicBool,
}

/// Dropping it makes a drainer's threads finish. Processes that outlive it drain their own blocks from then on.
#[derive(Debug)]
#[must_use]
pub struct Draining<'a>(&'a Drainer<'a>);

impl Drop for Draining<'_> {
    fn drop(&mut self) {
        self.0.stop();
    }
}

impl<'a> Drainer<'a> {
    /// One that has yet to [`start`](Self::start).
    pub fn new(session: &'a Session) -> Self {
        let admissions = session.launcher().and_then(|key| Admissions::open(key).ok());
        Self { session, admissions, is_stopping: AtomicBool::new(false) }
    }

    /// Starts its threads, which must block `SIGXFSZ`. If none is to be had, processes drain their own blocks. Blocks
    /// that cannot be written stay readable in their trace files; `report` hears why.
    pub fn start<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        report: impl FnMut(&io::Error) + Send + 'scope,
    ) -> Draining<'scope> {
        let (control, named) = (self.session.control(), |name: &str| Builder::new().name(name.into()));
        control.link().set_present(true);
        control.set_launcher(true);
        if named("drainer").spawn_scoped(scope, || self.run(report)).is_ok()
            && named("presence").spawn_scoped(scope, || control.link().attend()).is_ok()
        {
            // Bounded, for a kernel that does not count a futex's sleepers.
            let deadline = host::now().plus(HOUSEKEEPING_NS);
            while !control.has_launcher() && host::now() < deadline {
                std::thread::sleep(Duration::from_micros(20));
            }
        }
        if let Some(admissions) = &self.admissions {
            let _ = named("admissions").spawn_scoped(scope, || admissions.serve(self.session));
        }
        Draining(self)
    }

    fn stop(&self) {
        let control = self.session.control();
        control.set_launcher(false);
        control.link().set_present(false);
        self.admissions.iter().for_each(Admissions::close);
        self.is_stopping.store(true, Release);
        control.ring();
    }

    fn run(&self, mut report: impl FnMut(&io::Error)) {
        let (session, control, host) = (self.session, self.session.control(), host::name());
        let (mut processes, mut next_housekeeping, mut kept) = (HashMap::new(), Nanos(0), 0);
        loop {
            let (rings, is_last) = (control.link().rings(), self.is_stopping.load(Acquire));
            control.link().take_registrations(|pid, nonce| {
                match TraceFile::open(session.path(format_args!("{}.mstx", names::key_of(&host, pid, nonce))))
                {
                    Ok(trace) => {
                        trace.status().draining.is_served.store(1, Release);
                        processes.entry(nonce).or_insert((trace, SegmentWriter::default()));
                    }
                    Err(error) => report(&error),
                }
            });
            for (trace, writer) in processes.values_mut() {
                let failure = serve(session, trace, writer).inspect_err(&mut report).err();
                let (code, place) = (
                    failure.map_or(0, |error| disk::drop_cause(&error).code()),
                    &trace.status().draining.failure,
                );
                if place.load(Acquire) != code {
                    place.store(code, Release);
                }
            }
            if is_last {
                return mark_ended(session);
            }
            let now = host::now();
            if now >= next_housekeeping || processes.len() > 2 * kept + 16 {
                processes.retain(|_, (trace, _)| is_needed(trace));
                (next_housekeeping, kept) = (now.plus(HOUSEKEEPING_NS), processes.len());
            }
            let wake = control.advance(now).map_or(next_housekeeping, |due| due.min(next_housekeeping));
            control.link().wait(rings, Duration::from_nanos(wake.since(now)));
        }
    }
}

fn is_retired(trace: &TraceFile) -> bool {
    trace.status().counter(Counter::Retirements).get() != Ok(0)
}

fn is_needed(trace: &TraceFile) -> bool {
    let has_ended =
        disk::open_to_read(trace.path()).is_ok_and(|file| liveness::has_ended(&file, trace.header()));
    !is_retired(trace) && (!has_ended || trace.submitted().is_ok_and(|mut slots| slots.next().is_some()))
}

fn serve(session: &Session, trace: &TraceFile, writer: &mut SegmentWriter) -> io::Result<()> {
    let draining = &trace.status().draining;
    if draining.queued_bytes.load(Acquire) != 0 && !is_retired(trace) {
        let mut slots: Vec<_> = trace.submitted()?.collect();
        // Oldest first, so that a storage limit deletes in order of age.
        slots.sort_by_key(|slot| slot.label().sequence);
        while let Some(first) = slots.first() {
            let fitting =
                (session.segment_bytes() as usize / first.bytes()).clamp(1, MAX_BATCH).min(slots.len());
            // Where `ulimit -f` or a size limit has no room for them all, it may have for one.
            let batch = match writer.drain(session, trace, slots[..fitting].iter_mut()) {
                Err(_) if fitting > 1 => writer.drain(session, trace, slots[..1].iter_mut()).map(|()| 1)?,
                result => result.map(|()| fitting)?,
            };
            for slot in slots.drain(..batch) {
                let bytes = slot.bytes() as u64;
                slot.release();
                draining.queued_bytes.fetch_sub(bytes, AcqRel);
            }
        }
    }
    let wanted = draining.wanted_length.swap(0, AcqRel);
    if wanted > draining.granted_length.load(Acquire) {
        trace.lengthen(session, wanted)?;
    }
    Ok(())
}

/// Notes which processes have ended with no exit record, for readers on other hosts, who cannot find that out.
fn mark_ended(session: &Session) {
    let _ = names::list(&session.path(""), |name, file| {
        let is_unmarked_end = || {
            let file = disk::open_to_read(&session.path(name)).ok()?;
            let header = read_header(&file).ok()?;
            Some(
                header.status.counter(Counter::ExitTime).get() == Ok(0)
                    && liveness::has_ended(&file, &header),
            )
        };
        if matches!(file, SessionFile::Trace { .. })
            && is_unmarked_end() == Some(true)
            && let Ok(trace) = TraceFile::open(session.path(name))
        {
            trace.status().counter(Counter::SeenEnded).set(1);
        }
    });
}
