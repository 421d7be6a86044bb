//! The tool's subscriptions, and its callbacks.

use std::cell::Cell;
use std::ffi::c_void;

use kernscope_subscribers::ids::{device_op, phase};
use kernscope_subscribers::{ActivityRecord, domain};
use kernscope_tracer_calls::guard;

use crate::event::Event;
use crate::outbox::Outbox;
use crate::roctracer::{self, Pool, Properties, check, now};
use crate::settings::Calls;
use crate::{TOOL, Tool, threads};

const PC_SAMPLE: u32 = 3;
/// HSA's calls nest inside HIP's, and both inside callbacks that they run, but never this deep.
const MOST_OPEN_CALLS: usize = 32;

thread_local! {
    static POSTING: Cell<bool> = const { Cell::new(false) };
    /// Correlation ids and times of entry. `phase_data` would do, but its place depends on HIP's version.
    static OPEN_CALLS: [Cell<(u64, u64)>; MOST_OPEN_CALLS] = const { [const { Cell::new((0, 0)) }; MOST_OPEN_CALLS] };
}

pub fn open_pool(buffer_size: usize) -> Result<Pool, String> {
    let properties =
        Properties { mode: 0, buffer_size, allocator: [0; 2], deliver: on_records, deliver_argument: 0 };
    let mut pool = Pool(0);
    check(roctracer::roctracer_open_pool_expl(&properties, &mut pool))
        .map_err(|reason| format!("{reason}. Set ROCTRACER_BUFFER_SIZE below {buffer_size}"))?;
    Ok(pool)
}

pub fn enable(tool: &Tool) -> Result<(), String> {
    let selection = &tool.settings.selection;
    if selection.ranges {
        check(roctracer::roctracer_enable_domain_callback(domain::ROCTX, on_annotation, 0))?;
    }
    for (domain, calls) in [(domain::HIP_API, &selection.hip_calls), (domain::HSA_API, &selection.hsa_calls)]
    {
        match calls {
            Calls::None => {}
            Calls::All => check(roctracer::roctracer_enable_domain_callback(domain, on_call, 0))?,
            Calls::Only(ops) => {
                for &op in ops {
                    check(roctracer::roctracer_enable_op_callback(domain, op, on_call, 0))?;
                }
            }
        }
    }
    let Some(pool) = tool.pool else { return Ok(()) };
    if selection.hip_work {
        check(roctracer::roctracer_enable_domain_activity_expl(domain::HIP_OPS, pool))?;
    }
    for (op, wanted) in [(device_op::COPY, selection.hsa_copies), (PC_SAMPLE, selection.pc_samples)] {
        if wanted {
            check(roctracer::roctracer_enable_op_activity_expl(domain::HSA_OPS, op, pool))?;
        }
    }
    Ok(())
}

/// Keeps `errno` as the program left it.
fn post(event: impl FnOnce() -> Event) {
    let Some(tool) = TOOL.get().filter(|_| !POSTING.replace(true)) else { return };
    // SAFETY: every thread has an `errno`.
    unsafe {
        let errno = *libc::__errno_location();
        guard(|| Outbox::of(tool).push(event()));
        *libc::__errno_location() = errno;
    }
    POSTING.set(false);
}

/// True in a signal handler that has interrupted the tool, whose locks this thread may then hold.
pub fn is_interrupted() -> bool {
    POSTING.get()
}

unsafe extern "C" fn on_annotation(domain: u32, op: u32, data: *const u8, _: *mut c_void) {
    if !threads::is_untraced() {
        let (time, origin) = (now(), threads::origin());
        let record =
            ActivityRecord { domain, op, begin_ns: time, end_ns: time, origin, ..Default::default() };
        // SAFETY: ROCTracer passes this domain's data.
        post(|| unsafe { Event::annotation(record, data) });
    }
}

unsafe extern "C" fn on_call(domain: u32, op: u32, data: *const u8, _: *mut c_void) {
    if threads::is_untraced() {
        return;
    }
    // SAFETY: the data of both APIs starts with these.
    let (correlation, phase) = unsafe { (data.cast::<u64>().read(), data.add(8).cast::<u32>().read()) };
    if phase == phase::ENTER {
        // A free slot has id 0. Failing that, the oldest call is one that a `longjmp` has abandoned.
        OPEN_CALLS.with(|calls| {
            calls.iter().min_by_key(|call| call.get().0).map(|call| call.set((correlation, now())))
        });
        return;
    }
    let end_ns = now();
    let entry =
        OPEN_CALLS.with(|calls| calls.iter().find(|call| call.get().0 == correlation).map(Cell::take));
    let Some((_, begin_ns)) = entry else { return };
    let origin = threads::origin();
    let record = ActivityRecord { domain, op, correlation, begin_ns, end_ns, origin, ..Default::default() };
    let core = TOOL.get().and_then(|tool| tool.core);
    // SAFETY: ROCTracer passes this domain's data.
    post(|| unsafe { Event::call(record, data, core) });
}

unsafe extern "C" fn on_records(begin: *const ActivityRecord, end: *const ActivityRecord, _: *mut c_void) {
    // SAFETY: ROCTracer passes an array of records, with the names of their kernels.
    post(|| unsafe { Event::activity(std::slice::from_raw_parts(begin, end.offset_from_unsigned(begin))) });
}
