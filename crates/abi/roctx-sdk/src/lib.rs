//! `librocprofiler-sdk-roctx.so.1`: AMD's newer ROC-TX.
//!
//! Annotations go to `libroctx64`, which it depends on, so the two share their levels, ids and
//! listeners. The other calls act on a recording, and do nothing without one.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use kernscope_ring::linkage::{CoreTable, Named};
use kernscope_ring::loaded::Library;

kernscope_ring::sign_library!();

const REFUSED: c_int = -1;

/// Asks `libroctx64` itself, since the global scope may well give our own function of that name.
#[cold]
fn look_up(name: &[u8], slot: &AtomicPtr<c_void>) -> *mut c_void {
    let name = CStr::from_bytes_with_nul(name).unwrap_or_default();
    let address = Library::pin(c"libroctx64.so.4").and_then(|library| library.symbol(name));
    let address = address.map_or(null_mut(), |address| address.as_ptr());
    slot.store(address, Release);
    address
}

macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty)?) -> $result:ty;)*) => {$(
        #[allow(clippy::unused_unit)]
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($argument: $type)?) -> $result {
            type Function = unsafe extern "C-unwind" fn($($type)?) -> $result;
            static ADDRESS: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
            let mut address = ADDRESS.load(Acquire);
            if address.is_null() {
                address = look_up(concat!(stringify!($name), "\0").as_bytes(), &ADDRESS);
            }
            // SAFETY: the older library's function has the same type, and the argument is the program's.
            unsafe {
                let function = std::mem::transmute::<*mut c_void, Option<Function>>(address);
                function.map(|function| function($($argument)?)).unwrap_or_default()
            }
        }
    )*};
}

forward! {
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

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxGetThreadId(thread: *mut u64) -> c_int {
    // SAFETY: the pointer is null or valid.
    unsafe { thread.as_mut().map(|thread| *thread = libc::gettid() as u64).map_or(REFUSED, |()| 0) }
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
    unsafe { give_name(Named::Thread, Some(libc::gettid() as u64), name) }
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
