//! Showing calls and finished commands to ROCTracer clients.

use std::cell::Cell;
use std::sync::Mutex;

use kernscope_collector::record::{DeviceOp, UNKNOWN};
use kernscope_collector::{PerProcess, Process, guard, locked, runtime};
use kernscope_model::CopyKind;
use kernscope_subscribers::launched::naming_kernel;
use kernscope_subscribers::profiler::{Awaited, KernelShape, volume};
use kernscope_subscribers::{domain, timestamp, wants_any};
use kernscope_twins::{Launch, Span, Timeline, TwinCall, opencl};

use crate::cl;
use crate::commands::Work;
use crate::functions::{Action, Function, index};

/// Makes `call` between the entry and the exit of its twin. It gets the client's correlation id, or zero.
///
/// # Safety
/// `arguments` are the program's, for `function`.
pub unsafe fn show(
    function: &Function,
    arguments: &mut [usize],
    call: impl FnOnce(&mut [usize], u64) -> usize,
) -> usize {
    if !wants_any(domain::HIP_API) {
        return call(arguments, 0);
    }
    let result = Cell::new(0);
    let mut shown = guard(|| {
        // SAFETY: the caller's promise.
        let (twin, arguments) = unsafe { opencl::translate(function.name, arguments, result.as_ptr()) }?;
        TwinCall::new(twin, || Some(arguments))
    });
    let Some(Some(shown)) = &mut shown else { return call(arguments, 0) };
    guard(|| shown.enter());
    let returned = call(arguments, shown.correlation());
    result.set(returned);
    let launched = matches!(function.action, Action::Enqueue(Work::Kernel | Work::Task, ..))
        && returned as i32 == cl::SUCCESS;
    // SAFETY: the driver has just accepted the kernel.
    let name = || launched.then(|| unsafe { kernel_name(arguments[1]) }).flatten();
    guard(|| naming_kernel(&name, || shown.exit()));
    returned
}

/// # Safety
/// `kernel` is a live `cl_kernel`.
unsafe fn kernel_name(kernel: usize) -> Option<Vec<u8>> {
    // SAFETY: the caller's promise.
    unsafe { cl::query_text(index::clGetKernelInfo, kernel, cl::KERNEL_FUNCTION_NAME, <[u8]>::to_vec) }
}

/// The one copy of a name. Launches far outnumber kernels, and this spares each an allocation.
fn lasting(name: &[u8]) -> &'static [u8] {
    static NAMES: PerProcess<Mutex<foldhash::HashSet<&'static [u8]>>> = PerProcess::new();
    thread_local! {
        static LAST: Cell<&'static [u8]> = const { Cell::new(&[]) };
    }
    if LAST.get() != name
        && let Some(process) = Process::existing()
    {
        let mut names = locked(NAMES.get(process, |_| {}));
        LAST.set(names.get(name).copied().unwrap_or_else(|| name.to_vec().leak()));
        names.insert(LAST.get());
    }
    LAST.get()
}

/// What a client's record of a command needs, beside the recorder's.
pub struct ClientCommand {
    launch: Launch,
    /// The command had been queued by then.
    queued_by_ns: u64,
    subject: Subject,
    work_items: u64,
    private_bytes: u64,
    _awaited: Option<Awaited>,
    timeline: &'static Mutex<Timeline>,
}

enum Subject {
    /// The program may release the kernel before it has run.
    Kernel(&'static [u8]),
    Memory(CopyKind),
}

impl ClientCommand {
    /// `None` for work that HIP has no record for.
    ///
    /// # Safety
    /// The driver has just accepted `arguments` for this work, on a queue of `device`.
    #[inline(never)]
    pub unsafe fn new(
        launch: Launch,
        work: Work,
        arguments: &[usize],
        device: usize,
        timeline: &'static Mutex<Timeline>,
    ) -> Option<Box<Self>> {
        let queued_by_ns = timestamp();
        let subject = match work {
            Work::Kernel | Work::Task => Subject::Kernel(
                // SAFETY: the caller's promise.
                unsafe {
                    cl::query_text(index::clGetKernelInfo, arguments[1], cl::KERNEL_FUNCTION_NAME, lasting)
                }
                .unwrap_or(b"(unnamed kernel)"),
            ),
            Work::Native => Subject::Kernel(b"(native kernel)"),
            Work::Memory(kind, _) => Subject::Memory(kind),
        };
        let launch = if matches!(subject, Subject::Kernel(_)) { launch.numbered() } else { launch };
        let has_kernel = launch.ticket.is_some() && matches!(work, Work::Kernel | Work::Task);
        // SAFETY: the caller's promise.
        let (work_items, private_bytes) = unsafe {
            let private_bytes = || cl::kernel_memory(arguments[1], device, cl::KERNEL_PRIVATE_MEM_SIZE);
            (work.work_items(arguments), has_kernel.then(private_bytes).flatten().unwrap_or(0))
        };
        let _awaited = launch.ticket.map(|ticket| Awaited::new(ticket.run, 1));
        let command = Self { launch, queued_by_ns, subject, work_items, private_bytes, _awaited, timeline };
        command.work(&DeviceOp::default()).has_twin().then(|| Box::new(command))
    }

    fn work(&self, op: &DeviceOp) -> kernscope_twins::Work<'_> {
        match self.subject {
            Subject::Kernel(name) => {
                let shape = KernelShape {
                    work_items: self.work_items,
                    work_group_items: volume(op.block),
                    shared_bytes: if op.bytes == UNKNOWN { 0 } else { op.bytes },
                    scratch_bytes: self.private_bytes,
                    ..KernelShape::default()
                };
                kernscope_twins::Work::Kernel { name, in_graph: false, shape }
            }
            Subject::Memory(kind) => kernscope_twins::Work::Memory { kind, bytes: op.bytes },
        }
    }

    /// `op` has its times, in the device's nanoseconds.
    #[inline(never)]
    pub fn deliver(&self, op: &DeviceOp) {
        let queue = (op.device.ordinal, op.stream);
        let times = {
            let mut timeline = locked(self.timeline);
            if op.sync_device != 0 {
                timeline.observe(queue.0, op.sync_device, self.launch.at_ns, self.queued_by_ns);
            }
            let span = Span { clock: op.timebase, start: op.start, end: op.end };
            timeline.place_by_bounds(queue, self.launch, span, timestamp)
        };
        self.work(op).deliver(runtime::OPENCL, self.launch, queue, times);
    }
}
