//! `libkernscope-preload.so`: sees the endings that skip exit handlers.
//!
//! Python's `multiprocessing` workers, for one, end with `_exit`. Without a last flush their newest
//! work would be lost, and they would look killed. The interposers are async-signal-safe, and fit
//! for a child of `vfork`.

mod libraries;
mod python;
mod roctx;
mod torch;
mod variadic;

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use kernscope_ring::Farewell;
use kernscope_ring::linkage::FarewellHook;

type List = *const *const c_char;

/// A function of the library after ours.
struct Next(&'static CStr, AtomicPtr<c_void>);

impl Next {
    const fn new(name: &'static CStr) -> Self {
        Self(name, AtomicPtr::new(null_mut()))
    }

    /// Looked up at load, since `dlsym` is not async-signal-safe; or now, if called before our constructor.
    fn address(&self) -> *mut c_void {
        if self.1.load(Acquire).is_null() {
            // SAFETY: the name is a C string.
            self.1.store(unsafe { libc::dlsym(libc::RTLD_NEXT, self.0.as_ptr()) }, Release);
        }
        self.1.load(Acquire)
    }
}

static EXIT: Next = Next::new(c"_exit");
static EXECV: Next = Next::new(c"execv");
static EXECVE: Next = Next::new(c"execve");
static EXECVP: Next = Next::new(c"execvp");
static EXECVPE: Next = Next::new(c"execvpe");
static FEXECVE: Next = Next::new(c"fexecve");
static HOOK: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
/// That of rocprof's tool, which needs the core still at work and so goes first.
static TOOL_HOOK: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn at_load() {
        for next in [&EXIT, &EXECV, &EXECVE, &EXECVP, &EXECVPE, &FEXECVE] {
            next.address();
        }
        libraries::remember_process();
        python::at_load();
        kernscope_ring::forks::make_forks_wait();
    }
    at_load
};

#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = libraries::report;

#[unsafe(no_mangle)]
extern "C" fn kernscope_set_farewell_hook(hook: FarewellHook) {
    HOOK.store(hook as *mut c_void, Release);
}

#[unsafe(no_mangle)]
extern "C" fn kernscope_set_tool_farewell_hook(hook: FarewellHook) {
    TOOL_HOOK.store(hook as *mut c_void, Release);
}

fn say(farewell: Farewell) {
    for slot in [&TOOL_HOOK, &HOOK] {
        // SAFETY: the slot holds null or a hook.
        let hook = unsafe { std::mem::transmute::<*mut c_void, Option<FarewellHook>>(slot.load(Acquire)) };
        if let Some(hook) = hook {
            hook(farewell);
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn _exit(status: c_int) -> ! {
    say(Farewell::Exit);
    // SAFETY: libc has the function, with this type.
    unsafe { std::mem::transmute::<*mut c_void, extern "C" fn(c_int) -> !>(EXIT.address())(status) }
}

#[unsafe(no_mangle)]
extern "C" fn _Exit(status: c_int) -> ! {
    _exit(status)
}

macro_rules! interpose_exec {
    ($($name:ident = $next:ident($($argument:ident: $type:ty),+);)+) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),+) -> c_int {
            say(Farewell::Exec);
            // SAFETY: libc has the function, with this type; the arguments are the program's.
            let failure = unsafe {
                std::mem::transmute::<*mut c_void, unsafe extern "C" fn($($type),+) -> c_int>($next.address())($($argument),+)
            };
            say(Farewell::None);
            failure
        }
    )+};
}

interpose_exec! {
    execv = EXECV(path: *const c_char, arguments: List);
    execve = EXECVE(path: *const c_char, arguments: List, environment: List);
    fexecve = FEXECVE(file: c_int, arguments: List, environment: List);
    execvp = EXECVP(file: *const c_char, arguments: List);
    execvpe = EXECVPE(file: *const c_char, arguments: List, environment: List);
}
