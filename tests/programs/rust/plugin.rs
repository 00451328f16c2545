//! A shared library for a process that mixes languages.

/// The foreign tool calls this while it attaches, as a signal handler or an allocator might.
#[unsafe(no_mangle)]
pub extern "C" fn during_attach() {
    mstx::mark!("too early");
    mstx::mark("too early");
}

/// Ends a range that another language started, inside a range of its own.
#[unsafe(no_mangle)]
pub extern "C" fn finish_in_rust(id: u64) {
    static SHARED: mstx::Domain = mstx::Domain::new("shared");
    let _range = mstx::range!(domain: SHARED, "from rust");
    mstx::end_range(mstx::RangeId(id));
}
