//! How the pieces inside a traced process find the recorder, and each other.

use std::ffi::{CStr, c_char, c_int, c_void};

/// The path of the recorder's socket. With no such variable, every library of ours is inert.
pub const SOCKET_VARIABLE: &CStr = c"KERNSCOPE_SOCKET";
/// The path of a file that exists while recording is paused; a new process reads it once.
pub const PAUSE_FILE_VARIABLE: &CStr = c"KERNSCOPE_PAUSE_FILE";
/// The path of `libkernscope.so`.
pub const CORE_VARIABLE: &CStr = c"KERNSCOPE_CORE";
/// A [`crate::clock::TickSource`] name.
pub const CLOCK_VARIABLE: &CStr = c"KERNSCOPE_CLOCK";
/// Set for `--api all`.
pub const ALL_CALLS_VARIABLE: &CStr = c"KERNSCOPE_ALL_CALLS";
/// Set for `--capture-range cuda-profiler`.
pub const PROGRAM_WINDOWS_VARIABLE: &CStr = c"KERNSCOPE_PROGRAM_WINDOWS";
/// Both set for `--dump`: its list of kinds, and the recorder's folder of dumps in the capture.
pub const DUMP_KINDS_VARIABLE: &CStr = c"KERNSCOPE_DUMP_KINDS";
pub const DUMP_FOLDER_VARIABLE: &CStr = c"KERNSCOPE_DUMP_FOLDER";

/// How the names of accelerator runtimes' libraries begin.
pub const RUNTIME_LIBRARIES: [&str; 4] = ["libOpenCL", "libcuda.so", "libcudart", "libamdhip64"];

/// Where launchers put a rank, innermost launcher first: `torchrun` may run under `srun`.
pub const RANK_VARIABLES: [&CStr; 8] = [
    c"RANK",
    c"OMPI_COMM_WORLD_RANK",
    c"MV2_COMM_WORLD_RANK",
    c"PMIX_RANK",
    c"PMI_RANK",
    c"PALS_RANKID",
    c"FLUX_TASK_RANK",
    c"SLURM_PROCID",
];

/// Reads the environment without allocating, which a child of `_Fork` must not do.
///
/// Use the text at once: the program may change its environment.
pub fn variable(name: &CStr) -> Option<&'static CStr> {
    unsafe extern "C" {
        fn getenv(name: *const c_char) -> *const c_char;
    }
    // SAFETY: `name` is a C string, and the result is null or a C string.
    unsafe {
        let value = getenv(name.as_ptr());
        (!value.is_null()).then(|| CStr::from_ptr(value))
    }
}

pub fn rank() -> Option<u32> {
    RANK_VARIABLES.iter().find_map(|name| variable(name)?.to_str().ok()?.trim().parse().ok())
}

/// `extern "C" fn() -> Option<&'static CoreTable>`, in `libkernscope.so`.
pub const CORE_TABLE_SYMBOL: &CStr = c"kernscope_core_table";
/// `extern "C" fn(FarewellHook)`, in `libkernscope-preload.so`.
pub const SET_FAREWELL_HOOK_SYMBOL: &CStr = c"kernscope_set_farewell_hook";

/// Async-signal-safe.
pub type FarewellHook = extern "C" fn(crate::Farewell);

/// Takes the watcher's own token, the launch's correlation id, and the kernel's symbol with its length.
pub type LaunchWatcher = unsafe extern "C" fn(u32, u64, *const u8, usize);

/// What the thin libraries call in the core. It starts with its size, and only grows.
#[repr(C)]
pub struct CoreTable {
    pub size: usize,
    pub mark: unsafe extern "C" fn(*const c_char),
    pub range_push: unsafe extern "C" fn(*const c_char),
    pub range_pop: extern "C" fn(),
    pub range_start: unsafe extern "C" fn(u64, *const c_char),
    pub range_stop: extern "C" fn(u64),
    /// The watcher is called once, from inside this thread's next launch of a kernel.
    pub watch_next_launch: extern "C" fn(LaunchWatcher, u32),
}

impl CoreTable {
    /// Loads `libkernscope.so` for good. `None` in a process that is not being recorded.
    pub fn open() -> Option<&'static Self> {
        type GetTable = extern "C" fn() -> Option<&'static CoreTable>;
        const RTLD_LAZY: c_int = 1;
        unsafe extern "C" {
            fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
            fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
            fn dlerror() -> *mut c_char;
        }
        let path = variable(CORE_VARIABLE)?;
        // SAFETY: both names are C strings, and the symbol has the type given at `CORE_TABLE_SYMBOL`.
        let get_table = unsafe {
            let core = dlopen(path.as_ptr(), RTLD_LAZY);
            let symbol = if core.is_null() { core } else { dlsym(core, CORE_TABLE_SYMBOL.as_ptr()) };
            // A failure must not be what the program next reads from `dlerror`.
            dlerror();
            std::mem::transmute::<*mut c_void, Option<GetTable>>(symbol)
        };
        get_table?().filter(|table| table.size >= size_of::<Self>())
    }
}
