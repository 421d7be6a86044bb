//! The wheel's `libroctx64.so`. A wheel holds no links, and a second copy of ROC-TX would have levels, ids
//! and a hook of its own.
//!
//! It has the soname and symbols of `libroctx64.so.4`, so programs that link with it never load it. For
//! those that open it by name, it passes each call on.

use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::sync::OnceLock;

use kernscope_ring::loaded::{self, Library};

kernscope_ring::sign_library!();

const SONAME: &str = "libroctx64.so.4";

static REAL: OnceLock<CString> = OnceLock::new();

/// A first call may come where the loader cannot be used, or after a change of working folder.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn at_load() {
        if let Some(path) = path_beside().filter(|path| Library::open(path).is_some()) {
            let _ = REAL.set(path);
        }
    }
    at_load
};

/// By its soname alone, the loader would give us this library.
fn path_beside() -> Option<CString> {
    let own = loaded::first(|object| object.contains(&raw const REAL as usize))?;
    let own = Path::new(OsStr::from_bytes(own.to_bytes())).canonicalize().ok()?;
    let real =
        Some(own.with_file_name(SONAME)).filter(|real| real.canonicalize().is_ok_and(|real| real != own))?;
    CString::new(real.into_os_string().into_vec()).ok()
}

kernscope_ring::forward_functions! {
    to REAL.get().and_then(|path| Library::pin(path));
    roctx_version_major() -> u32;
    roctx_version_minor() -> u32;
    roctxRegisterTracerCallback(hook: *mut c_void) -> ();
    roctxMarkA(message: *const c_char) -> ();
    roctxRangePushA(message: *const c_char) -> c_int;
    roctxRangePop() -> c_int;
    roctxRangeStartA(message: *const c_char) -> u64;
    roctxRangeStop(id: u64) -> ();
}
