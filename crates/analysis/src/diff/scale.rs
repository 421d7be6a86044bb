//! Putting runs of different lengths on one scale.

use std::collections::BTreeMap;

use super::Kind;
use super::run::{Key, Run, whole};
use super::series::Profile;

/// For each thing, its profile in each run, or `None` where the run lacks it.
pub(super) type Table = BTreeMap<Key, Vec<Option<Profile>>>;

/// Divides each run's times by its `units`: its steps, or 1. Adds the rows for all device time and steps.
pub(super) fn tabulate(runs: &[&Run], units: &[u64], per_step: bool) -> Table {
    let mut table = Table::new();
    let mut device_time = vec![Some(Profile::default()); runs.len()];
    for (at, run) in runs.iter().enumerate() {
        for (key, profile) in &run.profiles {
            let first = runs[0].profiles.get(key).map(|first| Tally { count: first.count, steps: units[0] });
            let this = Tally { count: profile.count, steps: units[at] };
            let is_same_work = |first: &Tally| first.is_same_work(this);
            let scaled = profile.scaled(match first.filter(is_same_work) {
                Some(first) => first.count as f64 / first.steps as f64 / this.count as f64,
                None => 1.0 / this.steps as f64,
            });
            table.entry(key.clone()).or_insert_with(|| vec![None; runs.len()])[at] = Some(scaled);
            if key.0.is_operation() {
                device_time[at].get_or_insert_default().add(&scaled);
            }
        }
        if per_step {
            // A step's row is for one step of its kind, however rare that is.
            let kinds =
                run.steps.durations.iter().map(|(name, kind)| ((Kind::Step, name.clone()), kind, kind.count));
            for (key, profile, steps) in kinds.chain([(whole(Kind::Idle), &run.steps.idle, units[at])]) {
                table.entry(key).or_insert_with(|| vec![None; runs.len()])[at] =
                    Some(profile.scaled(1.0 / steps as f64));
            }
        }
    }
    table.insert(whole(Kind::DeviceTime), device_time);
    table
}

#[derive(Clone, Copy)]
struct Tally {
    count: u64,
    steps: u64,
}

impl Tally {
    /// Whether both counts are one number for each step, plus one number for set-up or warm-up. Dividing by
    /// the steps would then make the longer run look cheaper.
    fn is_same_work(self, other: Self) -> bool {
        let (short, long) = if self.steps < other.steps { (self, other) } else { (other, self) };
        let (Some(added), steps @ 1..) = (long.count.checked_sub(short.count), long.steps - short.steps)
        else {
            return false;
        };
        let all_in_steps = short.count % short.steps == 0 && long.count % long.steps == 0;
        added == 0 || (!all_in_steps && added % steps == 0 && added / steps <= short.count / short.steps)
    }
}

#[test]
fn set_up_is_told_from_a_change_in_each_step() {
    let same =
        |at_10, at_20| Tally { count: at_10, steps: 10 }.is_same_work(Tally { count: at_20, steps: 20 });
    assert!(same(1, 1) && same(300, 300) && same(13, 23));
    assert!(!same(10, 40) && !same(30, 40) && !same(13, 43) && !same(20, 10));
}
