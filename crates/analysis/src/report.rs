//! The report on a whole job. Its serialised form is `kernscope report --json`.

use std::collections::BTreeMap;

use kernscope_model::{Ending, Mode, Process, Trace, Window};
use serde::Serialize;

use crate::measured::{Values, modes_of};
use crate::selection::Bounds;
use crate::statistics::total;
use crate::steps::StepGroups;
use crate::{
    Allocations, CallTotals, CodeTotals, Collectives, CopyTotals, DeviceSummary, Finding, FlameNode, Health,
    Idle, KernelShape, KernelTotals, Line, MarkTotals, Measures, MemoryUse, Named, OpenCall, OperatorShape,
    Options, Owner, Part, RangeTotals, Reader, SelectionSummary, StepKind, UnfinishedLaunch, WarmUp, Whole,
    WholeRun, findings, shapes,
};

/// Raised when a key is removed or changes its meaning.
const SCHEMA: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Report {
    pub schema: u32,
    #[serde(flatten)]
    pub health: Health,
    /// How it was measured, besides being traced.
    pub modes: Vec<Mode>,
    pub findings: Vec<Finding>,
    /// Of the first event of these processes, selected or not.
    pub start_ns: Option<i64>,
    /// `None` for the whole trace.
    pub selection: Option<SelectionSummary>,
    pub processes: Vec<ProcessSummary>,
    pub devices: Vec<DeviceSummary>,
    pub idle: Idle,
    pub steps: Vec<StepKind>,
    /// Those past the limit of what is listed for one process.
    pub steps_left_out: u64,
    pub warm_up: Option<WarmUp>,
    pub collectives: Option<Collectives>,
    pub kernels: Vec<Named<KernelTotals>>,
    pub kernel_shapes: Vec<KernelShape>,
    #[serde(flatten)]
    pub measures: Measures,
    pub copies: Vec<Named<CopyTotals>>,
    pub calls: Vec<Named<CallTotals>>,
    pub ranges: Vec<Named<RangeTotals>>,
    pub operators: Vec<Named<CodeTotals>>,
    pub operator_shapes: Vec<OperatorShape>,
    pub source_lines: Vec<Named<CodeTotals>>,
    pub lines: Vec<Line>,
    pub flame_graph: Vec<FlameNode>,
    pub memory: Vec<MemoryUse>,
    pub marks: Vec<Named<MarkTotals>>,
    pub allocations: Allocations,
    /// Oldest first, as is `open_calls`.
    pub unfinished: Vec<UnfinishedLaunch>,
    pub open_calls: Vec<OpenCall>,
    /// Of a flight recording, whose other keys speak of the part that it still holds.
    pub whole_run: Option<WholeRun>,
    /// As in `whole_run`, but known with a selection too.
    #[serde(skip)]
    pub evicted_until_ns: Option<i64>,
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
    #[serde(skip)]
    pub is_measured: bool,
}

impl ProcessSummary {
    fn of(process: &Process) -> Self {
        Self {
            owner: Owner::of(process),
            command: process.command.clone(),
            ending: process.ending,
            windows: process.windows.clone(),
            counters: process.counters.clone(),
            is_measured: !process.measurement.modes.is_empty(),
        }
    }
}

impl Report {
    pub fn of(mut trace: &Trace, options: &Options) -> Self {
        let Ok(report) = Self::read(&mut trace, options);
        report
    }

    pub fn read<R: Reader>(reader: &mut R, options: &Options) -> Result<Self, R::Error> {
        let bounds = options.selection.bounds(reader)?;
        let mut within = |bounds| Ok(Self::within(bounds, reader.summarise(bounds, options)?, options));
        let mut report = within(bounds)?;
        if let Some(pattern) = options.step.as_ref().filter(|_| report.steps.is_empty()) {
            report
                .health
                .warnings
                .push(format!("no whole step is marked by a range or mark that matches `{pattern}`"));
        }
        if options.explain {
            let steady = report.dominant_warm_up().map(|warm_up| {
                within(Bounds { from: Some(warm_up.end_ns), to: warm_up.sample_end_ns.or(bounds.to) })
            });
            report.findings = findings::of(&report, steady.transpose()?.as_ref());
        }
        Ok(report)
    }

