//! The size limits: knowing how much a session's folder holds, and deleting its oldest files to make room.
//!
//! Whoever writes does this work, which without a launcher is a call of the user's program. So it comes in steps of
//! a few milliseconds at most: a part of a [survey], or the [deletion] of one small segment, which [trims](trim) its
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
/// It waits no longer for another's steps. It then writes past the limit, sooner than lose events.
const WAIT_NS: u64 = 5_000_000;
/// The address space that a step may take.
const WORKING_BYTES: usize = 32 << 20;

/// Takes `bytes` from the session's budget. What `can_be_deleted` later may go a little past a storage limit that
/// live processes fill, so that their newest events are still kept.
pub(crate) fn reserve(session: &Session, bytes: u64, can_be_deleted: bool) -> io::Result<()> {
    let Some(limit) = session.limit().bytes() else { return Ok(()) };
    let usage = session.control().usage();
    let ceiling = match session.limit() {
        Limit::KeepNewest(_) if !make_room(session, limit.saturating_sub(bytes), limit / 32) => u64::MAX,
        Limit::KeepNewest(_) if can_be_deleted => limit + limit / 16,
        Limit::KeepNewest(_) => limit,
        _ => {
            if let Some(lease) = usage.is_survey_due().then(|| usage.lease(true)).flatten() {
                let _ = work(session, &lease, u64::MAX);
            }
            limit
        }
    };
    usage.add(bytes as i64);
    if usage.bytes() > ceiling {
        usage.add(-(bytes as i64));
        if let Limit::KeepFirst(_) = session.limit() {
            session.control().set_full();
        }
        return Err(ErrorKind::QuotaExceeded.into());
    }
    Ok(())
}

/// Deletes until the folder is `spare` bytes below `limit`, so that others seldom wait. Returns whether nothing is
/// left that could be deleted.
fn make_room(session: &Session, limit: u64, spare: u64) -> bool {
    let (usage, target) = (session.control().usage(), limit.saturating_sub(spare));
    let deadline = host::now().plus(WAIT_NS);
    while usage.bytes() > target || usage.is_survey_due() {
        let can_wait = usage.bytes() <= limit;
        if let Some(lease) = usage.lease(can_wait) {
            return work(session, &lease, target).unwrap_or(true);
        } else if can_wait || host::now() >= deadline {
            break;
        }
        std::thread::sleep(Duration::from_micros(50));
    }
    false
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
        let Some(oldest) = survey.candidates.last().filter(|_| is_over) else { return Ok(false) };
        let result = match SessionFile::parse(oldest.name()) {
            _ if !oldest.is_unchanged(&folder) => Ok(true),
            Some(SessionFile::Segment { process, .. }) => {
                deletion::delete_segment(session, process, &session.path(oldest.name()), progress)
                    .map(|()| true)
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
        if has_deleted && !has_time() {
            return Ok(false);
        }
    }
}
