//! The report on a whole job. Its serialised form is `kernscope report --json`.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

use kernscope_model::{Ending, Process, ProcessTrace, Trace, Window};
use serde::Serialize;

use crate::selection::Bounds;
use crate::summary::{Details, Totals, summarise};
use crate::tally::Merge;
use crate::{
    Allocations, CallTotals, CopyTotals, DeviceSummary, Health, KernelTotals, MarkTotals, Named, OpenCall,
    Options, Owner, RangeTotals, UnfinishedLaunch,
};

/// Raised when a key is removed or changes its meaning.
const SCHEMA: u32 = 1;
/// Each scan holds its own buffers, so memory would otherwise grow with the size of the machine.
const MAX_PARALLEL_SCANS: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Report {
    pub schema: u32,
    #[serde(flatten)]
    pub health: Health,
    pub processes: Vec<ProcessSummary>,
    pub devices: Vec<DeviceSummary>,
    pub kernels: Vec<Named<KernelTotals>>,
    pub copies: Vec<Named<CopyTotals>>,
    pub calls: Vec<Named<CallTotals>>,
    pub ranges: Vec<Named<RangeTotals>>,
    pub marks: Vec<Named<MarkTotals>>,
    pub allocations: Allocations,
    /// Oldest first, as is `open_calls`.
    pub unfinished: Vec<UnfinishedLaunch>,
    pub open_calls: Vec<OpenCall>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ProcessSummary {
    #[serde(flatten)]
    pub owner: Owner,
    pub command: String,
    pub ending: Ending,
    /// When recording was on; `None` if it was never paused.
    pub windows: Option<Vec<Window>>,
    pub counters: BTreeMap<String, u64>,
}

impl ProcessSummary {
    fn of(process: &Process) -> Self {
        Self {
            owner: Owner::of(process),
            command: process.command.clone(),
            ending: process.ending,
            windows: process.windows.clone(),
            counters: process.counters.clone(),
        }
    }
}

impl Report {
    pub fn of(trace: &Trace, options: &Options) -> Self {
        let all = trace.processes.iter().map(Box::as_ref);
        let selected: Vec<_> = all.filter(|trace| options.selection.includes(trace.process())).collect();
        let processes = || selected.iter().map(|trace| trace.process());
        let (totals, details) = summarise_in_parallel(&selected, options.selection.bounds(trace), options);
        let (mut devices, mut unfinished, mut open_calls, mut damage) = (vec![], vec![], vec![], vec![]);
        for process in details {
            devices.extend(process.devices);
            unfinished.extend(process.unfinished);
            open_calls.extend(process.open_calls);
            damage.push(process.damage);
        }
        unfinished.sort_by_key(|launch| launch.start_ns);
        open_calls.sort_by_key(|call| call.start_ns);
        Self {
            schema: SCHEMA,
            health: Health::of_part(trace, processes().zip(&damage)),
            processes: processes().map(ProcessSummary::of).collect(),
            devices,
            kernels: totals.kernels.ranked(|kernel| kernel.sum_ns),
            copies: totals.copies.ranked(|copy| copy.sum_ns),
            calls: totals.calls.ranked(|call| call.sum_ns),
            ranges: totals.ranges.ranked(|range| (range.device_ns, range.sum_ns)),
            marks: totals.marks.ranked(|mark| mark.count),
            allocations: totals.allocations,
            unfinished,
            open_calls,
        }
    }

    /// Kernels, copies and sets.
    pub fn device_operations(&self) -> u64 {
        self.devices.iter().map(|device| device.kernels + device.memory_ops).sum()
    }
}

/// The details come back in the trace's order. Totals are merged as each process ends, so that a
/// thousand ranks do not hold a thousand copies of every name.
fn summarise_in_parallel(
    processes: &[&dyn ProcessTrace],
    bounds: Bounds,
    options: &Options,
) -> (Totals, Vec<Details>) {
    let next = AtomicUsize::new(0);
    let results = Mutex::new((Totals::default(), BTreeMap::new()));
    let work = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(&process) = processes.get(index) else { break };
            let (totals, details) = summarise(process, bounds, options);
            let mut results = results.lock().unwrap_or_else(PoisonError::into_inner);
            results.0.merge(totals);
            results.1.insert(index, details);
        }
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        for _ in 1..cores.min(MAX_PARALLEL_SCANS).min(processes.len()) {
            // Where no thread can be had, this one does all the work.
            let _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    let (totals, details) = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    (totals, details.into_values().collect())
}
