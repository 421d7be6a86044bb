//! The times at which a process's timeline is not the whole truth.

use kernscope_analysis::units::counted;
use kernscope_formats::export::timeline::pauses;
use kernscope_model::{Counter, Ending, Interval};
use serde::Serialize;

use crate::index::{Index, IndexedProcess};

/// How much of its end a killed process can lose.
const LAST_MOMENTS_NS: i64 = 1_000_000_000;

#[derive(Serialize)]
pub struct Stretch {
    kind: &'static str,
    from: i64,
    to: i64,
    located: bool,
    text: String,
}

pub fn stretches(IndexedProcess { process, extent, .. }: &IndexedProcess, index: &Index) -> Vec<Stretch> {
    let mut stretches = Vec::new();
    let mut add = |kind, time: Interval, located, text| {
        let [from, to] = [time.start, time.end].map(|time| time.clamp(index.extent.start, index.extent.end));
        stretches.push(Stretch { kind, from: index.relative(from), to: index.relative(to), located, text });
    };
    let evicted_until = process.evicted.as_ref().and_then(|evicted| evicted.until_ns);
    for pause in process.windows.iter().flat_map(|windows| pauses(windows, *extent)) {
        explain_gap(pause, evicted_until).for_each(|(time, text)| add("paused", time, true, text.into()));
    }
    let were_lost = |records| counted(records, "record was", "records were") + " lost";
    for loss in &process.losses {
        add("lost", Interval::new(loss.start_ns, loss.end_ns), true, were_lost(loss.records));
    }
    let whole = extent.unwrap_or(index.extent);
    let counts =
        Counter::ALL.iter().filter(|counter| counter.is_loss()).map(|&counter| process.count(counter));
    let located = process.losses.iter().map(|loss| loss.records);
    if let records @ 1.. = located.fold(counts.fold(0, u64::saturating_add), u64::saturating_sub) {
        add("lost", whole, false, were_lost(records) + ", at an unknown time");
    }
    if let Some(reason) =
        process.ending.shortfall().filter(|_| matches!(process.ending, Ending::Killed { .. }))
    {
        let start = whole.end.saturating_sub(LAST_MOMENTS_NS).max(whole.start);
        add("lost", Interval::new(start, whole.end), false, format!("the process {reason}"));
    }
    stretches
}

/// A flight recording's first window begins no earlier than its rows do.
fn explain_gap(gap: Interval, evicted_until: Option<i64>) -> impl Iterator<Item = (Interval, &'static str)> {
    let border = evicted_until.filter(|&until| until > gap.start).map(|until| until.min(gap.end));
    let evicted =
        border.map(|end| (Interval::new(gap.start, end), "older events were evicted (--keep-last)"));
    let paused = (Interval::new(border.unwrap_or(gap.start), gap.end), "recording was paused");
    evicted.into_iter().chain((border != Some(gap.end)).then_some(paused))
}

#[test]
fn evicted_time_is_no_pause() {
    let parts = |until| -> Vec<_> {
        let parts = explain_gap(Interval::new(10, 20), until);
        parts.map(|(time, text)| (time.start, time.end, text.contains("evicted"))).collect()
    };
    assert_eq!(parts(None), [(10, 20, false)]);
    assert_eq!(parts(Some(10)), [(10, 20, false)]);
    assert_eq!(parts(Some(15)), [(10, 15, true), (15, 20, false)]);
    assert_eq!(parts(Some(20)), [(10, 20, true)]);
}
