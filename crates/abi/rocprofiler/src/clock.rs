//! The collector's ticks, on the clock of records.

use kernscope_collector::{Process, locked};
use kernscope_measure::TickScale;
use kernscope_subscribers::timestamp;

use crate::lifecycle::library;

/// Call it before the first tick is taken: the ticks' rate is measured from then on.
pub fn begin() {
    nanoseconds(0);
}

pub fn nanoseconds(tick: u64) -> u64 {
    let Some(process) = Process::serving() else { return timestamp() };
    let mut scale = locked(&library().scale);
    let scale = scale.get_or_insert_with(|| TickScale::new(process, timestamp));
    if !scale.covers(tick) {
        *scale = scale.until_now(process, timestamp);
    }
    scale.nanoseconds_at(tick)
}
