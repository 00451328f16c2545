//! Builds the two shared libraries and lists the headers, so that the `mstx` binary can embed them:
//! `cargo install` ships nothing else, and Cargo cannot yet depend on a library's file.

use std::error::Error;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const SOURCES: [&str; 9] = [
    "Cargo.toml",
    "bindings/c",
    "collector/format",
    "collector/recorder",
    "collector/pairing",
    "collector/store",
    "include",
    "mstx",
    "mstx-sys",
];

fn main() -> Result<(), Box<dyn Error>> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for source in SOURCES {
        println!("cargo::rerun-if-changed={}", root.join(source).display());
    }

    // Beside `OUT_DIR` and not in it, so that checks, tests and builds share it.
    let built = build_libraries(&root, &out.join("../../mstx-carried"))?;
    for library in ["libms_tools_ext.so", "libmstx_collector.so"] {
        fs::copy(built.join(library), out.join(library))?;
    }
    let mut hasher = DefaultHasher::new();
    hasher.write(&fs::read(out.join("libmstx_collector.so"))?);
    println!("cargo::rustc-env=MSTX_COLLECTOR_DIGEST={:016x}", hasher.finish());

    let mut headers = list_headers(&root, Path::new("include"))?;
    headers.sort();
    let entry = |name: &PathBuf| format!("({name:?}, include_str!({:?})),", root.join(name));
    fs::write(out.join("headers.rs"), format!("&[{}]", headers.iter().map(entry).collect::<String>()))?;
    Ok(())
}

/// Builds in `folder`, since the outer build holds the lock on the usual one. Returns where the results are.
fn build_libraries(root: &Path, folder: &Path) -> Result<PathBuf, Box<dyn Error>> {
    let target = env::var("TARGET")?;
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo
        .args(["build", "--release", "--package=mstx-c", "--package=mstx-recorder", "--target", &target])
        .current_dir(root)
        .envs([("CARGO_TARGET_DIR", folder), ("CARGO_BUILD_BUILD_DIR", folder)])
        // Clippy is for the outer build.
        .env_remove("RUSTC_WORKSPACE_WRAPPER");
    // The outer build may have had its linker from a command line or a file that this one does not see.
    if let Some(linker) = env::var_os("RUSTC_LINKER") {
        cargo.env(format!("CARGO_TARGET_{}_LINKER", target.to_uppercase().replace('-', "_")), linker);
    }
    if !cargo.status()?.success() {
        return Err("building the shared libraries failed".into());
    }
    Ok(folder.join(target).join("release"))
}

/// The headers under `folder`, relative to `root`.
fn list_headers(root: &Path, folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(root.join(folder))? {
        let name = folder.join(entry?.file_name());
        if root.join(&name).is_dir() {
            files.extend(list_headers(root, &name)?);
        } else if name.extension().is_some_and(|extension| extension == "h" || extension == "hpp") {
            files.push(name);
        }
    }
    Ok(files)
}
