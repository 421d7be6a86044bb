//! The functions of `libroctracer64.so.4` that the tool uses.

use std::ffi::{CStr, c_char, c_int, c_void};

use kernscope_subscribers::ActivityRecord;

pub const VERSION: (u32, u32) = (4, 1);

/// The library checks a handle before it uses one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Pool(pub usize);

pub type Callback = unsafe extern "C" fn(u32, u32, *const u8, *mut c_void);

/// `roctracer_properties_t`
#[repr(C)]
pub struct Properties {
    pub mode: u32,
    pub buffer_size: usize,
    pub allocator: [usize; 2],
    pub deliver: unsafe extern "C" fn(*const ActivityRecord, *const ActivityRecord, *mut c_void),
    pub deliver_argument: usize,
}

unsafe extern "C" {
    pub safe fn roctracer_start();
    pub safe fn roctracer_stop();
    pub safe fn roctracer_open_pool_expl(properties: &Properties, pool: &mut Pool) -> c_int;
    pub safe fn roctracer_flush_activity_expl(pool: Pool) -> c_int;
    pub safe fn roctracer_enable_op_callback(domain: u32, op: u32, callback: Callback, _: usize) -> c_int;
    pub safe fn roctracer_enable_domain_callback(domain: u32, callback: Callback, _: usize) -> c_int;
    pub safe fn roctracer_enable_op_activity_expl(domain: u32, op: u32, pool: Pool) -> c_int;
    pub safe fn roctracer_enable_domain_activity_expl(domain: u32, pool: Pool) -> c_int;
    safe fn roctracer_get_timestamp(nanoseconds: &mut u64) -> c_int;
    safe fn roctracer_error_string() -> *mut c_char;
    fn roctracer_op_code(domain: u32, name: *const c_char, op: &mut u32, kind: Option<&mut u32>) -> c_int;
}

pub fn now() -> u64 {
    let mut nanoseconds = 0;
    roctracer_get_timestamp(&mut nanoseconds);
    nanoseconds
}

pub fn op_code(domain: u32, name: &str) -> Option<u32> {
    let (name, mut op) = (std::ffi::CString::new(name).ok()?, 0);
    // SAFETY: the name is a C string.
    (unsafe { roctracer_op_code(domain, name.as_ptr(), &mut op, None) } == 0).then_some(op)
}

/// Turns a status into the library's own account of the failure.
pub fn check(status: c_int) -> Result<(), String> {
    if status == 0 {
        return Ok(());
    }
    let text = roctracer_error_string();
    if text.is_null() {
        return Err(format!("ROCTracer gave status {status}"));
    }
    // SAFETY: it is a C string from `malloc`, and ours to free.
    unsafe {
        let message = CStr::from_ptr(text).to_string_lossy().into_owned();
        libc::free(text.cast());
        Err(message)
    }
}
