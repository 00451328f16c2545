//! A temporary folder that not even a kill leaves behind.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

/// The pipe ends when this process does, however that happens.
const JANITOR: &str = r#"trap '' HUP INT TERM; read -r _; exec rm -rf -- "$1""#;

/// A private folder, removed when this is dropped, or else by a shell that waits for this process to end.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    janitor: Option<Child>,
}

impl Scratch {
    /// Makes it inside `parent`.
    pub fn new(parent: &Path) -> io::Result<Self> {
        let mut names = tempfile::Builder::new();
        names.prefix(".mstx-").permissions(Permissions::from_mode(0o700));
        let path = names.tempdir_in(parent.canonicalize()?)?.keep();
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", JANITOR, "sh"]).arg(&path).env_remove("LD_PRELOAD").process_group(0);
        let janitor = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok();
        Ok(Self { path, janitor })
    }

    /// Where it is, with no links.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.path);
        if let Some(janitor) = &mut self.janitor {
            let _ = janitor.kill().and_then(|()| janitor.wait());
        }
    }
}
