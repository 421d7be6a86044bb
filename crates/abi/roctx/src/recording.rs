//! Finding `libkernscope.so`, at the first call, in a process that is being recorded.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use kernscope_ring::linkage::CoreTable;

static TABLE: AtomicPtr<CoreTable> = AtomicPtr::new(null_mut());
static ABSENT: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn is_possible() -> bool {
    !ABSENT.load(Acquire)
}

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
    let table = CoreTable::open();
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
    match table {
        Some(table) => TABLE.store(std::ptr::from_ref(table).cast_mut(), Release),
        None => ABSENT.store(true, Release),
    }
    table
}
