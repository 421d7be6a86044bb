//! CUDA, through CUPTI: callbacks on the calls that matter, and activity records for device work.
//!
//! It measures kernels, copies and sets, on CUDA 12 and 13. The launching thread only sends the
//! call; the helper thread decodes the records.

mod buffers;
mod callbacks;
mod cupti;
mod decode;
mod early;
mod functions;
mod harvest;
pub mod layout;
mod library;
mod sender;
mod torch_profiler;

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, OnceLock};

use kernscope_collector::{Backend, Occasion, Process, runtime};

use crate::cupti::Cupti;
use crate::harvest::Harvester;
use crate::layout::{KIND_COPY, KIND_KERNEL, KIND_PEER_COPY, KIND_SET};

/// Helper ticks of pause after which activity is turned off. Short pauses then miss no launch.
const PAUSED_TICKS_BEFORE_DISABLING: u32 = 10;

static CUDA: OnceLock<Cuda> = OnceLock::new();

struct Cuda {
    process: &'static Process,
    epoch: u64,
    cupti: Cupti,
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
        CUDA.get().filter(|cuda| Process::attached().is_some_and(|process| process.epoch() == cuda.epoch))
    }

    fn kinds(&self) -> &'static [u32] {
        const KINDS: &[u32] = &[KIND_KERNEL, KIND_COPY, KIND_SET, KIND_PEER_COPY];
        if self.peers_possible.load(SeqCst) { KINDS } else { &KINDS[..3] }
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
pub fn initialize() {
    static BEGUN: AtomicBool = AtomicBool::new(false);
    if let Some(process) = Process::get()
        && !BEGUN.swap(true, SeqCst)
        && let Err(reason) = start(process)
    {
        process.note(true, &format!("CUDA was not recorded: {reason}"));
    }
}

fn start(process: &'static Process) -> Result<(), String> {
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
        peers_possible: AtomicBool::new(false),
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
