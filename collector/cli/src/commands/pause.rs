//! `mstx pause` and `mstx resume`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use mstx_store::Control;

use crate::say;

#[derive(clap::Args)]
pub struct Args {
    /// A session's folder, or a folder that holds sessions
    path: PathBuf,
}

pub fn run(Args { path }: Args, is_paused: bool) -> anyhow::Result<ExitCode> {
    let mut files = Vec::new();
    for folder in mstx_reader::session_folders(&path)? {
        files.extend(
            Control::on_this_host(&folder).with_context(|| format!("cannot read {}", folder.display()))?,
        );
    }
    let shown = path.display();
    ensure!(
        !files.is_empty(),
        "no session in {shown} has run on this host since it booted; run this where the program runs"
    );

    let (mut switched, mut failure) = (0, None);
    for file in files {
        let folder = file.parent().unwrap_or(&file).display();
        match Control::open_unless_over(&file) {
            Ok(None) => {}
            Ok(Some(control)) if !is_paused && control.is_full() => {
                failure =
                    Some(format!("{folder} has reached its --data-limit for good; start a new session"));
            }
            Ok(Some(control)) => {
                control.set_paused(is_paused);
                switched += 1;
                say(format_args!("{} {folder}", if is_paused { "paused" } else { "resumed" }));
            }
            Err(error) => failure = Some(format!("cannot control {folder}: {error}; run this as its owner")),
        }
    }
    if let Some(failure) = failure {
        anyhow::bail!(failure);
    }
    ensure!(switched > 0, "every session in {shown} has ended; read it with `mstx report`");
    Ok(ExitCode::SUCCESS)
}
