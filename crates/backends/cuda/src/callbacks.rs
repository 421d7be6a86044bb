//! What runs on the program's threads, inside its CUDA calls.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use kernscope_collector::ranges::c_text;
use kernscope_collector::record::{Allocation, CallEnter, NO_NAME, NO_STACK, Record, UNKNOWN};
use kernscope_collector::{emit, guard, launches, with_emitter};
use kernscope_model::CallKind;

use crate::functions::Role;
use crate::layout::*;
use crate::under_way::UnderWay;
use crate::{Cuda, sampling};

/// They stay on while recording is paused: a graph is often captured in the warm-up.
pub const RESOURCE_CALLBACKS: [(u32, u32); 3] = [
    (DOMAIN_RESOURCE, CONTEXT_CREATED),
    (DOMAIN_RESOURCE, GRAPH_NODE_CREATED),
    (DOMAIN_RESOURCE, GRAPH_NODE_CLONED),
];

/// In a call's scratch word: its entry was sent, so its exit must be, even after a pause.
const ENTERED: u64 = u64::from_le_bytes(*b"entered!");

/// One thread-local, since finding one costs a call in a shared library. It has no destructor.
struct Thread {
    in_own_call: Cell<bool>,
    under_way: UnderWay,
}

thread_local! {
    static THREAD: Thread = const { Thread { in_own_call: Cell::new(false), under_way: UnderWay::new() } };
}

/// Runs `work`, whose CUDA calls are ours and not the program's.
pub fn unrecorded<R>(work: impl FnOnce() -> R) -> R {
    let before = THREAD.with(|thread| thread.in_own_call.replace(true));
    let result = work();
    THREAD.with(|thread| thread.in_own_call.set(before));
    result
}

/// CUPTI's ids have 32 bits, which a long job uses up. This gives the 64-bit id nearest the latest.
#[inline]
pub fn widen(correlation: u32) -> u64 {
    static RECENT: AtomicU64 = AtomicU64::new(0);
    let recent = RECENT.load(Relaxed);
    let wide = nearest(recent, correlation);
    // Seldom written, so that threads share the cache line.
    if wide > recent + (1 << 24) {
        RECENT.store(wide, Relaxed);
    }
    wide
}

fn nearest(recent: u64, low_bits: u32) -> u64 {
    recent.checked_add_signed((low_bits.wrapping_sub(recent as u32) as i32).into()).unwrap_or(low_bits.into())
}

pub unsafe extern "C" fn on_callback(_: *mut c_void, domain: u32, id: u32, data: *const c_void) {
    guard(|| {
        let cuda = Cuda::get()?;
        // SAFETY: CUPTI passes the domain's type of data, valid for this call. `THREAD` lasts as long as this thread.
        unsafe {
            let Thread { in_own_call, under_way } = &*THREAD.with(std::ptr::from_ref);
            let is_program = !in_own_call.get();
            if (domain, id) == (DOMAIN_RESOURCE, CONTEXT_CREATED) {
                if cuda.contexts.fetch_add(1, Relaxed) > 0 {
                    cuda.activity.expect_peer_copies(cuda);
                }
            } else if domain == DOMAIN_RESOURCE {
                let resource = data.cast::<ResourceData>().as_ref()?;
                if sampling::is_following() {
                    sampling::on_resource(cuda, id, resource);
                }
                match id {
                    GRAPH_NODE_CREATED | GRAPH_NODE_CLONED if is_program => {
                        crate::clients::launch_starts_no_kernel();
                        on_graph_node(cuda, id, resource.descriptor.as_ref()?)
                    }
                    CONTEXT_DESTROY_STARTING => {
                        cuda.counters.get()?.on_context_destroyed(resource.context as usize)
                    }
                    _ => {}
                }
            } else {
                let (role, call) = (cuda.functions.role(domain, id), data.cast::<CallbackData>().as_ref()?);
                let clients = cuda.clients.get().filter(|_| is_program);
                let counters = cuda.counters.get().filter(|_| is_program);
                let samples = sampling::is_following() && is_program;
                if let Some(role @ (Role::Allocate | Role::AllocatePitched | Role::Free)) = role
                    && kernscope_collector::memory::is_wanted()
                    && is_program
                {
                    crate::memory::on_call(role, call);
                }
                // Before the samplers start, since activity cannot follow them.
                if is_program && matches!(role, Some(Role::ChangeContexts { .. })) {
                    cuda.dormancy.on_context_call(cuda, call.site == SITE_ENTER);
                }
                // A client's callbacks lie outside the recorded call.
                if call.site == SITE_ENTER {
                    if let Some(clients) = clients {
                        clients.on_enter(cuda, domain, id, call);
                    }
                    if let Some(role) = role {
                        on_enter(cuda, role, call, is_program, under_way);
                    }
                    if samples {
                        sampling::on_call(cuda, domain, id, call);
                    }
                    counters?.on_enter(cuda, domain, id, call);
                } else {
                    if samples {
                        sampling::on_call(cuda, domain, id, call);
                    }
                    if let Some(counters) = counters {
                        counters.on_exit(cuda, domain, id, call);
                    }
                    if let Some(role) = role {
                        on_exit(cuda, role, call, under_way);
                    }
                    clients?.on_exit(role, domain, id, call);
                }
            }
        }
        Some(())
    });
}

