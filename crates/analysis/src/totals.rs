//! The rows of a report's lists. One event is a total of one.

use kernscope_model::{Call, CopyKind, MemoryOp};
use serde::Serialize;

use crate::tally::Merge;
use crate::wire::Wire;
use crate::{KernelMeasures, Spread, wire};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KernelTotals {
    pub count: u64,
    /// Those of `count` whose duration is unknown. The times leave them out.
    pub untimed: u64,
    pub sum_ns: u64,
    pub min_ns: u64,
    pub max_ns: u64,
    pub spread: Spread,
    pub measures: Option<Box<KernelMeasures>>,
}

/// Without `measures`, which only a finished report has.
impl Wire for KernelTotals {
    fn put(&self, out: &mut Vec<u8>) {
        let Self { count, untimed, sum_ns, min_ns, max_ns, spread, measures: _ } = self;
        [*count, *untimed, *sum_ns, *min_ns, *max_ns].put(out);
        spread.put(out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        let ([count, untimed, sum_ns, min_ns, max_ns], spread) = Wire::take(input)?;
        (untimed <= count).then_some(Self { count, untimed, sum_ns, min_ns, max_ns, spread, measures: None })
    }
}

impl Serialize for KernelTotals {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Shown<'a> {
            count: u64,
            #[serde(skip_serializing_if = "Option::is_none")]
            untimed: Option<u64>,
            sum_ns: Option<u64>,
            min_ns: Option<u64>,
            max_ns: Option<u64>,
            #[serde(flatten)]
            spread: &'a Spread,
            #[serde(flatten)]
            measures: Option<&'a KernelMeasures>,
        }

        let [sum_ns, min_ns, max_ns] =
            [self.sum_ns, self.min_ns, self.max_ns].map(|ns| (self.timed() > 0).then_some(ns));
        let (count, untimed) = (self.count, Some(self.untimed).filter(|&untimed| untimed > 0));
        let (spread, measures) = (&self.spread, self.measures.as_deref());
        Shown { count, untimed, sum_ns, min_ns, max_ns, spread, measures }.serialize(serializer)
    }
}

impl KernelTotals {
    #[inline]
    pub fn timed(&self) -> u64 {
        self.count - self.untimed
    }

    pub(crate) fn add_untimed(&mut self) {
        self.count += 1;
        self.untimed += 1;
    }

    #[inline]
    pub(crate) fn add(&mut self, ns: u64) {
        self.min_ns = if self.timed() == 0 { ns } else { self.min_ns.min(ns) };
        self.max_ns = self.max_ns.max(ns);
        self.count += 1;
        self.sum_ns.merge(ns);
    }
}

impl Merge for KernelTotals {
    fn merge(&mut self, other: Self) {
        if other.timed() > 0 {
            self.min_ns = if self.timed() == 0 { other.min_ns } else { self.min_ns.min(other.min_ns) };
        }
        self.untimed.merge(other.untimed);
        self.max_ns = self.max_ns.max(other.max_ns);
        self.spread.merge(other.spread);
        self.count.merge(other.count);
        self.sum_ns.merge(other.sum_ns);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct CopyTotals {
    pub count: u64,
    pub sum_ns: u64,
    pub bytes: Option<u64>,
    /// The time of the operations that are known to have moved `bytes`.
    #[serde(skip)]
    pub(crate) transfer_ns: u64,
}

wire!(CopyTotals { count, sum_ns, bytes, transfer_ns });

impl CopyTotals {
    pub fn bytes_per_second(&self) -> Option<f64> {
        let bytes = self.bytes.filter(|_| self.transfer_ns > 0)?;
        Some(bytes as f64 * 1e9 / self.transfer_ns as f64)
    }
}

impl From<&MemoryOp> for CopyTotals {
    fn from(op: &MemoryOp) -> Self {
        // A mapping has a size, but may move nothing.
        let is_transfer = op.bytes.is_some() && !matches!(op.kind, CopyKind::Map | CopyKind::Unmap);
        let sum_ns = op.time.duration();
        Self { count: 1, sum_ns, bytes: op.bytes, transfer_ns: if is_transfer { sum_ns } else { 0 } }
    }
}

impl Merge for CopyTotals {
    fn merge(&mut self, other: Self) {
        self.count.merge(other.count);
        self.sum_ns.merge(other.sum_ns);
        self.bytes.merge(other.bytes);
        self.transfer_ns.merge(other.transfer_ns);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct CallTotals {
    pub count: u64,
    /// Without the recorded calls made from inside, so that no time counts twice.
    pub sum_ns: u64,
    pub errors: u64,
}

wire!(CallTotals { count, sum_ns, errors });

impl From<&Call> for CallTotals {
    fn from(call: &Call) -> Self {
        let sum_ns = call.time.duration().saturating_sub(call.nested_ns);
        Self { count: 1, sum_ns, errors: call.error.is_some().into() }
    }
}

impl Merge for CallTotals {
    fn merge(&mut self, other: Self) {
        self.count.merge(other.count);
        self.sum_ns.merge(other.sum_ns);
        self.errors.merge(other.errors);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct RangeTotals {
    pub count: u64,
    pub sum_ns: u64,
    /// Work launched or captured inside it, nested ranges included.
    #[serde(skip)]
    pub device_ns: u64,
    /// The same, unless the trace is incomplete and has no device work at all.
    #[serde(rename = "device_ns")]
    pub measured_device_ns: Option<u64>,
    /// Of how long it was open.
    #[serde(flatten)]
    pub spread: Spread,
}

wire!(RangeTotals { count, sum_ns, device_ns, measured_device_ns, spread });

impl RangeTotals {
    pub(crate) fn add(&mut self, ns: u64) {
        self.count += 1;
        self.sum_ns.merge(ns);
        self.spread.add(ns);
    }
}

impl Merge for RangeTotals {
    fn merge(&mut self, other: Self) {
        self.count.merge(other.count);
        self.sum_ns.merge(other.sum_ns);
        self.device_ns.merge(other.device_ns);
        self.spread.merge(other.spread);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct MarkTotals {
    pub count: u64,
}

wire!(MarkTotals { count });

impl Merge for MarkTotals {
    fn merge(&mut self, other: Self) {
        self.count.merge(other.count);
    }
}
