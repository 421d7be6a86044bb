//! `librocprofiler64.so.2`: stubs that jump into `libkernscope.so`, where all the state is.

#[path = "../../roctracer-stubs/src/hsa_tool.rs"]
mod hsa_tool;

use kernscope_ring::linkage::JumpTable;
use kernscope_rocprofiler_types::*;

kernscope_ring::sign_library!();

// SAFETY: the core gives a `Table`, which starts with its size.
static TABLE: JumpTable<Table> = unsafe { JumpTable::new(|core| (core.rocprofiler)()) };

/// The runtimes must learn of the core before the program starts one.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn at_load() {
        TABLE.get();
    }
    at_load
};

macro_rules! define_stubs {
    ($($_module:ident::$name:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> Status {
            // SAFETY: the arguments are the client's.
            TABLE.get().map_or(Error::Failed as Status, |table| unsafe { (table.$name)($($argument),*) })
        }
    )*};
}

with_functions!(define_stubs);

/// HSA calls `OnLoad` in every loaded library that has this, lowest first.
#[unsafe(no_mangle)]
static HSA_AMD_TOOL_PRIORITY: u32 = 25;

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_version_major() -> u32 {
    VERSION_MAJOR
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_version_minor() -> u32 {
    VERSION_MINOR
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_error_str(status: Status) -> *const c_char {
    match (status, TABLE.get()) {
        (tool::LAST_REASON | tool::FIRST_LOSS, Some(table)) => (table.tool_text)(status),
        (-1, None) => c"libkernscope.so is missing or too old; keep it beside librocprofiler64.so.2".as_ptr(),
        _ => status_text(status).as_ptr(),
    }
}
