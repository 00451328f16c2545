//! The size limits: knowing how much a session's folder holds, and deleting its oldest files to make room.
//!
//! Whoever writes does this work, which without a launcher is a call of the user's program. So it comes in steps of
//! a few milliseconds at most: a part of a [survey], or the [deletion] of a few small segments, which [trims](trim) its
//! blocks into the [carry] file. Any process takes up where another left off, and none waits for one that is stopped.

pub(crate) mod carry;
mod copy;
mod deletion;
mod lifetimes;
mod survey;
pub(crate) mod trim;
mod usage;

use std::fs::File;
use std::io::{self, ErrorKind};
use std::time::Duration;

use survey::Survey;
use usage::Lease;
pub(crate) use usage::Usage;

use crate::names::SessionFile;
use crate::{Limit, Session, host};

/// A caller begins no further step after this long. While the folder is over its limit, only CPU time counts.
const WORK_NS: u64 = 2_000_000;
/// It waits about 5 ms for another's steps. It then writes past the limit, sooner than lose events.
const WAIT: Duration = Duration::from_micros(100);
const MAX_WAITS: u32 = 30;
/// How long a lease lasts without progress. On a network one operation may outlast the short one, and everyone would
/// take it from everyone.
const SHORT_LEASE_NS: u64 = 2_000_000;
const LONG_LEASE_NS: u64 = 100_000_000;
/// The address space that a step may take.
const WORKING_BYTES: usize = 32 << 20;

/// Takes `bytes` from the session's budget. What `can_be_deleted` later may go a little past a storage limit that
/// live processes fill, so that their newest events are still kept.
pub(crate) fn reserve(session: &Session, bytes: u64, can_be_deleted: bool) -> io::Result<()> {
    let Some(limit) = session.limit().bytes() else { return Ok(()) };
    let usage = session.control().usage();
    let keeps_newest = matches!(session.limit(), Limit::KeepNewest(_));
    if let Some(lease) =
        (!keeps_newest && usage.is_survey_due()).then(|| usage.lease(LONG_LEASE_NS)).flatten()
    {
        let _ = work(session, &lease, u64::MAX);
    }
    // Blocks are small, and are counted late so that surveys do not miss those of callers who wait.
    let (early, late) = if can_be_deleted { (0, bytes) } else { (bytes, 0) };
    usage.add(early as i64);
    let room = if keeps_newest { make_room(session, limit) } else { Err(ErrorKind::QuotaExceeded.into()) };
    let ceiling = if keeps_newest && can_be_deleted { limit + limit / 16 } else { limit };
    usage.add(late as i64);
    if let (Err(error), true) = (room, usage.bytes() > ceiling) {
        usage.add(-(bytes as i64));
        if !keeps_newest {
            session.control().set_full();
        }
        return Err(error);
    }
    Ok(())
}

/// Deletes until there is some room to spare, so that others seldom wait. Fails if nothing can be deleted.
fn make_room(session: &Session, limit: u64) -> io::Result<()> {
    let (usage, target) = (session.control().usage(), limit - limit / 32);
    if usage.bytes() <= target && !usage.is_survey_due() {
        return Ok(());
    }
    // Waits are counted and not timed, or a caller on a busy machine would give up without having had a core.
    let (cpu_start, mut waits) = (host::cpu_ns(), 0);
    loop {
        let is_urgent = is_over_limit(session) && session.is_local();
        match usage.lease(if is_urgent { SHORT_LEASE_NS } else { LONG_LEASE_NS }) {
            Some(lease) if work(session, &lease, target)? => return Err(ErrorKind::QuotaExceeded.into()),
            None if is_over_limit(session) => std::thread::sleep(WAIT),
            _ => {}
        }
        waits += 1;
        // Far past the limit, with a lease that is short and so soon taken from anyone who lags, it is the deleting
        // that cannot keep up. Calls then slow down, as they do for a slow disk.
        let is_behind = usage.bytes() > limit + limit / 32 && session.is_local();
        let cpu_ns = host::cpu_ns() - cpu_start;
        let is_spent =
            if is_behind { cpu_ns >= 3 * WORK_NS } else { waits >= MAX_WAITS || cpu_ns >= WORK_NS };
        if is_spent || !is_over_limit(session) {
            return Ok(());
        }
    }
}

fn is_over_limit(session: &Session) -> bool {
    matches!(session.limit(), Limit::KeepNewest(limit) if session.control().usage().bytes() > limit)
}

/// Takes steps until the folder holds at most `target` bytes, or time is up. Returns whether it found nothing to
/// delete.
fn work(session: &Session, lease: &Lease<'_>, target: u64) -> io::Result<bool> {
    // Under `ulimit -v` a failed allocation would abort the program, so ask for the address space first.
    drop(memmap2::MmapOptions::new().len(WORKING_BYTES).no_reserve_swap().map_anon()?);
    let (deadline, cpu_deadline) = (host::now().plus(WORK_NS), host::cpu_ns() + WORK_NS);
    let has_time = || host::now() < deadline || (is_over_limit(session) && host::cpu_ns() < cpu_deadline);
    let mut survey = Survey::load(session)?;
    let result = steps(session, &mut survey, lease, target, has_time);
    if lease.renew() {
        survey.save()?;
    }
    result
}

fn steps(
    session: &Session,
    survey: &mut Survey,
    lease: &Lease<'_>,
    target: u64,
    has_time: impl Fn() -> bool,
) -> io::Result<bool> {
    let (usage, folder, progress) =
        (session.control().usage(), File::open(session.path(""))?, &|| _ = lease.renew());
    let (mut has_surveyed, mut has_deleted) = (false, false);
    loop {
        let is_over = usage.bytes() > target;
        if survey.is_under_way()
            || (usage.is_survey_due() && !has_surveyed && !is_over_limit(session))
            || (is_over && survey.candidates.is_empty())
        {
            if has_surveyed && !has_deleted {
                return Ok(true);
            }
            survey.advance(session, || lease.renew() && has_time())?;
            (has_surveyed, has_deleted) = (true, false);
            // A finished survey is followed by a deletion however late it is, or a busy machine would see only surveys.
            if survey.is_under_way() {
                return Ok(false);
            }
            continue;
        }
        let Some(&oldest) = survey.candidates.last().filter(|_| is_over) else { return Ok(false) };
        let result = match SessionFile::parse(oldest.name()) {
            _ if !oldest.is_unchanged(&folder) => Ok(true),
            Some(SessionFile::Segment { process, .. }) => {
                let others = survey.take_more_segments(process, usage.bytes().saturating_sub(target));
                let segments =
                    std::iter::once(&oldest).chain(others.iter().filter(|other| other.is_unchanged(&folder)));
                let paths: Vec<_> = segments.map(|segment| session.path(segment.name())).collect();
                deletion::delete_segments(session, process, &paths, progress).map(|()| true)
            }
            Some(SessionFile::Trace { process }) => deletion::retire(session, process, progress),
            _ => Ok(true),
        };
        // A file that is not found was taken by another deleter.
        has_deleted |= result.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::NotFound);
        if !lease.renew() {
            return Ok(false);
        }
        if result.unwrap_or(true) {
            survey.candidates.pop();
        }
        if !has_time() {
            return Ok(!has_deleted);
        }
    }
}
