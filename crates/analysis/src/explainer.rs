//! The part of the pass over one process that asks why: it hands each event to the analyses that need it.

mod authors;
mod early;

use std::collections::BTreeMap;

use kernscope_model::{Call, CopyKind, Event, Interval, Names, Placement, Process, PythonSample, Range};

use self::authors::Authors;
use self::early::{Early, EarlyWork};
use crate::code::Code;
use crate::collectives::CollectiveLog;
use crate::device_time::Occupation;
use crate::flame::FlameTree;
use crate::host::{CallRole, Doing, Host, Launch};
use crate::idle::{IdleLedger, IdleTotals, LostLead};
use crate::labels::{Label, fingerprint};
use crate::operator_shapes::OperatorShapes;
use crate::shapes::ShapeTotals;
use crate::steps::{Feature, InferredSteps, MarkedSteps, StepGroups, Work};
use crate::tally::{Memo, Merge, Tally};
use crate::{CodeTotals, IdleParts, Options, Place, wire};

/// What is added up over all processes.
#[derive(Default)]
pub(crate) struct Causes {
    pub idle: IdleTotals,
    pub operators: Tally<CodeTotals>,
    pub lines: Tally<CodeTotals>,
    pub shapes: Tally<ShapeTotals>,
    pub operator_shapes: OperatorShapes,
    pub flame: FlameTree,
}

wire!(Causes { idle, operators, lines, shapes, operator_shapes, flame });

impl Merge for Causes {
    fn merge(&mut self, other: Self) {
        self.idle.merge(other.idle);
        self.operators.merge(other.operators);
        self.lines.merge(other.lines);
        self.shapes.merge(other.shapes);
        self.operator_shapes.merge(other.operator_shapes);
        self.flame.merge(other.flame);
    }
}

pub(crate) struct Explained {
    pub causes: Causes,
    pub steps: StepGroups,
    pub devices: BTreeMap<u32, (IdleParts, CollectiveLog)>,
}

#[derive(Default)]
struct Device {
    /// When all work so far is over, and the stream that finishes last.
    frontier: Option<(i64, u32)>,
    last_correlation: Option<u64>,
    waits_seen: u32,
    downloaded: bool,
    idle: IdleParts,
    lost_lead: LostLead,
    steps: InferredSteps,
    collectives: CollectiveLog,
}

pub(crate) struct Explainer<'a> {
    process: &'a Process,
    host: Host<'a>,
    devices: BTreeMap<u32, Device>,
    ledger: IdleLedger,
    early: EarlyWork,
    idle_ns: u64,
    steps: MarkedSteps<'a>,
    authors: Authors,
    fingerprints: Memo<u64>,
    copy_labels: Vec<Label>,
    max_collectives: usize,
}

impl<'a> Explainer<'a> {
    pub fn new(process: &'a Process, code: &'a Code<'a>, processes: usize, options: &'a Options) -> Self {
        let mut host = Host::new(code, process.pid);
        Self {
            process,
            copy_labels: CopyKind::NAMES.iter().map(|name| host.labels.of_text(name)).collect(),
            host,
            devices: BTreeMap::new(),
            ledger: IdleLedger::default(),
            early: EarlyWork::default(),
            idle_ns: 0,
            steps: MarkedSteps::new(options.step.as_ref()),
            authors: Authors::default(),
            fingerprints: Memo::default(),
            max_collectives: CollectiveLog::limit(processes),
        }
    }

    /// Ranges and calls that are not selected may still be the context of work that is.
    pub fn add_range(&mut self, range: &Range, selected: bool, names: &Names) {
        let step = self.steps.add_range(range, selected, self.process, names, &mut self.host.labels);
        self.host.add_range(range, step, selected, names);
    }

    #[inline]
    pub fn add_call(&mut self, call: &Call, selected: bool, names: &Names) {
        let step = self.steps.step_at(call.time.start, Some(call.thread));
        match (self.host.add_call(call, step, selected, names), step) {
            (CallRole::Blocks(wait), _) if selected => self.ledger.add_wait(&wait),
            (CallRole::Launches, Some(step)) => self.steps.add_launch(step),
            _ => {}
        }
        if !self.early.is_empty() {
            self.settle_early_work(call);
        }
    }

    pub fn add_sample(&mut self, sample: &PythonSample) {
        self.host.python.add(sample.thread, sample.time, Doing::Running(sample.stack), self.host.horizon);
    }

    /// Where `thread` is, by the ranges so far.
    pub fn place_at(&mut self, thread: u32, now: i64) -> Place {
        Place::of(self.host.site_at(thread, now), &self.host)
    }

    /// Device work that is not selected still decides which stream a later gap follows.
    pub fn pass_over(&mut self, time: Interval, placement: &Placement) {
        let device = self.devices.entry(placement.device).or_default();
        device.frontier = device.frontier.max(Some((time.end, placement.stream)));
    }

