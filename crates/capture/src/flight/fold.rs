//! Adds a segment's rows to a process's ledger.

use std::path::Path;

use anyhow::Result;
use kernscope_model::{Adder, Counter, Names, Table};

use super::carried::{CARRIED_TABLES, Carried};
use super::{Ledger, Tally};
use crate::columns::Columns;
use crate::{files, journal, layout, table_file};

/// `tally` is the process's at the segment's end. Rows that are damaged count as unreadable; an error means that
/// it should be tried again.
pub fn fold(
    folder: &Path,
    segment: u64,
    tally: &Tally,
    ledger: &mut Ledger,
    carried: &mut Carried,
) -> Result<()> {
    let rows_in = |tally: &Tally, table: Table| tally.rows.get(table.name()).copied().unwrap_or(0);
    let expected = |table| rows_in(tally, table).saturating_sub(rows_in(&ledger.before, table));
    let is_needed = |table: &Table| is_work(*table) || CARRIED_TABLES.contains(table);
    let tables: Vec<_> =
        Table::ALL.iter().copied().filter(is_needed).filter(|&it| expected(it) > 0).collect();
    let mut missing: u64 = tables.iter().map(|&table| expected(table)).sum();

    let journal = files::read_if_present(&layout::journal(folder, segment))?;
    let (mut names, mut adder) = (Names::default(), Adder::default());
    for table in tables {
        let rows: Option<Columns> = match &journal {
            Some(bytes) => journal::decode(bytes, &[table]).with_names(&mut names).pop(),
            None => files::read_if_present(&layout::table_file(folder, table, segment))?
                .and_then(|file| table_file::decode(file, table, &mut names).ok()),
        };
        let Some(rows) = rows else { continue };
        missing = missing.saturating_sub(rows.rows as u64);
        if !is_work(table) {
            carried.add(&rows, &names);
            continue;
        }
        for row in 0..rows.rows {
            let event = rows.event(row);
            ledger.evicted.until_ns = ledger.evicted.until_ns.max(Some(event.time().end));
            adder.add(&event);
        }
    }
    adder.add_to(&mut ledger.evicted.totals, &names);
    ledger.evicted.totals.limit();
    ledger.evicted.count((missing > 0).then_some((&Counter::Unreadable.name().into(), &missing)));
    (ledger.first_segment, ledger.before) = (segment + 1, tally.clone());
    Ok(())
}

fn is_work(table: Table) -> bool {
    Table::TIMELINE.contains(&table) || table == Table::Dispatches
}
