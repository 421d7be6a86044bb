//! `libroctracer64.so.4`: stubs that jump into `libkernscope.so`, where all the state is.

mod hsa_tool;

use kernscope_ring::linkage::JumpTable;
use kernscope_roctracer::Table;
use kernscope_roctracer::types::*;

kernscope_ring::sign_library!();

// SAFETY: the core gives a `Table`, which starts with its size.
static TABLE: JumpTable<Table> = unsafe { JumpTable::new(|core| (core.roctracer)()) };

/// A first call may come where the loader cannot be used: in a forked child, or at exit.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn at_load() {
        TABLE.get();
    }
    at_load
};

fn no_core_message() -> *mut c_char {
    // SAFETY: the argument is a C string.
    unsafe {
        libc::strdup(c"libkernscope.so is missing or too old; keep it beside libroctracer64.so.4".as_ptr())
    }
}

macro_rules! define_stubs {
    ($($_module:ident::$name:ident($($argument:ident: $type:ty),*) -> $result:ty = $without_core:expr;)*) => {$(
        #[allow(clippy::unused_unit)]
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($argument: $type),*) -> $result {
            match TABLE.get() {
                // SAFETY: the arguments are the client's.
                Some(table) => unsafe { (table.$name)($($argument),*) },
                None => $without_core,
            }
        }
    )*};
}

kernscope_roctracer::with_functions!(define_stubs);

/// HSA calls `OnLoad` in every loaded library that has this, lowest first.
#[unsafe(no_mangle)]
static HSA_AMD_TOOL_PRIORITY: u32 = 50;

#[unsafe(no_mangle)]
extern "C" fn roctracer_version_major() -> u32 {
    4
}

#[unsafe(no_mangle)]
extern "C" fn roctracer_version_minor() -> u32 {
    1
}

// Old clients call the next four, which do nothing in AMD's library either.

#[unsafe(no_mangle)]
extern "C" fn roctracer_load() -> c_int {
    1
}

#[unsafe(no_mangle)]
extern "C" fn roctracer_unload() {}

#[unsafe(no_mangle)]
extern "C" fn roctracer_flush_buf() {}

#[unsafe(no_mangle)]
extern "C" fn roctracer_mark(_message: *const c_char) {}
