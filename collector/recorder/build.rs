//! Linker flags for `libmstx_collector.so`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libmstx_collector.so");
    // Threads and exit handlers keep calling in after the client that loaded the collector is unloaded.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
