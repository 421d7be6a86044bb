//! Calls that cause device work, kept until that work is seen.

use std::collections::BTreeMap;
use std::rc::Rc;

use kernscope_model::{Event, Interval, Origin, StackId, Unfinished};

use super::Sink;
use super::generations::Generations;
use super::labels::{Label, Symbol};
use super::operators::Within;

/// Far above any driver's queue. Past it, launches are still matched but no longer awaited.
const MOST_AWAITED: usize = 400_000;
const LOOSE_GENERATION: usize = 114_000;

#[derive(Clone)]
pub struct Launch {
    pub enter: i64,
    /// `i64::MAX` until the call returns.
    pub exit: i64,
    pub thread: Option<u32>,
    pub ranges: Option<Rc<Label>>,
    pub stack: Option<StackId>,
    pub operator: Option<Within>,
    /// The kernel, or else the function.
    pub name: Rc<Symbol>,
    /// The back end has seen that it is unfinished.
    pub in_flight: bool,
}

impl Launch {
    pub fn store_unfinished(&self, sink: &mut impl Sink, correlation: u64, now: i64) {
        let launch = Unfinished {
            time: Interval::new(self.enter, now),
            name: self.name.demangled().id(sink),
            correlation,
            thread: self.thread,
            ranges: self.ranges.as_ref().map(|ranges| ranges.id(sink)),
            origin: Within::add_to(
                self.operator.as_ref(),
                Origin { stack: self.stack, ..Origin::default() },
                sink,
            ),
        };
        sink.append(&Event::Unfinished(launch));
    }
}

pub struct Launches {
    /// Each will cause exactly one operation.
    awaited: foldhash::HashMap<u64, Launch>,
    /// Each may cause any number.
    loose: Generations<Launch>,
    /// Unfinished kernels of loose launches, by correlation and graph node.
    stuck: BTreeMap<(u64, u64), Launch>,
    most_awaited: usize,
}

impl Default for Launches {
    fn default() -> Self {
        Self {
            awaited: Default::default(),
            loose: Generations::new(LOOSE_GENERATION),
            stuck: BTreeMap::new(),
            most_awaited: MOST_AWAITED,
        }
    }
}

impl Launches {
    #[inline]
    pub fn add(&mut self, correlation: u64, launch: Launch, exactly_one: bool) {
        if exactly_one && self.awaited.len() < self.most_awaited {
            self.awaited.insert(correlation, launch);
        } else {
            self.loose.insert(correlation, launch);
        }
    }

    #[inline]
    pub fn returned(&mut self, correlation: u64, time: i64) {
        if let Some(launch) = self.awaited.get_mut(&correlation).or_else(|| self.loose.get(correlation)) {
            launch.exit = time;
        }
    }

    #[inline]
    pub fn name(&mut self, correlation: u64, kernel: Rc<Symbol>) {
        if let Some(launch) = self.awaited.get_mut(&correlation) {
            launch.name = kernel;
        }
    }

    /// No work will come of it.
    pub fn cancel(&mut self, correlation: u64) {
        self.awaited.remove(&correlation);
        self.stuck.remove(&(correlation, 0));
    }

    /// The launch of an operation that has finished.
    #[inline]
    pub fn complete(&mut self, correlation: u64, graph_node: u64) -> Option<Launch> {
        self.awaited.remove(&correlation).or_else(|| {
            self.stuck.remove(&(correlation, graph_node));
            self.loose.get(correlation).cloned()
        })
    }

    pub fn note_in_flight(
        &mut self,
        correlation: u64,
        graph_node: u64,
        kernel: Option<Rc<Symbol>>,
        time: i64,
    ) {
        if let Some(launch) = self.awaited.get_mut(&correlation) {
            launch.in_flight = true;
            launch.name = kernel.unwrap_or_else(|| launch.name.clone());
        } else if let Some(launch) = self.loose.get(correlation)
            && self.stuck.len() < MOST_AWAITED
        {
            let name = kernel.unwrap_or_else(|| launch.name.clone());
            let stuck = Launch { name, in_flight: true, enter: launch.enter.min(time), ..launch.clone() };
            self.stuck.insert((correlation, graph_node), stuck);
        }
    }

    /// Records were lost, completions perhaps among them: a launch that is still here proves no hang.
    pub fn doubt(&mut self) {
        for (correlation, launch) in self.awaited.extract_if(|_, launch| !launch.in_flight) {
            self.loose.insert(correlation, launch);
        }
    }

    /// The runtime no longer reports completions.
    pub fn await_none(&mut self) {
        self.most_awaited = 0;
        self.doubt();
    }

    pub fn find(&mut self, correlation: u64) -> Option<&Launch> {
        self.awaited.get(&correlation).or_else(|| self.loose.get(correlation).map(|launch| &*launch))
    }

    pub fn has_unfinished(&self) -> bool {
        !self.awaited.is_empty() || !self.stuck.is_empty()
    }

    /// The oldest `most`, oldest first.
    pub fn unfinished(&self, most: usize) -> Vec<(u64, &Launch)> {
        let awaited =
            self.awaited.iter().map(|(&correlation, launch)| ((launch.enter, correlation, 0), launch));
        let stuck = self
            .stuck
            .iter()
            .map(|(&(correlation, node), launch)| ((launch.enter, correlation, node), launch));
        let mut all: Vec<_> = awaited.chain(stuck).collect();
        if all.len() > most {
            all.select_nth_unstable_by_key(most, |entry| entry.0);
            all.truncate(most);
        }
        all.sort_unstable_by_key(|entry| entry.0);
        all.into_iter().map(|((_, correlation, _), launch)| (correlation, launch)).collect()
    }
}
