//! Running a program in a session: starting it as if we were not there, draining its blocks, passing signals
//! on, and returning when it ends.

use std::collections::HashSet;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};

use anyhow::Context;
use mstx_format::Termination;
use mstx_store::{Drainer, LogLevel, Session, Settings, host};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::group_probe::GroupProbe;
use crate::signals::{self, Signals};
use crate::{NewSession, NotStarted, Warn, inheritance, log, sampler, trace};

/// What only a launcher can do for a recording.
pub struct Options {
    /// `SIGUSR1` resumes the session, and is not passed on.
    pub resumes_on_signal: bool,
    /// The words of `--host-sys`.
    pub host_sources: Vec<String>,
    /// The time between host samples, if it is fixed.
    pub interval_ns: Option<u64>,
    /// The CPUs for the launcher's own threads.
    pub affinity: Option<CpuSet>,
    /// Hears of sources that cannot be sampled.
    pub warn: Warn,
}

/// A program that has ended.
pub struct Finished {
    /// What it recorded into.
    pub session: Session,
    /// How it ended.
    pub termination: Termination,
}

impl Finished {
    /// Ends this process with the signal that killed the program, if one did, since a shell stops a loop at Ctrl-C
    /// only if its command died of it. Otherwise it returns the program's status as a shell reports it.
    pub fn end_alike(&self) -> u8 {
        match self.termination {
            Termination::Status(status) => status,
            Termination::Signal(signal) => {
                signals::die_of(signal.into());
                128 + signal
            }
        }
    }
}

/// Becomes the program, with no session. Returns only if it cannot.
pub fn replace_with(mut command: Command) -> NotStarted {
    let error = inheritance::pass_on(&mut command).exec();
    NotStarted::new(&command, error)
}

/// Runs the program to its end. What it leaves running records on, with no launcher.
pub fn run(mut command: Command, new: NewSession, options: &Options) -> anyhow::Result<Finished> {
    let plan = sampler::Plan::new(options)?;
    if let Some(cpus) = &options.affinity {
        pin(cpus, &mut command)?;
    }
    // Before any thread starts, so that all of them block the signals.
    let signals = Signals::block();
    let settings = new.settings.clone();
    let NewSession { session, .. } = &new;
    log(&settings, LogLevel::Info, format_args!("recording into {:?}", session.folder()));
    session.control().start_schedule(&settings);
    let drainer = Drainer::new(session);
    // The program runs and records even if the launcher cannot.
    let complain =
        |error| log(&settings, LogLevel::Warning, format_args!("cannot write the launcher's trace: {error}"));
    let file = trace::create(session, command.get_program()).map_err(complain).ok();
    let mut writer = file.as_ref().and_then(|file| trace::Writer::new(session, file).map_err(complain).ok());
    let sampler = plan.map(|plan| plan.prepare(session, &settings));

    let (pid, time, status) = std::thread::scope(|scope| {
        let (settings, mut causes) = (&settings, HashSet::new());
        let _draining = drainer.start(scope, move |error: &io::Error| {
            if causes.insert(error.kind()) {
                log(settings, LogLevel::Warning, format_args!("cannot write to the session: {error}"));
            }
        });
        let spawned = inheritance::pass_on(&mut command).spawn();
        let mut program = spawned.map_err(|error| NotStarted::new(&command, error))?;
        let sampling =
            sampler.zip(writer.as_mut()).map(|(sampler, writer)| sampler.start(scope, program.id(), writer));
        log(
            settings,
            LogLevel::Info,
            format_args!("started {:?} as {}", command.get_program(), program.id()),
        );
        let ended = relay_signals(&program, &signals, options.resumes_on_signal.then_some(session), settings);
        let time = host::now();
        drop(sampling);
        let status = ended.and_then(|()| program.wait());
        Ok::<_, NotStarted>((program.id(), time, status))
    })?;
    let termination = status.map(|status| {
        log(&settings, LogLevel::Info, format_args!("the program ended with {status}"));
        let termination = match status.signal() {
            Some(signal) => Termination::Signal(signal as u8),
            None => Termination::Status(status.code().unwrap_or(0) as u8),
        };
        if let Some(writer) = writer {
            writer.program_end(time, pid, termination);
        }
        termination
    });
    drop(drainer);
    let mut session = new.keep();
    session.locate();
    Ok(Finished { session, termination: termination.context("cannot wait for the program")? })
}

/// Passes signals on until the program ends, and leaves it unreaped. `SIGUSR1` resumes a `waiting` session instead.
fn relay_signals(
    program: &Child,
    signals: &Signals,
    waiting: Option<&Session>,
    settings: &Settings,
) -> io::Result<()> {
    let mut probe = GroupProbe::default();
    loop {
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        if waitid(WaitId::Pid(Pid::from_child(program)), peek)?.is_some() {
            return Ok(());
        }
        let Some(signal) = signals.next(|| probe.start()) else { continue };
        if let (libc::SIGUSR1, Some(session)) = (signal.number, waiting) {
            session.control().set_paused(false);
            log(settings, LogLevel::Info, format_args!("resumed by SIGUSR1"));
        } else {
            let outcome =
                if signal.pass_on(program, &mut probe) { "passed on" } else { "the program has it too" };
            log(settings, LogLevel::Debug, format_args!("signal {}: {outcome}", signal.number));
        }
    }
}

/// Moves this thread, and so all later ones, to `cpus`. The program gets the CPUs that we had.
fn pin(cpus: &CpuSet, command: &mut Command) -> anyhow::Result<()> {
    let inherited = sched_getaffinity(None).context("--affinity")?;
    let granted = sched_setaffinity(None, cpus).and_then(|()| sched_getaffinity(None)).unwrap_or_default();
    if let Some(cpu) = (0..CpuSet::MAX_CPU).find(|&cpu| cpus.is_set(cpu) && !granted.is_set(cpu)) {
        anyhow::bail!("--affinity: CPU {cpu} is not available here; `taskset -cp $$` lists those that are");
    }
    // SAFETY: the hook makes one system call.
    unsafe { command.pre_exec(move || Ok(sched_setaffinity(None, &inherited)?)) };
    Ok(())
}
