//! Where the session would go.

use std::fs::File;
use std::path::Path;

use mstx_views::wording::size;

use super::{Finding, Verdict, text_of};

const IN_MEMORY: [&str; 2] = ["tmpfs", "ramfs"];
const COPY_ON_WRITE: [&str; 3] = ["btrfs", "zfs", "bcachefs"];
const REMOTE: [&str; 10] =
    ["nfs", "cifs", "smb", "lustre", "gpfs", "ceph", "beegfs", "fuse", "9p", "virtiofs"];

pub fn file_system(folder: &Path) -> Finding {
    let real = folder.canonicalize().unwrap_or_else(|_| folder.into());
    let Some(kind) = text_of("/proc/self/mounts").and_then(|mounts| kind_of(&real, &mounts)) else {
        return (Verdict::Fact, format!("unknown, at {}", real.display()));
    };
    let is_among = |kinds: &[&str]| kinds.iter().any(|start| kind.starts_with(start));
    let place = format!("{kind}, at {}", real.display());
    if is_among(&IN_MEMORY) {
        (Verdict::Limited, format!("{place}; the trace takes memory from the job, so set --storage-limit"))
    } else if is_among(&COPY_ON_WRITE) || is_among(&REMOTE) {
        (Verdict::Limited, format!("{place}; if others fill it, a recorded program may get SIGBUS"))
    } else {
        (Verdict::Works, place)
    }
}

/// The type of the innermost mount that holds `folder`, or of the latest among equals.
fn kind_of(folder: &Path, mounts: &str) -> Option<String> {
    let holder = |line: &str| {
        let mut fields = line.split(' ').skip(1);
        let escapes = [("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\134", "\\")];
        let point = escapes
            .iter()
            .fold(fields.next()?.to_owned(), |point, (code, letter)| point.replace(code, letter));
        folder.starts_with(&point).then_some((point.len(), fields.next()?.to_owned()))
    };
    mounts.lines().filter_map(holder).max_by_key(|&(length, _)| length).map(|(_, kind)| kind)
}

pub fn free_space(folder: &Path) -> Finding {
    let measure = || {
        let file = File::open(folder)?;
        std::io::Result::Ok((rustix::fs::fstatvfs(&file)?, mstx_store::check_margin(&file, 1 << 20).is_ok()))
    };
    match measure() {
        Ok((disk, has_room)) => {
            let [free, all] =
                [disk.f_bavail, disk.f_blocks].map(|blocks| size(blocks.saturating_mul(disk.f_frsize)));
            let verdict = if has_room { Verdict::Works } else { Verdict::Fails };
            (verdict, format!("{free} of {all}; recording leaves the last 5% or 1 GiB, whichever is less"))
        }
        Err(error) => (Verdict::Limited, format!("unknown: {error}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_and_latest_mount_counts() {
        let mounts = "a / ext4 rw\nb /my\\040data xfs rw\nc /my\\040data nfs4 rw\nd /my tmpfs rw";
        let kinds = ["/my data/run", "/my", "/mystery"].map(|path| kind_of(Path::new(path), mounts).unwrap());
        assert_eq!(kinds, ["nfs4", "tmpfs", "ext4"]);
    }
}
