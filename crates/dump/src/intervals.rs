//! From timestamps to the time between them.

use std::fmt;

use foldhash::HashMap;

use crate::Timestamp;

/// The id with which the library marks the start of a kernel.
const KERNEL_ENTRY: u32 = 0;

/// Where an interval starts or ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mark {
    /// The kernel's start, as stored in a timestamp.
    Entry,
    Id(u32),
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Entry => f.write_str("entry"),
            Self::Id(id) => match Timestamp::name_of(id) {
                Some(name) => f.write_str(name),
                None => write!(f, "{id}"),
            },
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub from: Mark,
    pub to: Mark,
    pub start_cycle: u64,
    pub cycles: u64,
}

/// Pairs each timestamp of one stream with the one before it in the same block and launch.
#[derive(Default)]
pub struct Pairing {
    previous: HashMap<u32, Timestamp>,
}

impl Pairing {
    /// The interval that ends at `stamp`. There is none at a launch's start, or if the counter went back.
    pub fn next(&mut self, block: u32, stamp: Timestamp) -> Option<Interval> {
        let previous = self.previous.insert(block, stamp).filter(|previous| previous.entry == stamp.entry);
        let (from, start_cycle) = match previous {
            _ if stamp.id == KERNEL_ENTRY => return None,
            Some(previous) => (Mark::Id(previous.id), previous.cycle),
            None => (Mark::Entry, stamp.entry?),
        };
        let cycles = stamp.cycle.checked_sub(start_cycle)?;
        Some(Interval { from, to: Mark::Id(stamp.id), start_cycle, cycles })
    }
}

/// All the intervals between two marks, in cycles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    pub from: Mark,
    pub to: Mark,
    pub count: u64,
    pub sum: u128,
    pub min: u64,
    pub max: u64,
}

#[derive(Default)]
pub struct Table {
    rows: Vec<Row>,
    places: HashMap<(Mark, Mark), usize>,
}

impl Table {
    pub fn add(&mut self, Interval { from, to, cycles, .. }: Interval) {
        let place = *self.places.entry((from, to)).or_insert_with(|| {
            self.rows.push(Row { from, to, count: 0, sum: 0, min: cycles, max: cycles });
            self.rows.len() - 1
        });
        let row = &mut self.rows[place];
        (row.count, row.sum) = (row.count + 1, row.sum + u128::from(cycles));
        (row.min, row.max) = (row.min.min(cycles), row.max.max(cycles));
    }

    /// In order of first appearance, which is the kernel's own order.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }
}
