//! The latest calls, kept until the work that they launched comes by.

use std::collections::{BTreeMap, VecDeque};

use kernscope_model::Interval;

use super::Site;
use crate::labels::Label;

/// A GPU's queue holds about a thousand launches, but OpenCL's has no limit.
const KEPT: usize = 1 << 17;
/// Threads take ids in nearly the order of their calls. One further out of place is not worth moving to.
const MAX_DISPLACEMENT: usize = 64;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Launch {
    pub correlation: u64,
    pub time: Interval,
    pub site: Site,
    /// Of the innermost operator.
    pub shape: Label,
    /// An index into the host's threads.
    pub thread: u32,
    pub step: Option<u32>,
    /// How often the process had waited for a device before.
    pub waits_before: u32,
    pub follows_stream_wait: bool,
    /// These parts of `site` are those of another thread, for which this one works.
    pub borrowed_range: bool,
    pub borrowed_line: bool,
}

/// Ids mostly rise, and work mostly runs in their order, so a sorted queue needs no hashing and no search.
#[derive(Default)]
pub(super) struct Launches {
    in_order: VecDeque<Launch>,
    last_found: usize,
    strays: BTreeMap<u64, Launch>,
}

impl Launches {
    /// Of a runtime's call and the driver's call inside it, which share an id, the first stays.
    #[inline]
    pub fn insert(&mut self, launch: Launch) {
        if self.in_order.len() == KEPT {
            self.in_order.pop_front();
            self.last_found = self.last_found.saturating_sub(1);
        }
        if self.in_order.back().is_none_or(|last| last.correlation < launch.correlation) {
            return self.in_order.push_back(launch);
        }
        match self.search(launch.correlation) {
            Ok(index) if launch.time.start <= self.in_order[index].time.end => {}
            Ok(index) => self.in_order[index] = launch,
            Err(index) if self.in_order.len() - index <= MAX_DISPLACEMENT => {
                self.in_order.insert(index, launch)
            }
            Err(_) => {
                if self.strays.len() == KEPT {
                    self.strays.pop_first();
                }
                self.strays.entry(launch.correlation).or_insert(launch);
            }
        }
    }

    /// A launch stays after it was found, since a graph's launch stands for many kernels.
    #[inline]
    pub fn find(&mut self, correlation: u64) -> Option<&Launch> {
        let is_at = |index: &usize| self.in_order.get(*index).is_some_and(|it| it.correlation == correlation);
        let guess = [self.last_found + 1, self.last_found].into_iter().find(is_at);
        match guess.or_else(|| self.search(correlation).ok()) {
            Some(index) => {
                self.last_found = index;
                self.in_order.get(index)
            }
            None => self.strays.get(&correlation),
        }
    }

    pub fn has_forgotten(&self, correlation: u64) -> bool {
        self.in_order.len() == KEPT && correlation < self.in_order[0].correlation
    }

    pub fn is_empty(&self) -> bool {
        self.in_order.is_empty()
    }

    fn search(&self, correlation: u64) -> Result<usize, usize> {
        // Work that has outwaited its launch comes in long runs.
        if self.in_order.front().is_none_or(|first| correlation < first.correlation) {
            return Err(0);
        }
        self.in_order.binary_search_by_key(&correlation, |launch| launch.correlation)
    }
}
