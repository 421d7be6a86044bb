//! Switching activity off while nothing is recorded, and on again.
//!
//! The subscription and the callbacks stay. Disabling a callback during its call leaves that thread with one
//! correlation id for ever, and `cuptiFinalize` makes graphs fault. `docs/dormant.md` has the evidence.
//!
//! CUPTI may crash if activity is switched while the driver starts or a context changes, so those take turns.

use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use kernscope_twins::work_is_wanted;

use crate::waiting::wait_until;
use crate::{Cuda, IN_INJECTION, under_way};

/// Helper ticks of pause before activity goes off.
const IDLE_TICKS: u32 = 1;
/// Clients' calls are not counted while under way, so they get longer to reach the GPU.
const IDLE_TICKS_WITH_CLIENTS: u32 = 10;
/// A thread may wait inside CUPTI, holding what the other needs.
const LONGEST_SWITCH: Duration = Duration::from_millis(100);
const LONGEST_CONTEXT_CALL: Duration = Duration::from_secs(10);
/// CUDA 13.0 Update 1. Earlier versions of CUPTI may deadlock as kernel activity is disabled.
const FIRST_SAFE_TO_DISABLE: u32 = 130_001;

thread_local! {
    static OWN_CONTEXT_CALLS: Cell<u32> = const { Cell::new(0) };
}

#[derive(Default)]
pub struct Dormancy {
    /// Set before the process counts as recording, however long its thread stalls in between.
    resumed: AtomicBool,
    idle_ticks: AtomicU32,
    /// Some thread is turning activity on or off.
    switching: AtomicBool,
    /// Those under way, on all threads.
    context_calls: AtomicU32,
    /// Until then the driver may still be starting, and there is no work to miss.
    has_had_context: AtomicBool,
}

impl Dormancy {
    /// `is_late` if the driver started before we listened.
    pub fn new(is_late: bool) -> Self {
        Self { has_had_context: AtomicBool::new(is_late), ..Self::default() }
    }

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
        if !self.has_had_context.load(SeqCst) && !IN_INJECTION.load(SeqCst) {
            return;
        }
        let has_turn = wait_until(LONGEST_SWITCH, || !self.switching.swap(true, SeqCst));
        if !cuda.activity.is_on() {
            wait_until(LONGEST_CONTEXT_CALL, || self.context_calls.load(SeqCst) == OWN_CONTEXT_CALLS.get());
            cuda.activity.turn_on(cuda);
        }
        if has_turn {
            self.switching.store(false, SeqCst);
        }
    }

    /// This thread is about to launch or copy.
    #[cold]
    pub fn wake_for_work(&self, cuda: &Cuda) {
        self.has_had_context.store(true, SeqCst);
        self.wake(cuda);
    }

    #[cold]
    pub fn on_context_call(&self, cuda: &Cuda, is_entry: bool) {
        let own = OWN_CONTEXT_CALLS.get();
        if is_entry {
            OWN_CONTEXT_CALLS.set(own + 1);
            if !wait_until(LONGEST_SWITCH, || self.try_context_call()) {
                self.context_calls.fetch_add(1, SeqCst);
            }
        } else if own > 0 {
            OWN_CONTEXT_CALLS.set(own - 1);
            self.context_calls.fetch_sub(1, SeqCst);
            if !self.has_had_context.swap(true, SeqCst) && self.is_wanted(cuda) {
                self.wake(cuda);
            }
        }
    }

    /// A call that waits is not counted, or the switch would wait for it in turn.
    fn try_context_call(&self) -> bool {
        self.context_calls.fetch_add(1, SeqCst);
        let is_free = !self.switching.load(SeqCst);
        self.context_calls.fetch_sub((!is_free).into(), SeqCst);
        is_free
    }

    fn is_wanted(&self, cuda: &Cuda) -> bool {
        self.resumed.load(SeqCst) || cuda.process.recording() || work_is_wanted()
    }

    /// For each of the helper's ticks.
    pub fn tick(&self, cuda: &Cuda) {
        if !cuda.activity.is_on() || cuda.cupti.version < FIRST_SAFE_TO_DISABLE {
            return;
        }
        if self.is_wanted(cuda) {
            return self.idle_ticks.store(0, SeqCst);
        }
        let enough = if cuda.clients.get().is_some() { IDLE_TICKS_WITH_CLIENTS } else { IDLE_TICKS };
        if self.idle_ticks.fetch_add(1, SeqCst) < enough || self.switching.swap(true, SeqCst) {
            return;
        }
        let is_idle = || !self.is_wanted(cuda) && self.idle_ticks.load(SeqCst) > 0;
        let is_calm = || self.has_had_context.load(SeqCst) && self.context_calls.load(SeqCst) == 0;
        if is_idle() && is_calm() && !under_way::any() {
            cuda.activity.turn_off(cuda);
        }
        self.switching.store(false, SeqCst);
        // A thread may have given up waiting for its turn.
        if !is_idle() {
            self.wake(cuda);
        }
    }
}
