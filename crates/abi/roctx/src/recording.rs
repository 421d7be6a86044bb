//! Finding `libkernscope.so`, at the first call, in a process that is being recorded.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use kernscope_ring::linkage::{self, CoreTable};

static TABLE: AtomicPtr<CoreTable> = AtomicPtr::new(null_mut());
static ABSENT: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn core_table() -> Option<&'static CoreTable> {
    // SAFETY: the core is never unloaded.
    unsafe { TABLE.load(Acquire).as_ref() }.or_else(|| if ABSENT.load(Acquire) { None } else { find() })
}

/// Threads that race here all find the same table.
#[cold]
fn find() -> Option<&'static CoreTable> {
    // SAFETY: `errno` is this thread's.
    let errno = unsafe { *libc::__errno_location() };
    let table = open();
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
    match table {
        Some(table) => TABLE.store(std::ptr::from_ref(table).cast_mut(), Release),
        None => ABSENT.store(true, Release),
    }
    table
}

fn open() -> Option<&'static CoreTable> {
    type GetTable = extern "C" fn() -> Option<&'static CoreTable>;
    let path = linkage::variable(linkage::CORE_VARIABLE)?;
    // SAFETY: both names are C strings, and the symbol has the type that `linkage` gives.
    let get_table = unsafe {
        let core = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL);
        let symbol =
            if core.is_null() { core } else { libc::dlsym(core, linkage::CORE_TABLE_SYMBOL.as_ptr()) };
        // A failure must not be what the program next reads from `dlerror`.
        libc::dlerror();
        std::mem::transmute::<*mut c_void, Option<GetTable>>(symbol)
    };
    get_table?().filter(|table| table.size >= size_of::<CoreTable>())
}
