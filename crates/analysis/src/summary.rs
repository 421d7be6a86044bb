//! The pass over one process's events.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use kernscope_model::{
    CallKind, Damage, Dispatch, Event, Names, Placement, Process, ProcessTrace, RangeKind, Table,
};

use crate::allocations::AllocationCounter;
use crate::code::Code;
use crate::collectives::CollectiveLog;
use crate::device_time::DeviceTime;
use crate::explainer::{Causes, Explained, Explainer};
use crate::measured::{Counts, Gatherer, Values};
use crate::memory::MemoryLedger;
use crate::options::Roles;
use crate::ranges::RangePaths;
use crate::read_ahead;
use crate::selection::{Bounds, Sieve, Verdict};
use crate::steps::StepGroups;
use crate::tally::{Merge, Tally};
use crate::unfinished::QueueProgress;
use crate::whole_run::Earlier;
use crate::{
    Allocations, CallTotals, CopyTotals, DeviceSummary, KernelTotals, MarkTotals, MemoryUse, OpenCall,
    Options, RangeTotals, UnfinishedLaunch, wire,
};

const PROGRESS_EVENTS: u64 = 1 << 14;

/// What is added up over all processes.
#[derive(Default)]
pub(crate) struct Totals {
    pub kernels: Tally<KernelTotals>,
    pub copies: Tally<CopyTotals>,
    pub calls: Tally<CallTotals>,
    pub ranges: Tally<RangeTotals>,
    pub marks: Tally<MarkTotals>,
    pub allocations: Allocations,
    pub causes: Causes,
    pub counts: Counts,
    pub earlier: Earlier,
}

wire!(Totals { kernels, copies, calls, ranges, marks, allocations, causes, counts, earlier });

impl Merge for Totals {
    fn merge(&mut self, other: Self) {
        self.kernels.merge(other.kernels);
        self.copies.merge(other.copies);
        self.calls.merge(other.calls);
        self.ranges.merge(other.ranges);
        self.marks.merge(other.marks);
        self.allocations.merge(other.allocations);
        self.causes.merge(other.causes);
        self.counts.merge(other.counts);
        self.earlier.merge(other.earlier);
    }
}

/// What is listed for each process.
#[derive(Default)]
pub(crate) struct Details {
    pub start_ns: Option<i64>,
    pub devices: Vec<(DeviceSummary, CollectiveLog)>,
    pub steps: StepGroups,
    pub unfinished: Vec<UnfinishedLaunch>,
    pub open_calls: Vec<OpenCall>,
    pub values: Values,
    pub memory: Vec<MemoryUse>,
    pub damage: Vec<Damage>,
}

wire!(Details { start_ns, devices, steps, unfinished, open_calls, values, memory, damage });

/// What the passes over all processes have in common.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub options: &'a Options,
    pub bounds: Bounds,
    pub processes: usize,
    pub cores: usize,
}

pub(crate) fn summarise(trace: &dyn ProcessTrace, job: Job) -> (Totals, Details) {
    let code = Code::read(trace, job.options.user_code.as_ref());
    let mut pass = Pass::new(trace.process(), &code, job);
    let damage = match job.processes < job.cores {
        true => read_ahead::scan(trace, job.options.tables, |event, names| pass.add(event, names)),
        false => trace.scan(job.options.tables, &mut |event, names| pass.add(event, names)),
    };
    pass.finish(damage)
}

struct Pass<'a> {
    process: &'a Process,
    code: &'a Code<'a>,
    job: Job<'a>,
    sieve: Sieve<'a>,
    events: u64,
    stopped_early: bool,
    totals: Totals,
    details: Details,
    devices: BTreeMap<u32, DeviceTime>,
    roles: Roles<'a>,
    range_paths: RangePaths,
    allocations: AllocationCounter,
    queue: QueueProgress,
    explainer: Option<Explainer<'a>>,
    gatherer: Gatherer,
    memory: MemoryLedger,
    /// Copies alone would make the device look idle.
    kernels_are_hidden: bool,
}

impl<'a> Pass<'a> {
    fn new(process: &'a Process, code: &'a Code<'a>, job: Job<'a>) -> Self {
        let (options, kernels_are_hidden) = (job.options, process.measurement.hides_timeline());
        Self {
            process,
            code,
            memory: MemoryLedger::default(),
            job,
            sieve: Sieve::new(job.bounds, options.selection.range.as_ref()),
            events: 0,
            stopped_early: false,
            totals: Totals { earlier: Earlier::of(process), ..Totals::default() },
            details: Details::default(),
            devices: BTreeMap::new(),
            roles: Roles::new(&options.communication),
            range_paths: RangePaths::default(),
            allocations: AllocationCounter::default(),
            queue: QueueProgress::default(),
            explainer: (options.explain && !kernels_are_hidden)
                .then(|| Explainer::new(process, code, job.processes, options)),
            gatherer: Gatherer::default(),
            kernels_are_hidden,
        }
    }