    #[inline]
    pub fn add_work(&mut self, event: &Event, placement: &Placement, occupation: Occupation, names: &Names) {
        let Self { host, ledger, .. } = self;
        let (time, gap) = (event.time(), occupation.gap);
        let launch = host.launch_of(placement.correlation);
        let device = self.devices.entry(placement.device).or_default();
        let other_stream = device.frontier.is_some_and(|(_, stream)| stream != placement.stream);
        let is_early =
            launch.is_none() && placement.thread.is_some() && host.may_launch_later(placement.correlation);
        if gap.duration() > 0 && !is_early {
            let parts = IdleParts::of(gap, launch.as_ref(), other_stream);
            device.idle.merge(parts);
            if let Some(launch) = launch.as_ref().filter(|_| parts.host_ns > 0) {
                ledger.add_late_launch(placement.device, gap, parts, launch, &mut device.lost_lead, host);
            }
        }

        let mut work = Work {
            name: Label::default(),
            time,
            busy_ns: occupation.busy_ns,
            idle_ns: gap.duration(),
            idle_before_ns: self.idle_ns,
            feature: None,
            follows_wait: device.follows_wait(launch.as_ref()),
            begins_launch: placement.correlation.is_none()
                || placement.correlation != device.last_correlation,
        };
        self.idle_ns.merge(gap.duration());
        match event {
            Event::Kernel(kernel) => {
                let mut fingerprint_of =
                    |id| *self.fingerprints.get_or_insert_with(id, || fingerprint(&names[id]));
                let name = fingerprint_of(kernel.name);
                if occupation.communicates {
                    let series = name ^ kernel.group.map_or(0, fingerprint_of).rotate_left(1);
                    device.collectives.add(series, time, self.max_collectives);
                }
                (work.name, work.feature) =
                    (host.labels.of(kernel.name, names), Some(Feature::of(name, kernel.grid)));
                device.lost_lead.kernel_ran_since = true;
            }
            Event::MemoryOp(op) => {
                work.name = self.copy_labels[op.kind as usize];
                let blocks = |launch: &Launch| time.end <= launch.time.end && involves_host(op.kind);
                if let Some(launch) = launch.filter(blocks) {
                    ledger.add_wait(&host.add_blocking_copy(&launch, gap.start));
                }
                device.downloaded = op.kind == CopyKind::DeviceToHost && launch.as_ref().is_none_or(blocks);
            }
            _ => {}
        }
        let asked = host.asked(&placement.origin, names);
        if !is_early {
            self.authors.charge(event, work.name, asked, launch.as_ref(), host);
        }

        if self.steps.are_in_use() {
            let step = match launch {
                Some(launch) => launch.step,
                // Where other launches are recorded, this one came before the trace began.
                None if !is_early && host.has_launched() && placement.ranges.is_none() => None,
                None => self.steps.step_at(time.start, placement.thread),
            };
            step.into_iter().for_each(|step| self.steps.add_work(step, &work));
        } else {
            device.steps.add(&work);
        }
        device.last_correlation = placement.correlation;
        device.frontier = device.frontier.max(Some((time.end, placement.stream)));
        host.horizon = self.devices.values().filter_map(|device| Some(device.frontier?.0)).min();
        if is_early {
            self.hold(Early { event: *event, name: work.name, asked, gap, other_stream }, placement);
        }
    }

    /// `stopped_at` is the end of the selection, if the trace goes on past it.
    pub fn finish(mut self, stopped_at: Option<i64>) -> Explained {
        self.give_up_early_work();
        let Self { mut host, process, .. } = self;
        let (mut steps, mut devices) = (StepGroups::default(), BTreeMap::new());
        for (id, device) in self.devices {
            if !self.steps.are_in_use() {
                steps.add(device.steps.finish(), process, &host.labels);
            }
            devices.insert(id, (device.idle, device.collectives));
        }
        steps.add(self.steps.finish(stopped_at), process, &host.labels);
        let causes = Causes {
            idle: self.ledger.finish(&mut host, process),
            flame: self.authors.flame.into_tree(&host),
            operator_shapes: self.authors.operator_shapes.into_words(&host.labels),
            operators: host.operators.into_tally(&host.labels),
            lines: host.lines.into_tally(&host.labels),
            shapes: self.authors.kernel_shapes.into_tally(&host.labels),
        };
        Explained { causes, steps, devices }
    }
}

impl Device {
    #[inline]
    fn follows_wait(&mut self, launch: Option<&Launch>) -> bool {
        let waits = launch.map_or(0, |launch| launch.waits_before).max(self.waits_seen);
        (waits > std::mem::replace(&mut self.waits_seen, waits)) | std::mem::take(&mut self.downloaded)
    }
}

fn involves_host(kind: CopyKind) -> bool {
    matches!(kind, CopyKind::DeviceToHost | CopyKind::HostToDevice | CopyKind::Map | CopyKind::Unknown)
}
