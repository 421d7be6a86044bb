//! Telling another library which launch a thread made next, so that a kernel's dumps can name it.

use std::cell::Cell;

use kernscope_ring::linkage::LaunchWatcher;

use crate::Process;

thread_local! {
    static WATCH: Cell<Option<Watch>> = const { Cell::new(None) };
}

#[derive(Clone, Copy)]
pub struct Watch {
    watcher: LaunchWatcher,
    token: u32,
}

pub extern "C" fn watch_next(watcher: LaunchWatcher, token: u32) {
    // While paused no launch is seen, and the watch would fall to some later kernel.
    WATCH.set(Process::get().is_some_and(Process::recording).then_some(Watch { watcher, token }));
}

/// For a back end that is recording a kernel's launch.
#[inline(always)]
pub fn take_watch() -> Option<Watch> {
    WATCH.take()
}

impl Watch {
    #[cold]
    pub fn tell(self, correlation: u64, symbol: &[u8]) {
        // SAFETY: the pointer and the length are a slice's.
        unsafe { (self.watcher)(self.token, correlation, symbol.as_ptr(), symbol.len()) }
    }
}
