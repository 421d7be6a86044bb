//! Orders the launches on one device.
//!
//! A running range profiler measures every kernel, and tells them apart by order alone. So a measured
//! launch owns the gate, with the profiler inside it, and other launches share it only while the
//! profiler is stopped. The mutex guards these few words, and is never held across a call.

use std::ops::{Deref, DerefMut};
use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use kernscope_collector::locked;

pub trait Contents: Default {
    /// Whether a launch would be measured now.
    fn is_armed(&self) -> bool;
}

#[derive(Default)]
pub struct Gate<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
}

#[derive(Default)]
struct State<T> {
    /// A placeholder while it is owned.
    contents: T,
    is_owned: bool,
    sharers: u32,
    /// Threads that wait to own it. New sharers let them go first.
    claims: u32,
    sleepers: u32,
}

pub struct Share<'a, T>(&'a Gate<T>);

pub struct Turn<'a, T: Contents> {
    gate: &'a Gate<T>,
    contents: T,
}

impl<T> Gate<T> {
    fn wake(&self, state: MutexGuard<State<T>>) {
        if state.sleepers > 0 {
            self.changed.notify_all();
        }
    }

    fn sleep<'a>(&self, mut state: MutexGuard<'a, State<T>>, limit: Duration) -> MutexGuard<'a, State<T>> {
        state.sleepers += 1;
        let (mut state, _) =
            self.changed.wait_timeout(state, limit).unwrap_or_else(|poisoned| poisoned.into_inner());
        state.sleepers -= 1;
        state
    }

    pub fn is_owned(&self) -> bool {
        locked(&self.state).is_owned
    }
}

impl<T: Contents> Gate<T> {
    const LONG: Duration = Duration::from_secs(60);

    fn take(&self, mut state: MutexGuard<State<T>>) -> Turn<'_, T> {
        state.is_owned = true;
        Turn { gate: self, contents: std::mem::take(&mut state.contents) }
    }

    /// For a launch that must not be measured.
    pub fn share(&self, mut disarm: impl FnMut(&mut T)) -> Share<'_, T> {
        let mut state = locked(&self.state);
        loop {
            if state.is_owned || state.claims > 0 {
                state = self.sleep(state, Self::LONG);
            } else if state.contents.is_armed() {
                disarm(&mut self.take(state));
                state = locked(&self.state);
            } else {
                state.sharers += 1;
                return Share(self);
            }
        }
    }

    /// For a launch to be measured. An owner is waited for, but sharers only so long: one may be
    /// blocked on work that this thread has yet to submit.
    pub fn own(&self, patience: Duration) -> Option<Turn<'_, T>> {
        let mut state = locked(&self.state);
        let mut deadline = None;
        state.claims += 1;
        loop {
            let limit = match (state.is_owned, state.sharers) {
                (true, _) => Self::LONG,
                (false, 0) => Duration::ZERO,
                (false, _) => {
                    deadline.get_or_insert_with(|| Instant::now() + patience).duration_since(Instant::now())
                }
            };
            if limit.is_zero() {
                state.claims -= 1;
                if state.sharers == 0 {
                    return Some(self.take(state));
                }
                self.wake(state);
                return None;
            }
            state = self.sleep(state, limit);
        }
    }

    /// For work on the profiler that arms nothing, and so need not wait for sharers.
    pub fn visit(&self, patience: Duration) -> Option<Turn<'_, T>> {
        let began = Instant::now();
        let mut state = locked(&self.state);
        while state.is_owned {
            state = self.sleep(state, patience.checked_sub(began.elapsed())?.min(Self::LONG));
        }
        Some(self.take(state))
    }
}

impl<T> Drop for Share<'_, T> {
    fn drop(&mut self) {
        let mut state = locked(&self.0.state);
        state.sharers -= 1;
        self.0.wake(state);
    }
}

impl<T: Contents> Drop for Turn<'_, T> {
    fn drop(&mut self) {
        let mut state = locked(&self.gate.state);
        std::mem::swap(&mut state.contents, &mut self.contents);
        state.is_owned = false;
        self.gate.wake(state);
    }
}

impl<T: Contents> Deref for Turn<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.contents
    }
}

impl<T: Contents> DerefMut for Turn<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.contents
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicBool;
    use std::sync::atomic::Ordering::SeqCst;

    use super::*;

    #[derive(Default)]
    struct Probe {
        armed: bool,
        measured: u32,
    }

    impl Contents for Probe {
        fn is_armed(&self) -> bool {
            self.armed
        }
    }

    #[test]
    fn no_sharer_meets_an_armed_profiler_and_no_turn_is_lost() {
        let (gate, running) = (Gate::<Probe>::default(), AtomicBool::new(false));
        let launch = |mut seed: u32| {
            let mut measured = 0;
            for _ in 0..2000 {
                seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                if seed >> 30 == 0 {
                    let mut turn = gate.own(Duration::from_secs(60)).unwrap();
                    running.store(true, SeqCst);
                    *turn = Probe { armed: true, measured: turn.measured + 1 };
                    measured += 1;
                } else {
                    let _share = gate.share(|probe| {
                        running.store(false, SeqCst);
                        probe.armed = false;
                    });
                    std::thread::yield_now();
                    assert!(!running.load(SeqCst));
                }
            }
            measured
        };
        let measured: u32 = std::thread::scope(|scope| {
            [1, 2, 3, 4]
                .map(|seed| scope.spawn(move || launch(seed)))
                .map(|thread| thread.join().unwrap())
                .iter()
                .sum()
        });
        assert_eq!(gate.visit(Duration::ZERO).unwrap().measured, measured);
    }

    #[test]
    fn a_stuck_launch_is_not_waited_for() {
        let (gate, moment) = (Gate::<Probe>::default(), Duration::from_millis(5));
        let share = gate.share(|_| {});
        assert!(gate.own(moment).is_none());
        drop((gate.share(|_| {}), share));
        let _turn = gate.own(moment).unwrap();
        assert!(gate.visit(moment).is_none());
    }
}
