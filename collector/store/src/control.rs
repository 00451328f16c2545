//! The page that the launcher and every process of one host share.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI64, AtomicU32, AtomicU64};

use memmap2::{MmapOptions, MmapRaw};
use mstx_format::{DamagedTally, DropCause, DropCauses, Nanos, Tally};

use crate::launcher_link::LauncherLink;
use crate::names::{self, SessionFile};
use crate::retention::Usage;
use crate::{Settings, disk, host, liveness};

const FILE_BYTES: usize = 4096;
const NO_TIMER: u64 = 0;
const LAUNCHER_PRESENT: u32 = 1;
const LAUNCHER_GONE: u32 = 2;

/// Whether the session records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// It does.
    Recording,
    /// It waits to be resumed.
    Paused,
    /// It waits for a delay that no launcher times, so callers must look at the clock.
    Delayed,
    /// It would record, but has reached its data limit for good.
    Full,
}

/// A [`Gate`] with a count of its changes, so that pausing twice is two different words. Never 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GateWord(pub u32);

impl GateWord {
    /// The state.
    pub fn gate(self) -> Gate {
        [Gate::Recording, Gate::Paused, Gate::Delayed, Gate::Full][self.0 as usize % 4]
    }

    /// The word that became this one, if the data limit was reached while recording.
    pub fn before_full(self) -> Self {
        Self((self.0 & !3).wrapping_sub(4) | Gate::Recording as u32)
    }

    fn then(self, gate: Gate) -> Self {
        Self((self.0 & !3).wrapping_add(4).max(4) | gate as u32)
    }
}

/// What a session knows that belongs to no trace file.
#[derive(Debug, bytemuck::Zeroable)]
#[repr(C)]
pub struct SessionCounts {
    /// Calls dropped by processes with no trace file: it could not be created, or a storage limit deleted it.
    pub dropped: Tally,
    /// The time of the latest event in a deleted trace file.
    pub deleted_until: Tally,
    /// Programs that loaded the collector.
    pub attached: Tally,
    /// Domains that a filter turned off.
    pub filtered_domains: Tally,
    /// When the session began on this host.
    pub start: Tally,
    /// When its data limit was reached.
    pub full_since: Tally,
}

/// What format 2 adds to those counts.
#[derive(Debug, bytemuck::Zeroable)]
#[repr(C)]
pub struct SessionLosses {
    /// The events of the trace files that a storage limit deleted. Format 1 counts them as dropped.
    pub deleted: Tally,
    /// Why the calls of [`SessionCounts::dropped`] were dropped.
    pub drop_causes: DropCauses,
}

/// A copy of what one host's control file tells a reader.
#[derive(Debug)]
pub struct HostSnapshot {
    /// Its counts.
    pub counts: SessionCounts,
    /// Its losses.
    pub losses: SessionLosses,
    /// Its offset to wall time.
    pub wall_offset: i64,
}

/// The file's content. All zeros is valid, so any number of processes may create it at once.
#[derive(bytemuck::Zeroable)]
#[repr(C)]
struct Page {
    gate: AtomicU32,
    launcher: AtomicU32,
    wall_offset: AtomicI64,
    /// The complement of `wall_offset`, which shows damage to it and a page of zeros.
    wall_offset_check: AtomicI64,
    /// 1 once anybody has resumed the session or a process of it.
    was_resumed: AtomicU64,
    /// Every call reads the gate, so what changes often stays two cache lines away from it.
    _apart: [u64; 12],
    counts: SessionCounts,
    changed_at: AtomicU64,
    is_scheduled: AtomicU64,
    duration_ns: AtomicU64,
    open_at: AtomicU64,
    close_at: AtomicU64,
    _unused: [u64; 4],
    leader: AtomicU64,
    losses: SessionLosses,
    usage: Usage,
    link: LauncherLink,
}

const _: () = assert!(std::mem::offset_of!(Page, losses) == 256 && size_of::<Page>() <= FILE_BYTES);

/// A mapped control file.
#[derive(Debug)]
pub struct Control(MmapRaw);

impl Control {
    /// Maps the file, which may be new. On most file systems the mapping keeps a lock that shows it to be in use.
    pub(crate) fn join(file: File, settings: &Settings) -> io::Result<Self> {
        let _ = disk::try_lock(&file, false);
        if file.metadata()?.len() < FILE_BYTES as u64 {
            // Only the unused end is written, since another process may be using the rest already.
            disk::fill_end(&file, FILE_BYTES as u64)?;
        }
        let control = Self(MmapOptions::new().len(FILE_BYTES).map_raw(&file).map_err(disk::explain_mapping)?);
        let page = control.page();
        let gate = match settings {
            Settings { start_paused: true, .. } => Gate::Paused,
            Settings { delay_ns: Some(1..), .. } => Gate::Delayed,
            _ => Gate::Recording,
        };
        let _ = page.wall_offset.compare_exchange(0, host::wall_offset(), AcqRel, Acquire);
        page.wall_offset_check.store(!page.wall_offset.load(Acquire), Release);
        let _ = page.duration_ns.compare_exchange(0, settings.duration_ns.unwrap_or(0), AcqRel, Acquire);
        let _ = page.gate.compare_exchange(0, GateWord(0).then(gate).0, AcqRel, Acquire);
        Ok(control)
    }

