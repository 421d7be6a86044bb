//! The steps of a program's main loop, sorted into kinds by what they run.

mod draft;
mod inferred;
mod marked;
mod period;
mod warm_up;

use std::cmp::Reverse;

use kernscope_model::Process;
use serde::Serialize;

use self::draft::Signature;
pub(crate) use self::draft::{Drafts, Feature, Work};
pub(crate) use self::inferred::InferredSteps;
pub(crate) use self::marked::MarkedSteps;
pub use self::marked::PYTORCH_STEP;
pub use self::warm_up::WarmUp;
use crate::labels::Labels;
use crate::statistics::{median, percentile, robust_deviation, total};
use crate::wire;

/// Steps of one kind have at least this [`Signature::likeness`] to its first.
const MIN_LIKENESS: f64 = 0.7;
/// Past this, a step joins the kind that it is most like.
const MAX_KINDS: usize = 64;
const MIN_STEPS_FOR_OUTLIERS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StepSource {
    /// By `ProfilerStep#N`, or by what `--step` matches.
    Marked,
    Inferred,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Step {
    /// An index into the report's `processes`.
    pub process: usize,
    pub rank: Option<u32>,
    /// The number in its range's name, or else its position from 0.
    pub number: u64,
    pub start_ns: i64,
    pub duration_ns: u64,
    /// Of the work that it launched, whenever that ran, and of the gaps before that work.
    pub busy_ns: u64,
    pub idle_ns: u64,
    pub kernels: u64,
    #[serde(skip)]
    idle_before_ns: u64,
}

wire!(Step { process, rank, number, start_ns, duration_ns, busy_ns, idle_ns, kernels, idle_before_ns });

/// Steps that are alike, from all processes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct StepKind {
    /// Unique in a report: the range's name less its number, or `step`; then ` (2)` and so on.
    pub name: String,
    pub source: StepSource,
    /// In a typical step.
    pub kernels: u64,
    pub longest_kernel: Option<String>,
    /// How many processes ran it.
    pub processes: u64,
    pub count: u64,
    pub sum_ns: u64,
    pub min_ns: u64,
    pub p50_ns: u64,
    pub p99_ns: u64,
    pub max_ns: u64,
    pub busy_ns: u64,
    pub idle_ns: u64,
    pub busy_p50_ns: u64,
    pub idle_p50_ns: u64,
    /// Slowest first. They are in `instances` too.
    pub outliers: Vec<Step>,
    /// By process, in order.
    pub instances: Vec<Step>,
}

struct Group {
    /// `None` if inferred.
    name: Option<String>,
    signature: Signature,
    /// Of the latest step, since the first is often warm-up.
    longest_kernel: Option<String>,
    steps: Vec<Step>,
}

wire!(Group { name, signature, longest_kernel, steps } if |group| !group.steps.is_empty());

#[derive(Default)]
pub(crate) struct StepGroups {
    groups: Vec<Group>,
    pub left_out: u64,
}

wire!(StepGroups { groups, left_out });

impl StepGroups {
    pub fn add(&mut self, drafts: Drafts, process: &Process, labels: &Labels) {
        self.left_out += drafts.left_out;
        for draft in drafts.kept {
            let group = self.group_for(labels.text(draft.name), draft.signature);
            let longest_kernel = labels.text(draft.longest_kernel.1);
            if group.longest_kernel.as_deref() != longest_kernel {
                group.longest_kernel = longest_kernel.map(str::to_owned);
            }
            group.steps.push(Step {
                process: 0,
                rank: process.rank,
                number: draft.number,
                start_ns: draft.time.start,
                duration_ns: draft.time.duration(),
                busy_ns: draft.busy_ns,
                idle_ns: draft.idle_ns,
                kernels: draft.signature.kernels,
                idle_before_ns: draft.idle_before_ns.unwrap_or(0),
            });
        }
    }

    /// Takes in the groups of the report's process number `process`.
    pub fn join(&mut self, process: usize, other: Self) {
        self.left_out = self.left_out.saturating_add(other.left_out);
        for theirs in other.groups {
            let ours = self.group_for(theirs.name.as_deref(), theirs.signature);
            ours.longest_kernel = ours.longest_kernel.take().or(theirs.longest_kernel);
            ours.steps.extend(theirs.steps.into_iter().map(|step| Step { process, ..step }));
        }
    }

    fn group_for(&mut self, name: Option<&str>, signature: Signature) -> &mut Group {
        let is_full = self.groups.len() >= MAX_KINDS;
        let likeness = |group: &Group| match group.name.as_deref() == name {
            true => group.signature.likeness(&signature),
            false => -1.0,
        };
        let best = self.groups.iter().map(likeness).enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
        let best = best.filter(|&(_, likeness)| is_full || likeness >= MIN_LIKENESS);
        let index = best.map(|(index, _)| index).unwrap_or_else(|| {
            let name = name.map(str::to_owned);
            self.groups.push(Group { name, signature, longest_kernel: None, steps: Vec::new() });
            self.groups.len() - 1
        });
        &mut self.groups[index]
    }

    /// The most frequent first, so that a name means the same kind in two runs of a program.
    pub fn into_kinds(self) -> Vec<StepKind> {
        let mut kinds: Vec<_> = self.groups.into_iter().map(StepKind::of).collect();
        kinds.sort_by_key(|kind| Reverse((kind.count, kind.kernels)));
        for index in (0..kinds.len()).rev() {
            if let earlier @ 1.. = kinds[..index].iter().filter(|kind| kind.name == kinds[index].name).count()
            {
                kinds[index].name += &format!(" ({})", earlier + 1);
            }
        }
        kinds
    }
}

impl StepKind {
    fn of(Group { name, longest_kernel, mut steps, .. }: Group) -> Self {
        steps.sort_by_key(|step| (step.process, step.start_ns));
        let mut durations: Vec<_> = steps.iter().map(|step| step.duration_ns).collect();
        durations.sort_unstable();
        let p50_ns = percentile(&durations, 50);
        let deviation = robust_deviation(durations.iter().map(|ns| ns.abs_diff(p50_ns)));
        let limit = p50_ns.saturating_add(deviation.saturating_mul(5).max(p50_ns / 4));
        let is_outlier = |step: &&Step| steps.len() >= MIN_STEPS_FOR_OUTLIERS && step.duration_ns > limit;
        let mut outliers: Vec<_> = steps.iter().filter(is_outlier).cloned().collect();
        outliers.sort_by_key(|step| Reverse(step.duration_ns));
        Self {
            source: if name.is_some() { StepSource::Marked } else { StepSource::Inferred },
            name: name.unwrap_or_else(|| "step".into()),
            kernels: median(steps.iter().map(|step| step.kernels)).unwrap_or(0),
            longest_kernel,
            processes: steps.chunk_by(|a, b| a.process == b.process).count() as u64,
            count: steps.len() as u64,
            sum_ns: total(durations.iter().copied()),
            min_ns: percentile(&durations, 0),
            p50_ns,
            p99_ns: percentile(&durations, 99),
            max_ns: percentile(&durations, 100),
            busy_ns: total(steps.iter().map(|step| step.busy_ns)),
            idle_ns: total(steps.iter().map(|step| step.idle_ns)),
            busy_p50_ns: median(steps.iter().map(|step| step.busy_ns)).unwrap_or(0),
            idle_p50_ns: median(steps.iter().map(|step| step.idle_ns)).unwrap_or(0),
            outliers,
            instances: steps,
        }
    }
}
