//! Device memory over time, and who held it at the peak or when it ran out.

mod holders;
mod series;

use std::collections::BTreeMap;
use std::fmt;

use kernscope_model::{
    Allocation, MemoryAction, MemoryLevels, NameId, Names, Origin, Pool, Process, pool_name, range_path,
};
use serde::Serialize;

use self::holders::{Accounts, Checkpoint, Pace};
pub use self::series::MemoryPoint;
use self::series::Series;
use crate::code::Code;
use crate::{Location, Owner, Place, wire};

/// For each pool. The last one replaces the one before it, since a program that retries dies of the last.
const MAX_FAILURES: usize = 8;

/// The code that allocated some blocks.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Holder {
    #[serde(flatten)]
    pub location: Location,
    /// Outermost first, without the numbers that end them.
    pub ranges: Vec<String>,
    /// Only where the line is unknown.
    pub operator: Option<String>,
}

wire!(Holder { location, ranges, operator });

impl fmt::Display for Holder {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let line = self.location.is_known().then(|| self.location.to_string());
        let ranges = (!self.ranges.is_empty()).then(|| format!("range \"{}\"", self.ranges.join(" > ")));
        let parts: Vec<_> = [line, self.operator.clone(), ranges].into_iter().flatten().collect();
        out.write_str(&if parts.is_empty() { "no recorded line or range".into() } else { parts.join(" in ") })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Holding {
    #[serde(flatten)]
    pub holder: Holder,
    pub bytes: u64,
    pub blocks: u64,
    /// What it holds kept rising until the program's last launches.
    pub grows: bool,
}

wire!(Holding { holder, bytes, blocks, grows });

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct OutOfMemory {
    pub time_ns: i64,
    pub requested_bytes: Option<u64>,
    /// Who asked.
    #[serde(flatten)]
    pub holder: Holder,
    pub allocated_bytes: u64,
    pub reserved_bytes: Option<u64>,
    pub holders: Vec<Holding>,
}

wire!(OutOfMemory { time_ns, requested_bytes, holder, allocated_bytes, reserved_bytes, holders });

/// One allocator's memory on one device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct MemoryUse {
    #[serde(flatten)]
    pub owner: Owner,
    pub name: String,
    pub device: Option<u32>,
    pub allocator: String,
    pub allocations: u64,
    pub peak_bytes: u64,
    pub peak_ns: i64,
    pub peak_reserved_bytes: Option<u64>,
    /// At the peak, largest first.
    pub holders: Vec<Holding>,
    /// Of the peak, in blocks whose allocation was not recorded.
    pub unrecorded_bytes: u64,
    pub out_of_memory_count: u64,
    pub out_of_memory: Vec<OutOfMemory>,
    pub series: Vec<MemoryPoint>,
}

wire!(MemoryUse {
    owner,
    name,
    device,
    allocator,
    allocations,
    peak_bytes,
    peak_ns,
    peak_reserved_bytes,
    holders,
    unrecorded_bytes,
    out_of_memory_count,
    out_of_memory,
    series
});

#[derive(Default)]
struct PoolLedger {
    accounts: Accounts,
    series: Series,
    allocations: u64,
    /// Bytes and time.
    peak: Option<(u64, i64)>,
    peak_reserved_bytes: Option<u64>,
    failure_count: u64,
    failures: Vec<OutOfMemory>,
}

/// One process's.
#[derive(Default)]
pub(crate) struct MemoryLedger {
    levels: MemoryLevels<usize>,
    pools: BTreeMap<Pool, PoolLedger>,
    holders: Vec<Holder>,
    index_by_holder: BTreeMap<Holder, usize>,
    index_by_origin: foldhash::HashMap<(Origin, Option<NameId>), usize>,
    pace: Pace,
}

impl MemoryLedger {
    /// The program went on by a launch, or else by an operator.
    #[inline]
    pub fn advance(&mut self, is_launch: bool) {
        if let Some(checkpoint) = self.pace.advance(is_launch) {
            self.reach(checkpoint);
        }
    }

    fn reach(&mut self, checkpoint: Checkpoint) {
        self.pools.values_mut().for_each(|pool| pool.accounts.reach(checkpoint));
    }

