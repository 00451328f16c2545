//! Running a program in a session: starting it as if we were not there, draining its blocks, passing signals
//! on, and returning when it ends.

mod inheritance;
mod signals;
mod witness;

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Context;
use mstx_store::{Drainer, LogLevel, Session, Settings};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

pub use inheritance::prepare_process;

use self::signals::Signals;
use self::witness::Witness;
use crate::recording::{LauncherArgs, NewSession, log};
use crate::sampler;

/// The program could not be started.
#[derive(Debug)]
pub struct NotStarted {
    program: OsString,
    error: io::Error,
}

impl NotStarted {
    fn new(command: &Command, error: io::Error) -> Self {
        Self { program: command.get_program().to_owned(), error }
    }

    /// What a shell would exit with.
    pub fn status(&self) -> u8 {
        if self.error.kind() == ErrorKind::NotFound { 127 } else { 126 }
    }
}

impl std::fmt::Display for NotStarted {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (program, exists) = (self.program.display(), std::path::Path::new(&self.program).is_file());
        let is_path = self.program.as_encoded_bytes().contains(&b'/');
        write!(formatter, "cannot run {program}: ")?;
        match (self.error.kind(), exists, is_path) {
            (ErrorKind::NotFound, true, true) => {
                write!(formatter, "its interpreter is not found; check its #! line")
            }
            (ErrorKind::NotFound, true, false) => write!(formatter, "not found in PATH; write ./{program}"),
            (ErrorKind::NotFound, false, _) => write!(formatter, "not found; check its path"),
            _ => write!(formatter, "{}; check that it is an executable file", self.error),
        }
    }
}

impl std::error::Error for NotStarted {}

/// A program that has ended.
pub struct Finished {
    pub session: Session,
    pub settings: Settings,
    /// As a shell reports it.
    pub status: u8,
}

/// Becomes the program, with no session. Returns only if it cannot.
pub fn replace_with(mut command: Command) -> NotStarted {
    let error = inheritance::pass_on(&mut command).exec();
    NotStarted::new(&command, error)
}

/// Runs the program to its end. What it leaves running records on, with no launcher.
pub fn run(mut command: Command, new: NewSession, options: &LauncherArgs) -> anyhow::Result<Finished> {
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
    let (drainer, stop) = (Drainer::new(session), AtomicBool::new(false));
    let sampler = plan.map(|plan| plan.prepare(session, &settings, command.get_program()));

    let status = std::thread::scope(|scope| {
        let spawned = inheritance::pass_on(&mut command).spawn();
        let mut program = spawned.map_err(|error| NotStarted::new(&command, error))?;
        let sampling = sampler.map(|sampler| sampler.start(scope, program.id()));
        log(
            &settings,
            LogLevel::Info,
            format_args!("started {:?} as {}", command.get_program(), program.id()),
        );
        let mut causes = HashSet::new();
        let settings = &settings;
        let report = move |error: &io::Error| {
            if causes.insert(error.kind()) {
                log(settings, LogLevel::Warning, format_args!("cannot write to the session: {error}"));
            }
        };
        // If no thread is to be had, the program drains its own blocks.
        let _ = std::thread::Builder::new()
            .name("drainer".into())
            .spawn_scoped(scope, || drainer.run(&stop, report));

        let ended = attend(&program, &signals, options.wait_for_signal.then_some(session), settings);
        drop(sampling);
        let status = ended.and_then(|()| program.wait());
        stop.store(true, Ordering::Release);
        session.control().ring();
        Ok::<_, NotStarted>(status)
    })?;
    let (session, settings) = new.keep();
    let status = status.context("cannot wait for the program")?;
    log(&settings, LogLevel::Info, format_args!("the program ended with {status}"));
    let status = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8;
    Ok(Finished { session, settings, status })
}

/// Passes signals on until the program ends, and leaves it unreaped. `SIGUSR1` resumes a `waiting` session instead.
fn attend(
    program: &Child,
    signals: &Signals,
    waiting: Option<&Session>,
    settings: &Settings,
) -> io::Result<()> {
    let mut witness = Witness::default();
    loop {
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        if waitid(WaitId::Pid(Pid::from_child(program)), peek)?.is_some() {
            return Ok(());
        }
        let Some(signal) = signals.next(|| witness.summon()) else { continue };
        if let (libc::SIGUSR1, Some(session)) = (signal.number, waiting) {
            session.control().set_paused(false);
            log(settings, LogLevel::Info, format_args!("resumed by SIGUSR1"));
        } else {
            let fate =
                if signal.pass_on(program, &mut witness) { "passed on" } else { "the program has it too" };
            log(settings, LogLevel::Debug, format_args!("signal {}: {fate}", signal.number));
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
