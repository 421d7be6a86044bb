//! The summary of some of a job's processes. However a job is split into parts, they merge into the same whole.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

use kernscope_model::{Damage, Note, Process, ProcessTrace, Trace};

use crate::collectives::CollectiveLog;
use crate::selection::{Bounds, first_start};
use crate::summary::{Details, Job, Totals, summarise};
use crate::tally::Merge;
use crate::{Options, wire};

/// Each scan holds its own buffers, so memory would otherwise grow with the size of the machine.
const MAX_PARALLEL_SCANS: usize = 32;

/// Tells a job's processes apart: the number of an input, and that of the process within it.
pub type Key = (usize, usize);

/// What the pass over one process must know of the whole job.
#[derive(Clone, Copy, Debug)]
pub struct Round {
    pub bounds: Bounds,
    /// How many are selected. They share the room for collectives.
    pub processes: usize,
}

wire!(Round { bounds, processes });

#[derive(Default)]
pub struct Part {
    /// Merged as each process ends, so that a thousand ranks do not hold a thousand copies of every name.
    pub(crate) totals: Totals,
    /// Kept apart until all are there, since joining them depends on their order.
    pub(crate) details: BTreeMap<Key, Details>,
}

wire!(Part { totals, details });

/// All parts of a job, and what is known of it besides its events.
pub struct Whole<'a> {
    pub notes: &'a [Note],
    /// Those that are selected, in the report's order. One that `part` lacks has no events.
    pub processes: Vec<(Key, &'a Process)>,
    pub part: Part,
}

/// Goes through a job's events for a report: on this machine's threads, or on a cluster.
pub trait Reader {
    type Error;

    /// The earliest [`first_start`] of all processes, selected or not.
    fn first_start(&mut self) -> Result<Option<i64>, Self::Error>;

    fn summarise(&mut self, bounds: Bounds, options: &Options) -> Result<Whole<'_>, Self::Error>;
}

impl Part {
    /// On at most `cores` threads.
    pub fn of(processes: &[(Key, &dyn ProcessTrace)], options: &Options, round: Round, cores: usize) -> Self {
        let job = Job { options, bounds: round.bounds, processes: round.processes, cores };
        let (next, all) = (AtomicUsize::new(0), Mutex::new(Self::default()));
        let work = || {
            while let Some(&(key, process)) = processes.get(next.fetch_add(1, Ordering::Relaxed)) {
                let (totals, details) = summarise(process, job);
                let part = Self { totals, details: [(key, details)].into() };
                all.lock().unwrap_or_else(PoisonError::into_inner).merge(part);
            }
        };
        thread::scope(|scope| {
            for _ in 1..cores.min(processes.len()) {
                // Where no thread can be had, this one does all the work.
                let _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
        all.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn merge(&mut self, other: Self) {
        self.totals.merge(other.totals);
        self.details.extend(other.details);
    }

    pub fn damage_mut(&mut self) -> impl Iterator<Item = &mut Damage> {
        self.details.values_mut().flat_map(|details| &mut details.damage)
    }

    /// Whether it would be the same had its [`Round`] counted this many processes.
    pub fn holds_for(&self, processes: usize) -> bool {
        let mut devices = self.details.values().flat_map(|details| &details.devices);
        devices.all(|(_, log)| log.holds_for(CollectiveLog::limit(processes)))
    }
}

impl Reader for &Trace {
    type Error = Infallible;

    fn first_start(&mut self) -> Result<Option<i64>, Infallible> {
        Ok(self.processes.iter().filter_map(|process| first_start(process.as_ref())).min())
    }

    fn summarise(&mut self, bounds: Bounds, options: &Options) -> Result<Whole<'_>, Infallible> {
        let all = self.processes.iter().enumerate().map(|(index, trace)| ((index, 0), trace.as_ref()));
        let selected: Vec<_> = all.filter(|(_, trace)| options.selection.includes(trace.process())).collect();
        let cores = thread::available_parallelism().map_or(1, usize::from).min(MAX_PARALLEL_SCANS);
        let part = Part::of(&selected, options, Round { bounds, processes: selected.len() }, cores);
        let processes = selected.into_iter().map(|(key, trace)| (key, trace.process())).collect();
        Ok(Whole { notes: &self.notes, processes, part })
    }
}
