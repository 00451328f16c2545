//! `mstx archive`.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use mstx_reader::archive::{MAX_ENTRIES, MAX_UNPACKED_BYTES, Packer};
use mstx_views::wording::{count, plural, size};

use crate::reading::newest_session;
use crate::say;

#[derive(clap::Args)]
pub struct Args {
    /// A session, or a folder of sessions [default: the newest session in this folder]
    path: Option<PathBuf>,
    /// The file to write, such as job.tar.zst, or - for standard output
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let path = args.path.map_or_else(newest_session, Ok)?;
    let packer = Packer::new(&path)?;
    let written = mstx_export::write_output(&args.output, &[path], |output| {
        if output.is_terminal() {
            return Err(io::Error::other("an archive is not text; name a file with --output"));
        }
        Ok((packer.write(output)?, output.bytes_written()))
    })?;
    let Some((packed, bytes)) = written else { return Ok(ExitCode::SUCCESS) };
    packed.problems.iter().for_each(|problem| say(format_args!("warning: {problem}")));
    if packed.bytes > MAX_UNPACKED_BYTES || packed.entries > MAX_ENTRIES {
        say(format_args!(
            "warning: mstx unpacks at most {} and {} files; to read this archive, unpack it with `tar --zstd -xf`",
            size(MAX_UNPACKED_BYTES),
            count(MAX_ENTRIES)
        ));
    }
    let running = match packed.running_processes {
        0 => String::new(),
        running => format!(" ({} still running)", count(running)),
    };
    say(format_args!(
        "wrote {}: {}, {}{running} and {} in {}, from {}",
        args.output.display(),
        plural(packed.sessions, "session"),
        plural(packed.processes, "process"),
        plural(packed.logs, "log"),
        size(bytes),
        size(packed.bytes)
    ));
    Ok(ExitCode::SUCCESS)
}
