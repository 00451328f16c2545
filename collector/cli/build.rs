//! Builds the two shared libraries, so that the `mstx` binary can carry them: `cargo install` ships nothing
//! else, and Cargo cannot yet depend on a library's file.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const SOURCES: [&str; 6] =
    ["bindings/c", "collector/format", "collector/recorder", "collector/store", "mstx", "mstx-sys"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    for source in SOURCES {
        println!("cargo::rerun-if-changed={}", root.join(source).display());
    }
    // A folder of its own, since the outer build holds the lock on the usual one. It is beside `OUT_DIR` and
    // not in it, so that checks, tests and builds share it.
    let (target, folder) =
        (env::var("TARGET")?, PathBuf::from(env::var("OUT_DIR")?).join("../../mstx-carried"));
    let status = Command::new(env::var("CARGO")?)
        .args([
            "build",
            "--release",
            "--package",
            "mstx-c",
            "--package",
            "mstx-recorder",
            "--target",
            &target,
        ])
        .arg("--target-dir")
        .arg(&folder)
        .current_dir(root)
        // Clippy is for the outer build.
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()?;
    if !status.success() {
        return Err("building the shared libraries failed".into());
    }
    println!("cargo::rustc-env=MSTX_CARRIED={}", folder.join(target).join("release").display());
    Ok(())
}
