//! One table of one segment, in memory.

use std::cmp::Reverse;
use std::ops::Range;

use kernscope_model::{Event, Table};

use crate::schema::{self, DURATION, Kind, NULLS, Row, START};

/// Never empty. Its last value repeats for ever, so the many columns that do not change cost nothing.
#[derive(Clone)]
pub struct Column(Vec<i64>);

impl Column {
    pub fn new(mut values: Vec<i64>) -> Self {
        if values.is_empty() {
            values.push(0);
        }
        Self(values)
    }

    pub fn constant(value: i64) -> Self {
        Self(vec![value])
    }

    pub fn as_constant(&self) -> Option<i64> {
        (self.0.len() == 1).then(|| self.0[0])
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> i64 {
        self.0[row.min(self.0.len() - 1)]
    }

    /// Sets `row`, which no earlier call may have passed, and all rows after it.
    #[inline]
    fn set_from(&mut self, row: usize, value: i64) {
        let last = self.0[self.0.len() - 1];
        if value != last {
            self.0.resize(row, last);
            self.0.push(value);
        }
    }

    fn select(&self, rows: impl Iterator<Item = usize>) -> Self {
        if self.as_constant().is_some() {
            self.clone()
        } else {
            Self::new(rows.map(|row| self.get(row)).collect())
        }
    }
}

pub struct Columns {
    pub table: Table,
    pub rows: usize,
    /// One for each cell of a [`Row`].
    pub cells: Vec<Column>,
}

impl Columns {
    pub fn new(table: Table) -> Self {
        Self { table, rows: 0, cells: vec![Column::constant(0); schema::width(table)] }
    }

    pub fn for_each_table() -> Vec<Self> {
        Table::ALL.iter().map(|&table| Self::new(table)).collect()
    }

    #[inline]
    pub fn push(&mut self, row: &Row) {
        for (column, &value) in self.cells.iter_mut().zip(row) {
            column.set_from(self.rows, value);
        }
        self.rows += 1;
    }

    #[inline]
    pub fn event(&self, row: usize) -> Event {
        schema::to_event(self.table, |cell| self.cells[cell].get(row))
    }

    /// What rows are sorted by: start, then the longer first.
    #[inline]
    pub fn key(&self, row: usize) -> (i64, Reverse<u64>) {
        (self.cells[START].get(row), Reverse(self.cells[DURATION].get(row) as u64))
    }

    /// Stable, so that a journal and the Parquet made from it give the same order.
    pub fn sort(&mut self) {
        if (0..self.rows).is_sorted_by_key(|row| self.key(row)) {
            return;
        }
        let mut order: Vec<_> = (0..self.rows).map(|row| (self.key(row), row)).collect();
        order.sort_by_key(|&(key, _)| key);
        for column in &mut self.cells {
            *column = column.select(order.iter().map(|&(_, row)| row));
        }
    }

    /// Cuts off what lies before `time`.
    pub fn start_no_earlier_than(&mut self, time: i64) {
        if self.key(0).0 >= time {
            return;
        }
        let cut = |row| {
            let (start, Reverse(duration)) = self.key(row);
            (start.max(time), duration.saturating_sub(start.max(time).abs_diff(start)) as i64)
        };
        let (starts, durations) = (0..self.rows).map(cut).unzip();
        (self.cells[START], self.cells[DURATION]) = (Column::new(starts), Column::new(durations));
        self.sort();
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        let cells = self.cells.iter().map(|column| column.select(rows.clone())).collect();
        Self { table: self.table, rows: rows.len(), cells }
    }

    pub fn is_null(&self, cell: usize, row: usize) -> bool {
        self.cells[NULLS].get(row) >> cell & 1 != 0
    }

    /// Replaces the id of every string. Null cells are mapped too: their values are never looked at.
    pub fn map_texts(&mut self, mut map: impl FnMut(i64) -> i64) {
        for (cell, _) in schema::cells(self.table).filter(|(_, field)| field.kind == Kind::Text) {
            self.cells[cell].0.iter_mut().for_each(|id| *id = map(*id));
        }
    }

    pub fn memory_bytes(&self) -> usize {
        self.cells.iter().map(|column| column.0.capacity() * size_of::<i64>()).sum()
    }
}
