//! The part of a flight recording that one process still holds.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use kernscope_model::{Damage, Event, RangeKind, Sum, Table, Window};

use super::merge::merge;
use super::scan::Scan;
use super::store::{Pinner, Store};
use crate::flight::{CARRIED_TABLES, Ledger};
use crate::layout;
use crate::metadata::{Manifest, Unreadable};

/// A carried file is replaced only between two looks at the ledger, and seldom twice running.
const ATTEMPTS: usize = 16;

/// The default is all of an ordinary capture.
#[derive(Default)]
pub struct Held {
    pub store: Store,
    pub first_segment: u64,
    pub carried: BTreeMap<Table, PathBuf>,
    /// Ranges that began earlier are cut here, and carried rows are moved here.
    pub since_ns: Option<i64>,
    pub damage: Option<Damage>,
}

impl Held {
    /// Leaves in `manifest` only what is said of the held rows, and puts the rest in its `evicted`. `pinner` is
    /// for a process whose recorder is running.
    pub fn open(folder: &Path, manifest: &mut Manifest, mut pinner: Option<Pinner>) -> Result<Self> {
        let mut held = Self::default();
        let mut ledger = held.read_ledger(folder)?;
        if let Some(pinner) = &mut pinner {
            pinner.pin_segments(folder, ledger.first_segment, manifest.last_segment)?;
            // The ledger is written before files go, so this one accounts for any that were missed.
            for _ in 0..ATTEMPTS {
                ledger = held.read_ledger(folder)?;
                let mut has_all = true;
                for (_, path) in carried_files(folder, &ledger) {
                    has_all &= pinner.pin_as(&layout::temporary(&path), &path)? || pinner.pin(&path)?;
                }
                if has_all {
                    break;
                }
            }
        }
        for (table, path) in carried_files(folder, &ledger) {
            let staged = Some(layout::temporary(&path)).filter(|staged| pinner.is_none() && staged.exists());
            held.carried.insert(table, staged.unwrap_or(path));
        }
        held.store = pinner.map(|pinner| pinner.store).unwrap_or_default();
        held.first_segment = ledger.first_segment;

        let Ledger { before, mut evicted, .. } = ledger;
        let process = &mut manifest.process;
        for (all, gone) in [(&mut manifest.rows, &before.rows), (&mut process.counters, &before.counters)] {
            all.iter_mut()
                .for_each(|(name, count)| *count = count.saturating_sub(*gone.get(name).unwrap_or(&0)));
        }
        process.counters.retain(|_, count| *count > 0);
        evicted.count(&before.counters);
        if let Some(since) = evicted.until_ns {
            process.losses.retain(|loss| loss.end_ns > since);
            let windows =
                process.windows.get_or_insert_with(|| vec![Window { start_ns: since, end_ns: None }]);
            windows.retain(|window| window.end_ns.is_none_or(|end| end > since));
            windows.iter_mut().for_each(|window| window.start_ns = window.start_ns.max(since));
            held.each_cut_range(folder, manifest, since, |name, sum_ns| {
                evicted.totals.ranges.add(name, &Sum { sum_ns, ..Sum::default() });
            });
        }
        held.since_ns = evicted.until_ns;
        manifest.process.evicted = Some(evicted.into());
        Ok(held)
    }

    fn read_ledger(&mut self, folder: &Path) -> Result<Ledger> {
        let path = folder.join(layout::LEDGER);
        Ledger::of(folder).or_else(|unreadable| {
            if let Unreadable::Newer(_) = unreadable {
                bail!("{} {unreadable}", path.display());
            }
            self.damage =
                Some(Damage { message: format!("{} {unreadable}", path.display()), lost_records: 0 });
            Ok(Ledger::default())
        })
    }

    /// Gives the time that later scans will cut off.
    fn each_cut_range(
        &self,
        folder: &Path,
        manifest: &Manifest,
        since: i64,
        mut visit: impl FnMut(&str, u64),
    ) {
        let mut scan = Scan::new(folder, manifest, self, true, &[Table::Ranges]);
        let _ = merge(scan.plan(), &mut scan, &mut |event, names| match event {
            Event::Range(range) if range.time.start < since => {
                if matches!(range.kind, RangeKind::Thread | RangeKind::Process) {
                    visit(&names[range.name], range.time.end.min(since).abs_diff(range.time.start));
                }
                ControlFlow::Continue(())
            }
            _ => ControlFlow::Break(()),
        });
    }

    /// The time before which no row of `table` starts, as scans give it.
    pub fn earliest(&self, table: Table) -> i64 {
        self.since_ns
            .filter(|_| table == Table::Ranges || CARRIED_TABLES.contains(&table))
            .unwrap_or(i64::MIN)
    }
}

fn carried_files(folder: &Path, ledger: &Ledger) -> Vec<(Table, PathBuf)> {
    let file =
        |table: Table| Some((table, layout::carried(folder, table, *ledger.carried.get(table.name())?)));
    CARRIED_TABLES.into_iter().filter_map(file).collect()
}
