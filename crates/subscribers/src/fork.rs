//! Telling a forked child from its parent, also after `_Fork` and raw `clone`, which run no handlers.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32};

use rustix::mm::{self, Advice, MapFlags, ProtFlags};

/// Stands in for the page until there is one.
static UNMAPPED: AtomicU32 = AtomicU32::new(0);
/// A word in a page that the kernel zeroes in a child.
static WORD: AtomicPtr<AtomicU32> = AtomicPtr::new((&raw const UNMAPPED).cast_mut());

/// Never zero, and different from that of every ancestor.
#[inline(always)]
pub fn generation() -> u32 {
    match word().load(Relaxed) {
        0 => begin_generation(),
        known => known,
    }
}

#[inline(always)]
fn word() -> &'static AtomicU32 {
    // SAFETY: it points at a static, or at a page that is never unmapped.
    unsafe { &*WORD.load(Acquire) }
}

#[cold]
fn begin_generation() -> u32 {
    static LAST: AtomicU32 = AtomicU32::new(0);
    if std::ptr::eq(word(), &UNMAPPED) {
        map_word();
    }
    let fresh = LAST.fetch_add(1, Relaxed) + 1;
    word().compare_exchange(0, fresh, Relaxed, Relaxed).err().unwrap_or(fresh)
}

fn map_word() {
    extern "C" fn wipe() {
        word().store(0, Relaxed);
    }
    let (size, access) = (size_of::<AtomicU32>(), ProtFlags::READ | ProtFlags::WRITE);
    // SAFETY: a new mapping, which is unmapped only if no other thread can have seen it.
    unsafe {
        let page = mm::mmap_anonymous(null_mut(), size, access, MapFlags::PRIVATE);
        if page.and_then(|page| mm::madvise(page, size, Advice::LinuxWipeOnFork)).is_err() {
            libc::pthread_atfork(None, None, Some(wipe));
        }
        if let Ok(page) = page
            && WORD.compare_exchange((&raw const UNMAPPED).cast_mut(), page.cast(), AcqRel, Acquire).is_err()
        {
            let _ = mm::munmap(page, size);
        }
    }
}

/// A lock for short, rare work. A child takes it over from a thread that the fork left behind, so
/// what it guards must make sense at every step.
#[derive(Default)]
pub struct Lock(AtomicU32);

impl Lock {
    pub const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    pub fn with<R>(&self, work: impl FnOnce() -> R) -> R {
        struct Held<'a>(&'a AtomicU32);
        impl Drop for Held<'_> {
            fn drop(&mut self) {
                self.0.store(0, Release);
            }
        }
        let ours = generation();
        while self.0.swap(ours, Acquire) == ours {
            // Sleeping, unlike yielding, lets a holder of lower priority run.
            std::thread::sleep(std::time::Duration::from_micros(20));
        }
        let _held = Held(&self.0);
        work()
    }
}
