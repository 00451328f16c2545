//! Facts about a session that no event holds. They explain a result that is empty.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mstx_store::names::SessionFile;
use mstx_store::{Control, Settings};

use crate::{Job, discovery};

/// `NAME=VALUE` entries, each ended by a zero byte.
pub(crate) const OPTIONS_FILE: &str = "options.env";

/// A process that is in the middle of an `exec` shows no environment for less than this.
const EXEC_TIME: Duration = Duration::from_millis(10);

/// What `mstx collect` or `mstx env` was asked for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// What the collector was told. Paths are not kept.
    pub settings: Settings,
    /// `--wait-for-signal`.
    pub waits_for_signal: bool,
    /// `--framework marks`.
    pub has_framework_marks: bool,
    /// `--framework memory`.
    pub has_framework_memory: bool,
    /// Only the host was to be sampled.
    pub is_mstx_off: bool,
}

fn lookup<'a>(entries: &'a [u8], name: &str) -> Option<&'a [u8]> {
    entries.split(|&byte| byte == 0).find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="))
}

impl Options {
    fn flags(&mut self) -> [(&'static str, &mut bool); 4] {
        [
            ("WAIT_FOR_SIGNAL", &mut self.waits_for_signal),
            ("FRAMEWORK_MARKS", &mut self.has_framework_marks),
            ("FRAMEWORK_MEMORY", &mut self.has_framework_memory),
            ("EVENTS_OFF", &mut self.is_mstx_off),
        ]
    }

    /// Leaves them in a new session's folder.
    pub fn write(mut self, folder: &Path) -> io::Result<()> {
        (self.settings.folder, self.settings.log_path) = (None, None);
        let mut variables = self.settings.variables();
        variables.extend(self.flags().map(|(name, is_set)| (name, is_set.then(|| "1".into()))));
        let mut bytes = Vec::new();
        for (name, value) in variables {
            bytes.extend(
                value.iter().flat_map(|value| [name.as_bytes(), b"=", value.as_bytes(), b"\0"].concat()),
            );
        }
        mstx_store::create_private(&folder.join(OPTIONS_FILE))?.write_all(&bytes)
    }

    fn read(folder: &Path) -> Option<Self> {
        let path = Some(folder.join(OPTIONS_FILE)).filter(|path| path.is_file())?;
        let bytes = std::fs::read(path).ok()?;
        let settings = Settings::from_variables(|name| lookup(&bytes, name).map(<[u8]>::to_vec)).ok()?;
        let mut options = Self { settings, ..Self::default() };
        for (name, is_set) in options.flags() {
            *is_set = lookup(&bytes, name).is_some();
        }
        Some(options)
    }
}

/// The environment that a process on this host started with, if it is ours to read.
fn environment(pid: u32) -> Option<Vec<u8>> {
    std::fs::read(format!("/proc/{pid}/environ")).ok()
}

/// The session that a process on this host was told to record into.
pub fn session_of(pid: u32) -> Option<PathBuf> {
    lookup(&environment(pid)?, "MSTX_OUTPUT").map(|path| OsStr::from_bytes(path).into())
}

impl Job {
    /// The options of each session. They are `None` for format 1, and where no `mstx` command made the session.
    pub fn options(&self) -> Vec<Option<Options>> {
        self.sessions.iter().map(|folder| Options::read(folder)).collect()
    }

    /// Whether a person, a launcher or a program is known to have resumed any session.
    pub fn was_resumed(&self) -> bool {
        self.sessions.iter().any(|folder| {
            let mut names = discovery::files(folder, |file| file == SessionFile::Control);
            names.any(|name| Control::was_resumed(&folder.join(name)))
        })
    }

    /// The pids that launched programs left running on this host, and which may record yet.
    pub fn processes_left_running(&self) -> Vec<u32> {
        if !self.launchers.iter().any(|launcher| launcher.program_end().is_some()) {
            return Vec::new();
        }
        let entries = Path::new("/proc").read_dir().into_iter().flatten().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let mut pids: Vec<u32> = pids.filter(|&pid| pid != std::process::id()).collect();
        let may_be_starting = |&pid: &u32| {
            environment(pid).is_some_and(|bytes| bytes.is_empty())
                && Path::new(&format!("/proc/{pid}/exe")).exists()
        };
        let is_ours = |&pid: &u32| {
            session_of(pid)
                .and_then(|folder| folder.canonicalize().ok())
                .is_some_and(|folder| self.sessions.contains(&folder))
        };
        let starting: Vec<_> = pids.iter().copied().filter(may_be_starting).collect();
        pids.retain(is_ours);
        if pids.is_empty() && !starting.is_empty() {
            std::thread::sleep(EXEC_TIME);
            pids.extend(starting.into_iter().filter(is_ours));
        }
        pids
    }
}

#[cfg(test)]
mod tests {
    use mstx_store::DomainFilter;

    use super::*;

    #[test]
    fn options_are_read_back_without_their_paths() {
        let folder = tempfile::tempdir().unwrap();
        let settings =
            Settings { domains: DomainFilter::Include("a=b\nEVENTS_OFF=1".into()), ..Settings::default() };
        let options = Options { settings, has_framework_memory: true, ..Options::default() };
        let mut with_path = options.clone();
        with_path.settings.log_path = Some("/home/somebody/log".into());
        with_path.write(folder.path()).unwrap();
        assert_eq!(Options::read(folder.path()), Some(options));
    }
}
