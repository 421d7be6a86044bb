//! Statuses, each thread's last error, and the few things that are said aloud.

use std::cell::Cell;
use std::ffi::{CString, c_char, c_int};
use std::io::Write;

use kernscope_ring::linkage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    Domain,
    Op,
    Null,
    Name,
    Pool,
    NoDefaultPool,
    SecondDefaultPool,
    Memory,
    NoExternalId,
}

pub type Status<T = ()> = Result<T, Error>;

impl Error {
    fn code_and_text(self) -> (c_int, &'static str) {
        match self {
            Self::Domain => (-2, "invalid domain id"),
            Self::Op => (-3, "the domain has no such op"),
            Self::Null => (-3, "a required pointer is null"),
            Self::Name => (-3, "the domain has no function of that name"),
            Self::Pool => (-3, "the pool is closed, or was never opened"),
            Self::NoDefaultPool => (-4, "there is no default pool; open one with roctracer_open_pool"),
            Self::SecondDefaultPool => (-5, "there is already a default pool"),
            Self::Memory => (-6, "memory could not be allocated"),
            Self::NoExternalId => (-7, "this thread has no external correlation id to pop"),
        }
    }
}

thread_local! {
    static LAST_ERROR: Cell<Option<(&'static str, Error)>> = const { Cell::new(None) };
}

/// Turns a function's result into what C gets.
pub trait Outcome<C> {
    fn conclude(self, function: &'static str) -> C;
}

impl<C> Outcome<C> for C {
    fn conclude(self, _: &'static str) -> C {
        self
    }
}

impl Outcome<c_int> for Status {
    fn conclude(self, function: &'static str) -> c_int {
        self.map_or_else(|error| fail(function, error), |()| 0)
    }
}

impl Outcome<*const c_char> for Status<*const c_char> {
    fn conclude(self, function: &'static str) -> *const c_char {
        self.inspect_err(|&error| _ = fail(function, error)).unwrap_or(std::ptr::null())
    }
}

#[cold]
fn fail(function: &'static str, error: Error) -> c_int {
    LAST_ERROR.set(Some((function, error)));
    log(&last_error());
    error.code_and_text().0
}

fn last_error() -> String {
    LAST_ERROR
        .get()
        .map(|(function, error)| format!("{function}(), {}", error.code_and_text().1))
        .unwrap_or_default()
}

pub fn roctracer_error_string() -> *mut c_char {
    // SAFETY: the argument is a C string.
    unsafe { libc::strdup(CString::new(last_error()).unwrap_or_default().as_ptr()) }
}

/// Appends to ROCTracer's log, if that was asked for.
pub fn log(text: &str) {
    if linkage::variable(c"ROCTRACER_LOG").is_some() {
        let folder = linkage::variable(c"TMPDIR").and_then(|folder| folder.to_str().ok()).unwrap_or("/tmp");
        let file =
            std::fs::File::options().create(true).append(true).open(format!("{folder}/roctracer_log.txt"));
        let _ =
            file.and_then(|mut file| file.write_all(format!("{}: {text}\n", std::process::id()).as_bytes()));
    }
}

/// The interface has no way to report a loss, so it goes to standard error.
pub fn report_losses() {
    let lost = kernscope_subscribers::take_lost();
    if lost > 0 {
        let text =
            format!("{lost} activity record(s) lost: the device work had not finished, or had no times");
        log(&text);
        let line = format!("kernscope: {text}\n");
        // SAFETY: the pointer and length are the line's. Rust's own stream has a lock that a fork may leave held.
        unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
    }
    let adjusted = kernscope_subscribers::take_adjusted();
    if adjusted > 0 {
        log(&format!("{adjusted} activity record(s) had their times adjusted, to keep their order"));
    }
}
