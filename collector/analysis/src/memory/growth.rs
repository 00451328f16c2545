//! Which ranges' live bytes grow step after step.
//!
//! Bytes are compared from the end of one step to the end of the next, which leaves the first step out. A range
//! leaks if, since its bytes last fell, they rose in at least three steps and half of all steps, and in one of
//! the last two. So a cache that fills up, and a buffer whose size wanders, are not leaks.

use foldhash::HashMap;

use super::Growth;
use super::sites::Site;

const MIN_RISES: u64 = 3;
/// The fewest steps in which growth can show.
pub const MIN_STEPS: u64 = MIN_RISES + 1;
const MIN_TO_SWEEP: usize = 1024;

#[derive(Default)]
struct Account {
    /// The step in which it changed last, and its change in that step.
    step: u64,
    change: i128,
    /// Since it last fell: the steps in which it rose, the first and last of them, and the sum.
    rises: u64,
    first_rise: u64,
    last_rise: u64,
    bytes: i128,
}

impl Account {
    #[inline(always)]
    fn settle(&mut self, step: u64) {
        if self.step == step {
            return;
        }
        if self.change < 0 {
            *self = Self::default();
        } else if self.change > 0 {
            self.first_rise = if self.rises == 0 { self.step } else { self.first_rise };
            (self.rises, self.last_rise, self.bytes) = (self.rises + 1, self.step, self.bytes + self.change);
        }
        (self.step, self.change) = (step, 0);
    }
}

/// An account for each name, and one for each family of names that differ in their numbers.
#[derive(Default)]
pub(super) struct Accounts {
    /// How many steps have been compared; `None` while the first runs.
    step: Option<u64>,
    by_key: HashMap<u64, Account>,
    kept_by_last_sweep: usize,
}

impl Accounts {
    #[inline(always)]
    pub fn change(&mut self, site: &Site, bytes: i128) {
        if let Some(step) = self.step {
            let keys = site.keys();
            self.change_one(keys.place, step, bytes);
            if keys.family != keys.place {
                self.change_one(keys.family, step, bytes);
            }
        }
    }

    #[inline]
    fn change_one(&mut self, key: u64, step: u64, bytes: i128) {
        let account = self.by_key.entry(key).or_default();
        account.settle(step);
        account.change += bytes;
        if self.by_key.len() > 2 * self.kept_by_last_sweep + MIN_TO_SWEEP {
            self.sweep(step, true);
        }
    }

    /// Forgets the accounts that say nothing, so that unique names do not pile up.
    #[cold]
    fn sweep(&mut self, step: u64, keeps_this_step: bool) {
        self.by_key.retain(|_, account| {
            account.settle(step);
            account.change *= i128::from(keeps_this_step);
            account.change != 0 || account.rises > 0
        });
        self.kept_by_last_sweep = self.by_key.len();
    }

    /// A step that is not whole is left out, since its frees may be missing.
    pub fn end_step(&mut self, is_whole: bool) {
        match self.step {
            None => self.step = Some(0),
            Some(step) if is_whole => self.step = Some(step + 1),
            Some(step) => self.sweep(step, false),
        }
    }

    /// The growth of each account that leaks, by key. What follows the last step does not count.
    pub fn leaks(&mut self) -> HashMap<u64, Growth> {
        let steps = self.step.unwrap_or(0);
        self.sweep(steps, false);
        let leak = |(&key, account): (&u64, &Account)| {
            let is_leak = account.rises >= MIN_RISES.max(steps.div_ceil(2)) && account.last_rise + 2 >= steps;
            let steps = steps - account.first_rise;
            let bytes_per_step = (account.bytes / i128::from(steps)).try_into().unwrap_or(u64::MAX);
            is_leak.then_some((key, Growth { bytes_per_step, steps }))
        };
        self.by_key.iter().filter_map(leak).collect()
    }
}
