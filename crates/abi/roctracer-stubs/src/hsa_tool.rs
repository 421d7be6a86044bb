//! What HSA calls in a tool. `rocprofiler-stubs` compiles this file too, against its own table.

use std::ffi::{c_char, c_void};

use crate::TABLE;

#[unsafe(no_mangle)]
unsafe extern "C" fn OnLoad(
    api: *mut c_void,
    version: u64,
    failures: u64,
    failed: *const *const c_char,
) -> bool {
    // SAFETY: the arguments are HSA's.
    TABLE.get().is_some_and(|table| unsafe { (table.on_load)(api, version, failures, failed) })
}

#[unsafe(no_mangle)]
extern "C" fn OnUnload() {
    TABLE.get().inspect(|table| (table.on_unload)());
}
