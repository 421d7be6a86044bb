//! CUDA, through CUPTI: callbacks on the calls that matter, and activity records for device work.
//!
//! It measures kernels, copies and sets, on CUDA 12 and 13. The launching thread only sends the
//! call; the helper thread decodes the records. A recording and ROCTracer clients share the one subscription.

mod buffers;
mod callbacks;
mod client_clock;
mod client_records;
mod clients;
mod cupti;
mod decode;
mod early;
mod functions;
mod harvest;
mod launches;
pub mod layout;
mod library;
mod sender;
mod torch_profiler;

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, OnceLock};

use kernscope_collector::{Backend, Occasion, Process, runtime};
use kernscope_subscribers::{domain, subscribed, wants_any};

use crate::clients::Clients;
use crate::cupti::{Cupti, Subscriber};
use crate::harvest::Harvester;
use crate::layout::{KIND_COPY, KIND_KERNEL, KIND_PEER_COPY, KIND_SET};

/// Helper ticks of pause after which activity is turned off. Short pauses then miss no launch.
const PAUSED_TICKS_BEFORE_DISABLING: u32 = 10;

static CUDA: OnceLock<Cuda> = OnceLock::new();
/// The driver has loaded us, whether or not anyone listened then.
static INJECTED: AtomicBool = AtomicBool::new(false);

struct Cuda {
    process: &'static Process,
    epoch: u64,
    cupti: Cupti,
    subscriber: Subscriber,
    /// Set once a client has wanted calls or device work.
    clients: OnceLock<Clients>,
    functions: functions::Functions,
    torch_profiler: torch_profiler::Watch,
    buffers: buffers::Pool,
    active: AtomicBool,
    paused_ticks: AtomicU32,
    contexts: AtomicU32,
    peers_possible: AtomicBool,
    /// Only the helper thread takes this lock, so nothing ever waits for it.
    harvester: Mutex<Harvester>,
}

impl Cuda {
    /// `None` in a forked child, where CUDA cannot be used.
    #[inline]
    fn get() -> Option<&'static Self> {
        CUDA.get().filter(|cuda| Process::existing().is_some_and(|process| process.epoch() == cuda.epoch))
    }

    fn kinds(&self) -> &'static [u32] {
        const KINDS: &[u32] = &[KIND_KERNEL, KIND_COPY, KIND_SET, KIND_PEER_COPY];
        if self.peers_possible.load(SeqCst) { KINDS } else { &KINDS[..3] }
    }

    /// Callbacks are never turned off again: a call that is under way must get its exit.
    fn serve_clients(&self) {
        if self.clients.get().is_none() && self.clients.set(Clients::new(self)).is_ok() {
            for (domain, id) in self.clients.get().into_iter().flat_map(|clients| clients.twins.ids()) {
                self.cupti.enable_callback(self.subscriber, domain, id);
            }
        }
        if wants_any(domain::HIP_OPS) {
            self.resume();
        }
    }

    /// The process may now reach another GPU's memory. Until then, activity for copies between GPUs
    /// stays off, since it slows every graph launch by about a tenth.
    fn expect_peer_copies(&self) {
        if !self.peers_possible.swap(true, SeqCst)
            && self.active.load(SeqCst)
            && let Err(reason) = callbacks::unrecorded(|| self.cupti.set_activity(&[KIND_PEER_COPY], true))
        {
            self.process.note(true, &format!("copies between GPUs were not recorded: {reason}"));
        }
    }
}

/// Called by the driver, from `cuInit`. A failure becomes a note, and the program runs on untraced.
///
/// With no recorder, CUPTI is left free until a client wants something.
pub fn initialize() {
    INJECTED.store(true, SeqCst);
    if Process::get().is_some() || clients_subscribe() {
        start_once(false);
    }
    follow_clients();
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
    subscribed(domain::HIP_API) || subscribed(domain::HIP_OPS)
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
    let cupti = Cupti::load()?;
    let subscriber = cupti.subscribe(callbacks::on_callback)?;
    let cuda = CUDA.get_or_init(|| Cuda {
        process,
        epoch: process.epoch(),
        functions: functions::Functions::choose(&cupti),
        torch_profiler: torch_profiler::Watch::new(),
        buffers: buffers::Pool::default(),
        active: AtomicBool::new(false),
        paused_ticks: AtomicU32::new(0),
        contexts: AtomicU32::new(0),
        // What the program did before is not known.
        peers_possible: AtomicBool::new(is_late),
        subscriber,
        clients: OnceLock::new(),
        harvester: Mutex::default(),
        cupti,
    });
    cuda.cupti.prepare_activity(process.tick_source(), buffers::on_request, buffers::on_delivery)?;
    for (domain, id) in cuda.functions.ids().chain(callbacks::RESOURCE_CALLBACKS) {
        cuda.cupti.enable_callback(subscriber, domain, id);
    }
    process.register(cuda);
    Ok(())
}

impl Backend for Cuda {
    /// Activity slows launches even after it is turned off, so it stays off until first needed.
    fn resume(&self) {
        self.paused_ticks.store(0, SeqCst);
        if !self.active.swap(true, SeqCst)
            && let Err(reason) = callbacks::unrecorded(|| self.cupti.set_activity(self.kinds(), true))
        {
            self.process.note(true, &format!("CUDA's device work was not recorded: {reason}"));
        }
    }

    fn collect(&self, occasion: Occasion) {
        callbacks::unrecorded(|| {
            self.harvester.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).collect(self, occasion);
            self.buffers.keep_spares(self.active.load(SeqCst) && occasion == Occasion::Tick);
            if self.active.load(SeqCst)
                && !self.process.recording()
                && !wants_any(domain::HIP_OPS)
                && self.paused_ticks.fetch_add(1, SeqCst) >= PAUSED_TICKS_BEFORE_DISABLING
            {
                let _ = self.cupti.set_activity(self.kinds(), false);
                self.active.store(false, SeqCst);
                // The program may have resumed meanwhile, and found activity still on.
                if self.paused_ticks.load(SeqCst) == 0 {
                    self.resume();
                }
            }
        });
    }
}
