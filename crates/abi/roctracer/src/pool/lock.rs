//! A lock that is released by a plain store, and a way to wait under it.
//!
//! A pool is locked for every record, and `std`'s mutex costs a second atomic exchange to learn of
//! sleepers. This one is held for a few stores at a time, so a rival polls instead.

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use rustix::thread::{Timespec, futex, nanosleep};

const SPINS: u32 = 100;
/// The holder may have lost its core, and may need ours.
const NAP: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000 };

#[derive(Default)]
pub struct Lock<T> {
    held: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: the value is reached only through a guard, of which there is one at a time.
unsafe impl<T: Send> Sync for Lock<T> {}

pub struct Guard<'a, T>(&'a Lock<T>);

impl<T> Lock<T> {
    #[inline(always)]
    pub fn lock(&self) -> Guard<'_, T> {
        while self.held.swap(true, Acquire) {
            self.wait_until_free();
        }
        Guard(self)
    }

    #[cold]
    fn wait_until_free(&self) {
        for round in (0u64..).take_while(|_| self.held.load(Relaxed)) {
            if round < SPINS.into() { std::hint::spin_loop() } else { _ = nanosleep(&NAP) }
        }
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.held.store(false, Release);
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: this is the one guard.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this is the one guard.
        unsafe { &mut *self.0.value.get() }
    }
}

/// Like a condition variable: a waiter may also wake for no reason.
#[derive(Default)]
pub struct Signal(AtomicU32);

impl Signal {
    pub fn wait<'a, T>(&self, guard: Guard<'a, T>, longest: Duration) -> Guard<'a, T> {
        let (lock, seen) = (guard.0, self.0.load(Relaxed));
        drop(guard);
        let _ = futex::wait(&self.0, futex::Flags::PRIVATE, seen, Timespec::try_from(longest).ok().as_ref());
        lock.lock()
    }

    /// Call it after the change, which was made under the lock.
    pub fn notify_all(&self) {
        self.0.fetch_add(1, Relaxed);
        let _ = futex::wake(&self.0, futex::Flags::PRIVATE, i32::MAX as u32);
    }
}

#[test]
fn threads_take_turns_and_miss_no_signal() {
    const THREADS: u64 = 4;
    let (turn, changed) = (Lock::<u64>::default(), Signal::default());
    std::thread::scope(|scope| {
        for thread in 0..THREADS {
            let (turn, changed) = (&turn, &changed);
            scope.spawn(move || {
                for _ in 0..500 {
                    let mut turn = turn.lock();
                    while *turn % THREADS != thread {
                        turn = changed.wait(turn, Duration::from_secs(3600));
                    }
                    *turn += 1;
                    drop(turn);
                    changed.notify_all();
                }
            });
        }
    });
    assert_eq!(*turn.lock(), THREADS * 500);
}
