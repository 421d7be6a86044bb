//! Noticing that the program has turned on torch.profiler.
//!
//! CUPTI serves one subscriber and does not tell it of another's attempt, so we ask PyTorch.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use kernscope_collector::Process;

use crate::library::Library;

/// `torch::profiler::impl::ActiveProfilerType::KINETO`
const KINETO: i32 = 2;

pub struct Watch {
    profiler_type: Option<unsafe extern "C" fn() -> i32>,
    seen: AtomicBool,
}

impl Watch {
    pub fn new() -> Self {
        let torch = Library::already_loaded("libtorch_cpu.so");
        // SAFETY: the mangled name says that it takes nothing; it gives an enum.
        let profiler_type =
            torch.and_then(|torch| unsafe { torch.function(c"_ZN5torch8profiler4impl12profilerTypeEv") });
        Self { profiler_type, seen: AtomicBool::new(false) }
    }

    /// Call it when the program waits for the device, as the profiler does before it stops.
    pub fn look(&self, process: &Process) {
        if let Some(profiler_type) = self.profiler_type
            && !self.seen.load(Relaxed)
            // SAFETY: it reads a thread-local.
            && unsafe { profiler_type() } == KINETO
            && !self.seen.swap(true, Relaxed)
        {
            process.note(
                false,
                "the program used torch.profiler while kernscope held CUPTI, which serves one profiler at a time: \
                 this capture is whole, but torch.profiler's own results have no device work",
            );
        }
    }
}
