//! Counters, PC samples and code objects. A CPU device has them all, through its worker threads.

mod binaries;
mod brackets;
mod devices;
mod events;
mod launch;
mod measured;
mod profiler;
mod roll_call;
mod sampled;
mod turns;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock, TryLockError};
use std::time::{Duration, Instant};

use kernscope_collector::{Occasion, PerProcess, Process, locked};
use kernscope_measure::Session;

pub use self::devices::is_cpu;
pub use self::launch::launch;
use self::measured::Measured;
pub use self::profiler::PROFILER;

/// How long a session that stops waits for its kernels.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

static IS_ON: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

#[derive(Default)]
struct State {
    running: Mutex<Option<Arc<Running>>>,
    devices_with_queues: Mutex<Vec<usize>>,
    workers: roll_call::Workers,
    brackets: brackets::Brackets,
    /// Only ever tried.
    collecting: Mutex<()>,
}

/// `None` for a device that is left alone.
type Opened = OnceLock<Option<Arc<Measured>>>;

struct Running {
    session: Arc<Session>,
    devices: Mutex<foldhash::HashMap<usize, Arc<Opened>>>,
}

impl Running {
    fn measured(&self) -> Vec<Arc<Measured>> {
        locked(&self.devices).values().filter_map(|opened| opened.get()?.clone()).collect()
    }
}

impl State {
    fn of(process: &Process) -> &'static Self {
        static STATE: PerProcess<State> = PerProcess::new();
        STATE.get(process, |_| {})
    }

    fn running(&self) -> Option<Arc<Running>> {
        locked(&self.running).clone()
    }

    /// # Safety
    /// `device` is live.
    unsafe fn on(&self, process: &'static Process, device: usize) -> Option<Arc<Measured>> {
        let running = self.running()?;
        let opened = locked(&running.devices).entry(device).or_default().clone();
        // SAFETY: the caller's promise.
        opened.get_or_init(|| unsafe { Measured::open(process, &running.session, device) }).clone()
    }

    fn start(&self, process: &'static Process, session: Arc<Session>) {
        let needs_no_launch = session.modes().periodic_counters || session.request().code_objects;
        *locked(&self.running) = Some(Arc::new(Running { session, devices: Mutex::default() }));
        IS_ON.store(true, Relaxed);
        let used = locked(&self.devices_with_queues).clone();
        if needs_no_launch && !used.is_empty() {
            for device in devices::all().into_iter().filter(|device| used.contains(device)) {
                // SAFETY: a platform's devices are always live.
                unsafe { self.on(process, device) };
            }
        }
    }

    /// False if another thread is collecting.
    fn collect(&self, process: &Process, running: &Running) -> bool {
        let turn = self.collecting.try_lock();
        if matches!(turn, Err(TryLockError::WouldBlock)) {
            return false;
        }
        self.brackets.collect(process);
        running.measured().iter().for_each(|measured| measured.collect(process));
        true
    }

    /// Kernels that are unfinished after `patience` go on unmeasured.
    fn stop(&self, process: &Process, patience: Duration) {
        let Some(running) = locked(&self.running).take() else { return };
        IS_ON.store(false, Relaxed);
        let began = Instant::now();
        let is_over = || match self.collect(process, &running) {
            true if began.elapsed() >= patience => true,
            true => self.brackets.is_empty() && running.measured().iter().all(|measured| measured.is_idle()),
            false => began.elapsed() >= LONGEST_WAIT,
        };
        while !is_over() {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.brackets.abandon_all();
        // For the samples that came after the last collection read the rings.
        self.collect(process, &running);
        running.measured().iter().for_each(|measured| measured.close());
    }
}

/// # Safety
/// `device` is live.
pub unsafe fn queue_created(process: &'static Process, device: usize) {
    // A child that was forked after the layer started needs a session of its own.
    kernscope_subscribers::tool::runtime_starts();
    kernscope_measure::register(&PROFILER);
    let state = State::of(process);
    {
        let mut used = locked(&state.devices_with_queues);
        if !used.contains(&device) {
            used.push(device);
        }
    }
    let modes = kernscope_measure::recorder_modes();
    // SAFETY: the caller's promise.
    unsafe {
        // Also while recording is paused: the workers are idle now, and answer at once.
        if (modes.counters || modes.periodic_counters || modes.pc_sampling) && devices::is_cpu(device) {
            let _ = state.workers.of(device);
        }
        state.on(process, device);
    }
}

/// A program has new code, and its handle may have been another's.
pub fn program_built(process: &Process, program: usize) {
    let measured = State::of(process).running().map(|running| running.measured());
    measured.into_iter().flatten().for_each(|measured| measured.forget_program(process, program));
}

/// The driver must not be called again.
pub fn close(process: &Process) {
    State::of(process).stop(process, Duration::ZERO);
}

pub fn collect(process: &Process, occasion: Occasion) {
    let state = State::of(process);
    match state.running() {
        Some(_) if occasion == Occasion::Final => close(process),
        Some(running) => _ = state.collect(process, &running),
        None => {}
    }
}
