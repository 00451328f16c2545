//! Linker flags for `libms_tools_ext.so`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libms_tools_ext.so");
    // torch_npu calls `dlclose`, and a reload would attach to the tool all over again.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
