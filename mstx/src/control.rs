//! Asking about the tool, and pausing it.

use mstx_sys::client;

const ENABLED: bool = !cfg!(feature = "disabled");

/// Whether a tool receives the calls. Use it to skip work that only feeds them.
#[inline(always)]
pub fn is_attached() -> bool {
    ENABLED && client::is_attached()
}

/// Whether to send an event. One that comes while the tool is being attached is counted as dropped.
#[inline(always)]
pub fn takes_event() -> bool {
    ENABLED && client::takes_event()
}

/// The attached tool's id: 0x2000 for the collector, and 0 for none.
pub fn tool_id() -> u64 {
    let mut id = mstx_sys::MSTX_TOOL_INVALID_ID;
    if ENABLED {
        // SAFETY: `id` is writable.
        unsafe { client::get_tool_id(&mut id) };
    }
    id
}

/// Stops the collector recording this process until [`resume`]. Open ranges still get their ends.
///
/// It does nothing under another tool, or none.
pub fn pause() {
    if ENABLED {
        client::pause();
    }
}

/// Makes the collector record this process again. It does nothing under another tool, or none.
pub fn resume() {
    if ENABLED {
        client::resume();
    }
}
