//! How busy one device was.

use kernscope_model::{Interval, Process};
use serde::Serialize;

use crate::Owner;
use crate::tally::Merge;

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
}

/// The length of the union of intervals that arrive in order of start.
///
/// Nothing later can start before the newest interval, so the furthest end is all there is to remember.
#[derive(Default)]
struct Union {
    length: u64,
    end: Option<i64>,
}

impl Union {
    fn add(&mut self, time: Interval) {
        let uncovered = Interval::new(self.end.map_or(time.start, |end| end.max(time.start)), time.end);
        self.length.merge(uncovered.duration());
        self.end = Some(uncovered.end);
    }
}

#[derive(Default)]
pub(crate) struct DeviceTime {
    kernels: u64,
    memory_ops: u64,
    kernel_sum_ns: u64,
    idle_ns: u64,
    any_work: Union,
    any_kernel: Union,
    compute: Union,
    communication: Union,
}

impl DeviceTime {
    pub fn add_kernel(&mut self, time: Interval, communicates: bool, process: &Process) {
        self.kernels += 1;
        self.kernel_sum_ns.merge(time.duration());
        self.any_kernel.add(time);
        if communicates { &mut self.communication } else { &mut self.compute }.add(time);
        self.add_work(time, process);
    }

    pub fn add_memory_op(&mut self, time: Interval, process: &Process) {
        self.memory_ops += 1;
        self.add_work(time, process);
    }

    fn add_work(&mut self, time: Interval, process: &Process) {
        let gap = Interval::new(self.any_work.end.unwrap_or(time.start), time.start);
        if recorded_throughout(gap, process) {
            self.idle_ns.merge(gap.duration());
        }
        self.any_work.add(time);
    }

    pub fn summary(&self, device: u32, process: &Process) -> DeviceSummary {
        let only_communicating = self.any_kernel.length.saturating_sub(self.compute.length);
        DeviceSummary {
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
            overlap_ns: self.communication.length.saturating_sub(only_communicating),
        }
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
