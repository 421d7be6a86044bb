//! Device time by the innermost operator and the shapes of its inputs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::labels::{Label, Labels};
use crate::tally::Merge;
use crate::wire::wire_newtype;

/// For each process. Sequence lengths can make every call unlike the last.
const MAX_ROWS: usize = 1 << 14;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct OperatorShape {
    pub name: String,
    /// `None` if they were not recorded, and past the limit.
    pub inputs: Option<String>,
    /// Kernels, copies and sets.
    pub launches: u64,
    pub device_ns: u64,
}

/// Launches and device time.
#[derive(Default)]
pub(crate) struct OperatorShapes<K = (String, Option<String>)>(BTreeMap<K, (u64, u64)>);

wire_newtype!(OperatorShapes);

impl<K: Ord> OperatorShapes<K> {
    fn add_totals(&mut self, key: K, (launches, ns): (u64, u64)) {
        let totals = self.0.entry(key).or_default();
        totals.0.merge(launches);
        totals.1.merge(ns);
    }
}

impl OperatorShapes<(Label, Label)> {
    #[inline]
    pub fn add(&mut self, operator: Label, inputs: Label, ns: u64) {
        if operator != Label::default() {
            let has_room = self.0.len() < MAX_ROWS || self.0.contains_key(&(operator, inputs));
            self.add_totals((operator, if has_room { inputs } else { Label::default() }), (1, ns));
        }
    }

    pub fn into_words(self, labels: &Labels) -> OperatorShapes {
        let words = |((name, inputs), totals)| Some(((labels.owned(name)?, labels.owned(inputs)), totals));
        OperatorShapes(self.0.into_iter().filter_map(words).collect())
    }
}

impl OperatorShapes {
    /// Largest first.
    pub fn ranked(self) -> Vec<OperatorShape> {
        let row =
            |((name, inputs), (launches, device_ns))| OperatorShape { name, inputs, launches, device_ns };
        let mut rows: Vec<_> = self.0.into_iter().map(row).collect();
        rows.sort_by_key(|row| Reverse(row.device_ns));
        rows
    }
}

impl Merge for OperatorShapes {
    fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(key, totals)| self.add_totals(key, totals));
    }
}
