//! The one helper thread. It collects from the back ends, and obeys the recorder.
//!
//! The last flush runs here too, so a driver that is stuck delays the program's exit by a bounded time.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::{self, null_mut};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32};

use kernscope_ring::clock::nanoseconds;
use kernscope_ring::{Farewell, linkage};
use rustix::io::Errno;
use rustix::thread::{Timespec, futex};
use rustix::time::ClockId;

use crate::{Occasion, Process, guard, with_emitter};

const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
const EXIT_WAIT_NS: i64 = 5_000_000_000;
/// `_exit` and `exec` may come from a signal handler that interrupted the driver.
const ABRUPT_EXIT_WAIT_NS: i64 = 2_000_000_000;

#[derive(Default)]
pub(crate) struct Helper {
    begun: AtomicBool,
    running: AtomicBool,
    exiting: AtomicBool,
    thread: AtomicI32,
    flushes_asked: AtomicU32,
    flushes_done: AtomicU32,
}

impl Process {
    pub(crate) fn start_helper(&'static self) {
        // Exit handlers run last-in first-out, and this one must precede the newest runtime's.
        flush_at_exit();
        if self.helper.running.swap(true, AcqRel) {
            return;
        }
        self.control().promise_answers();
        self.obey();
        self.helper.begun.store(true, Release);
        let mut thread = MaybeUninit::uninit();
        // SAFETY: `run` gets a pointer that lasts for ever; `thread` is read only once it is written.
        let started = starting_thread(|| unsafe {
            let argument = ptr::from_ref(self).cast_mut().cast();
            libc::pthread_create(thread.as_mut_ptr(), ptr::null(), run, argument) == 0
                && libc::pthread_detach(thread.assume_init()) == 0
        });
        if !started {
            self.helper.running.store(false, Release);
            self.note(
                true,
                "kernscope could not start its helper thread; raise the limit on threads (ulimit -u)",
            );
        }
    }

    /// The program pauses or resumes. From then on the process keeps its own windows, which takes the helper.
    pub fn switch_for_program(&'static self, recording: bool) {
        if !self.helper.has_begun() {
            self.start_helper();
        }
        self.switch(recording);
    }

    /// Has the back ends send all finished work, and waits for that a bounded time.
    pub fn flush(&self) {
        // A client's code may run on the helper thread, which cannot wait for itself.
        if rustix::thread::gettid().as_raw_pid() != self.helper.thread.load(Acquire) {
            self.helper.flush(ABRUPT_EXIT_WAIT_NS);
        }
    }

    fn obey(&self) {
        let control = self.control();
        let request = control.request();
        if control.is_closed() {
            self.switch(false);
        } else if request != control.answered() {
            self.switch(request.recording());
            if !request.recording() {
                self.collect(Occasion::Flush);
            }
            control.answer(request);
        }
    }

    fn collect(&self, occasion: Occasion) {
        for backend in self.backends() {
            guard(|| backend.collect(occasion));
        }
    }

    fn serve(&self) {
        let helper = &self.helper;
        for round in 1u64.. {
            let done = helper.flushes_done.load(Acquire);
            let _ = futex::wait(&helper.flushes_asked, futex::Flags::PRIVATE, done, Some(&TICK));
            let asked = helper.flushes_asked.load(Acquire);
            if asked == done {
                if !self.overdue.is_empty() {
                    with_emitter(|emitter| emitter.catch_up(self.tick()));
                }
                self.obey();
                self.collect(Occasion::Tick);
                if round % 16 == 0 && is_last_thread() {
                    return self.collect(Occasion::Final);
                }
            } else if helper.exiting.load(Acquire) {
                // The runtimes are about to be torn down, and must not be called again.
                return self.collect(Occasion::Final);
            } else {
                self.collect(Occasion::Flush);
                helper.acknowledge(asked);
            }
        }
    }
}

