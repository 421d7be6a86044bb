//! The session that `kernscope record` asks for. It runs while recording is on.

mod sink;
mod spool;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Mutex, OnceLock};

use kernscope_collector::record::Record;
use kernscope_collector::{Backend, Occasion, PerProcess, Process, locked, with_emitter};
use kernscope_ring::linkage;
use kernscope_ring::measured::{Measured, Tally};

use self::sink::RingSink;
use crate::{Modes, RefusalKind, Request, Session, conflicts, registry};

pub(crate) fn request() -> Option<&'static Request> {
    static REQUEST: OnceLock<Option<Request>> = OnceLock::new();
    // Without the variable nothing is locked or allocated, which a child of `_Fork` may rely on.
    let request = match REQUEST.get() {
        Some(request) => request,
        None => {
            let text = linkage::variable(linkage::MEASURE_VARIABLE)?;
            REQUEST.get_or_init(|| serde_json::from_slice(text.to_bytes()).ok())
        }
    };
    request.as_ref().filter(|_| Process::get().is_some())
}

/// What `record` asked for, even while it is paused. All false if nothing.
pub fn recorder_modes() -> Modes {
    request().map(Request::modes).unwrap_or_default()
}

#[derive(Default)]
struct Recording {
    session: OnceLock<Arc<Session>>,
    wanted: AtomicBool,
    /// The session may not be as `wanted` says, because another thread was switching it.
    unsettled: AtomicBool,
    sent: Mutex<Tally>,
}

/// A runtime has registered its profiler.
pub(crate) fn welcome(runtime: u16) {
    static RECORDING: PerProcess<Recording> = PerProcess::new();
    let Some((request, process)) = request().zip(Process::get()) else { return };
    if conflicts::hides_kernel_activity(runtime, request.modes()) {
        sink::announce_hidden_timeline(request);
    }
    RECORDING.get(process, |recording| {
        match Session::new(request.clone(), Box::new(RingSink::new(process, request))) {
            Ok(session) => {
                let _ = recording.session.set(session);
                process.register_last(recording);
            }
            Err(refusal) => process.note(true, &format!("nothing was measured: {refusal}")),
        }
    });
}

impl Recording {
    fn settle(&self) {
        let Some(session) = self.session.get() else { return };
        let wanted = self.wanted.load(Acquire);
        let outcome = if wanted { registry::start_for_recorder(session) } else { registry::stop(session) };
        if outcome.is_err_and(|refusal| refusal.kind == RefusalKind::Busy)
            || wanted != self.wanted.load(Acquire)
        {
            self.unsettled.store(true, Release);
        }
    }
}

impl Backend for Recording {
    fn resume(&self) {
        self.wanted.store(true, Release);
        self.settle();
    }

    fn pause(&self) {
        self.wanted.store(false, Release);
        self.settle();
    }

    fn collect(&self, occasion: Occasion) {
        if occasion == Occasion::Tick && self.unsettled.swap(false, Acquire) {
            self.settle();
        }
        let tally = self.session.get().map(|session| session.tally()).unwrap_or_default();
        let is_news = *locked(&self.sent) != tally;
        if is_news
            && with_emitter(|emitter| emitter.emit(Record::Measured(Measured::Tally(&tally)))) == Some(true)
        {
            *locked(&self.sent) = tally;
        }
    }
}
