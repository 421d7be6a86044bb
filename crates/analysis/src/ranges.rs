//! Charges device work to the ranges that it was launched in.

use kernscope_model::{NameId, Names, Placement, range_path};

use crate::RangeTotals;
use crate::tally::{Memo, Merge, Tally};

/// For each range path of one scan, the rows of its distinct messages, in order.
#[derive(Default)]
pub(crate) struct RangePaths(Memo<Box<[usize]>>);

impl RangePaths {
    /// Once to each message, however often it is open around the launch and the capture.
    pub fn charge(&mut self, ranges: &mut Tally<RangeTotals>, work: &Placement, ns: u64, names: &Names) {
        for path in [work.ranges, work.captured_ranges].into_iter().flatten() {
            self.0.get_or_insert_with(path, || distinct_rows(ranges, &names[path]));
        }
        let launched = self.rows(work.ranges);
        let captured = self.rows(work.captured_ranges).iter();
        for &row in launched.iter().chain(captured.filter(|row| launched.binary_search(row).is_err())) {
            ranges[row].device_ns.merge(ns);
        }
    }

    fn rows(&self, path: Option<NameId>) -> &[usize] {
        path.and_then(|path| self.0.get(path)).map_or(&[], |rows| rows)
    }
}

fn distinct_rows(ranges: &mut Tally<RangeTotals>, path: &str) -> Box<[usize]> {
    let mut rows: Vec<_> = range_path::split(path).iter().map(|message| ranges.row(message)).collect();
    rows.sort_unstable();
    rows.dedup();
    rows.into()
}
