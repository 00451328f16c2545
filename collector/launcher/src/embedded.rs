//! The libraries and headers that are embedded in the binary, and the unpacking of the collector.
//!
//! The unpacked file is loaded into the user's programs. So it goes where no other user can replace it, appears
//! whole or not at all, and is compared with the embedded bytes at every launch.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use rustix::fs::StatVfsMountFlags;
use tempfile::NamedTempFile;

/// `libmstx_collector.so`. A `static`, so that the binary holds it once.
pub static COLLECTOR: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libmstx_collector.so"));
/// `libms_tools_ext.so`.
pub static CLIENT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libms_tools_ext.so"));
/// Each header's path under a prefix, and its text.
pub static HEADERS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/headers.rs"));

/// The collector's usual file name.
pub const COLLECTOR_NAME: &str = "libmstx_collector.so";

/// Builds never share a folder, so an upgrade leaves running jobs their collector.
const BUILD: &str = concat!(env!("CARGO_PKG_VERSION"), "-", env!("MSTX_COLLECTOR_DIGEST"));

const PUBLIC_CACHE: &str = "/var/cache/mstx";
const WRITABLE_BY_OTHERS: u32 = 0o022;
const STICKY: u32 = 0o1000;

/// Unpacks the collector, unless that has been done, and returns its absolute path.
pub fn collector() -> anyhow::Result<PathBuf> {
    collector_named(COLLECTOR_NAME, false)
}

/// The same, in a file of this name. Root's job may start workers as other users, so if it `is_launched` the file
/// goes where they can load it, unless `XDG_CACHE_HOME` says otherwise.
pub fn collector_named(name: &str, is_launched: bool) -> anyhow::Result<PathBuf> {
    if is_launched
        && user() == 0
        && std::env::var_os("XDG_CACHE_HOME").is_none()
        && let Ok(path) = unpack(PUBLIC_CACHE.as_ref(), name)
    {
        // Whatever the umask.
        let open_up = |place| fs::set_permissions(place, Permissions::from_mode(0o755));
        if path.ancestors().take(3).try_for_each(open_up).is_ok() {
            return Ok(path);
        }
    }
    let mut refusals = Vec::new();
    for cache in caches() {
        match unpack(&cache, name) {
            Ok(path) => return Ok(path),
            Err(error) => refusals.push(format!("{cache:?}: {error}")),
        }
    }
    bail!(
        "cannot unpack the collector ({}); set XDG_CACHE_HOME to a folder of yours from which programs can run",
        refusals.join("; ")
    )
}

/// A temporary file in `folder` that holds `bytes`, to be renamed into place. The umask applies to `mode`.
pub fn draft(folder: &Path, bytes: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    let mut draft = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
    draft.write_all(bytes)?;
    Ok(draft)
}

/// The folders to try, best first.
fn caches() -> Vec<PathBuf> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let home = variable("HOME").filter(|home| home.is_dir()).map(|home| home.join(".cache"));
    let own = [variable("XDG_CACHE_HOME"), home].into_iter().flatten().map(|cache| cache.join("mstx"));
    let shared = match variable("TMPDIR") {
        Some(folder) => vec![folder],
        None => ["/var/tmp", "/tmp", "/dev/shm"].map(PathBuf::from).into(),
    };
    let name = format!("mstx-cache-{}", user());
    own.chain(shared.iter().filter(|folder| folder.is_dir()).map(|folder| folder.join(&name))).collect()
}

fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}

fn unpack(cache: &Path, name: &str) -> anyhow::Result<PathBuf> {
    let folder = make_protected(&cache.join(BUILD))?;
    ensure!(fs::metadata(&folder)?.mode() & WRITABLE_BY_OTHERS == 0, "other users can write to {folder:?}");
    let mount = rustix::fs::statvfs(&folder)?.f_flag;
    ensure!(!mount.contains(StatVfsMountFlags::NOEXEC), "it is mounted noexec");

    let path = folder.join(name);
    if !is_intact(&path) {
        // A rival's good copy stays: on NFS, replacing it would crash those who loaded it on other hosts.
        if let Err(refused) = draft(&folder, COLLECTOR, 0o755)?.persist_noclobber(&path)
            && !is_intact(&path)
        {
            refused.file.persist(&path)?;
        }
    }
    Ok(path)
}

fn is_intact(path: &Path) -> bool {
    let is_plausible = fs::symlink_metadata(path).is_ok_and(|file| {
        file.is_file()
            && (file.uid() == user() || file.uid() == 0)
            && file.mode() & WRITABLE_BY_OTHERS == 0
            && file.len() == COLLECTOR.len() as u64
    });
    is_plausible && fs::read(path).is_ok_and(|bytes| bytes == COLLECTOR)
}

/// Makes `folder` where no other user can move it, and returns its path without links.
///
/// Parents are judged before anything is made in them, so root leaves nothing in the home of whoever ran `sudo`.
fn make_protected(folder: &Path) -> anyhow::Result<PathBuf> {
    let real = match (folder.canonicalize(), folder.parent()) {
        (Err(error), Some(parent)) if error.kind() == ErrorKind::NotFound => {
            make_protected(parent)?;
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            folder.canonicalize()?
        }
        (result, _) => result?,
    };
    // In a user namespace, the system's folders do not appear to be root's.
    let owners = [user(), 0, fs::metadata("/")?.uid()];
    for ancestor in real.ancestors() {
        let found = fs::symlink_metadata(ancestor)?;
        ensure!(owners.contains(&found.uid()), "{ancestor:?} belongs to another user");
        let is_protected = found.mode() & WRITABLE_BY_OTHERS == 0 || found.mode() & STICKY != 0;
        ensure!(is_protected, "other users can write to {ancestor:?}");
    }
    Ok(real)
}
