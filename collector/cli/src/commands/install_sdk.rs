//! `mstx install-sdk`. No file that it writes names the prefix, so the result can be moved.

use std::borrow::Cow;
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use mstx_launcher::embedded;

/// Its presence shows that what it would replace is an earlier installation.
const PKG_CONFIG: &str = "lib64/pkgconfig/mstx.pc";

const CMAKE: [(&str, &str); 2] = [
    ("cmake/mstx/mstxConfig.cmake", include_str!("../../sdk/mstxConfig.cmake")),
    ("cmake/mstx/mstxConfigVersion.cmake", include_str!("../../sdk/mstxConfigVersion.cmake")),
];

#[derive(clap::Args)]
pub struct Args {
    /// The folder that gets include/, lib64/ and share/
    #[arg(required_unless_present = "print_collector", value_hint = clap::ValueHint::DirPath)]
    prefix: Option<PathBuf>,
    /// Replace another product's files of the same names
    #[arg(long)]
    force: bool,
    /// Install nothing; print the path of the collector that `mstx collect` uses
    #[arg(long, conflicts_with_all = ["prefix", "force"])]
    print_collector: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args.prefix {
        Some(prefix) => install(&std::path::absolute(prefix)?, args.force)?,
        None => io::stdout().write_all(&[embedded::collector()?.as_os_str().as_bytes(), b"\n"].concat())?,
    }
    Ok(ExitCode::SUCCESS)
}

fn install(prefix: &Path, force: bool) -> anyhow::Result<()> {
    let files = files();
    if !force && !prefix.join(PKG_CONFIG).exists() {
        let mut paths = files.iter().map(|(name, _)| prefix.join(name));
        if let Some(path) = paths.find(|path| path.symlink_metadata().is_ok()) {
            bail!("{path:?} is not from mstx; choose another prefix, or pass --force to replace it");
        }
    }
    for (name, bytes) in &files {
        let path = prefix.join(name);
        replace(&path, bytes)
            .with_context(|| format!("cannot write {path:?}; choose a prefix that you can write to"))?;
    }
    eprintln!("Installed the headers and libraries. To build against them:");
    eprintln!("  CMake       add {prefix:?} to CMAKE_PREFIX_PATH, and find_package(mstx)");
    eprintln!("  pkg-config  add {:?} to PKG_CONFIG_PATH, and ask for mstx", prefix.join("lib64/pkgconfig"));
    Ok(())
}

/// Each file's path under the prefix, and its content. [`PKG_CONFIG`] is first, so a cut-off run can be repeated.
fn files() -> Vec<(String, Cow<'static, [u8]>)> {
    let filled = |text: &str| text.replace("@VERSION@", env!("CARGO_PKG_VERSION")).into_bytes().into();
    let mut files = vec![
        (PKG_CONFIG.to_owned(), filled(include_str!("../../sdk/mstx.pc"))),
        ("lib64/libms_tools_ext.so".to_owned(), embedded::CLIENT.into()),
        ("lib64/libmstx_collector.so".to_owned(), embedded::COLLECTOR.into()),
    ];
    for (name, text) in CMAKE {
        files.push((format!("lib64/{name}"), filled(text)));
        // On Debian and Arch, CMake does not look in lib64.
        let pointer = format!("include(\"${{CMAKE_CURRENT_LIST_DIR}}/../../../lib64/{name}\")\n");
        files.push((format!("share/{name}"), pointer.into_bytes().into()));
    }
    files.extend(embedded::HEADERS.iter().map(|&(name, text)| (name.to_owned(), text.as_bytes().into())));
    files
}

/// Renames a new file into place, since rewriting a library would crash the programs that have it loaded.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mode = if path.extension().is_some_and(|extension| extension == "so") { 0o755 } else { 0o644 };
    fs::create_dir_all(folder)?;
    embedded::draft(folder, bytes, mode)?.persist(path)?;
    Ok(())
}
