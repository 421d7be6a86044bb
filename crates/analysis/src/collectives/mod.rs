//! What the collectives say across ranks: who kept the others waiting, and how the hosts' clocks differ.

mod log;
mod matching;

use std::collections::BTreeMap;

use serde::Serialize;

pub(crate) use self::log::CollectiveLog;
use self::matching::{Matcher, Part};
use crate::DeviceSummary;
use crate::statistics::total;
use crate::tally::Merge;

/// A straggler costs the others at least one part in this many of their time.
const STRAGGLER_COST_DIVISOR: u64 = 50;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Collectives {
    /// Those that were found on two or more workers.
    pub matched: u64,
    /// Kernels past the limit of what is matched.
    pub left_out: u64,
    /// The one that caused most waiting first.
    pub workers: Vec<Worker>,
    pub straggler: Option<Straggler>,
    pub clocks: Vec<ClockOffset>,
}

/// One device of one process.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Worker {
    /// `rank 3`, or the host and device.
    pub name: String,
    pub host: String,
    pub pid: u32,
    pub rank: Option<u32>,
    pub device: u32,
    pub matched: u64,
    /// How often it was the last to arrive.
    pub last: u64,
    /// Inside collectives, before the last worker had arrived.
    pub waited_ns: u64,
    /// What all others together waited where it was last.
    pub caused_wait_ns: u64,
    /// The longest that it kept one other waiting, and when it then arrived, on its own clock.
    #[serde(skip)]
    pub worst_arrival: Option<(u64, i64)>,
    /// An index into the report's `devices`.
    #[serde(skip)]
    pub summary: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Straggler {
    #[serde(flatten)]
    pub worker: Worker,
    /// `caused_wait_ns` for each of the others.
    pub cost_ns: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ClockOffset {
    /// The host; or the worker, if the trace names no hosts. So is `reference`.
    pub name: String,
    pub reference: String,
    /// How far it is ahead of the reference.
    pub offset_ns: i64,
    pub error_ns: u64,
    pub collectives: u64,
}

/// One collective, over all its workers.
#[derive(Clone, Copy, Default)]
struct Meeting {
    /// The time, the worker, and the time on that worker's clock.
    last_arrival: Option<(i64, usize, i64)>,
    workers: u32,
}

impl Collectives {
    /// `logs` go with `devices`. `None` unless some collectives match.
    pub(crate) fn of(devices: &[DeviceSummary], logs: Vec<CollectiveLog>) -> Option<Self> {
        let left_out = total(logs.iter().map(|log| log.left_out));
        let (mut matcher, mut workers, mut parts) = (Matcher::default(), Vec::<Worker>::new(), Vec::new());
        let namesakes = Namesakes::among(devices);
        for (summary, log) in logs.into_iter().enumerate().filter(|(_, log)| log.kept > 0) {
            let worker = Worker::of(summary, devices, &namesakes);
            parts.push(
                matcher.add(log, |other| !worker.host.is_empty() && workers[other].host == worker.host),
            );
            workers.push(worker);
        }
        let matched = charge_waits(&mut workers, &parts, matcher.ids);
        let clocks = clock_offsets(&workers, &matcher);
        workers.retain(|worker| worker.matched > 0);
        workers.sort_by_key(|worker| std::cmp::Reverse(worker.caused_wait_ns));
        let straggler = straggler(&workers, devices);
        (matched > 0).then_some(Self { matched, left_out, workers, straggler, clocks })
    }
}

/// How many of the report's devices go by each name.
#[derive(Default)]
struct Namesakes<'a> {
    ranks: BTreeMap<Option<u32>, usize>,
    devices: BTreeMap<(&'a str, u32), usize>,
}

impl<'a> Namesakes<'a> {
    fn among(devices: &'a [DeviceSummary]) -> Self {
        let mut all = Self::default();
        for DeviceSummary { owner, device, .. } in devices {
            *all.ranks.entry(owner.rank).or_default() += 1;
            *all.devices.entry((&owner.host, *device)).or_default() += 1;
        }
        all
    }
}

impl Worker {
    fn of(summary: usize, devices: &[DeviceSummary], namesakes: &Namesakes) -> Self {
        let DeviceSummary { owner, device, .. } = &devices[summary];
        let host = if owner.host.is_empty() { String::new() } else { format!("{} ", owner.host) };
        let name = match owner.rank {
            Some(rank) if namesakes.ranks[&owner.rank] == 1 => format!("rank {rank}"),
            Some(rank) => format!("rank {rank} device {device}"),
            None if namesakes.devices[&(&*owner.host, *device)] == 1 => format!("{host}device {device}"),
            None => format!("{host}pid {} device {device}", owner.pid),
        };
        let (host, pid, rank, device) = (owner.host.clone(), owner.pid, owner.rank, *device);
        Self {
            name,
            host,
            pid,
            rank,
            device,
            matched: 0,
            last: 0,
            waited_ns: 0,
            caused_wait_ns: 0,
            worst_arrival: None,
            summary,
        }
    }

    fn clock(&self) -> &str {
        if self.host.is_empty() { &self.name } else { &self.host }
    }
}

/// Gives the number of collectives that several workers met in.
fn charge_waits(workers: &mut [Worker], parts: &[Vec<Part>], ids: usize) -> u64 {
    let all_parts =
        || parts.iter().enumerate().flat_map(|(worker, parts)| parts.iter().map(move |part| (worker, part)));
    let mut meetings = vec![Meeting::default(); ids];
    for (worker, part) in all_parts() {
        let meeting = &mut meetings[part.id];
        meeting.last_arrival = meeting.last_arrival.max(Some((part.time.start, worker, part.own_start)));
        meeting.workers += 1;
    }
    for (worker, part) in all_parts() {
        if let Meeting { last_arrival: Some((arrival, last, own_start)), workers: 2.. } = meetings[part.id] {
            let wait_ns = arrival.min(part.time.end).abs_diff(part.time.start);
            workers[worker].matched += 1;
            workers[worker].last += u64::from(last == worker);
            workers[worker].waited_ns.merge(wait_ns);
            workers[last].caused_wait_ns.merge(wait_ns);
            workers[last].worst_arrival = workers[last].worst_arrival.max(Some((wait_ns, own_start)));
        }
    }
    meetings.iter().filter(|meeting| meeting.workers > 1).count() as u64
}

/// Somebody is always last. A straggler causes much more waiting than chance would give one worker, and
/// not through one collective alone, as a late start of the job or its profiler does.
fn straggler(ranked: &[Worker], devices: &[DeviceSummary]) -> Option<Straggler> {
    let (worst, others) = ranked.split_first().filter(|(_, others)| !others.is_empty())?;
    let all_waiting = total(ranked.iter().map(|worker| worker.caused_wait_ns));
    let chance = 1.0 / ranked.len() as f64;
    let stands_out = worst.caused_wait_ns as f64 >= all_waiting as f64 * (1.0 + chance) / 2.0;
    let is_often_last = worst.last >= 2 && worst.last as f64 >= worst.matched as f64 * chance;
    let their_time = total(others.iter().map(|worker| devices[worker.summary].span_ns));
    let matters = worst.caused_wait_ns > their_time / STRAGGLER_COST_DIVISOR;
    let cost_ns = worst.caused_wait_ns / others.len() as u64;
    (stands_out && is_often_last && matters).then(|| Straggler { worker: worst.clone(), cost_ns })
}

/// For each host, the estimate of the worker with the smallest error.
fn clock_offsets(workers: &[Worker], matcher: &Matcher) -> Vec<ClockOffset> {
    let mut best = BTreeMap::new();
    for (index, (worker, fit)) in workers.iter().zip(&matcher.fits).enumerate() {
        let Some(fit) = fit.as_ref().filter(|fit| workers[fit.reference].clock() != worker.clock()) else {
            continue;
        };
        let (_, kept) = best.entry(worker.clock()).or_insert((index, fit));
        if fit.error_ns < kept.error_ns {
            *kept = fit;
        }
    }
    let mut best: Vec<_> = best.into_iter().collect();
    best.sort_by_key(|(_, (index, _))| *index);
    (best.into_iter())
        .map(|(name, (_, fit))| ClockOffset {
            name: name.into(),
            reference: workers[fit.reference].clock().into(),
            offset_ns: fit.offset_ns,
            error_ns: fit.error_ns,
            collectives: fit.matches,
        })
        .collect()
}
