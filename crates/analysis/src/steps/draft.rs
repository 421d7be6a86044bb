//! A step while its work is still coming in.

use kernscope_model::Interval;

use crate::labels::{Label, scramble};
use crate::tally::Merge;
use crate::wire;

/// One device operation, as steps see it.
#[derive(Clone, Copy)]
pub(crate) struct Work {
    pub name: Label,
    pub time: Interval,
    /// What it added to the device's busy time, and the idle time before it.
    pub busy_ns: u64,
    pub idle_ns: u64,
    /// Of the whole process, up to that gap.
    pub idle_before_ns: u64,
    /// `None` for a memory operation.
    pub feature: Option<Feature>,
    /// The host waited for the device between the previous operation's launch and this one's.
    pub follows_wait: bool,
    /// False for the later nodes of a graph.
    pub begins_launch: bool,
}

const FEATURE_WORDS: usize = 8;

/// A kernel's name and rough size, hashed to one bit of a [`Signature`].
#[derive(Clone, Copy)]
pub(crate) struct Feature(u16);

impl Feature {
    #[inline]
    pub fn of(name_fingerprint: u64, grid: Option<[u64; 3]>) -> Self {
        let blocks = grid.map_or(1, |[x, y, z]| x.saturating_mul(y).saturating_mul(z).max(1));
        let hash = scramble(name_fingerprint.wrapping_add((blocks.ilog2() / 3).into()));
        Self((hash % (64 * FEATURE_WORDS as u64)) as u16)
    }
}

/// Which kernels a step ran, and how many.
#[derive(Clone, Copy, Default)]
pub(super) struct Signature {
    features: [u64; FEATURE_WORDS],
    pub kernels: u64,
}

wire!(Signature { features, kernels });

impl Signature {
    /// From 0 to 1: the share of features in common, or the ratio of the counts if that is smaller.
    pub fn likeness(&self, other: &Self) -> f64 {
        let count = |combine: fn(u64, u64) -> u64| -> u64 {
            self.features
                .iter()
                .zip(other.features)
                .map(|(&a, b)| u64::from(combine(a, b).count_ones()))
                .sum()
        };
        let ratio = |part: u64, whole: u64| if whole == 0 { 1.0 } else { part as f64 / whole as f64 };
        let counts = ratio(self.kernels.min(other.kernels), self.kernels.max(other.kernels));
        ratio(count(|a, b| a & b), count(|a, b| a | b)).min(counts)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Draft {
    /// Of its range, less the number; none if it was inferred.
    pub(super) name: Label,
    pub(super) number: u64,
    pub(super) time: Interval,
    pub(super) busy_ns: u64,
    pub(super) idle_ns: u64,
    pub(super) idle_before_ns: Option<u64>,
    pub(super) signature: Signature,
    pub(super) longest_kernel: (u64, Label),
}

impl Draft {
    #[inline]
    pub(super) fn add(&mut self, work: &Work) {
        self.idle_before_ns.get_or_insert(work.idle_before_ns);
        self.busy_ns.merge(work.busy_ns);
        self.idle_ns.merge(work.idle_ns);
        if let Some(Feature(bit)) = work.feature {
            self.signature.features[usize::from(bit / 64)] |= 1 << (bit % 64);
            self.signature.kernels += 1;
            self.longest_kernel = self.longest_kernel.max((work.time.duration(), work.name));
        }
    }
}

/// Steps are listed one by one, so a loop of two kernels must not fill the memory.
const MAX_STEPS: usize = 100_000;

#[derive(Default)]
pub(crate) struct Drafts {
    pub(super) kept: Vec<Draft>,
    pub(super) left_out: u64,
}

impl Drafts {
    /// Its index, if there was room.
    pub(super) fn push(&mut self, draft: Draft) -> Option<u32> {
        if self.kept.len() == MAX_STEPS {
            self.left_out += 1;
            return None;
        }
        self.kept.push(draft);
        Some(self.kept.len() as u32 - 1)
    }
}
