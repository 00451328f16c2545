//! A limit on distinct names, so that memory does not grow with a job's unique messages.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{PoisonError, RwLock};

use super::families::write_pattern;
use crate::{Name, NameTable};

/// For exact names, and as much again for the patterns of later ones.
const TIER_BYTES: usize = 16 << 20;
/// What a name's statistics take besides its text.
const ENTRY_BYTES: usize = 128;
/// The row of the names for which there is no room, even as patterns.
pub const OTHER_NAMES: &str = "(other names)";

#[derive(Debug, Default)]
struct Admitted {
    names: NameTable,
    bytes: usize,
}

/// A name is admitted or refused for good, on every thread and in every walk, so each row's numbers are whole.
#[derive(Debug, Default)]
pub(super) struct NameLimit {
    admitted: RwLock<Admitted>,
    has_refused: AtomicBool,
}

impl NameLimit {
    fn admits(&self, domain: &str, text: &str, limit: usize) -> bool {
        let verdict = |admitted: &Admitted| {
            let is_known = admitted.names.find(domain, text).is_some();
            (is_known || admitted.bytes >= limit).then_some(is_known)
        };
        let known = verdict(&self.admitted.read().unwrap_or_else(PoisonError::into_inner));
        known.unwrap_or_else(|| {
            let mut admitted = self.admitted.write().unwrap_or_else(PoisonError::into_inner);
            verdict(&admitted).unwrap_or_else(|| {
                admitted.names.intern(domain, text);
                admitted.bytes += text.len() + ENTRY_BYTES;
                true
            })
        })
    }

    /// Whether the name has to give way. If so, `substitute` is what to call it.
    pub fn replaces(&self, name: &Name<'_>, substitute: &mut String) -> bool {
        if self.admits(name.domain, name.text, TIER_BYTES) {
            return false;
        }
        if !write_pattern::<'#'>(name.text, substitute) {
            substitute.push_str(name.text);
        }
        if !self.admits(name.domain, substitute, 2 * TIER_BYTES) {
            OTHER_NAMES.clone_into(substitute);
        }
        if substitute != name.text {
            self.has_refused.store(true, Ordering::Relaxed);
        }
        true
    }

    pub fn has_refused(&self) -> bool {
        self.has_refused.load(Ordering::Relaxed)
    }
}
