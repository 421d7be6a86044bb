//! What was still going on when the trace ends.

use kernscope_model::{Call, Names, Process, Unfinished, range_path};
use serde::Serialize;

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

impl Owner {
    pub(crate) fn of(process: &Process) -> Self {
        Self { host: process.host.clone(), pid: process.pid, rank: process.rank, label: process.label() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LaunchState {
    /// The oldest of its process, and too old to be in flight: the likely hang.
    Stuck,
    /// Behind a stuck one.
    Queued,
    InFlight,
}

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
}

impl UnfinishedLaunch {
    /// `oldest` is the first of the same process, if this one is not.
    pub(crate) fn new(launch: &Unfinished, oldest: Option<&Self>, process: &Process, names: &Names) -> Self {
        let age_ns = launch.time.duration();
        let state = match oldest.map(|oldest| oldest.state) {
            None if age_ns >= IN_FLIGHT_NS => LaunchState::Stuck,
            Some(LaunchState::Stuck) => LaunchState::Queued,
            _ => LaunchState::InFlight,
        };
        Self {
            name: names[launch.name].to_owned(),
            owner: Owner::of(process),
            thread: launch.thread,
            start_ns: launch.time.start,
            age_ns,
            ranges: launch.ranges.map(|path| range_path::split(&names[path])).unwrap_or_default(),
            state,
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
}

impl OpenCall {
    pub(crate) fn new(call: &Call, process: &Process, names: &Names) -> Self {
        Self {
            name: names[call.name].to_owned(),
            owner: Owner::of(process),
            thread: call.thread,
            start_ns: call.time.start,
            age_ns: call.time.duration(),
        }
    }
}
