//! Forges a session from the fuzzer's bytes, and reads it.

#![no_main]

#[path = "../../collector/analysis/tests/hostile/audit.rs"]
mod audit;
#[path = "../../collector/analysis/tests/hostile/forgery.rs"]
mod forgery;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().expect("the temporary folder is writable");
    forgery::forge(bytes, folder.path());
    audit::audit(folder.path());
});
