//! Merges sorted runs of rows, with only those in memory whose time has come.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::ControlFlow;

use kernscope_model::{Names, Table, Visitor};

use crate::columns::Columns;

/// Usually two or three runs overlap. But a range that lasts long makes a late segment start early, and
/// there may be any number of those; past this much memory, the runs that are needed last are set aside.
const MEMORY_BUDGET: usize = 48 << 20;
/// What a run keeps when set aside, so that closely interleaved runs are not reloaded for every row.
const ROWS_KEPT: usize = 512;

/// One table of one segment.
pub struct Run {
    pub table: Table,
    pub segment: u64,
    pub first_start: i64,
    /// Rows that cannot be loaded again: those of a journal that may be growing.
    pub held: Option<Columns>,
}

pub trait Source {
    /// All rows of a run, the same each time; `None` if they are lost.
    fn load(&mut self, table: Table, segment: u64) -> Option<Columns>;
    fn names(&self) -> &Names;
}

struct Cursor {
    segment: u64,
    columns: Columns,
    next: usize,
    reloadable: bool,
    /// For a run that was set aside, the row of the whole run that follows `columns`.
    resume_at: Option<usize>,
}

/// The last part makes the order of equal events that in which they were written.
type Key = (i64, Table, Reverse<u64>, usize);

impl Cursor {
    #[inline]
    fn key(&self, run: usize) -> Key {
        let (start, duration) = self.columns.key(self.next);
        (start, self.columns.table, duration, run)
    }

    fn can_be_set_aside(&self) -> bool {
        self.reloadable && self.resume_at.is_none() && self.columns.rows > ROWS_KEPT
    }

    fn set_aside(&mut self) {
        let end = self.columns.rows.min(self.next + ROWS_KEPT);
        self.resume_at = (end < self.columns.rows).then_some(end);
        self.columns = self.columns.slice(self.next..end);
        self.next = 0;
    }
}

/// `runs` are in the order in which they were written.
pub fn merge(runs: Vec<Run>, source: &mut impl Source, visit: &mut Visitor) -> ControlFlow<()> {
    merge_within(MEMORY_BUDGET, runs, source, visit)
}

fn merge_within(
    budget: usize,
    runs: Vec<Run>,
    source: &mut impl Source,
    visit: &mut Visitor,
) -> ControlFlow<()> {
    let mut cursors: Vec<Option<Cursor>> = runs.iter().map(|_| None).collect();
    let mut waiting: Vec<_> = runs.into_iter().enumerate().collect();
    waiting.sort_by_key(|(_, run)| Reverse(run.first_start));
    let mut heads = BinaryHeap::<Reverse<Key>>::new();

    loop {
        let is_due =
            |(_, run): &mut (usize, Run)| heads.peek().is_none_or(|head| run.first_start <= head.0.0);
        if let Some((index, Run { table, segment, held, .. })) = waiting.pop_if(is_due) {
            let reloadable = held.is_none();
            if let Some(columns) = held.or_else(|| source.load(table, segment)) {
                let cursor = Cursor { segment, columns, next: 0, reloadable, resume_at: None };
                heads.push(Reverse(cursor.key(index)));
                cursors[index] = Some(cursor);
                keep_within(budget, &heads, &mut cursors);
            }
            continue;
        }

        let Some(mut head) = heads.peek_mut() else { return ControlFlow::Continue(()) };
        let index = head.0.3;
        let cursor = cursors[index].as_mut().expect("every head has a cursor");
        visit(&cursor.columns.event(cursor.next), source.names())?;
        cursor.next += 1;
        if cursor.next < cursor.columns.rows {
            *head = Reverse(cursor.key(index));
            continue;
        }

        PeekMut::pop(head);
        if let Some(Cursor { segment, columns, resume_at: Some(next), .. }) = cursors[index].take()
            && let Some(columns) = source.load(columns.table, segment).filter(|columns| next < columns.rows)
        {
            let cursor = Cursor { segment, columns, next, reloadable: true, resume_at: None };
            heads.push(Reverse(cursor.key(index)));
            cursors[index] = Some(cursor);
            keep_within(budget, &heads, &mut cursors);
        }
    }
}

fn keep_within(budget: usize, heads: &BinaryHeap<Reverse<Key>>, cursors: &mut [Option<Cursor>]) {
    let mut loaded: Vec<_> = (heads.iter())
        .filter_map(|&Reverse((.., index))| {
            let cursor = cursors[index].as_ref().filter(|cursor| cursor.can_be_set_aside())?;
            let needed_again_at = cursor.columns.key(cursor.next + ROWS_KEPT).0;
            Some((needed_again_at, index, cursor.columns.memory_bytes()))
        })
        .collect();
    loaded.sort_unstable();
    let mut total = 0;
    for (position, (_, index, bytes)) in loaded.into_iter().enumerate() {
        total += bytes;
        if position > 0 && total > budget {
            cursors[index].iter_mut().for_each(Cursor::set_aside);
        }
    }
}

#[cfg(test)]
mod tests {
    use kernscope_model::{Event, Interval, Kernel};

    use super::*;
    use crate::schema;

    /// The starts of each segment's kernels, and the segments loaded so far.
    struct Starts(Vec<Vec<i64>>, Vec<u64>, Names);

    impl Source for Starts {
        fn load(&mut self, table: Table, segment: u64) -> Option<Columns> {
            self.1.push(segment);
            let mut columns = Columns::new(table);
            for &start in &self.0[segment as usize] {
                let kernel = Kernel { time: Interval::new(start, start), ..Kernel::default() };
                columns.push(&schema::to_row(&Event::Kernel(kernel)));
            }
            Some(columns)
        }

        fn names(&self) -> &Names {
            &self.2
        }
    }

    /// Checks the order, and gives the loads.
    fn loads(budget: usize, starts: Vec<Vec<i64>>) -> Vec<u64> {
        let mut expected = starts.concat();
        expected.sort();
        let run = |(segment, starts): (u64, &Vec<i64>)| Run {
            table: Table::Kernels,
            segment,
            first_start: starts[0],
            held: None,
        };
        let runs = (0..).zip(&starts).map(run).collect();
        let (mut source, mut seen) = (Starts(starts, Vec::new(), Names::default()), Vec::new());
        let _ = merge_within(budget, runs, &mut source, &mut |event, _| {
            seen.push(event.time().start);
            ControlFlow::Continue(())
        });
        assert_eq!(seen, expected);
        source.1
    }

    #[test]
    fn runs_that_start_early_are_set_aside_until_their_time() {
        let starts = || {
            (0..4).map(|run| [run - 10].into_iter().chain(run * 2000..run * 2000 + 2000).collect()).collect()
        };
        assert_eq!(loads(usize::MAX, starts()), [0, 1, 2, 3]);
        assert_eq!(loads(0, starts()), [0, 1, 2, 3, 1, 2, 3]);
    }

    #[test]
    fn interleaved_runs_merge_in_any_budget() {
        let starts = (0..4).map(|run| (0..3000).map(|row| row * 4 + run).collect()).collect();
        assert!(loads(0, starts).len() <= 4 * (1 + 3000 / ROWS_KEPT));
    }
}
