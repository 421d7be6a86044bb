//! PC sampling, periodic counters, instruction counts and code objects, for a session.
//!
//! ```text
//! the program's calls ─► hooks ─► Context ─► pc, sass, periodic ─► Findings ─► Measurement
//! the helper thread ───► collect ───┘
//! ```
//!
//! Whatever waits for the GPU does so behind the closed [`gate::Gate`], and for a bounded time.

mod context;
mod cubins;
pub(crate) mod exit;
mod findings;
mod gate;
mod hooks;
mod idle;
pub mod layout;
mod patched_graphs;
mod pc;
mod periodic;
pub(crate) mod pm_device;
mod resources;
mod sass;
mod sass_device;

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use kernscope_collector::{Occasion, locked};
use kernscope_measure::{Device, Measurement, Modes, Plan, Refusal, RefusalKind, Session, Terms};

use self::context::{Context, PATIENCE};
use self::cubins::Cubins;
use self::findings::Findings;
use self::gate::{Closed, Gate};
pub(crate) use self::hooks::{follow_program, is_following, on_call};
use self::layout::{PcEnable, PmEnable, SassEnable};
pub(crate) use self::resources::on_resource;
use crate::callbacks::unrecorded;
use crate::cupti::Cupti;
use crate::profiling::devices;
use crate::waiting::wait_until;
use crate::{Cuda, IN_INJECTION, driver};

/// How long the helper thread waits for the GPU when the process may be about to end.
const LAST_WAIT: Duration = Duration::from_secs(1);
/// How long it waits at other times.
const BRIEF_WAIT: Duration = Duration::from_millis(5);
/// For a program that has stopped launching. On a shared GPU, even an idle context needs a time slice to say so.
const QUIET_WAIT: Duration = Duration::from_millis(50);

static GATE: Gate = Gate::new();
static STATE: Mutex<State> = Mutex::new(State { run: None, contexts: Vec::new(), passed_over: Vec::new() });

/// A session, from one start to its stop.
pub(crate) struct Run {
    session: Arc<Session>,
    cubins: Cubins,
}

struct State {
    run: Option<Arc<Run>>,
    /// At most one for each device, which is all that CUPTI can sample. Some may be retired.
    contexts: Vec<Arc<Context>>,
    /// Contexts that this run leaves alone.
    passed_over: Vec<usize>,
}

/// As `vec!`, without aborting the program when memory is short.
fn filled<T: Clone>(length: usize, value: T) -> Result<Vec<T>, Refusal> {
    let mut items = Vec::new();
    items.try_reserve_exact(length).map_err(|_| Refusal::new(RefusalKind::Failed, "memory ran out"))?;
    items.resize(length, value);
    Ok(items)
}

fn contexts() -> Vec<Arc<Context>> {
    locked(&STATE).contexts.clone()
}

pub(crate) fn serves(modes: Modes) -> bool {
    modes.pc_sampling || modes.periodic_counters || modes.instructions || modes.code_objects
}

/// Adds what these modes do to the program to `terms`.
pub(crate) fn check(cupti: &Cupti, device: &Device, plan: &Plan, terms: &mut Terms) -> Result<(), Refusal> {
    let mut caveat = |text: &str| terms.caveats.push(text.into());
    let is_periodic = !plan.periodic_counters.is_empty();
    if is_periodic {
        cupti.require::<PmEnable>()?;
        if plan.interval < periodic::SHORTEST_INTERVAL {
            let cure = format!("choose at least {:?}", periodic::SHORTEST_INTERVAL);
            let reason =
                format!("an interval of {:?} gives samples faster than they can be read", plan.interval);
            return Err(Refusal::new(RefusalKind::Invalid, reason).cure(cure));
        }
        caveat("Sampled counters are the whole GPU's, with any other process's work.");
    }
    if plan.pc_sampling {
        cupti.require::<PcEnable>()?;
        caveat(
            "PC samples name a function, not a launch or a time; to sample one range, record with --range.",
        );
    }
    if plan.instructions {
        cupti.require::<SassEnable>()?;
        sass::metric_ids(cupti, device)?;
        caveat(
            "Counted kernels run patched code, several times slower, and copies meanwhile have only their calls.",
        );
        if plan.pc_sampling || is_periodic {
            caveat("The samples are of that patched code.");
        }
    }
    if (plan.pc_sampling || plan.instructions) && plan.per_launch {
        if plan.overlap {
            let reason = "choosing launches by more than their name takes a wait for the GPU around them";
            return Err(Refusal::new(RefusalKind::Conflict, reason)
                .cure("choose by --kernel alone, or drop --overlap"));
        }
        caveat("The program waited for the GPU wherever selected and unselected launches meet.");
    }
    Ok(())
}

pub(crate) fn start(cuda: &'static Cuda, session: &Arc<Session>) {
    if !serves(session.modes()) {
        return;
    }
    let run = Arc::new(Run { session: session.clone(), cubins: Cubins::default() });
    let mut state = locked(&STATE);
    state.passed_over.clear();
    state.run = Some(run);
    drop(state);
    follow_program(cuda);
    if session.modes().instructions {
        hooks::expect_patching(cuda);
    }
    let is_late = !IN_INJECTION.load(SeqCst);
    if is_late || session.modes().instructions {
        hooks::see_modules_at_launches(cuda);
    }
    // Periodic counters must not wait for a launch. The other modes lose nothing by that.
    if is_late && session.modes().periodic_counters {
        unrecorded(|| idle::for_each_primary_context(|handle| drop(attach(cuda, handle))));
    }
}

