//! HIP and HSA, through HIP's tracer hook and HSA's tools interface, for a recording and for clients.
//!
//! Clients get each domain as its runtime reports it. A recording gets each piece of work once, from
//! the layer that knows it best; [`caller`] holds that choice.

mod caller;
mod hip;
mod hsa;
mod recent;
mod recording;

use std::ffi::c_void;

use kernscope_collector::{Backend, Occasion, PerProcess, Process, expect_clients, guard, runtime};
use kernscope_subscribers::Source;

use crate::hsa::Hsa;
pub use crate::hsa::measure::expect_sessions;

/// Lets clients' subscriptions and flushes reach this back end.
pub static SOURCE: Source = Source {
    changed: || {
        guard(hip::follow_subscriptions);
        guard(|| Hsa::running().map(Hsa::follow_subscriptions));
    },
    flush: || _ = guard(|| Hsa::running().map(Hsa::flush)),
};

/// HSA has started. It calls this once for each of our libraries; only the first call installs anything.
///
/// # Safety
/// `table` is null or the runtime's `HsaApiTable`.
pub unsafe fn on_load(table: *mut c_void) {
    guard(|| {
        kernscope_subscribers::add_source(&SOURCE);
        if table.is_null() || Hsa::running().is_some() {
            return;
        }
        // SAFETY: the caller's promise.
        if let Err(reason) = unsafe { Hsa::install(table) } {
            complain(&reason);
        }
        hip::runtime_is_starting();
        kernscope_measure::register(&hsa::measure::PROFILER);
        if let Some(process) = Process::get() {
            process.runtime_started(runtime::HIP);
            collect_regularly();
        }
    });
}

/// HSA is about to stop.
pub fn on_unload() {
    guard(|| Hsa::running().map(Hsa::retire));
}

struct Amd;

impl Backend for Amd {
    fn collect(&self, occasion: Occasion) {
        if let Some(hsa) = Hsa::running() {
            hsa.collect(occasion);
        }
        hip::check_hook();
    }
}

fn serving() -> Option<&'static Process> {
    Process::serving().or_else(|| {
        expect_clients();
        Process::serving()
    })
}

fn collect_regularly() {
    static REGISTERED: PerProcess<()> = PerProcess::new();
    if let Some(process) = serving() {
        REGISTERED.get(process, |()| process.register(&Amd));
    }
}

/// Says what will be missing: in the capture, or else on standard error.
fn complain(text: &str) {
    if let Some(process) = serving() {
        process.note(true, text);
    }
}
