//! `mstx collect`.

mod afterwards;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use mstx_launcher::NewSession;

use crate::msprof::MsprofArgs;
use crate::recording::{LauncherArgs, RecordingArgs};
use crate::say;

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    /// The folder in which the session's folder is made
    #[arg(long, short, value_name = "DIR", default_value = ".")]
    output: PathBuf,
    /// Skip the summary, and the reading behind it
    #[arg(long, short)]
    quiet: bool,
    /// Afterwards write the HTML report into --output, and show it in a browser if there is a display
    #[arg(long)]
    open: bool,
    /// The program and its arguments
    #[arg(trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    program: Vec<OsString>,
    #[command(flatten)]
    recording: RecordingArgs,
    #[command(flatten)]
    launcher: LauncherArgs,
    #[command(flatten)]
    msprof: MsprofArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if let Some(status) = args.msprof.redirect()? {
        return Ok(status);
    }
    let words = args.msprof.application().unwrap_or(&args.program);
    if args.msprof.exports() {
        anyhow::ensure!(
            words.is_empty(),
            "--export=on is for an earlier run; to export this one, use --type=text"
        );
        return afterwards::write_msprof_files(&args.output, &args).map(|()| ExitCode::SUCCESS);
    }
    let [program, arguments @ ..] = words else {
        anyhow::bail!("no program to run; give it after the options, as in `mstx collect ./app`");
    };
    let mut command = Command::new(program);
    command.args(arguments).envs(args.msprof.environment());
    args.msprof.device.warn();
    if !args.msprof.records_events() && args.launcher.host_sys.is_empty() {
        say("recording nothing, since msTX is off; turn it on with --mstx=on");
        return Err(mstx_launcher::replace_with(command).into());
    }

    let mut options = args.recording.options()?;
    options.waits_for_signal = args.launcher.wait_for_signal;
    options.settings.start_paused |= options.waits_for_signal;
    options.is_mstx_off = !args.msprof.records_events();
    let new = NewSession::create(&args.output, options)?.for_launcher();
    if args.msprof.records_events() {
        for (name, value) in args.recording.variables(&new.settings)? {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }
    let finished = mstx_launcher::run(command, new, &args.launcher.options())?;
    Ok(afterwards::conclude(&finished, &args))
}
