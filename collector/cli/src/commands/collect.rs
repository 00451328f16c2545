//! `mstx collect`.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicBool, Ordering};

use mstx_store::{Drainer, Session, Settings};

#[derive(clap::Args)]
pub struct Args {
    /// The folder in which the session's folder is made
    #[arg(long, short, default_value = ".")]
    output: PathBuf,
    /// Print no summary
    #[arg(long, short)]
    quiet: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    program: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let folder = std::path::absolute(args.output.join(format!("mstx-{:016x}", mstx_store::host::nonce())))?;
    let settings = Settings { folder: Some(folder.clone()), ..Settings::default() };
    let session = Session::join(&folder, &settings)?;
    let mut command = Command::new(&args.program[0]);
    command.args(&args.program[1..]).env("MSTX_INJECTION_PATH", crate::carried::collector()?);
    command.envs(settings.variables().into_iter().filter_map(|(name, value)| Some((name, value?))));
    session.control().start_schedule(&settings);
    let (drainer, stop) = (Drainer::new(&session), AtomicBool::new(false));
    let status = std::thread::scope(|scope| {
        scope.spawn(|| drainer.run(&stop, |_| ()));
        let status = command.status();
        stop.store(true, Ordering::Release);
        session.control().ring();
        status
    })?;
    Ok(ExitCode::from(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8))
}
