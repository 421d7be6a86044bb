//! Counters for each launch, from CUPTI's range profiler.
//!
//! It is armed at a selected launch and disarmed at the next that is not, so a run of either kind pays
//! for one switch. Values are read in batches, and matched to launches by order.

mod calls;
mod captures;
mod collectives;
mod gate;
mod graphs;
mod hooks;
mod idle;
mod meter;
mod outbox;
mod range_profiler;
pub mod schedule;

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use kernscope_collector::{Occasion, locked};
use kernscope_measure::{Plan, Refusal, RefusalKind, Session, Terms};

use self::captures::Captures;
use self::graphs::Graphs;
use self::hooks::Hook;
use self::meter::{Bench, DEVICE_BUSY, Meter};
use self::schedule::Schedule;
use crate::callbacks::unrecorded;
use crate::cupti::Cupti;
use crate::driver::types::Handle;
use crate::functions::ByCallback;
use crate::layout::{CONTEXT_DESTROY_STARTING, CallbackData, DOMAIN_RESOURCE};
use crate::profiling::devices::MOST_DEVICES;
use crate::sampling::exit;
use crate::{Cuda, driver, sampling};

/// Within the time that the collector gives a last flush.
const FLUSH_PATIENCE: Duration = Duration::from_millis(1500);
const COLLECTIVES: &str = "of collectives (NCCL and the like), which wait for other GPUs and are never measured or \
                           replayed; use --sample-counters for them";

type Turn = gate::Turn<'static, Option<Box<Bench>>>;

