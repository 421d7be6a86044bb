//! Switching off what a paused process would pay for, and on again.
//!
//! CUPTI stays subscribed throughout. `cuptiFinalize` would remove the last of its cost, but it waits for
//! running kernels and makes graphs fault; `docs/dormant.md` has the evidence.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::{Duration, Instant};

use kernscope_collector::memory;
use kernscope_model::CallKind;
use kernscope_twins::work_is_wanted;

use crate::functions::Role;
use crate::{Cuda, under_way};

/// Helper ticks of pause before anything is switched off.
const IDLE_TICKS: u32 = 2;
/// Clients' calls are not counted while under way, so they get longer to reach the GPU.
const IDLE_TICKS_WITH_CLIENTS: u32 = 10;
const LONGEST_WAIT: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Dormancy {
    /// Set before the process counts as recording, however long its thread stalls in between.
    resumed: AtomicBool,
    idle_ticks: AtomicU32,
    /// CUPTI's callbacks must be switched by one thread at a time.
    switching: AtomicBool,
    calls_on: AtomicBool,
    calls_kept: AtomicBool,
}

/// Whether a function's callbacks are needed while nothing is recorded.
fn stays_on(role: Role) -> bool {
    match role {
        Role::SwitchRecording(_) | Role::MapForeignMemory => true,
        // Without its callback, a graph that was once traced stays a fifth slower.
        Role::LaunchGraph => true,
        // That is where torch.profiler is noticed.
        Role::Plain(CallKind::Wait) => true,
        Role::Allocate | Role::AllocatePitched | Role::Free => memory::is_wanted(),
        Role::LaunchKernel | Role::Copy | Role::Plain(_) => false,
    }
}

fn switch_callbacks(cuda: &Cuda, lasting: bool, on: bool) {
    for (domain, id) in cuda.functions.ids() {
        if cuda.functions.role(domain, id).is_some_and(|role| stays_on(role) == lasting) {
            cuda.cupti.switch_callback(cuda.subscriber, domain, id, on);
        }
    }
}

impl Dormancy {
    /// A process starts dormant.
    pub fn begin(&self, cuda: &Cuda) {
        self.in_turn(|| switch_callbacks(cuda, true, true));
    }

    pub fn resume(&self, cuda: &Cuda) {
        self.resumed.store(true, SeqCst);
        self.wake(cuda);
    }

    pub fn pause(&self) {
        self.resumed.store(false, SeqCst);
    }

    /// Once it returns, calls and their work are seen.
    pub fn wake(&self, cuda: &Cuda) {
        self.idle_ticks.store(0, SeqCst);
        self.in_turn(|| {
            self.turn_calls_on(cuda);
            cuda.activity.turn_on(cuda);
        });
    }

    /// Clients, counters and samplers follow the program's calls from now on, recorded or not.
    pub fn keep_calls(&self, cuda: &Cuda) {
        self.calls_kept.store(true, SeqCst);
        self.in_turn(|| self.turn_calls_on(cuda));
    }

    /// For each of the helper's ticks.
    pub fn tick(&self, cuda: &Cuda) {
        if !cuda.activity.is_on() {
            return;
        }
        if self.resumed.load(SeqCst) || cuda.process.recording() || work_is_wanted() {
            return self.idle_ticks.store(0, SeqCst);
        }
        let enough = if cuda.clients.get().is_some() { IDLE_TICKS_WITH_CLIENTS } else { IDLE_TICKS };
        if self.idle_ticks.fetch_add(1, SeqCst) < enough || self.switching.swap(true, SeqCst) {
            return;
        }
        let is_idle = || self.idle_ticks.load(SeqCst) > 0;
        if is_idle() && !under_way::any() {
            cuda.activity.turn_off(cuda);
            if !self.calls_kept.load(SeqCst) {
                switch_callbacks(cuda, false, false);
                self.calls_on.store(false, SeqCst);
            }
        }
        self.switching.store(false, SeqCst);
        // A thread may have given up waiting for its turn.
        if !is_idle() {
            self.wake(cuda);
        } else if self.calls_kept.load(SeqCst) {
            self.keep_calls(cuda);
        }
    }

    fn turn_calls_on(&self, cuda: &Cuda) {
        if !self.calls_on.swap(true, SeqCst) {
            switch_callbacks(cuda, false, true);
        }
    }

    /// The wait is bounded: this thread may be inside CUPTI, holding what the other needs.
    fn in_turn(&self, work: impl FnOnce()) {
        let began = Instant::now();
        while self.switching.swap(true, SeqCst) {
            if began.elapsed() > LONGEST_WAIT {
                return work();
            }
            let _ = rustix::thread::nanosleep(&rustix::thread::Timespec { tv_sec: 0, tv_nsec: 50_000 });
        }
        work();
        self.switching.store(false, SeqCst);
    }
}
