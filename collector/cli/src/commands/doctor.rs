//! `mstx doctor`.

mod folder;
mod machine;
mod tools;
mod trial;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use mstx_launcher::Source;
use mstx_views::{Grid, Unit};

#[derive(clap::Args)]
pub struct Args {
    /// The folder that you mean to record into
    #[arg(long, short, value_name = "DIR", default_value = ".")]
    output: PathBuf,
    /// Be the program of the trial
    #[arg(long, hide = true)]
    make_calls: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Works,
    /// Neither good nor bad.
    Fact,
    /// Recording works, with less or at a price.
    Limited,
    Fails,
}

type Finding = (Verdict, String);

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if args.make_calls {
        return trial::make_calls().map(|()| ExitCode::SUCCESS);
    }
    // `collect` would make what is missing of it.
    let output = std::path::absolute(&args.output)?;
    let output = output.ancestors().find(|path| path.exists()).unwrap_or(&output);
    let mut findings: Vec<(String, Finding)> = [
        ("System", machine::system()),
        ("Hypervisor", machine::hypervisor()),
        ("Container", machine::container()),
        ("Clock", machine::clock()),
        ("File system", folder::file_system(output)),
        ("Free space", folder::free_space(output)),
    ]
    .map(|(name, finding)| (name.into(), finding))
    .into();
    findings.extend(Source::ALL.map(|source| (format!("Host {}", source.name()), host_source(source))));
    findings.extend([("CANN".into(), tools::cann()), ("Other tool".into(), tools::competitor())]);
    findings.extend(trial::run(output).into_iter().map(|(name, finding)| (name.into(), finding)));

    let mut table = Grid::new(["Check", "Result", "Detail"].map(|heading| (heading, Unit::Text)));
    for (name, (verdict, detail)) in &findings {
        let result = match verdict {
            Verdict::Works => "ok",
            Verdict::Fact => "-",
            Verdict::Limited => "limited",
            Verdict::Fails => "FAILED",
        };
        table.row([name, result, detail]);
    }
    mstx_export::write_output(Path::new("-"), &[], |output| {
        table.write(output).and_then(|()| output.flush())
    })?;
    Ok(ExitCode::from(u8::from(findings.iter().any(|(_, (verdict, _))| *verdict == Verdict::Fails))))
}

fn host_source(source: Source) -> Finding {
    match source.check() {
        Ok(()) => (Verdict::Works, source.meaning().into()),
        Err(reason) => (Verdict::Limited, format!("not collected: {reason}")),
    }
}

/// A small file's text without the space around it, if it has any.
fn text_of(path: impl AsRef<Path>) -> Option<String> {
    let text = String::from_utf8_lossy(&std::fs::read(path).ok()?).trim().to_owned();
    Some(text).filter(|text| !text.is_empty())
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