    /// What is not selected still holds memory. `place` is asked where the event does not say who made it.
    pub fn add(
        &mut self,
        event: &Allocation,
        selected: bool,
        names: &Names,
        code: &Code,
        place: impl FnOnce() -> Place,
    ) {
        let holder = match event.action {
            MemoryAction::Free => 0,
            _ => self.holder_of(event, names, code, place),
        };
        let Some(level) = self.levels.add(event, holder) else { return };
        if let Some(block) = level.ended {
            self.pools.entry(block.pool).or_default().accounts.release(block.tag, block.bytes);
        }
        let pool = self.pools.entry(level.pool).or_default();
        if event.action == MemoryAction::Allocate {
            pool.accounts.acquire(holder, event.bytes.unwrap_or(0));
        }
        if !selected {
            return;
        }
        pool.allocations += u64::from(event.action == MemoryAction::Allocate);
        pool.series.add(event.time_ns, level.allocated_bytes);
        pool.peak_reserved_bytes = pool.peak_reserved_bytes.max(event.reserved_bytes);
        if pool.peak.is_none_or(|(bytes, _)| bytes < level.allocated_bytes) {
            pool.peak = Some((level.allocated_bytes, event.time_ns));
            pool.accounts.mark_peak();
        }
        if event.action == MemoryAction::OutOfMemory {
            pool.failure_count += 1;
            pool.failures.truncate(MAX_FAILURES - 1);
            pool.failures.push(OutOfMemory {
                time_ns: event.time_ns,
                requested_bytes: event.bytes,
                holder: self.holders[holder].clone(),
                allocated_bytes: level.allocated_bytes,
                reserved_bytes: event.reserved_bytes,
                holders: pool.accounts.now(&self.holders),
            });
        }
    }

    fn holder_of(
        &mut self,
        event: &Allocation,
        names: &Names,
        code: &Code,
        place: impl FnOnce() -> Place,
    ) -> usize {
        let key = (Origin { shapes: None, ..event.origin }, event.ranges);
        if let Some(&known) = self.index_by_origin.get(&key) {
            return known;
        }
        let is_told = key != Default::default();
        let (location, ranges, operator) = if is_told {
            let ranges = event.ranges.map(|path| range_path::split(&names[path])).unwrap_or_default();
            (code.location(event.origin.stack), ranges, event.origin.operator.map(|id| names[id].to_owned()))
        } else {
            let place = place();
            (place.location(), place.range.into_iter().collect(), place.operator)
        };
        let ranges = ranges.iter().map(|range| without_number(range).to_owned()).collect();
        let holder = Holder { operator: operator.filter(|_| !location.is_known()), location, ranges };
        let index = *self.index_by_holder.entry(holder).or_insert_with_key(|holder| {
            self.holders.push(holder.clone());
            self.holders.len() - 1
        });
        self.index_by_origin.extend(is_told.then_some((key, index)));
        index
    }

    /// A framework's pool comes before the runtime's, in which it lies.
    pub fn finish(self, process: &Process) -> Vec<MemoryUse> {
        let summarise = |(key @ (allocator, device), pool): (Pool, PoolLedger)| {
            let (peak_bytes, peak_ns) = pool.peak?;
            let holders = pool.accounts.at_peak(&self.holders);
            Some(MemoryUse {
                owner: Owner::of(process),
                name: pool_name(key),
                device,
                allocator: allocator.name().into(),
                allocations: pool.allocations,
                peak_bytes,
                peak_ns,
                peak_reserved_bytes: pool.peak_reserved_bytes,
                unrecorded_bytes: holders
                    .iter()
                    .fold(peak_bytes, |rest, held| rest.saturating_sub(held.bytes)),
                holders,
                out_of_memory_count: pool.failure_count,
                out_of_memory: pool.failures,
                series: pool.series.into_points(),
            })
        };
        let mut pools: Vec<_> = self.pools.into_iter().collect();
        pools.sort_by_key(|&((allocator, device), _)| (std::cmp::Reverse(allocator), device));
        pools.into_iter().filter_map(summarise).collect()
    }
}

impl MemoryUse {
    /// Whether a framework's pool among `all` tells the same story in more detail.
    pub fn is_behind_a_framework(&self, all: &[Self]) -> bool {
        let runtime = kernscope_model::Allocator::Runtime.name();
        let covers = |other: &Self| {
            other.allocator != runtime
                && other.owner == self.owner
                && other.peak_reserved_bytes.unwrap_or(other.peak_bytes) >= self.peak_bytes / 2
        };
        self.allocator == runtime && all.iter().any(covers)
    }
}

/// So that `step 1` and `step 2` are one holder.
fn without_number(range: &str) -> &str {
    let stem = range.trim_end_matches(|c: char| c.is_ascii_digit());
    match stem.strip_suffix([' ', '#', '_', '=']) {
        Some(word) if stem.len() < range.len() && !word.is_empty() => word,
        _ => range,
    }
}
