//! A shared library for a process that mixes languages.

/// Ends a range that another language started, inside a range of its own.
#[unsafe(no_mangle)]
pub extern "C" fn finish_in_rust(id: u64) {
    static SHARED: mstx::Domain = mstx::Domain::new("shared");
    let _range = mstx::range!(domain: SHARED, "from rust");
    mstx::end_range(mstx::RangeId(id));
}
