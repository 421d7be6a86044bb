//! What a flight recording knows of the rows that it no longer holds, and why a window of it was kept.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::RunTotals;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evicted {
    /// All that happened after this is still held. `None` until a row is evicted.
    pub until_ns: Option<i64>,
    pub totals: RunTotals,
    /// What was counted in that time, by [`crate::Counter`] name.
    pub counters: BTreeMap<String, u64>,
    /// How many processes have left nothing but their share of these totals.
    pub processes: u64,
    /// Those of them that may miss work which no counter tells of, as after a kill.
    pub incomplete_processes: u64,
}

impl Evicted {
    pub fn count<'a>(&mut self, counters: impl IntoIterator<Item = (&'a String, &'a u64)>) {
        for (name, &count) in counters {
            let total = self.counters.entry(name.clone()).or_default();
            *total = total.saturating_add(count);
        }
    }

    /// The result does not depend on the order.
    pub fn merge(&mut self, other: &Self) {
        self.until_ns = self.until_ns.max(other.until_ns);
        self.totals.merge(&other.totals);
        self.count(&other.counters);
        self.processes = self.processes.saturating_add(other.processes);
        self.incomplete_processes = self.incomplete_processes.saturating_add(other.incomplete_processes);
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Kept {
    /// When the reason arose.
    pub time_ns: i64,
    /// A [`KeepReason`]'s name, so that a newer writer's reasons survive an older reader.
    pub reason: String,
    /// When and why, as a sentence.
    pub text: String,
}

named_enum! {
    /// Why a flight recorder keeps a window.
    KeepReason {
        Crash = "crash",
        Hang = "hang",
        SlowStep = "slow_step",
        Request = "request",
    }
}
