//! What became of the regions that bad calls name.
//!
//! Remembering every free would take memory in proportion to the trace. So the first replay only lists the
//! addresses and handles of bad calls, and the second keeps the latest life of each.

use foldhash::HashMap;

use super::live::LiveRegion;
use super::sites::Site;
use crate::RegionKey;

/// Bad calls to further addresses are reported without a past.
const MAX_WATCHED: usize = 1 << 20;

#[derive(Clone)]
pub(super) struct Past {
    pub region: LiveRegion,
    pub device: u32,
    pub freed: Site,
    /// It was released with its heap.
    pub is_released: bool,
}

#[derive(Default)]
pub(super) struct History {
    /// By domain, whether it is a handle, and value.
    watched: HashMap<(usize, bool, u64), Option<Box<Past>>>,
    is_closed: bool,
}

impl History {
    /// Ends the first replay. Returns whether a second has anything to explain.
    pub fn close(&mut self) -> bool {
        self.is_closed = true;
        !self.watched.is_empty()
    }

    #[inline(always)]
    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// The latest life of a region that a call names and that is not live.
    pub fn past(&mut self, domain: usize, key: RegionKey) -> Option<Past> {
        let key = match key {
            RegionKey::Address(address) => (domain, false, address),
            RegionKey::Handle(handle) => (domain, true, handle),
        };
        if !self.is_closed && self.watched.len() < MAX_WATCHED {
            self.watched.insert(key, None);
        }
        self.watched.get(&key)?.as_deref().cloned()
    }

    pub fn remember(&mut self, domain: usize, region: &LiveRegion, past: impl Fn() -> Past) {
        for key in [(domain, false, region.address), (domain, true, region.handle)] {
            if let Some(latest) = self.watched.get_mut(&key) {
                *latest = Some(Box::new(past()));
            }
        }
    }
}