    /// The control files in `folder` that this kernel has used since it booted, its containers' included.
    pub fn on_this_host(folder: &Path) -> io::Result<Vec<PathBuf>> {
        let (key, mut files) = (names::host_key(), Vec::new());
        let ending = format!("-{}.control", key.rsplit('-').next().unwrap_or_default());
        names::list(folder, |name, file| {
            files
                .extend((file == SessionFile::Control && name.ends_with(&ending)).then(|| folder.join(name)));
        })?;
        Ok(files)
    }

    /// Maps an existing file, to pause or resume its session. `None` if it had a launcher, which has ended with
    /// all its processes.
    pub fn open_unless_over(path: &Path) -> io::Result<Option<Self>> {
        let file = disk::open_own(path, &disk::private())?;
        if file.metadata()?.len() < FILE_BYTES as u64 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let control = Self(MmapOptions::new().len(FILE_BYTES).map_raw(&file)?);
        let is_over = control.page().launcher.load(Acquire) == LAUNCHER_GONE
            && !disk::is_locked(&file, true).unwrap_or(false)
            && !liveness::is_mapped_by_another(path);
        Ok((!is_over).then_some(control))
    }

    /// Reads any host's file.
    pub(crate) fn read(path: &Path) -> io::Result<HostSnapshot> {
        let mut bytes = [0; size_of::<Page>()];
        disk::open_to_read(path)?.read_exact_at(&mut bytes, 0)?;
        // SAFETY: the sizes are equal, and a `Page` is all integers.
        let page: Page = unsafe { std::mem::transmute(bytes) };
        let wall_offset = page.wall_offset.into_inner();
        let is_sound = page.wall_offset_check.into_inner() == !wall_offset
            && page
                .counts
                .check()
                .and(page.losses.deleted.get())
                .and(page.losses.drop_causes.check())
                .is_ok();
        let snapshot = HostSnapshot { counts: page.counts, losses: page.losses, wall_offset };
        is_sound.then_some(snapshot).ok_or(io::ErrorKind::InvalidData.into())
    }

    /// Leaves the file for good. What is written afterwards goes nowhere.
    pub fn let_go(&self) {
        disk::let_go(&self.0);
    }

    /// Moves the page to the address of `old`, which has been let go and may still be read.
    pub(crate) fn take_address_of(&mut self, old: Self) {
        let (from, to) = (self.0.as_mut_ptr().cast(), old.0.as_mut_ptr().cast::<libc::c_void>());
        // SAFETY: both are whole mappings of this size, and the first is not borrowed.
        let moved = unsafe {
            libc::mremap(from, FILE_BYTES, FILE_BYTES, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, to)
        };
        // What is forgotten is either no longer mapped, or must stay so.
        std::mem::forget(if moved == to { std::mem::replace(self, old) } else { old });
    }

    /// How workers find the process that began the session from inside, or 0.
    pub fn leader(&self) -> &AtomicU64 {
        &self.page().leader
    }

    /// Changes the gate word but not the gate, so that each process's next call looks at the session.
    pub fn touch_gate(&self) {
        let _ = self
            .page()
            .gate
            .fetch_update(AcqRel, Acquire, |word| Some(GateWord(word).then(GateWord(word).gate()).0));
    }

    fn page(&self) -> &Page {
        // SAFETY: the mapping is aligned and long enough, and all that changes in it is atomic.
        unsafe { &*self.0.as_ptr().cast() }
    }

    /// The word that every call reads: a [`GateWord`].
    pub fn gate_word(&self) -> &AtomicU32 {
        &self.page().gate
    }

    /// Whether the session records.
    pub fn gate(&self) -> Gate {
        GateWord(self.page().gate.load(Acquire)).gate()
    }

    /// When the gate last changed.
    pub fn changed_at(&self) -> Nanos {
        Nanos(self.page().changed_at.load(Acquire))
    }

    /// The host's offset to wall time, fixed for the session so that a step of the wall clock moves nothing.
    pub fn wall_offset(&self) -> i64 {
        self.page().wall_offset.load(Acquire)
    }

    /// The session's counts on this host.
    pub fn counts(&self) -> &SessionCounts {
        &self.page().counts
    }

    pub(crate) fn losses(&self) -> &SessionLosses {
        &self.page().losses
    }

    /// Counts calls dropped by a process that has no trace file. Safe in a signal handler.
    pub fn count_drops(&self, cause: DropCause, calls: u64) {
        self.counts().dropped.add(calls);
        self.losses().drop_causes.add(cause, calls);
    }

