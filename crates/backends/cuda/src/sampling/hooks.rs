//! What the sampling modes do inside the program's driver calls.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, OnceLock};

use kernscope_collector::locked;
use kernscope_collector::ranges::c_text;
use kernscope_measure::{Dispatch, Loss};

use super::context::{Context, PATIENCE};
use super::findings::Findings;
use super::gate::Closed;
use super::layout::{MODULE_LOADED, MODULE_PROFILED, MODULE_UNLOAD_STARTING};
use super::{BRIEF_WAIT, GATE, STATE, attach, contexts, detach, patched_graphs, sass_device};
use crate::callbacks::unrecorded;
use crate::driver::types::Handle;
use crate::functions::ByCallback;
use crate::launch::{Launch, stream_meant};
use crate::layout::*;
use crate::{Cuda, driver};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Hook {
    /// Its first parameter receives the context.
    CreateContext,
    LaunchKernel,
    LaunchGraph,
    DestroyGraph,
    BeginCapture,
    EndCapture,
    /// Code may go away, and the results that name it with it.
    Unload,
    /// The same, but mostly the context lives on, and the call waits for nothing.
    ReleaseContext,
    /// Its first parameter is the context.
    DestroyContext,
    /// Its first parameter is the device.
    ResetDevice,
    /// Any other that does more than wait. It may load code, which CUPTI then patches.
    Other,
}

fn hook_for(domain: u32, name: &str) -> Option<Hook> {
    Some(match name.strip_prefix("cu").filter(|_| domain == DOMAIN_DRIVER)?.split('_').next()? {
        "CtxCreate" | "DevicePrimaryCtxRetain" => Hook::CreateContext,
        "LaunchKernel" | "LaunchKernelEx" | "LaunchCooperativeKernel" => Hook::LaunchKernel,
        "GraphLaunch" => Hook::LaunchGraph,
        "GraphExecDestroy" => Hook::DestroyGraph,
        "StreamBeginCapture" | "StreamBeginCaptureToGraph" => Hook::BeginCapture,
        "StreamEndCapture" => Hook::EndCapture,
        "ModuleUnload" | "LibraryUnload" => Hook::Unload,
        "DevicePrimaryCtxRelease" => Hook::ReleaseContext,
        "CtxDestroy" => Hook::DestroyContext,
        "DevicePrimaryCtxReset" => Hook::ResetDevice,
        rest if rest.ends_with("Synchronize") || rest.ends_with("Query") => return None,
        _ => Hook::Other,
    })
}

static HOOKS: OnceLock<ByCallback<Hook>> = OnceLock::new();
static IS_FOLLOWING: AtomicBool = AtomicBool::new(false);
static IS_PATCHING: AtomicBool = AtomicBool::new(false);

/// What a call's exit must do.
#[derive(Clone, Copy)]
enum Pending {
    Nothing,
    /// The launch has this number, and its instructions are counted.
    Dispatch(u64),
    /// Its stream was capturing.
    EndCapture,
}

thread_local! {
    static PENDING: Cell<Pending> = const { Cell::new(Pending::Nothing) };
}

/// From now on, and between sessions too: the next must know of an open capture.
pub fn follow_program(cuda: &Cuda) {
    if HOOKS.get().is_none() && HOOKS.set(ByCallback::new(&cuda.cupti, hook_for)).is_ok() {
        IS_FOLLOWING.store(true, SeqCst);
        let resources =
            [CONTEXT_DESTROY_STARTING, MODULE_LOADED, MODULE_UNLOAD_STARTING].map(|id| (DOMAIN_RESOURCE, id));
        for (domain, id) in hooked(|hook| hook != Hook::Other).chain(resources) {
            cuda.cupti.enable_callback(cuda.subscriber, domain, id);
        }
    }
}

fn hooked(is_wanted: fn(Hook) -> bool) -> impl Iterator<Item = (u32, u32)> {
    HOOKS.get().into_iter().flat_map(move |hooks| {
        hooks.ids().filter(move |&(domain, id)| hooks.get(domain, id).is_some_and(|&hook| is_wanted(hook)))
    })
}

/// From now on every call passes the gate, so that no other thread uses CUPTI while it patches code.
pub fn expect_patching(cuda: &Cuda) {
    if !IS_PATCHING.swap(true, SeqCst) {
        for (domain, id) in hooked(|hook| hook == Hook::Other) {
            cuda.cupti.enable_callback(cuda.subscriber, domain, id);
        }
    }
}