/// What a call keeps from its entry to its exit.
enum Held {
    Unmeasured { meter: &'static Meter, _share: gate::Share<'static, Option<Box<Bench>>> },
    Measured { meter: &'static Meter, turn: Turn },
    Graph(Box<graphs::unroll::Unrolling>),
    BeginningCapture,
    EndingCapture,
}

pub(crate) struct Counters {
    hooks: ByCallback<Hook>,
    session: Mutex<Option<Arc<Session>>>,
    /// From a session's start until its profilers are closed, which a capture can delay.
    in_use: AtomicBool,
    meters: [OnceLock<&'static Meter>; MOST_DEVICES],
    captures: Captures,
    graphs: Graphs,
}

pub fn check(cupti: &Cupti, chip: &str, plan: &Plan) -> Result<Terms, Refusal> {
    range_profiler::require(cupti)?;
    if plan.overlap {
        return Err(Refusal::new(RefusalKind::Conflict, "NVIDIA's counters for each launch run kernels one at a time")
            .cure("use --sample-counters, or drop --overlap and leave out the kernels that must overlap with --skip-kernel"));
    }
    let passes = Schedule::whole(cupti, chip, &plan.counters)?.configuration.passes.max(1);
    let caveats = [
        Some("Durations come from gpu__time_duration.sum, which is 1 to 2 us longer than a traced duration."),
        (passes > 1).then_some("A ratio may be made of counters from different passes, and so stray past 100%. Copies that other \
             threads make during a replay are not recorded."),
    ];
    let caveats = caveats.into_iter().flatten().map(String::from).collect();
    Ok(Terms { passes, serialises: true, hides_kernel_activity: true, caveats })
}

/// Follows graphs and captures from now on.
pub(crate) fn watch(cuda: &'static Cuda) -> &'static Counters {
    if let Some(counters) = cuda.counters.get() {
        return counters;
    }
    driver::get();
    let hooks = ByCallback::new(&cuda.cupti, hooks::hook_for);
    let counters = cuda.counters.get_or_init(|| Counters {
        hooks,
        session: Mutex::default(),
        in_use: AtomicBool::new(false),
        meters: [const { OnceLock::new() }; MOST_DEVICES],
        captures: Captures::new(!crate::IN_INJECTION.load(SeqCst)),
        graphs: Graphs::default(),
    });
    for (domain, id) in counters.hooks.ids().chain([(DOMAIN_RESOURCE, CONTEXT_DESTROY_STARTING)]) {
        cuda.cupti.enable_callback(cuda.subscriber, domain, id);
    }
    counters
}

impl Counters {
    pub fn start(&self, session: Arc<Session>) {
        let mut current = locked(&self.session);
        *current = Some(session);
        self.in_use.store(true, SeqCst);
    }

    pub fn stop(&self) {
        let session = locked(&self.session).take();
        self.settle_all(idle::PATIENCE, Meter::settle);
        // A client may stop from an exit handler, when the profiler's context and libraries are gone.
        if !exit::has_begun() {
            self.close_if_unwanted(FLUSH_PATIENCE);
        }
        drop(session);
    }

    pub fn is_closed(&self) -> bool {
        !self.in_use.load(SeqCst)
    }

    fn session(&self) -> Option<Arc<Session>> {
        locked(&self.session).clone()
    }

    fn meters(&self) -> impl Iterator<Item = &'static Meter> {
        self.meters.iter().filter_map(|slot| slot.get().copied())
    }

    /// That of the call's context, which is current.
    fn meter_for(&self, cuda: &Cuda, call: &CallbackData) -> Option<&'static Meter> {
        thread_local! {
            /// By the context's id, which unlike its handle is never used again.
            static LATEST: Cell<Option<(u32, &'static Meter)>> = const { Cell::new(None) };
        }
        if let Some((_, meter)) =
            LATEST.get().filter(|latest| latest.0 == call.context_id && !call.context.is_null())
        {
            return Some(meter);
        }
        let ordinal = driver::get().current_device().ok()?;
        let slot = self.meters.get(usize::from(ordinal))?;
        let meter = *slot.get_or_init(|| Box::leak(Box::new(Meter::new(&cuda.cupti, ordinal))));
        LATEST.set(Some((call.context_id, meter)));
        Some(meter)
    }

    /// The right to measure. The error ends the sentence "no counters for launches".
    fn own(&self, meter: &'static Meter) -> Result<Turn, &'static str> {
        let turn = meter.gate.own(idle::PATIENCE).ok_or(DEVICE_BUSY)?;
        // A capture is counted before it takes the gate, so none begins while this turn lasts.
        match self.captures.any() {
            true => Err("made while another stream captured a graph, which measuring would have broken"),
            false => Ok(turn),
        }
    }

    /// Delivers all results, or counts them lost.
    fn settle_all(&self, patience: Duration, settle: impl Fn(&Meter, &mut Bench)) {
        for meter in self.meters() {
            match meter.gate.visit(patience) {
                Some(mut turn) => unrecorded(|| settle(meter, turn.get_or_insert_default())),
                None => meter.abandon("whose values were held up by a measured kernel that did not end"),
            }
            meter.outbox.deliver_all(FLUSH_PATIENCE);
        }
    }

    /// Frees the hardware, unless a session has started again. True if that was done just now.
    fn close_if_unwanted(&self, patience: Duration) -> bool {
        let close = |meter: &'static Meter| {
            let Some(mut turn) = meter.gate.visit(patience).filter(|_| !self.captures.any()) else {
                return false;
            };
            unrecorded(|| meter.close(turn.get_or_insert_default()));
            true
        };
        if self.is_closed() || self.session().is_some() || !self.meters().all(close) {
            return false;
        }
        let session = locked(&self.session);
        self.in_use.store(session.is_some(), SeqCst);
        session.is_none()
    }

    pub fn collect(&self, cuda: &Cuda, occasion: Occasion) {
        if occasion == Occasion::Final || exit::has_begun() {
            let session = locked(&self.session).take();
            drop(session);
            return self.settle_all(FLUSH_PATIENCE, Meter::settle);
        }
        for meter in self.meters() {
            let patience = if occasion == Occasion::Flush { FLUSH_PATIENCE } else { Duration::ZERO };
            if (occasion == Occasion::Flush || meter.is_due())
                && let Some(mut turn) = meter.gate.visit(patience)
            {
                meter.settle(turn.get_or_insert_default());
            }
            meter.warn_of_stall();
            meter.outbox.deliver();
        }
        if self.close_if_unwanted(Duration::ZERO) && sampling::is_closed() {
            cuda.activity.hide_kernels(cuda, false);
        }
    }

    pub fn on_context_destroyed(&self, context: Handle) {
        unrecorded(|| self.graphs.forget_context(context));
        self.settle_all(Duration::MAX, |meter, bench| {
            bench.idleness.forget(context);
            if bench.context() == Some(context) && !exit::has_begun() {
                meter.close(bench);
            }
        });
    }
}
