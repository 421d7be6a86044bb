//! Keeps `fork` apart from the steps that glibc would leave half done in the child: a walk of the loaded
//! libraries or of the stack, a `dlopen`, and the start of a thread.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32};

use rustix::thread::Timespec;

const MOST_PAUSES: u32 = 5000;

/// How many threads are in [`between_forks`], and how many are forking.
static STEPS: AtomicI32 = AtomicI32::new(0);
static FORKS: AtomicI32 = AtomicI32::new(0);

/// Runs `step` while no thread forks, once [`make_forks_wait`] has been called.
pub fn between_forks<R>(step: impl FnOnce() -> R) -> R {
    STEPS.fetch_add(1, SeqCst);
    wait_a_while(|| {
        FORKS.load(SeqCst) <= 0 || {
            STEPS.fetch_sub(1, SeqCst);
            pause();
            STEPS.fetch_add(1, SeqCst);
            false
        }
    });
    let result = step();
    STEPS.fetch_sub(1, SeqCst);
    result
}

/// From now on a fork and [`between_forks`] take turns.
pub fn make_forks_wait() {
    extern "C" fn before() {
        FORKS.fetch_add(1, SeqCst);
        wait_a_while(|| {
            STEPS.load(SeqCst) <= 0 || {
                pause();
                false
            }
        });
    }
    extern "C" fn in_parent() {
        FORKS.fetch_sub(1, SeqCst);
    }
    extern "C" fn in_child() {
        FORKS.store(0, SeqCst);
        STEPS.store(0, SeqCst);
    }
    static ARRANGED: AtomicBool = AtomicBool::new(false);
    if !ARRANGED.swap(true, SeqCst) {
        // SAFETY: our libraries are never unloaded.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    }
}

fn pause() {
    let _ = rustix::thread::nanosleep(&Timespec { tv_sec: 0, tv_nsec: 200_000 });
}

/// It gives up, since a signal handler or a fork handler may be waiting for its own thread.
fn wait_a_while(mut is_clear_or_pause: impl FnMut() -> bool) {
    let _ = (0..MOST_PAUSES).any(|_| is_clear_or_pause());
}