    #[inline]
    fn add(&mut self, event: &Event, names: &Names) -> ControlFlow<()> {
        if self.events.is_multiple_of(PROGRESS_EVENTS) {
            self.details.start_ns.get_or_insert(event.time().start);
            self.job.options.progress.add_events(self.events.min(PROGRESS_EVENTS));
            if self.job.options.progress.is_abandoned() {
                return ControlFlow::Break(());
            }
        }
        self.events += 1;
        let verdict = self.sieve.judge(event, names);
        if verdict == Verdict::PastTheEnd {
            self.stopped_early = true;
            return ControlFlow::Break(());
        }
        let selected = verdict == Verdict::Inside;
        match (event, &mut self.explainer) {
            (Event::Range(range), Some(explainer)) => explainer.add_range(range, selected, names),
            (Event::Call(call), Some(explainer)) => explainer.add_call(call, selected, names),
            (Event::PythonSample(sample), Some(explainer)) => explainer.add_sample(sample),
            (Event::Allocation(event), explainer) => {
                let place = || {
                    let place = explainer.as_mut().zip(event.thread);
                    place
                        .map(|(explainer, thread)| explainer.place_at(thread, event.time_ns))
                        .unwrap_or_default()
                };
                self.memory.add(event, selected, names, self.code, place);
            }
            _ => {}
        }
        match (event.placement(), selected) {
            (Some(placement), true) => self.add_work(event, placement, names),
            (Some(placement), false) => {
                self.devices.entry(placement.device).or_default().skip_until(Some(event.time().end));
                self.explainer.iter_mut().for_each(|explainer| explainer.pass_over(event.time(), placement));
            }
            (None, true) => self.add_other(event, names),
            (None, false) => {}
        }
        ControlFlow::Continue(())
    }

    #[inline]
    fn add_work(&mut self, event: &Event, placement: &Placement, names: &Names) {
        let (totals, time) = (&mut self.totals, event.time());
        let device = self.devices.entry(placement.device).or_default();
        device.skip_until(self.sieve.selected_since());
        let occupation = match event {
            Event::Kernel(kernel) => {
                let row = totals.kernels.entry(kernel.name, names);
                row.add(time.duration());
                if self.job.options.explain {
                    row.spread.add(time.duration());
                }
                device.add_kernel(time, self.roles.of(kernel, names), self.process)
            }
            Event::MemoryOp(op) => {
                let row = totals.copies.row(op.kind.name());
                totals.copies[row].merge(op.into());
                if self.kernels_are_hidden {
                    return self.charge_ranges(placement, time.duration(), names);
                }
                device.add_memory_op(time, self.process)
            }
            _ => return,
        };
        self.charge_ranges(placement, time.duration(), names);
        self.queue.add_work(placement, time.end);
        if let Some(explainer) = &mut self.explainer {
            explainer.add_work(event, placement, occupation, names);
        }
    }

    #[inline]
    fn charge_ranges(&mut self, placement: &Placement, ns: u64, names: &Names) {
        // Numbered ranges make a long tally, which a reader that skips ranges has no use for.
        if self.job.options.tables.contains(&Table::Ranges) {
            self.range_paths.charge(&mut self.totals.ranges, placement, ns, names);
        }
    }

    fn add_dispatch(&mut self, dispatch: &Dispatch, names: &Names) {
        let row = self.totals.kernels.entry(dispatch.name, names);
        let Some(ns) = dispatch.duration_ns else { return row.add_untimed() };
        row.add(ns);
        row.spread.add(ns);
        self.charge_ranges(&dispatch.placement, ns, names);
    }

    #[inline]
    fn add_other(&mut self, event: &Event, names: &Names) {
        let Self { totals, details, process, .. } = self;
        match event {
            Event::Call(call) => {
                totals.calls.add(call.name, names, call.into());
                self.allocations.add(&mut totals.allocations, call);
                if call.kind == CallKind::Launch {
                    self.memory.advance(true);
                }
                if call.open {
                    details.open_calls.push(OpenCall::new(call, process, self.code, names));
                }
            }
            Event::Range(range) => match range.kind {
                RangeKind::Mark => totals.marks.add(range.name, names, MarkTotals { count: 1 }),
                RangeKind::Thread | RangeKind::Process => {
                    totals.ranges.entry(range.name, names).add(range.time.duration());
                }
                RangeKind::Operator => self.memory.advance(false),
                RangeKind::Frame | RangeKind::GarbageCollection => {}
            },
            Event::Unfinished(launch) => {
                self.queue.add_unfinished(launch);
                details.unfinished.push(UnfinishedLaunch::new(launch, process, self.code, names));
            }
            Event::Dispatch(dispatch) => self.add_dispatch(dispatch, names),
            _ => self.gatherer.add(event, names),
        }
    }

    fn finish(self, damage: Vec<Damage>) -> (Totals, Details) {
        let Self { mut totals, mut details, .. } = self;
        self.queue.judge(&mut details.unfinished);
        (totals.counts, details.values) = self.gatherer.finish(self.process);
        details.memory = self.memory.finish(self.process);
        let mut explained = BTreeMap::new();
        if let Some(explainer) = self.explainer {
            let stopped_at = self.job.bounds.to.filter(|_| self.stopped_early);
            Explained { causes: totals.causes, steps: details.steps, devices: explained } =
                explainer.finish(stopped_at);
        }
        for (device, time) in self.devices {
            let (idle, collectives) = explained.remove(&device).unzip();
            let summary = time.summary(device, idle, self.process);
            details.devices.extend(summary.map(|summary| (summary, collectives.unwrap_or_default())));
        }
        (totals, Details { damage, ..details })
    }
}
