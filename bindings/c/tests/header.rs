//! The committed `abi.h` is what cbindgen makes of the Rust source.

use std::path::Path;
use std::{env, fs};

/// cbindgen cannot write an anonymous union.
const NAMED_UNION: &str = "    mstxMemRegionRefTarget target;\n";
const ANONYMOUS_UNION: &str = "    union {
        const void *pointer;
        mstxMemRegionHandle_t handle;
    };
";

fn generate(package: &Path) -> String {
    let config = cbindgen::Config::from_file(package.join("cbindgen.toml")).unwrap();
    let mut builder = cbindgen::Builder::new().with_config(config);
    for module in ["types", "memory", "hook", "functions", "extensions"] {
        builder = builder.with_src(package.join(format!("../../mstx-sys/src/{module}.rs")));
    }
    let mut header = Vec::new();
    builder.with_src(package.join("src/lib.rs")).generate().unwrap().write(&mut header);
    let header = String::from_utf8(header).unwrap();
    assert!(header.contains(NAMED_UNION), "mstxMemRegionRef_t has changed:\n{header}");
    header.replace(NAMED_UNION, ANONYMOUS_UNION)
}

#[test]
fn committed_header_is_current() {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let path = package.join("../../include/mstx/detail/abi.h");
    let generated = generate(package);
    if env::var_os("MSTX_UPDATE_HEADER").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == generated,
        "abi.h is out of date; run MSTX_UPDATE_HEADER=1 cargo test -p mstx-c"
    );
}
