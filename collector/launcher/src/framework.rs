//! `--framework`: opening the gates behind which torch_npu and MindSpore keep their msTX calls.
//!
//! They call only if `LD_PRELOAD` lists a file whose real name ends like that of one of the vendor's tools, so a
//! link will not do. The gate is the collector itself, unpacked under such a name. Programs are told to load
//! their tool from that same path, so each process still holds one recorder.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::ensure;

use crate::embedded;

/// What a framework is asked for. torch_npu gives one or the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framework {
    /// Its marks and ranges.
    Marks,
    /// Its memory pools.
    Memory,
}

/// What makes a framework call the collector.
pub struct Gate {
    /// The value of `MSTX_INJECTION_PATH`.
    pub collector: PathBuf,
    /// The other variables, with their values.
    pub variables: [(&'static str, OsString); 2],
}

/// The dynamic loader splits its list at both, and has no way to escape them.
const SEPARATORS: &[u8] = b": ";

impl Framework {
    fn file_name(self) -> &'static str {
        match self {
            Self::Marks => "mstx-libmspti.so",
            Self::Memory => "mstx-libascend_kernel_hook.so",
        }
    }

    /// Makes the gate's file, which outlives this process, and adds it to the user's own `LD_PRELOAD`.
    pub(crate) fn open_gate(self, is_launched: bool) -> anyhow::Result<Gate> {
        let collector = embedded::collector_named(self.file_name(), is_launched)?;
        let path = collector.as_os_str().as_bytes();
        ensure!(
            !path.iter().any(|byte| SEPARATORS.contains(byte) || *byte == b'$'),
            "--framework cannot put {collector:?} in LD_PRELOAD, which takes no space, colon or dollar sign; \
             set XDG_CACHE_HOME to a folder without them"
        );
        let own = std::env::var_os("LD_PRELOAD").unwrap_or_default();
        let own = own.as_bytes().split(|byte| SEPARATORS.contains(byte));
        // Ours goes last, since sanitizers must come first. The frameworks split only at colons.
        let kept = own.filter(|entry| !entry.is_empty() && !is_gate(OsStr::from_bytes(entry).as_ref()));
        let preload = OsString::from_vec(kept.chain([path]).collect::<Vec<_>>().join(&b':'));
        // AddressSanitizer ends a program in which its runtime is not loaded first, lest another library's
        // `malloc` come before its own. The collector has none. The user's own options come later, and so hold.
        let own = std::env::var_os("ASAN_OPTIONS").filter(|own| !own.is_empty());
        let asan = [Some("verify_asan_link_order=0".into()), own].into_iter().flatten();
        let asan = asan.collect::<Vec<OsString>>().join(OsStr::new(":"));
        Ok(Gate { collector, variables: [("LD_PRELOAD", preload), ("ASAN_OPTIONS", asan)] })
    }
}

/// Whether this is a gate of ours, as an outer `mstx` leaves in the environment.
pub fn is_gate(path: &Path) -> bool {
    [Framework::Marks, Framework::Memory].iter().any(|framework| path.ends_with(framework.file_name()))
}