/// # Safety
/// `call` is CUPTI's, for a function of this role.
#[inline]
unsafe fn on_enter(cuda: &Cuda, role: Role, call: &CallbackData, is_program: bool, under_way: &UnderWay) {
    let wanted = match role {
        _ if !is_program || !cuda.process.recording() => false,
        Role::SwitchRecording(_) | Role::ChangeContexts { is_recorded: false } => false,
        _ if role.causes_work() => under_way.begin_if(|| cuda.process.recording()),
        _ => true,
    };
    // SAFETY: the caller's promise. The symbol is set for launches alone.
    let (function, kernel) = unsafe {
        if let Some(scratch) = call.scratch.as_mut() {
            *scratch = if wanted { ENTERED } else { 0 };
        }
        if !wanted {
            return;
        }
        (c_text(call.function_name), if role == Role::LaunchKernel { c_text(call.symbol_name) } else { &[] })
    };
    if role.causes_work() && !cuda.activity.is_on() {
        cuda.dormancy.wake_for_work(cuda);
    }
    if role == Role::LaunchKernel
        && let Some(watch) = launches::take_watch()
    {
        watch.tell(widen(call.correlation), kernel);
    }
    let (kind, expect) = role.kind_and_expectation();
    with_emitter(|emitter| {
        let function = emitter.name(function);
        let kernel = if kernel.is_empty() { NO_NAME } else { emitter.name(kernel) };
        let (correlation, stack) = (widen(call.correlation), emitter.stack_of(kind));
        emitter.emit(Record::Enter(&CallEnter {
            correlation,
            function,
            kernel,
            kind: kind as u16,
            expect,
            stack,
        }))
    });
}

/// # Safety
/// As for [`on_enter`].
#[inline]
unsafe fn on_exit(cuda: &Cuda, role: Role, call: &CallbackData, under_way: &UnderWay) {
    match role {
        Role::SwitchRecording(recording) => return cuda.process.switch(recording),
        Role::MapForeignMemory => cuda.activity.expect_peer_copies(cuda),
        Role::Plain(CallKind::Wait) => cuda.torch_profiler.look(cuda.process),
        _ => {}
    }
    // SAFETY: the caller's promise.
    unsafe {
        if call.scratch.as_ref() != Some(&ENTERED) {
            return;
        }
        if role.causes_work() {
            under_way.end();
        }
        // The two runtime functions that give a string, and the one that gives a struct, have no status.
        let has_status = role != Role::Plain(CallKind::Other) || returns_status(c_text(call.function_name));
        let error = if has_status { call.result.as_ref().copied().unwrap_or(0) } else { 0 };
        let allocation = if error == 0 { allocation(role, call) } else { None };
        emit(Record::Exit { correlation: widen(call.correlation), error, allocation });
    }
}

/// # Safety
/// As for [`on_enter`], and the call has succeeded.
#[inline]
pub unsafe fn allocation(role: Role, call: &CallbackData) -> Option<Allocation> {
    // SAFETY: the caller's promise. A call that succeeded had valid pointers among its parameters.
    unsafe {
        let parameter = |index| *call.parameters.add(index);
        let result = |index| (parameter(index) as *const u64).as_ref().copied().unwrap_or(0);
        match role {
            _ if call.parameters.is_null() => None,
            Role::Allocate => Some(Allocation { address: result(0), bytes: parameter(1) }),
            Role::AllocatePitched => {
                Some(Allocation { address: result(0), bytes: result(1).saturating_mul(parameter(3)) })
            }
            Role::Free => Some(Allocation { address: parameter(0), bytes: UNKNOWN }),
            _ => None,
        }
    }
}

fn returns_status(function: &[u8]) -> bool {
    !function.starts_with(b"cudaGetError") && !function.starts_with(b"cudaCreateChannelDesc")
}

/// # Safety
/// `data` is CUPTI's, for this callback.
unsafe fn on_graph_node(cuda: &Cuda, id: u32, data: &GraphData) {
    let node_id = |node: *mut c_void| match node.is_null() {
        true => 0,
        // SAFETY: the nodes live as long as the callback.
        false => unsafe { cuda.cupti.graph_node_id(node) },
    };
    let original = if id == GRAPH_NODE_CLONED { node_id(data.original_node) } else { 0 };
    let node = node_id(data.node);
    with_emitter(|emitter| {
        let stack = if original == 0 { emitter.stack() } else { NO_STACK };
        emitter.emit(Record::GraphNode { node, original, stack })
    });
}

#[test]
fn correlation_ids_carry_on_past_32_bits() {
    assert_eq!(nearest(0, 7), 7);
    assert_eq!(nearest(0, u32::MAX - 1), u64::from(u32::MAX - 1));
    assert_eq!(nearest(u64::from(u32::MAX - 9), 5), (1 << 32) + 5);
    assert_eq!(nearest((1 << 32) + 5, u32::MAX - 9), u64::from(u32::MAX - 9));
}
