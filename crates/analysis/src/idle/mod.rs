//! Why the devices were idle: what the host did meanwhile, and which of its waits let the queue run dry.

mod gap;
mod places;
mod python;

use kernscope_model::{Interval, Process};
use serde::Serialize;

pub use self::gap::IdleParts;
pub(crate) use self::places::Places;
pub use self::places::{Place, Placed, short_line};
pub use self::python::{NamedGap, PythonCause, PythonIdle};
use self::python::{PythonLedger, PythonTotals};
use crate::host::{Doing, Host, Launch, Node, Site, Wait};
use crate::tally::Merge;
use crate::{DeviceSummary, PythonActivity, wire};

/// Summed over all devices.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Idle {
    pub total_ns: u64,
    #[serde(flatten)]
    pub parts: IdleParts,
    /// How many operations the device had to wait for the host to launch.
    pub late_launches: u64,
    /// Their `idle_ns` add up to `host_ns`.
    pub host_activities: Vec<Placed<ActivityTotals>>,
    /// Another view of some of the same idle time, by the wait that led to it.
    pub waits: Vec<Placed<WaitTotals>>,
    /// `host_ns` again, as far as Python was sampled.
    pub python: Vec<PythonIdle>,
    /// The longest of those in which Python was sampled.
    pub gaps: Vec<NamedGap>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ActivityTotals {
    pub idle_ns: u64,
}

wire!(ActivityTotals { idle_ns });

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct WaitTotals {
    pub count: u64,
    /// The host was blocked.
    pub wait_ns: u64,
    /// What the device would at most have been spared, had the host gone on launching.
    pub idle_ns: u64,
}

wire!(WaitTotals { count, wait_ns, idle_ns });

impl Merge for ActivityTotals {
    fn merge(&mut self, other: Self) {
        self.idle_ns.merge(other.idle_ns);
    }
}

impl Merge for WaitTotals {
    fn merge(&mut self, other: Self) {
        self.count.merge(other.count);
        self.wait_ns.merge(other.wait_ns);
        self.idle_ns.merge(other.idle_ns);
    }
}

#[derive(Default)]
pub(crate) struct IdleTotals {
    late_launches: u64,
    host_activities: Places<ActivityTotals>,
    waits: Places<WaitTotals>,
    python: PythonTotals,
}

wire!(IdleTotals { late_launches, host_activities, waits, python });

impl Merge for IdleTotals {
    fn merge(&mut self, other: Self) {
        self.late_launches.merge(other.late_launches);
        self.host_activities.merge(other.host_activities);
        self.waits.merge(other.waits);
        self.python.merge(other.python);
    }
}

impl Idle {
    pub(crate) fn of(devices: &[DeviceSummary], totals: IdleTotals) -> Self {
        let mut parts = IdleParts::default();
        devices.iter().for_each(|device| parts.merge(device.idle));
        let (python, gaps) = totals.python.ranked();
        Self {
            python,
            gaps,
            total_ns: parts.total_ns(),
            parts,
            late_launches: totals.late_launches,
            host_activities: totals.host_activities.ranked(|activity| activity.idle_ns),
            waits: totals.waits.ranked(|wait| (wait.idle_ns, wait.wait_ns)),
        }
    }

    /// The host's part by source line, or else by operator, range or call: the level at which one acts.
    pub fn host_causes(&self) -> Vec<Placed<ActivityTotals>> {
        let mut causes = Places::default();
        for Placed { place, totals } in &self.host_activities {
            let Place { call, operator, range, line } = place.clone();
            let call = call.filter(|_| operator.is_none() && line.is_none());
            let (operator, range) = match (line.is_some(), operator.is_some()) {
                (true, _) => (None, None),
                (false, true) => (operator, None),
                (false, false) => (None, range),
            };
            causes.add(Place { call, operator, range, line }, *totals);
        }
        causes.ranked(|cause| cause.idle_ns)
    }
}

