//! `libroctracer64.so.4`: stubs that jump into `libkernscope.so`, where all the state is.

use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use kernscope_ring::linkage::CoreTable;
use kernscope_roctracer::Table;
use kernscope_roctracer::types::*;

kernscope_ring::sign_library!();

static TABLE: AtomicPtr<Table> = AtomicPtr::new(null_mut());

/// A first call may come where the loader cannot be used: in a forked child, or at exit.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn at_load() {
        table();
    }
    at_load
};

#[inline(always)]
fn table() -> Option<&'static Table> {
    // SAFETY: the core is never unloaded.
    unsafe { TABLE.load(Acquire).as_ref() }.or_else(find)
}

#[cold]
fn find() -> Option<&'static Table> {
    let core = CoreTable::open()
        .or_else(CoreTable::loaded)
        .or_else(|| CoreTable::beside(&raw const TABLE as usize))?;
    let table = (core.roctracer)().cast::<Table>();
    // SAFETY: a table of any age starts with its size.
    unsafe {
        (*table.cast::<usize>() >= size_of::<Table>()).then(|| {
            TABLE.store(table.cast_mut(), Release);
            &*table
        })
    }
}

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
            match table() {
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
unsafe extern "C" fn OnLoad(
    api: *mut c_void,
    version: u64,
    failures: u64,
    failed: *const *const c_char,
) -> bool {
    // SAFETY: the arguments are HSA's.
    table().is_some_and(|table| unsafe { (table.on_load)(api, version, failures, failed) })
}

#[unsafe(no_mangle)]
extern "C" fn OnUnload() {
    table().inspect(|table| (table.on_unload)());
}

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
