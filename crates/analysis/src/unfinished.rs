//! What was still going on when the trace ends.

use kernscope_model::{Call, Interval, Names, Placement, Process, Unfinished, range_path};
use serde::{Deserialize, Serialize};

use crate::code::Code;
use crate::wire::wire_as_json;
use crate::{Location, wire};

/// A healthy launch can be this old and still have no completion, since those are collected in batches.
const IN_FLIGHT_NS: u64 = 1_000_000_000;

/// The process that a row belongs to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Owner {
    pub host: String,
    pub pid: u32,
    pub rank: Option<u32>,
    #[serde(skip)]
    pub label: String,
}

wire!(Owner { host, pid, rank, label });

impl Owner {
    pub(crate) fn of(process: &Process) -> Self {
        Self { host: process.host.clone(), pid: process.pid, rank: process.rank, label: process.label() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LaunchState {
    /// The oldest of its process, and too old to be in flight: the likely hang.
    Stuck,
    /// Behind a stuck one.
    Queued,
    InFlight,
}

wire_as_json!(LaunchState);

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct UnfinishedLaunch {
    pub name: String,
    #[serde(flatten)]
    pub owner: Owner,
    pub thread: Option<u32>,
    pub start_ns: i64,
    /// From the launch to the end of the trace.
    pub age_ns: u64,
    /// Outermost first.
    pub ranges: Vec<String>,
    pub state: LaunchState,
    #[serde(flatten)]
    pub location: Location,
    pub operator: Option<String>,
}

wire!(UnfinishedLaunch { name, owner, thread, start_ns, age_ns, ranges, state, location, operator });

impl UnfinishedLaunch {
    pub(crate) fn new(launch: &Unfinished, process: &Process, code: &Code, names: &Names) -> Self {
        Self {
            name: names[launch.name].to_owned(),
            owner: Owner::of(process),
            thread: launch.thread,
            start_ns: launch.time.start,
            age_ns: launch.time.duration(),
            ranges: launch.ranges.map(|path| range_path::split(&names[path])).unwrap_or_default(),
            state: LaunchState::InFlight,
            location: code.location(launch.origin.stack),
            operator: launch.origin.operator.map(|id| names[id].to_owned()),
        }
    }
}

/// Tells a hang from a deep queue, in which an old launch is still waiting for its turn.
#[derive(Default)]
pub(crate) struct QueueProgress {
    oldest: Option<Unfinished>,
    /// When work that was launched no later than the oldest last ended.
    moved_at: i64,
}

impl QueueProgress {
    pub fn add_unfinished(&mut self, launch: &Unfinished) {
        if self.oldest.is_none() {
            (self.oldest, self.moved_at) = (Some(*launch), self.moved_at.max(launch.time.start));
        }
    }

    /// Events come by start, so work seen before the oldest launch is ahead of it.
    #[inline]
    pub fn add_work(&mut self, placement: &Placement, end: i64) {
        let is_ahead = |oldest: &Unfinished| placement.correlation.is_some_and(|id| id <= oldest.correlation);
        if self.oldest.as_ref().is_none_or(is_ahead) {
            self.moved_at = self.moved_at.max(end);
        }
    }

    /// `launches` are one process's, oldest first.
    pub fn judge(&self, launches: &mut [UnfinishedLaunch]) {
        let still_for = |oldest: Unfinished| Interval::new(self.moved_at, oldest.time.end).duration();
        if self.oldest.is_some_and(|oldest| still_for(oldest) >= IN_FLIGHT_NS) {
            for (place, launch) in launches.iter_mut().enumerate() {
                launch.state = if place == 0 { LaunchState::Stuck } else { LaunchState::Queued };
            }
        }
    }
}

/// A call that had not returned.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct OpenCall {
    pub name: String,
    #[serde(flatten)]
    pub owner: Owner,
    pub thread: u32,
    pub start_ns: i64,
    pub age_ns: u64,
    #[serde(flatten)]
    pub location: Location,
}

wire!(OpenCall { name, owner, thread, start_ns, age_ns, location });

impl OpenCall {
    pub(crate) fn new(call: &Call, process: &Process, code: &Code, names: &Names) -> Self {
        Self {
            name: names[call.name].to_owned(),
            owner: Owner::of(process),
            thread: call.thread,
            start_ns: call.time.start,
            age_ns: call.time.duration(),
            location: code.location(call.stack),
        }
    }
}
