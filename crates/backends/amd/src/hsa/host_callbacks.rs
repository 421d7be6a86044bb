//! Keeps HIP 5.2 from hanging at a stream's host callback, as it does with any tracer attached.
//!
//! The callback's signal starts at 2. The device lowers it to 1, and HIP's handler to 0 after the callback.
//! With a tracer, that handler first waits for every signal to reach 0, its own too. So it is shown 1 less.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;

use kernscope_subscribers::names::hsa;

use super::table::{RUNTIME, SUCCESS, Slots, Status, call, wrap};

const LESS_THAN: u32 = 2;
const CALLBACK_SIGNAL_START: i64 = 2;

type Handler = unsafe extern "C-unwind" fn(i64, u64) -> bool;

struct Registration {
    signal: u64,
    handler: Handler,
    data: u64,
}

thread_local! {
    static HANDLED_SIGNAL: Cell<u64> = const { Cell::new(0) };
}

pub fn wrap(slots: &Slots) {
    if slots.are_old() {
        wrap!(slots; hsa_amd_signal_async_handler, hsa_signal_load_relaxed);
    }
}

fn is_in_hip(address: *const c_void) -> bool {
    let mut info = MaybeUninit::uninit();
    // SAFETY: on success the information is filled in, with a C string for the file.
    unsafe {
        libc::dladdr(address, info.as_mut_ptr()) != 0
            && CStr::from_ptr(info.assume_init().dli_fname).to_string_lossy().contains("libamdhip64")
    }
}

unsafe extern "C" fn hsa_amd_signal_async_handler(
    signal: u64,
    condition: u32,
    value: i64,
    handler: *const c_void,
    data: u64,
) -> Status {
    // SAFETY: the arguments are the program's. `handle` takes over the registration if the call succeeds.
    unsafe {
        if (condition, value) != (LESS_THAN, CALLBACK_SIGNAL_START) || !is_in_hip(handler) {
            return call!(hsa_amd_signal_async_handler(signal, condition, value, handler, data));
        }
        let handler = std::mem::transmute::<*const c_void, Handler>(handler);
        let ours = Box::into_raw(Box::new(Registration { signal, handler, data }));
        let status = call!(hsa_amd_signal_async_handler(signal, condition, value, handle as *const (), ours));
        if status != SUCCESS {
            drop(Box::from_raw(ours));
        }
        status
    }
}

unsafe extern "C-unwind" fn handle(value: i64, registration: *mut Registration) -> bool {
    // SAFETY: it was boxed above, and is freed once the handler asks not to be called again.
    unsafe {
        HANDLED_SIGNAL.set((*registration).signal);
        let again = ((*registration).handler)(value, (*registration).data);
        HANDLED_SIGNAL.set(0);
        if !again {
            drop(Box::from_raw(registration));
        }
        again
    }
}

unsafe extern "C" fn hsa_signal_load_relaxed(signal: u64) -> i64 {
    // SAFETY: the argument is the program's.
    let value = unsafe { RUNTIME.call(const { hsa("hsa_signal_load_relaxed") }, &[signal]) } as i64;
    if value == 1 && signal == HANDLED_SIGNAL.get() { 0 } else { value }
}
