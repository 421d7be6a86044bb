//! `libroctx64.so.4`: AMD's ROC-TX interface. It needs only libc.
//!
//! Each call goes to the recording, if there is one, and to the hook of a ROCTracer client. The two
//! are independent, so recording never takes the hook's slot.

mod depth;
mod recording;

use std::ffi::{c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};

use kernscope_ring::linkage::CoreTable;

use crate::recording::core_table;

kernscope_ring::sign_library!();

/// A client may have enabled its callbacks before this library was loaded.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn at_load() {
        CoreTable::loaded().inspect(|core| (core.roctx_loaded)(&raw const HOOK as usize));
    }
    at_load
};

const ROCTX_DOMAIN: u32 = 6;

/// `ROCTX_API_ID_*`
#[repr(u32)]
enum Operation {
    Mark,
    Push,
    Pop,
    Start,
    Stop,
}

/// `roctx_api_data_t`
#[repr(C)]
struct HookData {
    message: *const c_char,
    id: u64,
}

type Hook = unsafe extern "C-unwind" fn(u32, u32, *mut HookData) -> c_int;

static HOOK: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
static LAST_RANGE_ID: AtomicU64 = AtomicU64::new(0);

/// When nobody listens, a push or a pop takes this one branch.
#[inline(always)]
fn is_heard() -> bool {
    recording::is_possible() | !HOOK.load(Relaxed).is_null()
}

#[inline(always)]
fn call_hook(operation: Operation, message: *const c_char, id: u64) {
    // SAFETY: the slot holds null or a hook, which takes these arguments.
    unsafe {
        if let Some(hook) = std::mem::transmute::<*mut c_void, Option<Hook>>(HOOK.load(Acquire)) {
            hook(ROCTX_DOMAIN, operation as u32, &mut HookData { message, id });
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn roctx_version_major() -> u32 {
    4
}

#[unsafe(no_mangle)]
extern "C" fn roctx_version_minor() -> u32 {
    1
}

#[unsafe(no_mangle)]
extern "C" fn roctxRegisterTracerCallback(hook: *mut c_void) {
    HOOK.store(hook, Release);
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn roctxMarkA(message: *const c_char) {
    if let Some(core) = core_table() {
        // SAFETY: the program passes null or a C string.
        unsafe { (core.mark)(message) };
    }
    call_hook(Operation::Mark, message, 0);
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn roctxRangePushA(message: *const c_char) -> c_int {
    #[cold]
    #[inline(never)]
    unsafe fn report(message: *const c_char) {
        if let Some(core) = core_table() {
            // SAFETY: the program passes null or a C string.
            unsafe { (core.range_push)(message) };
        }
        call_hook(Operation::Push, message, 0);
    }
    if is_heard() {
        // SAFETY: as above.
        unsafe { report(message) };
    }
    depth::with(|depth| depth.replace(depth.get().saturating_add(1)))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn roctxRangePop() -> c_int {
    #[cold]
    #[inline(never)]
    fn report() {
        if let Some(core) = core_table() {
            (core.range_pop)();
        }
        call_hook(Operation::Pop, null(), 0);
    }
    if is_heard() {
        report();
    }
    depth::with(|depth| {
        let level = depth.get() - 1;
        depth.set(level.max(0));
        level
    })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn roctxRangeStartA(message: *const c_char) -> u64 {
    let id = LAST_RANGE_ID.fetch_add(1, Relaxed) + 1;
    if let Some(core) = core_table() {
        // SAFETY: the program passes null or a C string.
        unsafe { (core.range_start)(id, message) };
    }
    call_hook(Operation::Start, message, id);
    id
}

#[unsafe(no_mangle)]
extern "C-unwind" fn roctxRangeStop(id: u64) {
    if let Some(core) = core_table() {
        (core.range_stop)(id);
    }
    call_hook(Operation::Stop, null(), id);
}
