//! `libkernscope-dump.so`: turns the buffers that `include/kernscope/` fills into dump files.
//!
//! It knows no runtime. `include/kernscope/detail/dump_library.h` declares and describes these functions.

mod buffer;
mod image;
mod launches;
mod session;
mod settings;

use std::ffi::{CStr, OsStr, c_char};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use anyhow::{Result, anyhow, ensure};

use crate::session::{Outcome, Session};

static OPEN: Mutex<Vec<&'static Session>> = Mutex::new(Vec::new());

#[unsafe(no_mangle)]
unsafe extern "C" fn ksd_open(
    version: u32,
    config_file: *const c_char,
    buffer_bytes: usize,
    error: *mut u8,
    error_size: usize,
) -> Option<&'static Session> {
    // SAFETY: it is null or a C string.
    let config_file = unsafe { c_text(config_file) }.filter(|name| !name.is_empty());
    let config_file = config_file.map(|name| Path::new(OsStr::from_bytes(name.to_bytes())));
    let opened =
        guard(|| open(version, config_file, buffer_bytes)).unwrap_or_else(|| Err(anyhow!("internal error")));
    opened
        .inspect_err(|cause| {
            let text = format!("{cause:#}");
            let length = text.floor_char_boundary(error_size - 1);
            // SAFETY: the headers pass an array and its size.
            unsafe {
                error.copy_from(text.as_ptr(), length);
                error.add(length).write(0);
            }
        })
        .ok()
}

fn open(version: u32, config_file: Option<&Path>, buffer_bytes: usize) -> Result<&'static Session> {
    static AT_EXIT: Once = Once::new();
    ensure!(
        version == buffer::VERSION,
        "the program was built with the dump headers of another release; build it again with those under \
         `kernscope prefix`"
    );
    let session = Box::leak(Box::new(Session::open(config_file, buffer_bytes)?));
    lock(&OPEN).push(session);
    // SAFETY: the library is never unloaded.
    AT_EXIT.call_once(|| _ = unsafe { libc::atexit(save_rescued) });
    Ok(session)
}

/// Programs tend to exit at the first error that a trap gives them, before they save.
extern "C" fn save_rescued() {
    guard(|| {
        for session in OPEN.try_lock().iter().flat_map(|open| open.iter()) {
            if session.holds_rescued_records() {
                session.save(None);
            }
        }
    });
}

#[unsafe(no_mangle)]
extern "C" fn ksd_image(session: &Session) -> *mut u32 {
    session.image.start()
}

#[unsafe(no_mangle)]
extern "C" fn ksd_next_launch(session: &Session) -> u32 {
    guard(|| launches::next(session.writes_a_file())).unwrap_or(0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ksd_save(session: &Session, failure: *const c_char) -> Outcome {
    // SAFETY: it is null or a C string.
    let failure = unsafe { c_text(failure) }.map(CStr::to_string_lossy);
    guard(|| session.save(failure.as_deref())).unwrap_or(Outcome { failed: 1, ..Outcome::default() })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ksd_close(session: *mut Session) {
    if !session.is_null() {
        lock(&OPEN).retain(|&open| !std::ptr::eq(open, session));
        // SAFETY: it came from `ksd_open`, and nothing else refers to it any more.
        guard(|| drop(unsafe { Box::from_raw(session) }));
    }
}

/// # Safety
/// `text` is null or a C string.
unsafe fn c_text<'a>(text: *const c_char) -> Option<&'a CStr> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}

fn guard<R>(work: impl FnOnce() -> R) -> Option<R> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn say(text: &str) {
    let _ = std::io::stderr().write_all(format!("kernscope: {text}\n").as_bytes());
}
