//! CUDA, through CUPTI: callbacks on the calls that matter, and activity records for device work.
//!
//! It measures kernels, copies and sets, on CUDA 12 and 13. The launching thread only sends the
//! call; the helper thread decodes the records. A recording and ROCTracer clients share the one subscription.

mod activity;
mod buffers;
mod callbacks;
mod client_clock;
mod client_records;
mod clients;
pub mod counters;
pub mod cupti;
mod decode;
mod dormancy;
pub mod driver;
mod early;
mod functions;
mod harvest;
mod launch;
mod launches;
pub mod layout;
mod library;
mod memory;
pub mod profiling;
pub mod sampling;
mod sender;
mod torch_profiler;
mod under_way;
mod waiting;

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, OnceLock};

use kernscope_collector::{Backend, Occasion, Process, locked, runtime};
use kernscope_subscribers::{domain, subscribed};
use kernscope_twins::{work_is_subscribed, work_is_wanted};

use crate::clients::Clients;
use crate::cupti::{Cupti, Subscriber};
use crate::harvest::Harvester;

static CUDA: OnceLock<Cuda> = OnceLock::new();
/// The driver has loaded us, whether or not anyone listened then.
static INJECTED: AtomicBool = AtomicBool::new(false);
static IN_INJECTION: AtomicBool = AtomicBool::new(false);

struct Cuda {
    process: &'static Process,
    epoch: u64,
    cupti: Cupti,
    subscriber: Subscriber,
    /// Set once a client has wanted calls or device work.
    clients: OnceLock<Clients>,
    /// Set once a session, or a paused recording, has wanted counters.
    counters: OnceLock<counters::Counters>,
    functions: functions::Functions,
    torch_profiler: torch_profiler::Watch,
    buffers: buffers::Pool,
    activity: activity::Switches,
    dormancy: dormancy::Dormancy,
    contexts: AtomicU32,
    /// Only the helper thread takes this lock, so nothing ever waits for it.
    harvester: Mutex<Harvester>,
}

impl Cuda {
    /// `None` in a forked child, where CUDA cannot be used.
    #[inline]
    fn get() -> Option<&'static Self> {
        CUDA.get().filter(|cuda| Process::existing().is_some_and(|process| process.epoch() == cuda.epoch))
    }

    /// Subscribes to CUPTI, unless that has been tried.
    fn started() -> Result<&'static Self, &'static str> {
        start_once(!IN_INJECTION.load(SeqCst));
        Self::get().ok_or("CUPTI could not be started in this process")
    }

    /// Callbacks are never turned off again: a call that is under way must get its exit.
    fn serve_clients(&self) {
        if self.clients.get().is_none() {
            let _ = self.clients.set(Clients::new(self));
        }
        // Dispatches alone need no more callbacks than a recording does.
        static SHOWS_CALLS: AtomicBool = AtomicBool::new(false);
        if (subscribed(domain::HIP_API) || subscribed(domain::HIP_OPS)) && !SHOWS_CALLS.swap(true, SeqCst) {
            for (domain, id) in self.clients.get().into_iter().flat_map(|clients| clients.twins.ids()) {
                self.cupti.enable_callback(self.subscriber, domain, id);
            }
        }
        if work_is_wanted() {
            self.dormancy.wake(self);
        }
    }
}

/// Called by the driver, from `cuInit`. A failure becomes a note, and the program runs on untraced.
///
/// With no recorder, CUPTI is left free until a client wants something.
pub fn initialize() {
    INJECTED.store(true, SeqCst);
    IN_INJECTION.store(true, SeqCst);
    profiling::register();
    if Process::get().is_some() || clients_subscribe() {
        start_once(false);
    }
    IN_INJECTION.store(false, SeqCst);
    follow_clients();
}

/// Lets sessions measure a driver that started without loading us.
pub fn join_running_driver() {
    if !INJECTED.load(SeqCst) && library::driver_is_running() {
        profiling::register();
    }
}

/// Called after each change in what clients want. It also joins a driver that is already running.
pub fn follow_clients() {
    if !clients_subscribe() {
        return;
    }
    // Before `cuInit` is too soon: our exit handler must be registered after the driver's.
    if CUDA.get().is_none() && (INJECTED.load(SeqCst) || library::driver_is_running()) {
        start_once(true);
    }
    if let Some(cuda) = Cuda::get() {
        cuda.serve_clients();
    }
}

fn clients_subscribe() -> bool {
    subscribed(domain::HIP_API) || work_is_subscribed()
}

fn start_once(is_late: bool) {
    static BEGUN: AtomicBool = AtomicBool::new(false);
    if let Some(process) = Process::serving()
        && !BEGUN.swap(true, SeqCst)
        && let Err(reason) = start(process, is_late)
    {
        process.note(true, &format!("CUDA was not recorded: {reason}"));
    }
}

fn start(process: &'static Process, is_late: bool) -> Result<(), String> {
    process.runtime_started(runtime::CUDA);
    let cupti = *Cupti::shared()?;
    let subscriber = cupti.subscribe(callbacks::on_callback)?;
    let cuda = CUDA.get_or_init(|| Cuda {
        process,
        epoch: process.epoch(),
        functions: functions::Functions::choose(&cupti),
        torch_profiler: torch_profiler::Watch::new(),
        buffers: buffers::Pool::default(),
        dormancy: dormancy::Dormancy::new(is_late),
        contexts: AtomicU32::new(0),
        // What the program did before is not known.
        activity: activity::Switches::new(is_late),
        subscriber,
        clients: OnceLock::new(),
        counters: OnceLock::new(),
        harvester: Mutex::default(),
        cupti,
    });
    cuda.cupti.prepare_activity(process.tick_source(), buffers::on_request, buffers::on_delivery)?;
    for (domain, id) in cuda.functions.ids().chain(callbacks::RESOURCE_CALLBACKS) {
        cuda.cupti.enable_callback(subscriber, domain, id);
    }
    // A graph is often built while recording is paused.
    if kernscope_measure::recorder_modes().counters {
        counters::watch(cuda);
    }
    if sampling::serves(kernscope_measure::recorder_modes()) {
        sampling::follow_program(cuda);
    }
    process.register(cuda);
    if work_is_wanted() {
        cuda.dormancy.wake(cuda);
    }
    Ok(())
}

impl Backend for Cuda {
    fn resume(&self) {
        self.dormancy.resume(self);
    }

    fn pause(&self) {
        self.dormancy.pause();
    }

    fn collect(&self, occasion: Occasion) {
        callbacks::unrecorded(|| {
            if let Some(counters) = self.counters.get() {
                counters.collect(self, occasion);
            }
            locked(&self.harvester).collect(self, occasion);
            if sampling::is_following() {
                sampling::collect(self, occasion);
            }
            self.buffers.keep_spares(self.activity.is_on() && occasion == Occasion::Tick);
            if occasion == Occasion::Tick {
                self.dormancy.tick(self);
            }
        });
    }
}
