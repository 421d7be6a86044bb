//! The collectives that one device ran.

use std::collections::BTreeMap;

use kernscope_model::Interval;

use crate::wire;

/// For the whole job, since all logs are held until the last process has been read.
const BUDGET: usize = 1 << 21;
const MIN_FOR_EACH_PROCESS: usize = 1 << 10;

/// By a fingerprint of the kernel's name and its process group.
#[derive(Default)]
pub(crate) struct CollectiveLog {
    pub(super) series: BTreeMap<u64, Vec<Interval>>,
    pub(super) kept: usize,
    pub(super) left_out: u64,
}

wire!(CollectiveLog { series, kept, left_out });

impl CollectiveLog {
    pub fn limit(processes: usize) -> usize {
        (BUDGET / processes.max(1)).clamp(MIN_FOR_EACH_PROCESS, BUDGET / 16)
    }

    /// Whether it would be the same had this been the limit.
    pub fn holds_for(&self, limit: usize) -> bool {
        self.kept == limit || (self.kept < limit && self.left_out == 0)
    }

    pub fn add(&mut self, series: u64, time: Interval, limit: usize) {
        if self.kept < limit {
            self.kept += 1;
            self.series.entry(series).or_default().push(time);
        } else {
            self.left_out += 1;
        }
    }
}
