//! A run's steps, and whether those of several runs are the same unit of work.

use std::collections::BTreeMap;

use super::series::{Profile, Series};
use super::{Kind, Run};
use crate::{Report, Step, StepKind, StepSource};

/// A kind of step whose share differs by more than this changes what an average step is.
const MIX_TOLERANCE: f64 = 0.1;

#[derive(Default)]
pub(super) struct Steps {
    /// Summed over kinds and processes.
    pub count: u64,
    inferred: bool,
    /// By the name of the kind.
    pub durations: BTreeMap<String, Profile>,
    /// Unlike the run's idle time, it leaves set-up out.
    pub idle: Profile,
}

impl Steps {
    pub fn of(report: &Report) -> Self {
        let mut steps = Self::default();
        for kind in &report.steps {
            steps.count += kind.count;
            steps.inferred |= kind.source == StepSource::Inferred;
            steps.durations.insert(kind.name.clone(), profile(kind, |step| step.duration_ns));
            steps.idle.add(&profile(kind, |step| step.idle_ns));
        }
        steps
    }

    fn share(&self, kind: &str) -> f64 {
        self.durations.get(kind).map_or(0.0, |kind| kind.count as f64 / self.count as f64)
    }
}

fn profile(kind: &StepKind, ns: fn(&Step) -> u64) -> Profile {
    let mut all = Profile::default();
    for steps in kind.instances.chunk_by(|a, b| a.process == b.process) {
        let mut series = Series::default();
        steps.iter().for_each(|step| series.push(ns(step)));
        series.profile().inspect(|profile| all.add(profile));
    }
    all
}

/// Whether times can be divided by steps. What the user should know about that goes to `warnings`.
pub(super) fn are_comparable(runs: &[&Run], warnings: &mut Vec<String>) -> bool {
    let first = runs[0];
    if runs.iter().all(|run| run.steps.count == 0) {
        return false;
    }
    let obstacle = if let Some(without) = runs.iter().find(|run| run.steps.count == 0) {
        Some(format!("no steps were found in {}", without.name))
    } else if runs.iter().any(|run| run.steps.inferred != first.steps.inferred) {
        Some("only some of the runs mark their steps".into())
    } else if first.steps.inferred && runs.iter().any(|run| is_cut_differently(first, run)) {
        Some("the runs are equally long but repeat in different ways".into())
    } else {
        None
    };
    if let Some(obstacle) = obstacle {
        warnings.push(format!("{obstacle}, so whole runs are compared; name the steps with --step"));
        return false;
    }
    let is_mixed_otherwise = |run: &&&Run| {
        let mut kinds = first.steps.durations.keys().chain(run.steps.durations.keys());
        kinds.any(|kind| (first.steps.share(kind) - run.steps.share(kind)).abs() > MIX_TOLERANCE)
    };
    if let Some(other) = runs.iter().find(is_mixed_otherwise) {
        warnings.push(format!(
            "{} and {} mix the kinds of step differently, which changes the average step; choose one kind \
             with --range",
            first.name, other.name
        ));
    }
    true
}

/// A change in the launches can change the period that is inferred. The largest kernel then runs as often as
/// before, in another number of steps.
fn is_cut_differently(a: &Run, b: &Run) -> bool {
    let kernels =
        a.profiles.iter().filter(|(key, profile)| key.0 == Kind::Kernel && profile.count >= a.steps.count);
    let largest = kernels.max_by(|a, b| a.1.total.ns.total_cmp(&b.1.total.ns));
    a.steps.count.abs_diff(b.steps.count) > 1
        && largest
            .is_some_and(|(key, ours)| b.profiles.get(key).is_some_and(|theirs| theirs.count == ours.count))
}
