//! Steps of a program that marks none, from the sequence of operations on one device.

use kernscope_model::Interval;

use super::draft::{Draft, Drafts, Work};
use super::period::{self, Cut};
use crate::labels::Label;

/// How many operations are searched for a repeat at a time. A step must fit in three times.
const SAMPLE: usize = 1 << 16;

#[derive(Default)]
pub(crate) struct InferredSteps {
    /// Filled while there is no `cut`.
    sample: Vec<Work>,
    cut: Option<Cut>,
    current: Option<Draft>,
    since_cut: usize,
    previous: Label,
    drafts: Drafts,
}

impl InferredSteps {
    #[inline]
    pub fn add(&mut self, work: &Work) {
        let Some(cut) = self.cut else {
            self.sample.push(*work);
            if self.sample.len() == SAMPLE {
                self.search();
            }
            return;
        };
        let has_kernel = self.current.as_ref().is_none_or(|step| step.signature.kernels > 0);
        let opens_the_first = self.current.is_none() && cut == Cut::AtWait;
        if opens_the_first || cut.falls_before(work, self.previous, has_kernel) {
            self.begin_step(work);
        } else if let Some(step) = &mut self.current {
            step.add(work);
        }
        self.previous = work.name;
        self.since_cut += 1;
        // The program has moved on to another loop.
        if self.since_cut > SAMPLE {
            (self.cut, self.current, self.since_cut) = (None, None, 0);
        }
    }

    /// A step owns the gap before it, as that is when its input is prepared. The first has only start-up there.
    fn begin_step(&mut self, first: &Work) {
        let idle_ns = if self.current.is_some() { first.idle_ns } else { 0 };
        self.end_step();
        let start = first.time.start.saturating_sub_unsigned(idle_ns);
        let number = self.drafts.kept.len() as u64;
        let step =
            self.current.insert(Draft { number, time: Interval::new(start, start), ..Draft::default() });
        step.add(&Work { idle_ns, ..*first });
        self.since_cut = 0;
    }

    fn end_step(&mut self) {
        if let Some(mut step) = self.current.take() {
            step.time.end =
                step.time.start.saturating_add_unsigned(step.busy_ns.saturating_add(step.idle_ns));
            self.drafts.push(step);
        }
    }

    fn search(&mut self) {
        let sample = std::mem::take(&mut self.sample);
        self.cut = period::find(&sample);
        if self.cut.is_some() {
            sample.iter().for_each(|work| self.add(work));
        }
    }

    /// What follows the last cut counts only if it is as long as some whole step.
    pub fn finish(mut self) -> Drafts {
        if self.cut.is_none() {
            self.search();
        }
        let kernels = self.current.as_ref().map(|last| last.signature.kernels);
        if self.drafts.kept.iter().any(|step| Some(step.signature.kernels) == kernels) {
            self.end_step();
        }
        self.drafts
    }
}
