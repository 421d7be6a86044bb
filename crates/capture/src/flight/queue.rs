//! What one recorder holds, oldest first, and how much of that is due for eviction.
//!
//! The threads that drain rings use it, so its lock is never held while a file is touched.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use kernscope_model::Process;
use serde::{Deserialize, Serialize};

use crate::write::{Limits, lock};

/// A time with no new rows counts as at most this, so that a pause or a hang does not empty the window.
const LONGEST_SILENCE: Duration = Duration::from_secs(1);
/// The window moves in steps of this fraction of itself.
const STEPS: u32 = 8;
const SHORTEST_SEGMENT: Duration = Duration::from_millis(100);
pub const BLOCK_BYTES: u64 = 4096;
/// The folder and manifest of a process that has ended.
const PROCESS_BYTES: u64 = 4 * BLOCK_BYTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeepLast {
    Time(Duration),
    Bytes(u64),
}

impl KeepLast {
    pub(crate) fn limits(self, usual: Limits) -> Limits {
        match self {
            Self::Time(time) => {
                Limits { segment_age: (time / STEPS).max(SHORTEST_SEGMENT).min(usual.segment_age), ..usual }
            }
            Self::Bytes(bytes) => {
                Limits { frame_bytes: usual.frame_bytes.min(bytes / u64::from(4 * STEPS)), ..usual }
            }
        }
    }
}

/// Since the process began.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    pub rows: BTreeMap<String, u64>,
    pub counters: BTreeMap<String, u64>,
}

#[derive(Clone)]
pub enum Item {
    Segment(u64, Tally),
    End(Box<Process>),
}

#[derive(Clone)]
pub struct Entry {
    pub serial: u64,
    pub item: Item,
    closed_at: Duration,
    /// `None` while the compactor may be working on it.
    bytes: Option<u64>,
}

#[derive(Clone, Default)]
pub struct Member {
    pub folder: Option<PathBuf>,
    pub evicted_until: Option<i64>,
}

#[derive(Default)]
struct State {
    entries: VecDeque<Entry>,
    members: BTreeMap<u64, Member>,
    next_serial: u64,
    running: u64,
    clock: Duration,
    ticked: Option<Instant>,
}

impl State {
    fn tick(&mut self) {
        let now = Instant::now();
        self.clock +=
            self.ticked.replace(now).map_or(Duration::ZERO, |then| (now - then).min(LONGEST_SILENCE));
    }

    fn push(&mut self, serial: u64, item: Item, bytes: Option<u64>) {
        self.tick();
        self.entries.push_back(Entry { serial, item, closed_at: self.clock, bytes });
    }
}

pub struct Queue {
    keep: KeepLast,
    state: Mutex<State>,
}

impl Queue {
    pub fn new(keep: KeepLast) -> Self {
        Self { keep, state: Mutex::default() }
    }

    /// Gives the new process's serial number.
    pub fn join(&self) -> u64 {
        let mut state = lock(&self.state);
        let serial = state.next_serial;
        state.members.insert(serial, Member::default());
        (state.next_serial, state.running) = (serial + 1, state.running + 1);
        serial
    }

    pub fn update(&self, serial: u64, change: impl FnOnce(&mut Member)) {
        lock(&self.state).members.get_mut(&serial).map(change);
    }

    pub fn member(&self, serial: u64) -> Member {
        lock(&self.state).members.get(&serial).cloned().unwrap_or_default()
    }

    /// Those that are not yet evicted whole, and the next serial number.
    pub fn members(&self) -> (BTreeMap<u64, Member>, u64) {
        let state = lock(&self.state);
        (state.members.clone(), state.next_serial)
    }

    pub fn rows_were_written(&self) {
        lock(&self.state).tick();
    }

    /// The running processes share one step of the size.
    pub fn segment_bytes(&self) -> u64 {
        let KeepLast::Bytes(bytes) = self.keep else { return u64::MAX };
        (bytes / u64::from(STEPS) / lock(&self.state).running.max(1)).max(BLOCK_BYTES)
    }

    pub fn segment_closed(&self, serial: u64, segment: u64, tally: Tally) {
        lock(&self.state).push(serial, Item::Segment(segment, tally), None);
    }

    /// The compactor is done with it, for better or worse.
    pub fn segment_settled(&self, serial: u64, segment: u64, bytes: u64) {
        let is_it = |entry: &&mut Entry| {
            entry.serial == serial && matches!(entry.item, Item::Segment(number, _) if number == segment)
        };
        if let Some(entry) = lock(&self.state).entries.iter_mut().rev().find(is_it) {
            entry.bytes = Some(bytes.max(BLOCK_BYTES));
        }
    }

    pub fn process_ended(&self, serial: u64, process: Process) {
        let mut state = lock(&self.state);
        state.running -= 1;
        state.push(serial, Item::End(process.into()), Some(PROCESS_BYTES));
    }

    /// A window of time is longer by `grace` for now. One of a size never is.
    pub fn due(&self, grace: Duration) -> Vec<Entry> {
        let state = lock(&self.state);
        let mut held_bytes: u64 = state.entries.iter().filter_map(|entry| entry.bytes).sum();
        let is_due = |entry: &&Entry| {
            let Some(bytes) = entry.bytes else { return false };
            held_bytes -= bytes;
            match self.keep {
                KeepLast::Time(time) => state.clock - entry.closed_at >= time.saturating_add(grace),
                // One step is for the open journals, and one for those that await the compactor.
                KeepLast::Bytes(most) => held_bytes + bytes > most - 2 * (most / u64::from(STEPS)),
            }
        };
        state.entries.iter().take_while(is_due).cloned().collect()
    }

    /// Forgets the oldest entries of each process, this many of them.
    pub fn evicted(&self, mut counts: BTreeMap<u64, usize>) {
        let State { entries, members, .. } = &mut *lock(&self.state);
        entries.retain(|entry| {
            let Some(count) = counts.get_mut(&entry.serial).filter(|count| **count > 0) else { return true };
            *count -= 1;
            if matches!(entry.item, Item::End(_)) {
                members.remove(&entry.serial);
            }
            false
        });
    }
}
