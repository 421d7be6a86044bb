//! Where start-up ends and the loop runs as it will go on.

use serde::Serialize;

use super::{MIN_STEPS_FOR_OUTLIERS, Step, StepKind};
use crate::statistics::total;

/// Enough of the steady loop to judge it by, and little enough to read twice.
const SAMPLE_KERNELS: u64 = 250_000;

/// All up to the first ordinary step that is not the very first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct WarmUp {
    /// In the process that is last to get there.
    pub end_ns: i64,
    /// Summed over all devices.
    pub idle_ns: u64,
    /// `None` if the rest of the trace is short.
    #[serde(skip)]
    pub(crate) sample_end_ns: Option<i64>,
}

impl WarmUp {
    pub(crate) fn of(kinds: &[StepKind]) -> Option<Self> {
        let mut steps: Vec<(&Step, bool)> = Vec::new();
        for kind in kinds {
            let limit = kind.outliers.last().map_or(u64::MAX, |step| step.duration_ns);
            let repeats = kind.count / kind.processes >= MIN_STEPS_FOR_OUTLIERS as u64 && kind.kernels > 0;
            steps.extend(kind.instances.iter().map(|step| (step, repeats && step.duration_ns < limit)));
        }
        steps.sort_by_key(|(step, _)| (step.process, step.start_ns));
        let of_process = |steps: &[(&Step, bool)]| {
            let steady = &steps[1 + steps[1..].iter().position(|&(_, is_ordinary)| is_ordinary)?..];
            let mut kernels = 0;
            let sample_end = steady.iter().skip(MIN_STEPS_FOR_OUTLIERS).find(|(step, _)| {
                kernels = step.kernels.saturating_add(kernels);
                kernels > SAMPLE_KERNELS
            });
            let (first, sample_end_ns) = (steady[0].0, sample_end.map(|(step, _)| step.start_ns));
            Some(Self { end_ns: first.start_ns, idle_ns: first.idle_before_ns, sample_end_ns })
        };
        let each: Vec<_> = steps.chunk_by(|a, b| a.0.process == b.0.process).filter_map(of_process).collect();
        let last = each.iter().max_by_key(|warm_up| warm_up.end_ns)?;
        Some(Self { idle_ns: total(each.iter().map(|warm_up| warm_up.idle_ns)), ..*last })
    }
}
