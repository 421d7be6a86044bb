//! Idle time by what Python was doing: in total, and for each of the longest gaps.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use kernscope_model::{Interval, Process};
use serde::Serialize;

use crate::code::Code;
use crate::host::Doing;
use crate::tally::Merge;
use crate::{Location, Owner, PythonActivity, wire};

const LISTED_GAPS: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct PythonCause {
    pub activity: PythonActivity,
    #[serde(flatten)]
    pub location: Location,
}

wire!(PythonCause { activity, location });

impl fmt::Display for PythonCause {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.activity {
            PythonActivity::Python if self.location.is_known() => write!(out, "{}", self.location),
            PythonActivity::Python => out.write_str("Python, outside your code"),
            activity => write!(out, "{}{}", activity.words(), self.location.suffix()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PythonIdle {
    #[serde(flatten)]
    pub cause: PythonCause,
    pub idle_ns: u64,
    /// Those of which it is the largest part.
    pub gaps: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct NamedGap {
    #[serde(flatten)]
    pub owner: Owner,
    pub device: u32,
    pub start_ns: i64,
    pub duration_ns: u64,
    /// What filled most of it, and for how long.
    #[serde(flatten)]
    pub cause: PythonCause,
    pub cause_ns: u64,
}

wire!(NamedGap { owner, device, start_ns, duration_ns, cause, cause_ns });

impl NamedGap {
    /// The longest first. It leaves no tie, which the order of merging would decide.
    fn order(&self) -> impl Ord {
        let Self { owner, device, start_ns, duration_ns, cause, cause_ns } = self;
        (
            Reverse(duration_ns),
            start_ns,
            owner.pid,
            device,
            owner.rank,
            &owner.host,
            &owner.label,
            cause,
            cause_ns,
        )
    }
}

#[derive(Default)]
pub(super) struct PythonTotals {
    /// Idle time and gaps.
    causes: BTreeMap<PythonCause, (u64, u64)>,
    gaps: Vec<NamedGap>,
}

wire!(PythonTotals { causes, gaps });

impl Merge for PythonTotals {
    fn merge(&mut self, other: Self) {
        for (cause, (idle_ns, gaps)) in other.causes {
            let ours = self.causes.entry(cause).or_default();
            ours.0.merge(idle_ns);
            ours.1.merge(gaps);
        }
        self.gaps.extend(other.gaps);
        self.gaps.sort_by(|a, b| a.order().cmp(&b.order()));
        self.gaps.truncate(LISTED_GAPS);
    }
}

impl PythonTotals {
    /// Both are largest first.
    pub fn ranked(self) -> (Vec<PythonIdle>, Vec<NamedGap>) {
        let rows =
            self.causes.into_iter().map(|(cause, (idle_ns, gaps))| PythonIdle { cause, idle_ns, gaps });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by_key(|row| Reverse(row.idle_ns));
        (rows, self.gaps)
    }
}

/// One process's.
#[derive(Default)]
pub(super) struct PythonLedger {
    rows: Vec<PythonIdle>,
    row_by_doing: foldhash::HashMap<Doing, usize>,
    row_by_cause: BTreeMap<PythonCause, usize>,
    /// By length, start and device: the row that is the cause, and its time.
    longest: BTreeMap<(u64, Reverse<i64>, u32), (usize, u64)>,
}

impl PythonLedger {
    pub fn add_gap(
        &mut self,
        device: u32,
        gap: Interval,
        pieces: impl Iterator<Item = (Doing, u64)>,
        code: &Code,
    ) {
        let mut parts = BTreeMap::<usize, u64>::new();
        pieces.for_each(|(doing, ns)| parts.entry(self.row(doing, code)).or_default().merge(ns));
        parts.iter().for_each(|(&row, &ns)| self.rows[row].idle_ns.merge(ns));
        // A loader's time is spread over its lines, and it is still one cause.
        let activity_ns = |row: usize| match self.rows[row].cause.activity {
            PythonActivity::Python => parts[&row],
            activity => {
                let alike = parts.iter().filter(|(other, _)| self.rows[**other].cause.activity == activity);
                crate::statistics::total(alike.map(|(_, &ns)| ns))
            }
        };
        let Some((cause_ns, _, row)) = parts.iter().map(|(&row, &ns)| (activity_ns(row), ns, row)).max()
        else {
            return;
        };
        self.rows[row].gaps += 1;
        self.longest.insert((gap.duration(), Reverse(gap.start), device), (row, cause_ns));
        if self.longest.len() > LISTED_GAPS {
            self.longest.pop_first();
        }
    }

    fn row(&mut self, doing: Doing, code: &Code) -> usize {
        *self.row_by_doing.entry(doing).or_insert_with(|| {
            let (activity, stack) = match doing {
                Doing::Running(stack) => (code.activity(stack), Some(stack)),
                Doing::Collecting(stack) => (PythonActivity::GarbageCollection, stack),
            };
            let cause = PythonCause { activity, location: code.location(stack) };
            *self.row_by_cause.entry(cause).or_insert_with_key(|cause| {
                self.rows.push(PythonIdle { cause: cause.clone(), idle_ns: 0, gaps: 0 });
                self.rows.len() - 1
            })
        })
    }

    pub fn finish(self, process: &Process) -> PythonTotals {
        let named =
            |((duration_ns, Reverse(start_ns), device), (row, cause_ns)): (_, (usize, u64))| NamedGap {
                owner: Owner::of(process),
                device,
                start_ns,
                duration_ns,
                cause: self.rows[row].cause.clone(),
                cause_ns,
            };
        PythonTotals {
            gaps: self.longest.into_iter().rev().map(named).collect(),
            causes: self.rows.into_iter().map(|row| (row.cause, (row.idle_ns, row.gaps))).collect(),
        }
    }
}
