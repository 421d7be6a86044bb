//! The part of a trace that the user asked for: `--from`, `--to`, `--range` and `--rank`.
//!
//! A report takes it as [`crate::Options::selection`], because it must also see what is left out: time in
//! which the device ran other work is not idle. Whatever only wants the events uses [`Selection::apply`].

mod moment;
mod sieve;

use std::collections::BTreeSet;
use std::fmt;
use std::ops::ControlFlow;

use kernscope_model::{Damage, Event, MemoryLevels, Process, ProcessTrace, Table, Trace, Visitor};
use regex::Regex;
use serde::Serialize;

use crate::{Reader, wire};

pub use moment::Moment;
pub(crate) use sieve::{Sieve, Verdict};

/// The default selects everything. No event is ever cut, so durations stay true.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Events that start here or later.
    pub from: Option<Moment>,
    /// Events that start before this.
    pub to: Option<Moment>,
    /// Device work launched inside a range whose message matches, and what the host did meanwhile.
    pub range: Option<Regex>,
    /// Empty for all processes.
    pub ranks: Vec<u32>,
}

wire!(Selection { from, to, range, ranks });

#[derive(Debug, PartialEq, Eq)]
pub enum SelectionError {
    NoSuchRank { rank: u32, known: Option<(u32, u32)> },
    EndsBeforeItStarts,
}

/// A selection's window on one trace's clock.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds {
    pub from: Option<i64>,
    pub to: Option<i64>,
}

wire!(Bounds { from, to });

/// A selection as a report states it, with times on the trace's clock.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SelectionSummary {
    pub from_ns: Option<i64>,
    pub to_ns: Option<i64>,
    pub range: Option<String>,
    pub ranks: Vec<u32>,
}

impl SelectionSummary {
    pub(crate) fn of(selection: &Selection, bounds: Bounds) -> Option<Self> {
        (!selection.is_everything()).then(|| Self {
            from_ns: bounds.from,
            to_ns: bounds.to,
            range: selection.range.as_ref().map(Regex::to_string),
            ranks: selection.ranks.clone(),
        })
    }
}

impl Selection {
    pub fn is_everything(&self) -> bool {
        !self.filters_events() && self.ranks.is_empty()
    }

    fn filters_events(&self) -> bool {
        self.from.is_some() || self.to.is_some() || self.range.is_some()
    }

    pub fn includes(&self, process: &Process) -> bool {
        self.ranks.is_empty() || process.rank.is_some_and(|rank| self.ranks.contains(&rank))
    }

    /// Refuses what can only be a mistake.
    pub fn check(&self, trace: &Trace) -> Result<(), SelectionError> {
        self.check_ranks(trace.processes.iter().map(|trace| trace.process()))?;
        self.check_times()
    }

    pub fn check_ranks<'a>(&self, all: impl Iterator<Item = &'a Process>) -> Result<(), SelectionError> {
        let ranks: BTreeSet<_> = all.filter_map(|process| process.rank).collect();
        let known = ranks.first().copied().zip(ranks.last().copied());
        let missing = self.ranks.iter().find(|rank| !ranks.contains(rank));
        missing.map_or(Ok(()), |&rank| Err(SelectionError::NoSuchRank { rank, known }))
    }

    pub fn check_times(&self) -> Result<(), SelectionError> {
        match self.from.zip(self.to) {
            Some((from, to)) if to.is_not_after(from) => Err(SelectionError::EndsBeforeItStarts),
            _ => Ok(()),
        }
    }

    /// Offsets count from the first event of any process, so they mean the same with and without `ranks`.
    pub(crate) fn bounds<R: Reader>(&self, reader: &mut R) -> Result<Bounds, R::Error> {
        let is_offset = [self.from, self.to].iter().any(|moment| matches!(moment, Some(Moment::Offset(_))));
        let origin = if is_offset { reader.first_start()?.unwrap_or(0) } else { 0 };
        Ok(Bounds { from: self.from.map(|from| from.on(origin)), to: self.to.map(|to| to.on(origin)) })
    }

    /// A trace whose scans give the selected events, the ranges that were open at `from`, and the stacks.
    pub fn apply(&self, mut trace: Trace) -> Result<Trace, SelectionError> {
        self.check(&trace)?;
        let Ok(bounds) = self.bounds(&mut &trace);
        trace.processes.retain(|trace| self.includes(trace.process()));
        if self.filters_events() {
            let select = |whole: Box<dyn ProcessTrace>| {
                // With only some of the rows, the evicted totals would no longer add up to the run's.
                let process = Process { evicted: None, ..whole.process().clone() };
                Box::new(Selected { whole, process, bounds, range: self.range.clone() }) as _
            };
            trace.processes = trace.processes.into_iter().map(select).collect();
        }
        Ok(trace)
    }
}

/// When the process's first event starts.
pub fn first_start(process: &dyn ProcessTrace) -> Option<i64> {
    let mut start = None;
    process.scan(Table::ALL, &mut |event, _| {
        start = Some(event.time().start);
        ControlFlow::Break(())
    });
    start
}

struct Selected {
    whole: Box<dyn ProcessTrace>,
    process: Process,
    bounds: Bounds,
    range: Option<Regex>,
}

impl ProcessTrace for Selected {
    fn process(&self) -> &Process {
        &self.process
    }

    fn scan(&self, tables: &[Table], visit: &mut Visitor) -> Vec<Damage> {
        if tables == [Table::Stacks] {
            return self.whole.scan(tables, visit);
        }
        let (mut sieve, mut levels) = (Sieve::new(self.bounds, self.range.as_ref()), MemoryLevels::default());
        let mut needed = tables.to_vec();
        if self.range.is_some() && !tables.contains(&Table::Ranges) {
            needed.push(Table::Ranges);
        }
        let is_context = |event: &Event| match (event, self.bounds.from) {
            (Event::Range(range), Some(from)) => range.time.start < from && from < range.time.end,
            _ => matches!(event, Event::Frame(_)),
        };
        self.whole.scan(&needed, &mut |event, names| {
            let mut event = *event;
            // What was allocated outside the selection is still in use inside it.
            if let Event::Allocation(block) = &mut event
                && let Some(level) = levels.add(block, ())
            {
                (block.device, block.allocated_bytes) = (level.pool.1, Some(level.allocated_bytes));
            }
            let event = &event;
            match sieve.judge(event, names) {
                Verdict::PastTheEnd => ControlFlow::Break(()),
                _ if !tables.contains(&event.table()) => ControlFlow::Continue(()),
                Verdict::Outside if !is_context(event) => ControlFlow::Continue(()),
                _ => visit(event, names),
            }
        })
    }
}

impl fmt::Display for SelectionError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoSuchRank { rank, known: None } => {
                write!(out, "there is no rank {rank}: no process of the input has a rank")
            }
            Self::NoSuchRank { rank, known: Some((lowest, highest)) } => {
                write!(out, "there is no rank {rank}: the lowest is {lowest} and the highest {highest}")
            }
            Self::EndsBeforeItStarts => write!(out, "--to must be later than --from"),
        }
    }
}

impl std::error::Error for SelectionError {}
