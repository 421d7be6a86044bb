//! Whether a recorded launch or copy has yet to return. It may block, and its work still needs the activity.
//!
//! The counts are read a tick or more into a pause, so the first threads keep theirs with plain stores.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicI32, AtomicUsize, compiler_fence};

const OWN_COUNTS: usize = 255;

#[repr(align(64))]
struct Count(AtomicI32);

/// Later threads share the first.
static COUNTS: [Count; OWN_COUNTS + 1] = [const { Count(AtomicI32::new(0)) }; OWN_COUNTS + 1];
static THREADS: AtomicUsize = AtomicUsize::new(0);

/// One thread's calls.
pub struct UnderWay(Cell<Option<u8>>);

impl UnderWay {
    pub const fn new() -> Self {
        Self(Cell::new(None))
    }

    /// Counts a call if `is_wanted`. That is asked afterwards, since the thread may stall in between.
    #[inline(always)]
    pub fn begin_if(&self, is_wanted: impl FnOnce() -> bool) -> bool {
        self.add(1);
        compiler_fence(SeqCst);
        let wanted = is_wanted();
        if !wanted {
            self.end();
        }
        wanted
    }

    #[inline(always)]
    pub fn end(&self) {
        self.add(-1);
    }

    #[inline(always)]
    fn add(&self, change: i32) {
        let place = self.0.get().unwrap_or_else(|| self.claim());
        let Count(count) = &COUNTS[usize::from(place)];
        match place {
            0 => _ = count.fetch_add(change, SeqCst),
            _ => count.store(count.load(Relaxed) + change, Relaxed),
        }
    }

    #[cold]
    fn claim(&self) -> u8 {
        let place = u8::try_from(THREADS.fetch_add(1, SeqCst) + 1).unwrap_or(0);
        self.0.set(Some(place));
        place
    }
}

pub fn any() -> bool {
    COUNTS.iter().take(THREADS.load(SeqCst) + 1).any(|Count(count)| count.load(SeqCst) > 0)
}

#[test]
fn each_thread_s_calls_count_however_many_threads_there_are() {
    let threads: Vec<_> = (0..2 * OWN_COUNTS).map(|_| UnderWay::new()).collect();
    for thread in &threads {
        assert!(!thread.begin_if(|| false) && !any());
        assert!(thread.begin_if(any) && thread.begin_if(|| true));
        thread.end();
        assert!(any());
        thread.end();
    }
    std::thread::scope(|scope| {
        for thread in threads.into_iter().skip(OWN_COUNTS - 2).take(5) {
            scope.spawn(move || (0..20_000).filter(|_| thread.begin_if(|| true)).for_each(|_| thread.end()));
        }
    });
    assert!(COUNTS.iter().all(|Count(count)| count.load(SeqCst) == 0));
}
