//! The shared libraries that this binary carries.

use std::path::PathBuf;

const COLLECTOR: &[u8] = include_bytes!(concat!(env!("MSTX_CARRIED"), "/libmstx_collector.so"));

/// Unpacks the collector, unless that has been done, and returns its path.
pub fn collector() -> anyhow::Result<PathBuf> {
    let cache = std::env::home_dir().ok_or_else(|| anyhow::anyhow!("HOME is not set"))?.join(".cache/mstx");
    let folder = cache.join(format!("{:016x}", mstx_format::hash_text(COLLECTOR, 0)));
    let path = folder.join("libmstx_collector.so");
    if !path.exists() {
        std::fs::create_dir_all(&folder)?;
        let draft = tempfile::NamedTempFile::new_in(&folder)?;
        std::fs::write(&draft, COLLECTOR)?;
        draft.persist(&path)?;
    }
    Ok(path)
}