    /// All but the findings.
    fn within(bounds: Bounds, Whole { notes, processes, part }: Whole, options: &Options) -> Self {
        let Part { mut totals, mut details } = part;
        let details: Vec<_> =
            processes.iter().map(|(key, _)| details.remove(key).unwrap_or_default()).collect();
        let processes = || processes.iter().map(|&(_, process)| process);
        let start_ns = details.iter().filter_map(|process| process.start_ns).min();
        let (mut devices, mut unfinished, mut open_calls, mut damage) = (vec![], vec![], vec![], vec![]);
        let (mut steps, mut values) = (StepGroups::default(), Values::default());
        let mut memory = Vec::new();
        for (index, process) in details.into_iter().enumerate() {
            devices.extend(process.devices);
            steps.join(index, process.steps);
            unfinished.extend(process.unfinished);
            open_calls.extend(process.open_calls);
            values.append(process.values);
            memory.extend(process.memory);
            damage.push(process.damage);
        }
        unfinished.sort_by_key(|launch| launch.start_ns);
        open_calls.sort_by_key(|call| call.start_ns);
        let (devices, collectives): (Vec<_>, _) = devices.into_iter().unzip();
        let (steps_left_out, steps) = (steps.left_out, steps.into_kinds());
        let health = Health::of_part(notes, processes().zip(&damage));
        let mut ranges = totals.ranges.ranked(|range| (range.device_ns, range.sum_ns));
        let modes = modes_of(processes());
        let measures = Measures::of(processes(), totals.counts, values, &mut totals.kernels);
        let kernels = totals.kernels.ranked(|kernel| {
            let activity = kernel.measures.as_ref().map(|measures| &measures.activity);
            (kernel.sum_ns, activity.map(|activity| (activity.samples, activity.executions)))
        });
        let has_all_work = health.complete && !modes.iter().any(|mode| mode.hides_timeline);
        if has_all_work || !devices.is_empty() || kernels.iter().any(|kernel| kernel.totals.timed() > 0) {
            ranges
                .iter_mut()
                .for_each(|range| range.totals.measured_device_ns = Some(range.totals.device_ns));
        }
        let source_lines = totals.causes.lines.ranked(|code| (code.caused_ns(), code.device_ns, code.sum_ns));
        let copies = totals.copies.ranked(|copy| copy.sum_ns);
        let kernel_times = kernels.iter().map(|kernel| kernel.totals.sum_ns);
        let work_ns = total(kernel_times.chain(copies.iter().map(|copy| copy.totals.sum_ns)));
        let held = Self {
            schema: SCHEMA,
            health,
            modes,
            findings: Vec::new(),
            start_ns,
            selection: SelectionSummary::of(&options.selection, bounds),
            processes: processes().map(ProcessSummary::of).collect(),
            idle: Idle::of(&devices, totals.causes.idle),
            collectives: Collectives::of(&devices, collectives),
            devices,
            warm_up: WarmUp::of(&steps),
            steps,
            steps_left_out,
            kernels,
            measures,
            kernel_shapes: shapes::ranked(totals.causes.shapes),
            copies,
            calls: totals.calls.ranked(|call| call.sum_ns),
            ranges,
            operators: totals
                .causes
                .operators
                .ranked(|code| (code.self_device_ns, code.device_ns, code.sum_ns)),
            operator_shapes: totals.causes.operator_shapes.ranked(),
            lines: Line::all(&source_lines),
            source_lines,
            flame_graph: totals.causes.flame.into_nodes(work_ns),
            memory,
            marks: totals.marks.ranked(|mark| mark.count),
            allocations: totals.allocations,
            unfinished,
            open_calls,
            whole_run: None,
            evicted_until_ns: totals.earlier.until_ns(),
        };
        Self { whole_run: WholeRun::of(totals.earlier, &held, processes()), ..held }
    }

    /// Warm-up, if it holds so much of the idle time that it would be all that the findings speak of.
    pub fn dominant_warm_up(&self) -> Option<WarmUp> {
        let span_ns = total(self.devices.iter().map(|device| device.span_ns));
        self.warm_up.filter(|warm_up| warm_up.idle_ns > (self.idle.total_ns / 3).max(span_ns / 50))
    }

    /// Kernels, copies and sets.
    pub fn device_operations(&self) -> u64 {
        total(self.devices.iter().flat_map(|device| [device.kernels, device.memory_ops]))
    }
}
