//! Switching activity off while nothing is recorded, and on again.
//!
//! The subscription and the callbacks stay. Disabling a callback during its call leaves that thread with one
//! correlation id for ever, and `cuptiFinalize` makes graphs fault. `docs/dormant.md` has the evidence.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::{Duration, Instant};

use kernscope_twins::work_is_wanted;
use rustix::thread::{Timespec, nanosleep};

use crate::{Cuda, under_way};

/// Helper ticks of pause before activity goes off.
const IDLE_TICKS: u32 = 1;
/// Clients' calls are not counted while under way, so they get longer to reach the GPU.
const IDLE_TICKS_WITH_CLIENTS: u32 = 10;
const LONGEST_WAIT: Duration = Duration::from_millis(100);
/// CUDA 13.0's first CUPTI. NVIDIA's notes for its update say that disabling kernel activity may deadlock.
const DEADLOCKS_AT_DISABLING: u32 = 130_000;

#[derive(Default)]
pub struct Dormancy {
    /// Set before the process counts as recording, however long its thread stalls in between.
    resumed: AtomicBool,
    idle_ticks: AtomicU32,
    /// Some thread is turning activity on or off.
    switching: AtomicBool,
}

impl Dormancy {
    pub fn resume(&self, cuda: &Cuda) {
        self.resumed.store(true, SeqCst);
        self.wake(cuda);
    }

    pub fn pause(&self) {
        self.resumed.store(false, SeqCst);
    }

    /// Once it returns, device work is seen.
    pub fn wake(&self, cuda: &Cuda) {
        self.idle_ticks.store(0, SeqCst);
        let has_turn = self.await_turn();
        cuda.activity.turn_on(cuda);
        if has_turn {
            self.switching.store(false, SeqCst);
        }
    }

    /// For each of the helper's ticks.
    pub fn tick(&self, cuda: &Cuda) {
        if !cuda.activity.is_on() || cuda.cupti.version == DEADLOCKS_AT_DISABLING {
            return;
        }
        let is_wanted = || self.resumed.load(SeqCst) || cuda.process.recording() || work_is_wanted();
        if is_wanted() {
            return self.idle_ticks.store(0, SeqCst);
        }
        let enough = if cuda.clients.get().is_some() { IDLE_TICKS_WITH_CLIENTS } else { IDLE_TICKS };
        if self.idle_ticks.fetch_add(1, SeqCst) < enough || self.switching.swap(true, SeqCst) {
            return;
        }
        let is_idle = || !is_wanted() && self.idle_ticks.load(SeqCst) > 0;
        if is_idle() && !under_way::any() {
            cuda.activity.turn_off(cuda);
        }
        self.switching.store(false, SeqCst);
        // A thread may have given up waiting for its turn.
        if !is_idle() {
            self.wake(cuda);
        }
    }

    /// The wait is bounded: this thread may be inside CUPTI, holding what the other needs.
    fn await_turn(&self) -> bool {
        let began = Instant::now();
        while self.switching.swap(true, SeqCst) {
            if began.elapsed() > LONGEST_WAIT {
                return false;
            }
            let _ = nanosleep(&Timespec { tv_sec: 0, tv_nsec: 50_000 });
        }
        true
    }
}