    /// Starts the delay or the duration, unless the launcher or an earlier process has.
    pub fn start_schedule(&self, settings: &Settings) {
        let (page, now) = (self.page(), host::now());
        if page.is_scheduled.swap(1, AcqRel) != 0 {
            return;
        }
        page.counts.start.set_time(now);
        match self.gate() {
            Gate::Delayed => page.open_at.store(now.plus(settings.delay_ns.unwrap_or(0)).0, Release),
            Gate::Recording => self.start_duration(now),
            Gate::Paused | Gate::Full => {}
        }
    }

    /// Opens or closes the window if its time has come, and returns the next such time.
    pub fn advance(&self, now: Nanos) -> Option<Nanos> {
        let page = self.page();
        for (timer, gate) in [(&page.open_at, Gate::Recording), (&page.close_at, Gate::Paused)] {
            match timer.load(Acquire) {
                NO_TIMER => {}
                due if due > now.0 => return Some(Nanos(due)),
                due if timer.compare_exchange(due, NO_TIMER, AcqRel, Acquire).is_ok() => {
                    // Callers that watch the clock miss nothing, however late the first of them looks.
                    let was_waiting = gate == Gate::Recording && self.gate() == Gate::Paused;
                    self.switch(gate, if was_waiting { now } else { Nanos(due) });
                }
                _ => {}
            }
        }
        None
    }

    /// Stops or starts recording in every process of the host. Either ends a delay, and a start begins a
    /// new duration.
    pub fn set_paused(&self, is_paused: bool) {
        let (page, now) = (self.page(), host::now());
        self.advance(now);
        page.open_at.store(NO_TIMER, Release);
        if is_paused {
            page.close_at.store(NO_TIMER, Release);
        } else {
            self.note_resume();
        }
        self.switch(if is_paused { Gate::Paused } else { Gate::Recording }, now);
        self.ring();
    }

    /// Remembers a resume, which leaves no other sign if no call follows it.
    pub fn note_resume(&self) {
        // Read first, since every call of every process reads this cache line.
        if self.page().was_resumed.load(Acquire) == 0 {
            self.page().was_resumed.store(1, Release);
        }
    }

    /// Whether any host's file remembers a resume.
    pub fn was_resumed(path: &Path) -> bool {
        let (mut bytes, offset) = ([0; 8], std::mem::offset_of!(Page, was_resumed) as u64);
        let read = disk::open_to_read(path).and_then(|file| file.read_exact_at(&mut bytes, offset));
        read.is_ok() && u64::from_le_bytes(bytes) == 1
    }

    /// Whether the session has reached its data limit. It can still be paused, since paused calls are no drops.
    pub fn is_full(&self) -> bool {
        self.counts().full_since.get().is_ok_and(|time| time != 0)
    }

    pub(crate) fn set_full(&self) {
        if !self.is_full() {
            self.counts().full_since.set_time(host::now());
        }
        let next = |word: GateWord| (word.gate() == Gate::Recording).then(|| word.then(Gate::Full).0);
        let _ = self.page().gate.fetch_update(AcqRel, Acquire, |word| next(GateWord(word)));
    }

    fn switch(&self, gate: Gate, now: Nanos) {
        let page = self.page();
        if gate == Gate::Recording {
            self.start_duration(now);
        }
        page.changed_at.store(now.0, Release);
        let gate = if gate == Gate::Recording && self.is_full() { Gate::Full } else { gate };
        let _ = page.gate.fetch_update(AcqRel, Acquire, |word| Some(GateWord(word).then(gate).0));
    }

    fn start_duration(&self, now: Nanos) {
        let page = self.page();
        let duration = page.duration_ns.load(Acquire);
        if duration != 0 && page.is_scheduled.load(Acquire) != 0 {
            let _ = page.close_at.compare_exchange(NO_TIMER, now.plus(duration).0, AcqRel, Acquire);
        }
    }

    /// Whether a launcher is there to take full blocks: it has not ended, and is neither killed nor stopped.
    pub fn has_launcher(&self) -> bool {
        self.page().launcher.load(Relaxed) == LAUNCHER_PRESENT && self.link().is_attended()
    }

    pub(crate) fn set_launcher(&self, is_present: bool) {
        let page = self.page();
        page.launcher.store(if is_present { LAUNCHER_PRESENT } else { LAUNCHER_GONE }, Release);
        if page.open_at.load(Acquire) != NO_TIMER {
            // While a launcher times the delay, waiting calls are as cheap as paused ones.
            self.switch(if is_present { Gate::Paused } else { Gate::Delayed }, host::now());
        }
    }

    /// Wakes the launcher.
    pub fn ring(&self) {
        self.link().ring();
    }

    pub(crate) fn link(&self) -> &LauncherLink {
        &self.page().link
    }

    pub(crate) fn usage(&self) -> &Usage {
        &self.page().usage
    }
}

impl SessionCounts {
    fn check(&self) -> Result<(), DamagedTally> {
        [
            &self.dropped,
            &self.deleted_until,
            &self.attached,
            &self.filtered_domains,
            &self.start,
            &self.full_since,
        ]
        .into_iter()
        .try_for_each(|tally| tally.get().map(drop))
    }
}
