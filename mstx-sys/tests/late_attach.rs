//! Attaching a tool after the first call found none. One test, since the state is the process's.

use std::ffi::CString;
use std::process::Command;

use mstx_sys::client::{self, AttachError};

/// Builds a tool whose id is 7, and whose `InitInjectionMstx` returns `status`.
fn tool(status: i32) -> CString {
    let path = format!("{}/liblate{status}.so", env!("CARGO_TARGET_TMPDIR"));
    let source = format!("{path}.c");
    let text = format!(
        "static void id(unsigned long *out) {{ *out = 7; }}
         int InitInjectionMstx(int (*get)(int, void ****, unsigned *)) {{
             void ***table;
             unsigned size;
             get(1, &table, &size);
             *table[4] = id;
             return {status};
         }}"
    );
    std::fs::write(&source, text).unwrap();
    let compiler = std::env::var("MSTX_TEST_CC").unwrap_or("cc".into());
    assert!(
        Command::new(compiler).args(["-shared", "-fPIC", &source, "-o", &path]).status().unwrap().success()
    );
    CString::new(path).unwrap()
}

fn tool_id() -> u64 {
    let mut id = 99;
    // SAFETY: `id` is writable.
    unsafe { client::get_tool_id(&mut id) };
    id
}

#[test]
fn failures_leave_room_for_another_try() {
    assert_eq!((client::is_attached(), tool_id()), (false, 0));
    assert_eq!(client::tool_symbol(c"malloc"), None);

    let reason = |path| client::attach(path).unwrap_err().to_string();
    assert!(reason(c"/no/such/tool.so").contains("/no/such/tool.so"));
    assert!(reason(c"libc.so.6").contains("InitInjectionMstx"));
    assert_eq!(client::attach(&tool(1)), Err(AttachError::Refused));
    assert_eq!((client::is_attached(), tool_id()), (false, 0));

    let accepting = tool(0);
    assert_eq!(client::attach(&accepting), Ok(()));
    assert_eq!((client::is_attached(), tool_id()), (true, 7));
    assert!(client::tool_symbol(c"InitInjectionMstx").is_some());
    assert_eq!(client::tool_symbol(c"mstxCollectorPause"), None);
    assert_eq!(client::attach(&accepting), Err(AttachError::AlreadyAttached));
}
