//! The calls that a front end makes.

use std::sync::atomic::Ordering::Relaxed;

use mstx_format::{Argument, MAX_DOMAIN_BYTES, Misuse};

use super::admission::{self, count_misuse};
use super::domains::{self, Domain};
use super::event::{End, Event, Named, Sample, Scope, With};
use super::membership::MEMBERSHIP;
use super::record::{Begun, fast_path, slow_path};
use super::sanitizer::Unobserved;
use super::thread::Frame;
use super::{capture, ids, runtime};

/// An instant. `text` is asked for only if it is needed, and `stream` is a device stream or 0.
#[inline(always)]
pub fn mark<'a>(domain: Domain, stream: u64, text: impl FnOnce() -> &'a [u8]) {
    record(Scope { domain, stream }, || Named::<false>(text()));
}

/// Starts a range, likewise. Returns its id, or 0 if it needs no end.
#[inline(always)]
pub fn start<'a>(domain: Domain, stream: u64, text: impl FnOnce() -> &'a [u8]) -> u64 {
    record(Scope { domain, stream }, || Named::<true>(text()))
}

/// [`mark`] with arguments.
#[inline(always)]
pub fn mark_with<'a>(
    domain: Domain,
    stream: u64,
    text: impl FnOnce() -> &'a [u8],
    arguments: &'a [impl Copy + Into<Argument<'a>>],
) {
    record(Scope { domain, stream }, || With(Named::<false>(text()), arguments));
}

/// [`start`] with arguments.
#[inline(always)]
pub fn start_with<'a>(
    domain: Domain,
    stream: u64,
    text: impl FnOnce() -> &'a [u8],
    arguments: &'a [impl Copy + Into<Argument<'a>>],
) -> u64 {
    record(Scope { domain, stream }, || With(Named::<true>(text()), arguments))
}

/// Gives the counter that `sample` names its value.
#[inline(always)]
pub fn counter<'a>(domain: Domain, sample: impl FnOnce() -> Argument<'a>) {
    record(Scope { domain, stream: 0 }, || Sample(sample()));
}

#[inline(always)]
fn record<E: Event>(scope: Scope, event: impl FnOnce() -> E) -> u64 {
    match admission::is_plainly_admitted(scope.domain.state(), E::IS_START) {
        Some(true) => fast_path(scope, event),
        Some(false) => 0,
        None => slow_path(event(), scope, Begun::No(Frame::here())),
    }
}

/// Ends a range, on any thread. An id is unique in the process, so it needs no domain.
#[inline(always)]
pub fn end(id: u64) {
    end_as(id, |end| end);
}

/// Ends a range, and adds to its arguments.
#[inline(always)]
pub fn end_with<'a>(id: u64, arguments: &'a [impl Copy + Into<Argument<'a>>]) {
    end_as(id, |end| With(end, arguments));
}

#[inline(always)]
fn end_as<E: Event>(id: u64, event: impl FnOnce(End) -> E) {
    let low_id = id as u32;
    if id == 0 {
        return;
    } else if !ids::is_dropped(low_id) {
        fast_path(Scope { domain: Domain::DEFAULT, stream: 0 }, || event(End(low_id)));
    } else if !ids::is_hidden(low_id) {
        admission::count_orphaned_end();
    }
    if capture::IS_IN_USE.load(Relaxed) {
        admission::release_capture_if(|capture| capture.unwatch(low_id));
    }
}

/// The handle of the domain with this name, or 0 if the name is missing or too long.
#[inline(always)]
pub fn create_domain(name: Option<&[u8]>) -> usize {
    name.and_then(domains::find).map_or_else(|| add_domain(name), Domain::handle)
}

#[cold]
fn add_domain(name: Option<&[u8]>) -> usize {
    let Some(name) = name.filter(|name| name.len() <= MAX_DOMAIN_BYTES) else {
        count_misuse(Misuse::BadDomainName);
        return 0;
    };
    let _unobserved = Unobserved::begin();
    let is_admitted = runtime::settings().is_none_or(|settings| settings.domains.admits(name));
    if let (false, Some(current)) = (is_admitted, MEMBERSHIP.get()) {
        current.session.control().counts().filtered_domains.add(1);
    }
    // With no room its events go to the default domain, since frameworks take null for "no domains, ever".
    let domain = domains::add(name, is_admitted);
    domain.is_none().then(|| count_misuse(Misuse::BadDomainName));
    domain.unwrap_or(Domain::DEFAULT).handle()
}

/// Makes calls in the domain count as misuse, until it is created again.
pub fn destroy_domain(domain: Domain) {
    domain.state().misuse().map_or_else(|| domain.destroy(), count_misuse);
}