pub fn is_patching() -> bool {
    IS_PATCHING.load(Relaxed)
}

/// The process is ending, and its libraries may be gone.
pub fn ignore_program() {
    IS_FOLLOWING.store(false, SeqCst);
}

/// That is the only way to those loaded earlier. And without it, SASS metrics stop in silence after one read.
pub fn see_modules_at_launches(cuda: &Cuda) {
    cuda.cupti.enable_callback(cuda.subscriber, DOMAIN_RESOURCE, MODULE_PROFILED);
}

#[inline]
pub fn is_following() -> bool {
    IS_FOLLOWING.load(Relaxed)
}

/// # Safety
/// `call` is CUPTI's, for this domain and id.
#[inline(never)]
pub unsafe fn on_call(cuda: &'static Cuda, domain: u32, id: u32, call: &CallbackData) {
    if let Some(&hook) =
        HOOKS.get().and_then(|hooks| hooks.get(domain, id)).filter(|_| !call.parameters.is_null())
        && (hook != Hook::Other || is_patching())
    {
        // SAFETY: the caller's promise.
        unrecorded(|| unsafe {
            if call.site == SITE_ENTER { on_enter(cuda, hook, call) } else { on_exit(cuda, hook, call) }
        });
    }
}

/// The session's instruments on a context, which may be put on it now. Call it from outside the gate.
fn context_for(
    cuda: &'static Cuda,
    handle: Handle,
    may_attach: impl FnOnce() -> bool,
) -> Option<Arc<Context>> {
    let state = locked(&STATE);
    let run = state.run.as_ref().filter(|_| handle != 0 && !state.passed_over.contains(&handle))?;
    let known = state.contexts.iter().find(|it| it.handle == handle && Arc::ptr_eq(&it.run, run)).cloned();
    drop(state);
    known.or_else(|| may_attach().then(|| attach(cuda, handle))?).filter(|context| !context.is_retired())
}

/// # Safety
/// As for [`on_call`].
unsafe fn on_enter(cuda: &'static Cuda, hook: Hook, call: &CallbackData) {
    PENDING.set(Pending::Nothing);
    // SAFETY: the caller's promise.
    unsafe {
        let parameter = |index| *call.parameters.add(index) as Handle;
        match hook {
            Hook::CreateContext => {}
            Hook::Other => GATE.enter(),
            Hook::DestroyGraph => patched_graphs::forget(parameter(0)),
            Hook::LaunchKernel => before_launch(
                cuda,
                call,
                Launch::read(call).map_or(0, |it| it.stream),
                c_text(call.symbol_name),
            ),
            Hook::LaunchGraph => before_launch(cuda, call, stream_meant(call, parameter(1)), b""),
            Hook::BeginCapture => {
                context_for(cuda, call.context as Handle, || true);
                GATE.enter();
            }
            Hook::EndCapture if driver::get().is_capturing(stream_meant(call, parameter(0))) => {
                PENDING.set(Pending::EndCapture)
            }
            Hook::EndCapture => {}
            Hook::Unload | Hook::ReleaseContext => {
                let limit = if hook == Hook::Unload { PATIENCE } else { BRIEF_WAIT };
                for context in contexts().iter().filter(|context| context.is_on() && !context.is_retired()) {
                    behind_gate(context, |closed, findings| _ = context.settle(limit, closed, findings));
                    GATE.leave();
                }
                GATE.enter();
            }
            Hook::DestroyContext | Hook::ResetDevice => {
                let is_meant = |ordinal: u16, handle: Handle| match hook {
                    Hook::DestroyContext => handle == parameter(0),
                    _ => u32::from(ordinal) == parameter(0) as u32,
                };
                for context in contexts() {
                    if is_meant(context.measurement.device().key.ordinal, context.handle) {
                        detach(cuda, &context, PATIENCE);
                    }
                }
                sass_device::release(&cuda.cupti, is_meant);
                GATE.enter();
            }
        }
    }
}

/// Leaves the gate, does `work` behind it unless a capture is open, and is the first to enter again.
fn behind_gate(context: &Context, work: impl FnOnce(&Closed, &mut Findings)) {
    GATE.leave();
    let Some(closed) = GATE.close(PATIENCE) else { return GATE.enter() };
    let mut findings = Findings::default();
    work(&closed, &mut findings);
    closed.enter();
    context.deliver(findings);
}

