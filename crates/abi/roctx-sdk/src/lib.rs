//! `librocprofiler-sdk-roctx.so.1`: AMD's newer ROC-TX.
//!
//! Annotations go to `libroctx64`, which it depends on, so the two share their levels, ids and
//! listeners. The other calls act on a recording, and do nothing without one.

use std::ffi::{c_char, c_int, c_void};

use kernscope_ring::linkage::{CoreTable, Named};
use kernscope_ring::loaded::Library;

kernscope_ring::sign_library!();

const REFUSED: c_int = -1;

kernscope_ring::forward_functions! {
    to Library::pin(c"libroctx64.so.4");
    roctxMarkA(message: *const c_char) -> ();
    roctxRangePushA(message: *const c_char) -> c_int;
    roctxRangePop() -> c_int;
    roctxRangeStartA(message: *const c_char) -> u64;
    roctxRangeStop(id: u64) -> ();
}

/// A recording has one switch for each process, so a request for one thread acts on them all.
fn switch(recording: bool) -> c_int {
    CoreTable::open().inspect(|core| (core.switch_recording)(recording));
    0
}

#[unsafe(no_mangle)]
extern "C" fn roctxProfilerPause(_thread: u64) -> c_int {
    switch(false)
}

#[unsafe(no_mangle)]
extern "C" fn roctxProfilerResume(_thread: u64) -> c_int {
    switch(true)
}

/// glibc has had `gettid` only since 2.30.
fn this_thread() -> u64 {
    // SAFETY: it has no requirements.
    unsafe { libc::syscall(libc::SYS_gettid) as u64 }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxGetThreadId(thread: *mut u64) -> c_int {
    // SAFETY: the pointer is null or valid.
    unsafe { thread.as_mut().map(|thread| *thread = this_thread()).map_or(REFUSED, |()| 0) }
}

/// # Safety
/// `name` is null or a C string.
unsafe fn give_name(what: Named, which: Option<u64>, name: *const c_char) -> c_int {
    match (CoreTable::open(), which) {
        (None, _) => 0,
        (Some(core), Some(which)) if !name.is_null() => {
            // SAFETY: the caller's promise.
            unsafe { (core.give_name)(what, which, name) };
            0
        }
        _ => REFUSED,
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxNameOsThread(name: *const c_char) -> c_int {
    // SAFETY: the program passes null or a C string.
    unsafe { give_name(Named::Thread, Some(this_thread()), name) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxNameHipDevice(name: *const c_char, device: c_int) -> c_int {
    // SAFETY: as above.
    unsafe { give_name(Named::HipDevice, u16::try_from(device).ok().map(u64::from), name) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxNameHipStream(name: *const c_char, stream: *const c_void) -> c_int {
    // SAFETY: as above.
    unsafe { give_name(Named::HipStream, Some(stream as u64), name) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxNameHsaAgent(name: *const c_char, agent: *const u64) -> c_int {
    // SAFETY: as above. The agent is null, or points at its handle.
    unsafe { give_name(Named::HsaAgent, agent.as_ref().copied(), name) }
}