pub(crate) fn stop(cuda: &Cuda) {
    if locked(&STATE).run.is_some() {
        end_run(cuda, PATIENCE);
        // The helper thread may be in the middle of a delivery.
        cuda.process.flush();
    }
}

/// Runs `work`, a call to CUPTI, while no thread can be patching code. Unless it is urgent, it may be left out.
pub(crate) fn apart_from_patching(is_urgent: bool, work: impl FnOnce()) {
    if !hooks::is_patching() {
        return work();
    }
    let closed = GATE.close(if is_urgent { LAST_WAIT / 4 } else { BRIEF_WAIT });
    if is_urgent || closed.is_some() {
        work();
    }
}

/// Whether no instrument is left on any context.
pub(crate) fn is_closed() -> bool {
    locked(&STATE).contexts.is_empty()
}

fn end_run(cuda: &Cuda, limit: Duration) {
    locked(&STATE).run = None;
    for context in contexts().iter().filter(|context| !context.is_retired()) {
        detach(cuda, context, limit);
    }
}

/// The session's measurement on the device of the current context.
fn measurement_here(cuda: &Cuda, run: &Run) -> Option<Arc<Measurement>> {
    let device = devices::device(&cuda.cupti, driver::get().current_device().ok()?);
    run.session.on(device.inspect_err(|failure| run.session.note(true, &failure.to_string())).ok()?)
}

/// The context's instruments, which are put on it now if it is new. Call it from outside the gate.
fn attach(cuda: &'static Cuda, handle: usize) -> Option<Arc<Context>> {
    let run = locked(&STATE).run.clone()?;
    let pass_over = || {
        locked(&STATE).passed_over.push(handle);
        None
    };
    let measurement = idle::in_context(handle, || measurement_here(cuda, &run));
    let needs_instruments =
        |plan: &Plan| plan.pc_sampling || plan.instructions || !plan.periodic_counters.is_empty();
    let Some(measurement) = measurement.filter(|it| needs_instruments(it.plan())) else { return pass_over() };
    let Some(closed) = GATE.close(PATIENCE) else {
        measurement.note(true, "measuring began late on a GPU, because a graph was being captured");
        return None;
    };

    let mut findings = Findings::default();
    let on_device = |it: &Arc<Context>| it.measurement.device().key == measurement.device().key;
    if let Some(other) = contexts().into_iter().find(on_device) {
        let is_this_run = Arc::ptr_eq(&other.run, &run);
        if is_this_run && other.handle == handle {
            return Some(other);
        }
        if is_this_run && !other.is_retired()
            || !remove_when_idle(&other, PATIENCE, &closed, &mut Findings::default())
        {
            drop(closed);
            if other.follows_launches() {
                measurement
                    .note(true, "CUPTI measures one context of a GPU at a time, so another was not measured");
            }
            return pass_over();
        }
    }
    let context = Arc::new(Context::new(handle, run.clone(), measurement));
    context.open(cuda, &closed, &mut findings);
    let mut state = locked(&STATE);
    if !state.run.as_ref().is_some_and(|current| Arc::ptr_eq(current, &run)) {
        context.retire();
    }
    state.contexts.push(context.clone());
    drop((state, closed));
    context.deliver(findings);
    Some(context)
}

fn forget(context: &Context) {
    locked(&STATE).contexts.retain(|other| !std::ptr::eq(&**other, context));
}

fn remove_when_idle(context: &Context, limit: Duration, closed: &Closed, findings: &mut Findings) -> bool {
    context.finish_periodic(findings);
    let is_removed = idle::await_idle(closed, context.handle, limit) && context.close(findings);
    if is_removed {
        forget(context);
    }
    is_removed
}

/// Delivers all that can be had within `limit`. If the instruments cannot come off yet, the helper thread goes on trying.
fn detach(cuda: &Cuda, context: &Context, limit: Duration) {
    let mut findings = Findings::default();
    unrecorded(|| {
        wait_until(limit.min(LAST_WAIT), || !GATE.is_capturing());
        let closed = GATE.close(limit);
        if !closed.is_some_and(|closed| remove_when_idle(context, limit, &closed, &mut findings)) {
            context.finish_periodic(&mut findings);
            context.read_samples(cuda, true, &mut findings);
            context.give_up(&mut findings);
        }
    });
    context.retire();
    context.deliver(findings);
}

/// Runs on the helper thread.
pub(crate) fn collect(cuda: &Cuda, occasion: Occasion) {
    if occasion == Occasion::Final {
        end_run(cuda, LAST_WAIT);
        return hooks::ignore_program();
    }
    for context in contexts() {
        let mut findings = Findings::default();
        if context.is_retired() {
            if context.is_time_to_retry()
                && let Some(closed) = GATE.close(BRIEF_WAIT)
                && remove_when_idle(&context, BRIEF_WAIT, &closed, &mut findings)
            {
                let mut state = locked(&STATE);
                // Its instruments failed, and would again.
                if state.run.as_ref().is_some_and(|run| Arc::ptr_eq(run, &context.run)) {
                    state.passed_over.push(context.handle);
                }
            }
            continue;
        }
        if exit::has_begun() {
            context.finish_periodic(&mut findings);
        }
        let is_urgent = occasion == Occasion::Flush;
        if context.is_on()
            && (is_urgent || context.counts_are_due() && context.is_quiet())
            && let Some(closed) = GATE.close(BRIEF_WAIT)
        {
            context.settle(if is_urgent { LAST_WAIT / 2 } else { QUIET_WAIT }, &closed, &mut findings);
        }
        context.read_samples(cuda, is_urgent, &mut findings);
        context.deliver(findings);
    }
}
