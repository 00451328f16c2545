//! What the files in a session folder are called.

use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::path::{Path, PathBuf};

use mstx_format::{Identity, unpadded};
use rustix::fs::RawDir;

/// The folder in which a size limit keeps its working files.
pub const RETENTION: &str = "retention";

/// Ends a launcher's key, so that its files are known without opening them.
const LAUNCHER: &str = ".launcher";

/// A file of a session, told by its name. `process` is the key that all of one process's files start with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are the parts of the name")]
pub enum SessionFile<'a> {
    /// `<host>.control`: the state that one host's processes share.
    Control,
    /// `<process>.mstx`: the header and the live blocks.
    Trace { process: &'a str },
    /// `<process>.<number>.seg`: drained blocks.
    Segment { process: &'a str, number: u64 },
    /// `<process>.carry`: what must outlive deleted segments.
    Carry { process: &'a str },
    /// `<anything>.usage`: format 1's host samples.
    Usage,
}

impl<'a> SessionFile<'a> {
    /// `None` for a name that is not one of ours.
    pub fn parse(name: &'a str) -> Option<Self> {
        match name.rsplit_once('.')? {
            (_, "control") => Some(Self::Control),
            (_, "usage") => Some(Self::Usage),
            (process, "mstx") => Some(Self::Trace { process }),
            (process, "carry") => Some(Self::Carry { process }),
            (stem, "seg") => {
                let (process, number) = stem.rsplit_once('.')?;
                Some(Self::Segment { process, number: number.parse().ok()? })
            }
            _ => None,
        }
    }
}

/// A host's name with only characters that are safe in any file name.
fn safe_host(host: &[u8]) -> String {
    let safe = |&byte: &u8| if byte.is_ascii_alphanumeric() || byte == b'-' { char::from(byte) } else { '_' };
    unpadded(host).iter().map(safe).collect()
}

/// Names this host until it reboots, when its clock starts again.
pub fn host_key() -> String {
    format!("{}-{}", safe_host(&crate::host::name()), safe_host(&crate::host::boot_id()[..8]))
}

/// Names a process. Pids repeat across containers and `exec`; the nonce does not.
pub fn process_key(identity: &Identity) -> String {
    let role = if identity.is_launcher == 0 { "" } else { LAUNCHER };
    key_of(&identity.host, identity.pid, identity.nonce) + role
}

pub(crate) fn key_of(host: &[u8], pid: u32, nonce: u64) -> String {
    format!("{}-{pid}-{nonce:016x}", safe_host(host))
}

/// Whether a file is a launcher's, by its name.
pub fn is_launchers(path: &Path) -> bool {
    path.file_name().and_then(|name| name.to_str()).is_some_and(|name| name.contains(LAUNCHER))
}

pub(crate) fn segment_path(trace: &Path, number: u64) -> PathBuf {
    trace.with_extension(format!("{number}.seg"))
}

pub(crate) fn carry_path(trace: &Path) -> PathBuf {
    trace.with_extension("carry")
}

/// Calls `visit` with each of our files in the folder.
pub(crate) fn list(folder: &Path, mut visit: impl FnMut(&str, SessionFile<'_>)) -> io::Result<()> {
    list_all(&File::open(folder)?, |name, _| {
        SessionFile::parse(name).into_iter().for_each(|file| visit(name, file));
        true
    })
}

/// Calls `visit` with each name from the folder's present position on, and the position after it, until it returns
/// `false`. `read_dir` would call `malloc`.
pub(crate) fn list_all(folder: &File, mut visit: impl FnMut(&str, u64) -> bool) -> io::Result<()> {
    let mut buffer = vec![MaybeUninit::uninit(); 32 * 1024];
    let mut entries = RawDir::new(folder, &mut buffer);
    while let Some(entry) = entries.next() {
        let entry = entry?;
        if entry.file_name().to_str().is_ok_and(|name| !visit(name, entry.next_entry_cookie())) {
            break;
        }
    }
    Ok(())
}