extern "C" fn run(process: *mut c_void) -> *mut c_void {
    // SAFETY: `start_helper` passes a `&'static Process`.
    let process = unsafe { &*process.cast::<Process>() };
    let _ = rustix::thread::set_name(c"kernscope");
    process.helper.thread.store(rustix::thread::gettid().as_raw_pid(), Release);
    guard(|| process.serve());
    process.helper.running.store(false, Release);
    process.helper.acknowledge(process.helper.flushes_asked.load(Acquire));
    null_mut()
}

/// A program whose main thread called `pthread_exit` ends with its last thread, which must not be ours.
fn is_last_thread() -> bool {
    // The folder has two links, and one for each thread; an ended main thread stays, with no working directory.
    rustix::fs::stat(c"/proc/self/task").is_ok_and(|folder| folder.st_nlink == 4)
        && rustix::fs::readlinkat_raw(rustix::fs::CWD, c"/proc/self/cwd", &mut [0u8; 1]) == Err(Errno::NOENT)
}

impl Helper {
    #[inline(always)]
    pub fn has_begun(&self) -> bool {
        self.begun.load(Acquire)
    }

    fn acknowledge(&self, asked: u32) {
        self.flushes_done.store(asked, Release);
        let _ = futex::wake(&self.flushes_done, futex::Flags::PRIVATE, i32::MAX as u32);
    }

    /// Async-signal-safe.
    fn flush(&self, wait_ns: i64) {
        let ticket = self.flushes_asked.fetch_add(1, AcqRel) + 1;
        let _ = futex::wake(&self.flushes_asked, futex::Flags::PRIVATE, 1);
        let deadline = nanoseconds(ClockId::Monotonic) + wait_ns;
        loop {
            let done = self.flushes_done.load(Acquire);
            if done >= ticket || !self.running.load(Acquire) || nanoseconds(ClockId::Monotonic) > deadline {
                return;
            }
            let _ = futex::wait(&self.flushes_done, futex::Flags::PRIVATE, done, Some(&TICK));
        }
    }
}

/// The process is about to call `_exit` or `exec`, or, with `None`, its `exec` failed. Async-signal-safe.
pub extern "C" fn farewell(farewell: Farewell) {
    // A child of `vfork` shares its parent's memory.
    let Some(process) =
        Process::attached().filter(|process| process.pid == rustix::process::getpid().as_raw_pid())
    else {
        return;
    };
    if farewell != Farewell::None {
        process.flush();
    }
    process.control().set_farewell(farewell);
}

pub(crate) fn flush_at_exit() {
    unsafe extern "C" {
        fn at_quick_exit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    extern "C" fn at_exit() {
        if let Some(process) = Process::existing() {
            if !process.helper.exiting.swap(true, AcqRel) {
                process.helper.flush(EXIT_WAIT_NS);
            }
            process.control().set_farewell(Farewell::Exit);
        }
    }
    // SAFETY: the library is never unloaded. The symbol, where preloaded, has the type that `linkage` gives.
    unsafe {
        libc::atexit(at_exit);
        at_quick_exit(at_exit);
        let set_hook = libc::dlsym(libc::RTLD_DEFAULT, linkage::SET_FAREWELL_HOOK_SYMBOL.as_ptr());
        match std::mem::transmute::<*mut c_void, Option<extern "C" fn(linkage::FarewellHook)>>(set_hook) {
            Some(set_hook) => set_hook(farewell),
            // The failed lookup must not be what the program next reads from `dlerror`.
            None => _ = libc::dlerror(),
        }
    }
}

/// The thread inherits a full mask, so the program's signals never go to it. And no fork comes while glibc
/// clears a reused stack's thread-local storage, which the child would free again.
pub fn starting_thread<R>(start: impl FnOnce() -> R) -> R {
    kernscope_ring::forks::between_forks(|| with_signals_blocked(start))
}

pub(crate) fn with_signals_blocked<R>(work: impl FnOnce() -> R) -> R {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is written before it is read.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
        let result = work();
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), null_mut());
        result
    }
}
