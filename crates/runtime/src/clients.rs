//! Joins the back ends to clients of ROCTracer.

use std::ffi::{c_char, c_void};

use kernscope_roctracer::Table;

pub static ROCTRACER: Table = Table::new(on_load, on_unload);

/// A client has loaded `libroctracer64`. Each back end that can serve it adds its `Source` here.
pub fn welcome() {
    crate::elsewhere::client_loaded();
}

/// HSA calls this and the next through `libroctracer64`.
unsafe extern "C" fn on_load(
    _api: *mut c_void,
    _version: u64,
    _failures: u64,
    _failed: *const *const c_char,
) -> bool {
    true
}

extern "C" fn on_unload() {}
