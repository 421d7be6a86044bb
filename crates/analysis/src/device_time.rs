//! How busy one device was.

use kernscope_model::{Interval, KernelRole, Process};
use serde::Serialize;

use crate::tally::Merge;
use crate::{IdleParts, Owner, wire};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DeviceSummary {
    #[serde(flatten)]
    pub owner: Owner,
    pub device: u32,
    pub name: Option<String>,
    pub kernels: u64,
    pub memory_ops: u64,
    pub kernel_sum_ns: u64,
    /// From the first start to the last end, less the gaps in which recording was paused.
    pub span_ns: u64,
    pub busy_ns: u64,
    pub compute_ns: u64,
    pub comm_ns: u64,
    pub overlap_ns: u64,
    /// Communication with no compute beside it, and memory operations with no kernel beside them.
    pub exposed_comm_ns: u64,
    pub exposed_memory_ns: u64,
    pub idle_ns: u64,
    pub idle: IdleParts,
}

wire!(DeviceSummary {
    owner,
    device,
    name,
    kernels,
    memory_ops,
    kernel_sum_ns,
    span_ns,
    busy_ns,
    compute_ns,
    comm_ns,
    overlap_ns,
    exposed_comm_ns,
    exposed_memory_ns,
    idle_ns,
    idle
});

/// The length of the union of intervals that arrive in order of start.
///
/// Nothing later can start before the newest interval, so the furthest end is all there is to remember.
#[derive(Default)]
struct Union {
    length: u64,
    end: Option<i64>,
}

impl Union {
    /// Gives what it added.
    #[inline]
    fn add(&mut self, time: Interval) -> u64 {
        let uncovered = Interval::new(self.end.map_or(time.start, |end| end.max(time.start)), time.end);
        self.length.merge(uncovered.duration());
        self.end = Some(uncovered.end);
        uncovered.duration()
    }
}

/// What one operation added to its device's time.
#[derive(Clone, Copy)]
pub(crate) struct Occupation {
    /// The idle time before it; it may be empty.
    pub gap: Interval,
    pub busy_ns: u64,
    pub communicates: bool,
}

#[derive(Default)]
pub(crate) struct DeviceTime {
    kernels: u64,
    memory_ops: u64,
    kernel_sum_ns: u64,
    idle_ns: u64,
    /// Up to here, the device's time is not the selection's.
    unselected_until: Option<i64>,
    any_work: Union,
    any_kernel: Union,
    compute: Union,
    communication: Union,
    compute_or_communication: Union,
}

impl DeviceTime {
    #[inline]
    pub fn add_kernel(&mut self, time: Interval, role: KernelRole, process: &Process) -> Occupation {
        self.kernels += 1;
        self.kernel_sum_ns.merge(time.duration());
        self.any_kernel.add(time);
        let communicates = role == KernelRole::Communication;
        if role != KernelRole::Other {
            self.compute_or_communication.add(time);
            if communicates { &mut self.communication } else { &mut self.compute }.add(time);
        }
        Occupation { communicates, ..self.add_work(time, process) }
    }

    pub fn add_memory_op(&mut self, time: Interval, process: &Process) -> Occupation {
        self.memory_ops += 1;
        self.add_work(time, process)
    }

    #[inline]
    pub fn skip_until(&mut self, time: Option<i64>) {
        self.unselected_until = self.unselected_until.max(time);
    }

    #[inline]
    fn add_work(&mut self, time: Interval, process: &Process) -> Occupation {
        let free_since = self.any_work.end.and(self.any_work.end.max(self.unselected_until));
        let mut gap = Interval::new(free_since.unwrap_or(time.start).min(time.start), time.start);
        if !recorded_throughout(gap, process) {
            gap.start = gap.end;
        }
        self.idle_ns.merge(gap.duration());
        Occupation { gap, busy_ns: self.any_work.add(time), communicates: false }
    }

    /// `None` if none of its work was selected.
    pub fn summary(&self, device: u32, idle: Option<IdleParts>, process: &Process) -> Option<DeviceSummary> {
        let exposed_comm_ns = self.compute_or_communication.length.saturating_sub(self.compute.length);
        self.any_work.end.map(|_| DeviceSummary {
            owner: Owner::of(process),
            device,
            name: process.devices.get(&device).cloned(),
            kernels: self.kernels,
            memory_ops: self.memory_ops,
            kernel_sum_ns: self.kernel_sum_ns,
            span_ns: self.any_work.length.saturating_add(self.idle_ns),
            busy_ns: self.any_work.length,
            compute_ns: self.compute.length,
            comm_ns: self.communication.length,
            overlap_ns: self.communication.length.saturating_sub(exposed_comm_ns),
            exposed_comm_ns,
            exposed_memory_ns: self.any_work.length.saturating_sub(self.any_kernel.length),
            idle_ns: self.idle_ns,
            idle: idle.unwrap_or(IdleParts { unknown_ns: self.idle_ns, ..IdleParts::default() }),
        })
    }
}

/// A gap that touches a pause may have been full of unrecorded work, so none of it is known to be idle.
fn recorded_throughout(gap: Interval, process: &Process) -> bool {
    let Some(windows) = &process.windows else { return true };
    let window = process.window_at(gap.start);
    window > 0
        && window == process.window_at(gap.end)
        && windows[window - 1].end_ns.is_none_or(|end| gap.end <= end)
}
