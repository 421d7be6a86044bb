//! How much memory the program asked its runtime for.

use kernscope_model::{Call, CallKind};
use serde::Serialize;

use crate::tally::Merge;
use crate::wire;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Allocations {
    pub count: u64,
    pub bytes: Option<u64>,
    pub frees: u64,
}

wire!(Allocations { count, bytes, frees });

impl Merge for Allocations {
    fn merge(&mut self, other: Self) {
        self.count.merge(other.count);
        self.bytes.merge(other.bytes);
        self.frees.merge(other.frees);
    }
}

/// Counts a runtime's call and the driver's call inside it as one allocation.
#[derive(Default)]
pub(crate) struct AllocationCounter {
    outermost_by_thread: foldhash::HashMap<u32, Call>,
}

impl AllocationCounter {
    pub fn add(&mut self, totals: &mut Allocations, call: &Call) {
        if !matches!(call.kind, CallKind::Allocate | CallKind::Free) || call.error.is_some() || call.open {
            return;
        }
        let outer = (self.outermost_by_thread.get(&call.thread))
            .filter(|outer| outer.kind == call.kind && call.time.start < outer.time.end);
        if call.kind == CallKind::Allocate && outer.is_none_or(|outer| outer.bytes.is_none()) {
            totals.bytes.merge(call.bytes);
        }
        if outer.is_none() {
            if call.kind == CallKind::Allocate { &mut totals.count } else { &mut totals.frees }.merge(1);
            self.outermost_by_thread.insert(call.thread, *call);
        }
    }
}