/// Returns inside the gate, with the instruments as this launch needs them. A graph has no `kernel`, and is taken whole.
///
/// # Safety
/// `call` is CUPTI's, and launches on `stream`.
unsafe fn before_launch(cuda: &'static Cuda, call: &CallbackData, stream: Handle, kernel: &[u8]) {
    // SAFETY: the caller's promise.
    let is_captured = || unsafe { driver::get().is_capturing(stream) };
    // A capture may be older than our hooks.
    let context = context_for(cuda, call.context as Handle, || !is_captured());
    GATE.enter();
    let Some(context) = context.filter(|context| context.follows_launches()) else { return };
    let (measurement, plan) = (&context.measurement, context.measurement.plan());
    if GATE.is_capturing() && is_captured() {
        // Its name counts as seen, so that a filter for it is not said to match nothing.
        _ = (!plan.per_launch).then(|| measurement.select(kernel));
        return;
    }
    let is_graph = kernel.is_empty();
    let number = if is_graph && !plan.per_launch { None } else { measurement.select(kernel) };
    let is_selected = number.is_some() || is_graph && !plan.per_launch;
    let wants_on = is_selected || !context.switches();
    if wants_on != context.is_on() {
        behind_gate(&context, |closed, findings| context.switch(wants_on, closed, findings));
    } else if context.counts_are_due() && !GATE.is_capturing() {
        let limit = if plan.counts_each_launch { PATIENCE } else { BRIEF_WAIT * 50 };
        behind_gate(&context, |closed, findings| _ = context.settle(limit, closed, findings));
    }
    if !context.is_on() {
        let loss = if plan.instructions { Loss::InstructionCounts } else { Loss::Dispatches };
        return measurement.lost(loss, is_selected.into());
    }
    if !wants_on && plan.per_launch {
        measurement.note(
            false,
            "launches that were not selected were measured too, while a graph was being captured",
        );
    }
    if plan.instructions {
        context.expect_counts(is_graph);
        // SAFETY: the caller's promise. A graph's launch has the graph first.
        let graph = unsafe { *call.parameters } as Handle;
        if is_graph && !patched_graphs::can_count(context.handle, graph) && is_selected {
            measurement.lost(Loss::InstructionCounts, 1);
            measurement
                .note(true, "CUPTI counts a graph's instructions only in the first window that launches it");
        }
        PENDING.set(number.filter(|_| !is_graph).map_or(Pending::Nothing, Pending::Dispatch));
    }
}

/// # Safety
/// As for [`on_call`].
unsafe fn on_exit(cuda: &'static Cuda, hook: Hook, call: &CallbackData) {
    // SAFETY: the caller's promise. A call that succeeded had valid pointers among its parameters.
    unsafe {
        let succeeded = call.result.as_ref() == Some(&0);
        if hook == Hook::BeginCapture && succeeded {
            GATE.capture_began();
        }
        GATE.leave();
        match PENDING.replace(Pending::Nothing) {
            Pending::Dispatch(number) if succeeded => {
                let context = context_for(cuda, call.context as Handle, || false);
                if let Some((context, launch)) = context.zip(Launch::read(call)) {
                    let dispatch = launch.dispatch(cuda, call, context.measurement.device().key.ordinal);
                    context
                        .measurement
                        .dispatch(&Dispatch { number, kernel: c_text(call.symbol_name), ..dispatch }, &[]);
                }
            }
            // A capture that was invalidated ends with an error.
            Pending::EndCapture
                if !driver::get().is_capturing(stream_meant(call, *call.parameters as Handle)) =>
            {
                GATE.capture_ended()
            }
            _ if hook == Hook::CreateContext && succeeded => {
                context_for(cuda, *(*call.parameters as *const Handle), || true);
            }
            _ => {}
        }
    }
}

#[test]
fn hooks_follow_the_name_whatever_its_suffix() {
    for (name, hook) in [
        ("cuLaunchKernelEx_ptsz", Some(Hook::LaunchKernel)),
        ("cuStreamBeginCapture_v2_ptsz", Some(Hook::BeginCapture)),
        ("cuDevicePrimaryCtxReset_v2", Some(Hook::ResetDevice)),
        ("cuCtxCreate_v4", Some(Hook::CreateContext)),
        ("cuLibraryGetModule", Some(Hook::Other)),
        ("cuStreamSynchronize_ptsz", None),
        ("cuEventQuery", None),
    ] {
        assert_eq!(hook_for(DOMAIN_DRIVER, name), hook, "{name}");
    }
}
