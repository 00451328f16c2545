//! What became of the regions that bad calls name.
//!
//! Remembering every free would take memory in proportion to the trace. So the first replay only lists the
//! addresses and handles of bad calls, and the second keeps the latest life of each.

use foldhash::HashMap;
use mstx_reader::RegionKey;

use super::live::LiveRegion;
use super::sequencer::MAX_SKEW_NS;
use super::sites::Site;

/// Bad calls to further addresses are reported without a past.
const MAX_WATCHED: usize = 1 << 20;

#[derive(Clone)]
pub(super) struct Past {
    pub region: LiveRegion,
    pub device: u32,
    pub freed: Site,
    /// How the free named it; `None` if it was released with its heap.
    pub way: Option<RegionKey>,
    /// The last heap end that released it, or an earlier region at its address.
    pub released: Option<Site>,
    /// Other threads used its address moments before, so which free belongs to which region is uncertain.
    pub is_contested: bool,
    /// See [`History::least_size`].
    pub least_size: u64,
}

impl Past {
    /// Whether it was ended by a free of its address that is timed no later than its registration, on another
    /// thread. That free may have been meant for an earlier region, which leaves this one's handle good.
    pub fn may_be_mismatched(&self) -> bool {
        let (registered, freed) = (&self.region.site, &self.freed);
        matches!(self.way, Some(RegionKey::Address(_)))
            && freed.thread != registered.thread
            && freed.time <= registered.time
    }
}

/// A domain, whether the value is a handle, and the value.
type Key = (usize, bool, u64);

fn key_of(domain: usize, key: RegionKey) -> Key {
    match key {
        RegionKey::Address(address) => (domain, false, address),
        RegionKey::Handle(handle) => (domain, true, handle),
    }
}

#[derive(Default)]
pub(super) struct History {
    watched: HashMap<Key, Option<Box<Past>>>,
    watched_from_start: usize,
}

impl History {
    /// Ends a replay. Returns whether another would know more.
    pub fn rewind(&mut self) -> bool {
        self.watched.values_mut().for_each(|past| *past = None);
        std::mem::replace(&mut self.watched_from_start, self.watched.len()) < self.watched.len()
    }

    #[inline(always)]
    pub fn is_listening(&self) -> bool {
        self.watched_from_start > 0
    }

    /// The latest life of a region that is not live, if it was watched.
    pub fn known(&self, domain: usize, key: RegionKey) -> Option<&Past> {
        self.watched.get(&key_of(domain, key))?.as_deref()
    }

    /// As [`known`](Self::known), and has the next replay watch the region.
    pub fn past(&mut self, domain: usize, key: RegionKey) -> Option<Past> {
        if self.watched.len() < MAX_WATCHED {
            self.watched.entry(key_of(domain, key)).or_default();
        }
        self.known(domain, key).cloned()
    }

    /// The region before this one at its address, if threads raced to reuse it.
    pub fn rival(&self, domain: usize, region: &LiveRegion) -> Option<&Past> {
        let is_race = |past: &&Past| {
            let (site, rival) = (&region.site, &past.region.site);
            let is_shared = rival.thread != site.thread || past.freed.thread != site.thread;
            rival.time.0.abs_diff(site.time.0) <= MAX_SKEW_NS && (is_shared || past.is_contested)
        };
        self.known(domain, RegionKey::Address(region.address)).filter(is_race)
    }

    /// The size of the smallest region that may be the one live at this address.
    pub fn least_size(&self, domain: usize, region: &LiveRegion) -> u64 {
        self.rival(domain, region).map_or(region.size, |rival| rival.least_size.min(region.size))
    }

    pub fn remember(&mut self, domain: usize, region: &LiveRegion, past: impl Fn() -> Past) {
        for key in [RegionKey::Address(region.address), RegionKey::Handle(region.handle)] {
            if let Some(latest) = self.watched.get_mut(&key_of(domain, key)) {
                *latest = Some(Box::new(past()));
            }
        }
    }
}
