//! The pass over one process's events.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use kernscope_model::{Damage, Event, Names, Process, ProcessTrace, RangeKind};
use regex::Regex;

use crate::allocations::AllocationCounter;
use crate::device_time::DeviceTime;
use crate::ranges::RangePaths;
use crate::selection::{Bounds, Sieve, Verdict};
use crate::tally::{Memo, Merge, Tally};
use crate::{
    Allocations, CallTotals, CopyTotals, DeviceSummary, KernelTotals, MarkTotals, OpenCall, Options,
    RangeTotals, UnfinishedLaunch,
};

/// What is added up over all processes.
#[derive(Default)]
pub(crate) struct Totals {
    pub kernels: Tally<KernelTotals>,
    pub copies: Tally<CopyTotals>,
    pub calls: Tally<CallTotals>,
    pub ranges: Tally<RangeTotals>,
    pub marks: Tally<MarkTotals>,
    pub allocations: Allocations,
}

impl Merge for Totals {
    fn merge(&mut self, other: Self) {
        self.kernels.merge(other.kernels);
        self.copies.merge(other.copies);
        self.calls.merge(other.calls);
        self.ranges.merge(other.ranges);
        self.marks.merge(other.marks);
        self.allocations.merge(other.allocations);
    }
}

/// What is listed for each process.
#[derive(Default)]
pub(crate) struct Details {
    pub devices: Vec<DeviceSummary>,
    pub unfinished: Vec<UnfinishedLaunch>,
    pub open_calls: Vec<OpenCall>,
    pub damage: Vec<Damage>,
}

pub(crate) fn summarise(trace: &dyn ProcessTrace, bounds: Bounds, options: &Options) -> (Totals, Details) {
    let process = trace.process();
    let mut pass = Pass::default();
    let mut sieve = Sieve::new(bounds, options.selection.range.as_ref());
    let damage = trace.scan(options.tables, &mut |event, names| {
        match sieve.judge(event, names) {
            Verdict::Inside => pass.add(event, names, process, &options.communication),
            Verdict::Outside => {}
            Verdict::PastTheEnd => return ControlFlow::Break(()),
        }
        ControlFlow::Continue(())
    });
    let devices = pass.devices.iter().map(|(&device, time)| time.summary(device, process)).collect();
    (pass.totals, Details { devices, damage, ..pass.details })
}

#[derive(Default)]
struct Pass {
    totals: Totals,
    details: Details,
    devices: BTreeMap<u32, DeviceTime>,
    communicates: Memo<bool>,
    range_paths: RangePaths,
    allocations: AllocationCounter,
}

impl Pass {
    fn add(&mut self, event: &Event, names: &Names, process: &Process, communication: &Regex) {
        let Self { totals, details, .. } = self;
        match event {
            Event::Kernel(kernel) => {
                totals.kernels.add(kernel.name, names, kernel.into());
                let classify = || communication.is_match(&names[kernel.name]);
                let communicates = *self.communicates.get_or_insert_with(kernel.name, classify);
                let device = self.devices.entry(kernel.placement.device).or_default();
                device.add_kernel(kernel.time, communicates, process);
            }
            Event::MemoryOp(op) => {
                let row = totals.copies.row(op.kind.name());
                totals.copies[row].merge(op.into());
                self.devices.entry(op.placement.device).or_default().add_memory_op(op.time, process);
            }
            Event::Call(call) => {
                totals.calls.add(call.name, names, call.into());
                self.allocations.add(&mut totals.allocations, call);
                if call.open {
                    details.open_calls.push(OpenCall::new(call, process, names));
                }
            }
            Event::Range(mark) if mark.kind == RangeKind::Mark => {
                totals.marks.add(mark.name, names, MarkTotals { count: 1 });
            }
            Event::Range(range) if matches!(range.kind, RangeKind::Operator | RangeKind::Frame) => {}
            Event::Range(range) => {
                let one = RangeTotals { count: 1, sum_ns: range.time.duration(), device_ns: 0 };
                totals.ranges.add(range.name, names, one);
            }
            Event::Unfinished(launch) => {
                let launch = UnfinishedLaunch::new(launch, details.unfinished.first(), process, names);
                details.unfinished.push(launch);
            }
        }
        if let Some(work) = event.placement() {
            self.range_paths.charge(&mut totals.ranges, work, event.time().duration(), names);
        }
    }
}
