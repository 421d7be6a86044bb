//! What is known about a traced process, apart from its events.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Counter, Evicted, Kept, Measurement};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Process {
    pub host: String,
    pub pid: u32,
    pub rank: Option<u32>,
    /// How many ranks the job had, whether or not all were traced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub world_size: Option<u32>,
    pub command: String,
    pub devices: BTreeMap<u32, String>,
    pub threads: BTreeMap<u32, String>,
    /// When recording was on, in order; `None` if it was never paused.
    pub windows: Option<Vec<Window>>,
    /// By [`Counter`] name. Names, so that a newer writer's counters survive an older reader.
    pub counters: BTreeMap<String, u64>,
    /// When records were dropped, in order, for the losses whose time is known.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub losses: Vec<Loss>,
    pub notes: Vec<Note>,
    pub ending: Ending,
    #[serde(skip_serializing_if = "Measurement::is_empty")]
    pub measurement: Measurement,
    /// In a flight recording, what came before the rows. All other fields then speak of the rows alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evicted: Option<Box<Evicted>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept: Option<Kept>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    pub start_ns: i64,
    /// `None` if recording was still on at the end.
    pub end_ns: Option<i64>,
}

/// A stretch within which records were dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loss {
    pub start_ns: i64,
    pub end_ns: i64,
    pub records: u64,
}

/// Something that the user should be told.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub text: String,
    /// The trace misses work because of it.
    pub incomplete: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "how", rename_all = "snake_case")]
pub enum Ending {
    Running,
    /// Only the parent of a process learns its status or signal.
    Exited {
        status: Option<i32>,
    },
    Killed {
        signal: Option<i32>,
    },
    /// It called `exec`.
    Replaced,
    /// It was still running when the recorded program ended.
    Outlived,
    /// It was running when this window of a flight recording was kept.
    Kept,
    /// The recorder did not live to see the end.
    #[default]
    #[serde(other)]
    Unknown,
}

impl Ending {
    /// Why the trace stops short of the process's work, if it does.
    pub fn shortfall(self) -> Option<String> {
        match self {
            Self::Exited { .. } | Self::Replaced | Self::Kept => None,
            Self::Running => Some("is still running".into()),
            Self::Killed { signal: Some(signal) } => {
                Some(format!("was killed by signal {signal}; up to its last second may be missing"))
            }
            Self::Killed { signal: None } => {
                Some("was killed or crashed; up to its last second may be missing".into())
            }
            Self::Outlived => Some("outlived the program, and runs on unrecorded".into()),
            Self::Unknown => Some("has no recorded end: the recorder was killed, or could not write".into()),
        }
    }
}

impl Process {
    /// A short name for messages, such as `rank 1 (python, pid 4242)`.
    pub fn label(&self) -> String {
        let program = self.command.split(' ').next().and_then(|path| path.rsplit('/').next()).unwrap_or("");
        let program = if program.is_empty() { "process" } else { program.trim_matches('\'') };
        match self.rank {
            Some(rank) => format!("rank {rank} ({program}, pid {})", self.pid),
            None => format!("{program} (pid {})", self.pid),
        }
    }

    pub fn count(&self, counter: Counter) -> u64 {
        self.counters.get(counter.name()).copied().unwrap_or(0)
    }

    /// How many windows had begun by `time`. Two moments with different answers have a pause between them.
    pub fn window_at(&self, time: i64) -> usize {
        self.windows.as_ref().map_or(0, |windows| windows.partition_point(|window| window.start_ns <= time))
    }
}