/// The head start that the host gave up by waiting for a device. Until that is used up, every late launch
/// would have been in time without the wait.
#[derive(Clone, Copy, Default)]
pub(crate) struct LostLead {
    site: Site,
    left_ns: u64,
    pub kernel_ran_since: bool,
}

/// One process's.
#[derive(Default)]
pub(crate) struct IdleLedger {
    late_launches: u64,
    host_activities: foldhash::HashMap<Site, u64>,
    waits: foldhash::HashMap<Site, WaitTotals>,
    python: PythonLedger,
    /// Of the gap at hand.
    sampled: Vec<(Site, Doing, u64)>,
}

impl IdleLedger {
    pub fn add_wait(&mut self, wait: &Wait) {
        let one = WaitTotals { count: 1, wait_ns: wait.time.duration(), idle_ns: 0 };
        self.waits.entry(wait.site).or_default().merge(one);
    }

    #[inline]
    pub fn add_late_launch(
        &mut self,
        device: u32,
        gap: Interval,
        parts: IdleParts,
        launch: &Launch,
        lead: &mut LostLead,
        host: &mut Host,
    ) {
        self.late_launches += 1;
        let late = Interval::new(gap.start, gap.start.saturating_add_unsigned(parts.host_ns));
        host.sites_before(launch, late, |site, doing, ns| match doing {
            Some(doing) => self.sampled.push((site, doing, ns)),
            None => self.host_activities.entry(site).or_default().merge(ns),
        });
        if !self.sampled.is_empty() {
            self.settle_sampled(device, gap, host);
        }

        let mut late_ns = parts.host_ns;
        if let Some(wait) = host.wait_before(launch, gap.start) {
            // Waking up, and starting from an empty queue, are the wait's own cost.
            let waking_ns = wait.time.end.abs_diff(gap.start).min(late_ns);
            self.waits.entry(wait.site).or_default().idle_ns.merge(waking_ns.saturating_add(parts.launch_ns));
            late_ns -= waking_ns;
            let left_ns = Interval::new(wait.time.start, wait.drained_at.unwrap_or(gap.start)).duration();
            // Of several waits in a row, only the first had anything to wait for.
            if lead.kernel_ran_since || left_ns > lead.left_ns {
                *lead = LostLead { site: wait.site, left_ns, kernel_ran_since: false };
            }
        }
        if let spared @ 1.. = late_ns.min(lead.left_ns) {
            lead.left_ns -= spared;
            self.waits.entry(lead.site).or_default().idle_ns.merge(spared);
        }
    }

    /// A call's own stack is exact, so a sample gives the line only between calls.
    fn settle_sampled(&mut self, device: u32, gap: Interval, host: &mut Host) {
        self.python.add_gap(device, gap, self.sampled.iter().map(|&(_, doing, ns)| (doing, ns)), host.code);
        for (mut site, doing, ns) in self.sampled.drain(..) {
            match doing {
                Doing::Running(stack) if site.line == Node::default() => site.line = host.line_of(stack),
                Doing::Running(_) => {}
                Doing::Collecting(stack) => {
                    site.call = host.labels.of_text(PythonActivity::GarbageCollection.words());
                    site.line = stack.map_or(site.line, |stack| host.line_of(stack));
                }
            }
            self.host_activities.entry(site).or_default().merge(ns);
        }
    }

    /// Also charges the host's operators and lines.
    pub fn finish(self, host: &mut Host, process: &Process) -> IdleTotals {
        let mut totals = IdleTotals { late_launches: self.late_launches, ..IdleTotals::default() };
        totals.python = self.python.finish(process);
        for (site, idle_ns) in self.host_activities {
            host.operators[site.operator].idle_ns.merge(idle_ns);
            host.lines[site.line].idle_ns.merge(idle_ns);
            totals.host_activities.add(Place::of(site, host), ActivityTotals { idle_ns });
        }
        for (site, waits) in self.waits {
            host.operators[site.operator].wait_ns.merge(waits.wait_ns);
            host.lines[site.line].wait_ns.merge(waits.wait_ns);
            totals.waits.add(Place::of(site, host), waits);
        }
        totals
    }
}
