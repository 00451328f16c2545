//! Host usage: a thread of the launcher that samples the program's process tree while the session records.

mod network;
mod process;
mod procfs;
mod source;
mod tree;

use std::io::ErrorKind;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::Scope;
use std::time::Duration;

use mstx_reader::launcher::{Missing, Sample};
use mstx_store::{Gate, LogLevel, Session, Settings, host};

pub use source::Source;

use self::network::Network;
use self::tree::Tree;
use crate::trace::Writer;
use crate::{Options, Warn, log};

const MIN_INTERVAL_NS: u64 = 1_000_000;
const FIRST_INTERVAL_NS: u64 = 100_000_000;
const LATE_INTERVAL_NS: u64 = 1_000_000_000;
/// The default interval grows with the time recorded, so that a job of weeks writes a tenth as much.
const SAMPLES_IN_A_WINDOW: u64 = 1000;
/// It is also this many times what a sample costs, so that any tree takes half a percent of a core.
const INTERVAL_TO_COST: u64 = 200;
/// How soon a pause or a resume is noticed.
const GATE_CHECK_NS: u64 = 100_000_000;

/// What to sample, of what was asked for.
pub struct Plan {
    sources: Vec<Source>,
    missing: Missing,
    interval_ns: Option<u64>,
    warn: Warn,
}

/// Dropping it takes the last sample, which needs the program ended but not yet reaped.
pub struct Running<'scope> {
    stop: Sender<()>,
    thread: Option<std::thread::ScopedJoinHandle<'scope, ()>>,
}

impl Plan {
    /// `None` if nothing is asked for. Says which sources are missing.
    pub fn new(options: &Options) -> anyhow::Result<Option<Self>> {
        if options.host_sources.is_empty() {
            anyhow::ensure!(
                options.interval_ns.is_none(),
                "--interval is for host samples; add --host-sys=cpu,mem"
            );
            return Ok(None);
        }
        anyhow::ensure!(
            options.interval_ns.is_none_or(|ns| ns >= MIN_INTERVAL_NS),
            "--interval must be at least 1ms"
        );
        let mut plan = Self {
            sources: Vec::new(),
            missing: Missing::new(),
            interval_ns: options.interval_ns,
            warn: options.warn,
        };
        for source in Source::ALL.into_iter().filter(|source| source.is_among(&options.host_sources)) {
            match source.check() {
                Ok(()) => plan.sources.push(source),
                Err(reason) => {
                    (options.warn)(format_args!("{} is not collected: {reason}", source.name()));
                    plan.missing.push((source.name().into(), reason));
                }
            }
        }
        Ok(Some(plan))
    }

    /// Call it just before the program starts, so that its first moments count.
    pub fn prepare<'a>(self, session: &'a Session, settings: &'a Settings) -> Sampler<'a> {
        let now = host::now().0;
        let mut sampler = Sampler {
            session,
            settings,
            interval_ns: self.interval_ns,
            warn: self.warn,
            network: self.sources.contains(&Source::Network).then(Network::default),
            tree: Tree::new(self.sources, session.folder()),
            missing: self.missing,
            failure: None,
            window_start: (session.control().gate() == Gate::Recording).then_some(now),
            previous: now,
        };
        sampler.read();
        sampler
    }
}

pub struct Sampler<'a> {
    session: &'a Session,
    settings: &'a Settings,
    interval_ns: Option<u64>,
    warn: Warn,
    tree: Tree,
    network: Option<Network>,
    /// The sources that this host lacks. Each sample names them, since any may be the only one left.
    missing: Missing,
    /// Why samples were lost since the last one that was written.
    failure: Option<String>,
    /// Since when the session has been recording, if it is.
    window_start: Option<u64>,
    /// When the counters were last read.
    previous: u64,
}

impl<'a> Sampler<'a> {
    /// Samples the process `root` and all that it starts.
    pub fn start<'scope>(
        mut self,
        scope: &'scope Scope<'scope, '_>,
        root: u32,
        writer: &'scope mut Writer<'_>,
    ) -> Running<'scope>
    where
        'a: 'scope,
    {
        self.tree.add_root(root);
        let warn = self.warn;
        let (stop, stopped) = channel();
        let thread = std::thread::Builder::new().name("sampler".into());
        let thread = thread.spawn_scoped(scope, move || self.run(&stopped, writer));
        let thread = thread.inspect_err(|error| warn(format_args!("cannot sample the host: {error}")));
        Running { stop, thread: thread.ok() }
    }

    fn run(mut self, stopped: &Receiver<()>, writer: &mut Writer<'_>) {
        // So that missing sources are known even if the session never records.
        self.write(
            writer,
            Sample { time: self.previous, missing: self.missing.clone(), ..Sample::default() },
        );
        let (mut due, mut is_last) = (self.previous.saturating_add(self.interval(0)), false);
        while !is_last {
            let wait = self.window_start.map_or(u64::MAX, |_| due.saturating_sub(host::now().0));
            let waited = stopped.recv_timeout(Duration::from_nanos(wait.min(GATE_CHECK_NS)));
            is_last = waited != Err(RecvTimeoutError::Timeout);
            let (now, is_recording) = (host::now().0, self.session.control().gate() == Gate::Recording);
            let spent = thread_cpu_ns();
            match self.window_start {
                // What was used during the pause is read and left out.
                None if is_recording => {
                    self.read();
                    self.window_start = Some(now);
                }
                None => continue,
                Some(_) if now < due && is_recording && !is_last => continue,
                Some(start) => {
                    let sample = self.read();
                    self.write(writer, sample);
                    self.window_start = is_recording.then_some(start);
                }
            }
            due = now.saturating_add(self.interval(thread_cpu_ns().saturating_sub(spent)));
        }
    }

    fn interval(&self, cost_ns: u64) -> u64 {
        let age = self.window_start.map_or(0, |start| self.previous.saturating_sub(start));
        let by_age = (age / SAMPLES_IN_A_WINDOW).clamp(FIRST_INTERVAL_NS, LATE_INTERVAL_NS);
        self.interval_ns.unwrap_or(by_age.max(cost_ns * INTERVAL_TO_COST))
    }

    /// What was used since the last reading.
    fn read(&mut self) -> Sample {
        let (time, mut missing) = (host::now().0, self.missing.clone());
        let processes = self.tree.read(&mut missing);
        let interfaces = self.network.as_mut().map(|network| network.read(&mut missing)).unwrap_or_default();
        let span_ns = time - std::mem::replace(&mut self.previous, time);
        missing.sort();
        missing.dedup();
        Sample { time, span_ns, processes, interfaces, missing }
    }

    /// Logs the first error of a run of them. The next sample that can be written tells readers.
    fn write(&mut self, writer: &mut Writer<'_>, mut sample: Sample) {
        sample.missing.extend(self.failure.clone().map(|cause| ("part of the host's usage".into(), cause)));
        match writer.host_sample(&sample) {
            Ok(()) => self.failure = None,
            // Reports state the limit.
            Err(error) if error.kind() == ErrorKind::QuotaExceeded && self.session.control().is_full() => {}
            Err(error) => {
                if self.failure.replace(error.to_string()).is_none() {
                    log(self.settings, LogLevel::Warning, format_args!("cannot write host samples: {error}"));
                }
            }
        }
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        let _ = self.thread.take().map(|thread| thread.join());
    }
}

fn thread_cpu_ns() -> u64 {
    procfs::clock_ns(libc::CLOCK_THREAD_CPUTIME_ID).unwrap_or(0)
}
