//! A flight recording's totals for the whole run: those of the rows that it holds, and of those that it evicted.

use std::collections::{BTreeMap, BTreeSet};

use kernscope_model::{Counter, Evicted, Kept, Process, RunTotals, Sum, Sums};
use serde::Serialize;

use crate::statistics::total;
use crate::tally::Merge;
use crate::wire::{wire_as_json, wire_newtype};
use crate::{CallTotals, CopyTotals, KernelTotals, MarkTotals, Named, RangeTotals, Report};

/// The row for all names that found no room.
pub const OTHER_NAMES: &str = "(other names)";

/// Percentiles and deviations are not kept for evicted rows, and so are unknown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct WholeRun {
    pub complete: bool,
    pub lost_records: u64,
    pub counters: BTreeMap<String, u64>,
    /// The rest of the report holds all that happened after this. `None` if nothing was evicted.
    pub evicted_until_ns: Option<i64>,
    /// Those that are in these totals alone.
    pub evicted_processes: u64,
    pub kept: Vec<Kept>,
    /// The lists that end with [`OTHER_NAMES`].
    pub folded: Vec<&'static str>,
    pub kernels: Vec<Named<KernelTotals>>,
    pub copies: Vec<Named<CopyTotals>>,
    pub calls: Vec<Named<CallTotals>>,
    pub ranges: Vec<Named<RangeTotals>>,
    pub marks: Vec<Named<MarkTotals>>,
}

/// What flight recordings evicted. It is taken where the rows are read, since a running one moves on.
#[derive(Default)]
pub(crate) struct Earlier(Option<Evicted>);

wire_as_json!(Evicted);
wire_newtype!(Earlier);

impl Earlier {
    pub fn of(process: &Process) -> Self {
        Self(process.evicted.as_deref().cloned())
    }

    pub fn until_ns(&self) -> Option<i64> {
        self.0.as_ref()?.until_ns
    }
}

impl Merge for Earlier {
    fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|other| self.0.get_or_insert_default().merge(&other));
    }
}

impl WholeRun {
    /// `None` unless some of `report` is a flight recording, and all of its time is selected.
    pub(crate) fn of<'a>(
        Earlier(evicted): Earlier,
        report: &Report,
        processes: impl Iterator<Item = &'a Process>,
    ) -> Option<Self> {
        let is_part = (report.selection.as_ref())
            .is_some_and(|part| part.from_ns.is_some() || part.to_ns.is_some() || part.range.is_some());
        let mut evicted = evicted.filter(|_| !is_part)?;
        let is_loss = |name: &str| Counter::from_name(name).is_some_and(Counter::is_loss);
        let lost = total(evicted.counters.iter().filter(|(name, _)| is_loss(name)).map(|(_, &count)| count));
        let mut kept = BTreeSet::new();
        for process in processes {
            evicted.count(&process.counters);
            kept.extend(process.kept.clone());
        }
        add_held(&mut evicted.totals, report);

        let RunTotals { kernels, copies, calls, ranges, marks } = &evicted.totals;
        let lists = [
            ("kernels", kernels),
            ("copies", copies),
            ("calls", calls),
            ("ranges", ranges),
            ("marks", marks),
        ];
        let complete = report.health.complete && lost == 0 && evicted.incomplete_processes == 0;
        let has_all_work = complete && !report.modes.iter().any(|mode| mode.hides_timeline);
        let has_work =
            [kernels, copies].iter().any(|list| list.named.values().any(|sum| sum.count > sum.untimed));
        Some(Self {
            complete,
            lost_records: report.health.lost_records.saturating_add(lost),
            evicted_until_ns: evicted.until_ns,
            evicted_processes: evicted.processes,
            kept: kept.into_iter().collect(),
            folded: lists
                .into_iter()
                .filter(|(_, list)| list.other().is_some())
                .map(|(key, _)| key)
                .collect(),
            kernels: rows(kernels, |Sum { count, untimed, sum_ns, min_ns, max_ns, .. }| KernelTotals {
                count,
                untimed: untimed.min(count),
                sum_ns,
                min_ns: min_ns.unwrap_or(0),
                max_ns: max_ns.unwrap_or(0),
                ..KernelTotals::default()
            }),
            copies: rows(copies, |Sum { count, sum_ns, bytes, transfer_ns, .. }| CopyTotals {
                count,
                sum_ns,
                bytes,
                transfer_ns,
            }),
            calls: rows(calls, |Sum { count, sum_ns, errors, .. }| CallTotals { count, sum_ns, errors }),
            ranges: rows(ranges, |Sum { count, sum_ns, device_ns, .. }| RangeTotals {
                count,
                sum_ns,
                device_ns,
                measured_device_ns: (has_all_work || has_work).then_some(device_ns),
                ..RangeTotals::default()
            }),
            marks: rows(marks, |sum| MarkTotals { count: sum.count }),
            counters: evicted.counters,
        })
    }
}

fn add_held(totals: &mut RunTotals, report: &Report) {
    fn add<T>(sums: &mut Sums, rows: &[Named<T>], sum: impl Fn(&T) -> Sum) {
        rows.iter().for_each(|row| sums.add(&row.name, &sum(&row.totals)));
    }
    let none = Sum::default();
    // A kernel that was only sampled has a row with no launches.
    add(&mut totals.kernels, &report.kernels, |kernel| {
        let [min_ns, max_ns] = [kernel.min_ns, kernel.max_ns].map(|ns| (kernel.timed() > 0).then_some(ns));
        Sum { count: kernel.count, untimed: kernel.untimed, sum_ns: kernel.sum_ns, min_ns, max_ns, ..none }
    });
    add(&mut totals.copies, &report.copies, |&CopyTotals { count, sum_ns, bytes, transfer_ns }| Sum {
        count,
        sum_ns,
        bytes,
        transfer_ns,
        ..none
    });
    add(&mut totals.calls, &report.calls, |&CallTotals { count, sum_ns, errors }| Sum {
        count,
        sum_ns,
        errors,
        ..none
    });
    add(&mut totals.ranges, &report.ranges, |&RangeTotals { count, sum_ns, device_ns, .. }| Sum {
        count,
        sum_ns,
        device_ns,
        ..none
    });
    add(&mut totals.marks, &report.marks, |&MarkTotals { count }| Sum { count, ..none });
}

/// In the order of the report's own lists.
fn rows<T>(sums: &Sums, totals: impl Fn(Sum) -> T) -> Vec<Named<T>> {
    let mut named: Vec<_> = sums.named.iter().map(|(name, &sum)| (name.as_str(), sum)).collect();
    let only_counts = named.iter().all(|(_, sum)| sum.sum_ns == 0);
    named.sort_by_key(|(_, sum)| {
        std::cmp::Reverse((sum.device_ns, if only_counts { sum.count } else { sum.sum_ns }))
    });
    named.extend(sums.other().map(|sum| (OTHER_NAMES, sum)));
    named.into_iter().map(|(name, sum)| Named { name: name.into(), totals: totals(sum) }).collect()
}
