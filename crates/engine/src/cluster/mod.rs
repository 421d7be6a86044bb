//! The report of [`crate::report`], from parts that other machines summarise. It knows no scheduler.
//!
//! ```text
//! here: plan ─► tasks          ┌─► merge ─► the report
//! workers:       └─► [`work`] ─┘
//! ```

mod messages;
mod plan;
mod worker;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use kernscope_analysis::{Bounds, Options, Part, Reader, Report, Round, Whole};

use self::messages::{Answer, Task};
use self::plan::Plan;
pub use self::worker::work;

/// By then the workers are at fault, and trying each of a thousand ranks alone would take hours.
const MOST_GUILTY_IN_A_ROW: usize = 8;
const MIXED_UP: &str = "the cluster's answers are not those of the tasks that it was given; run it again";

/// Takes the index of a task, and what [`work`] made of it. `None` says that workers kept dying while they had it.
pub type Receiver<'a> = dyn FnMut(usize, Option<&[u8]>) -> Result<()> + 'a;

pub trait Cluster {
    /// Has [`work`] called on each task, anywhere and in any order. An error cancels the rest.
    fn run(&mut self, tasks: Vec<Vec<u8>>, receive: &mut Receiver) -> Result<()>;
}

pub fn report(inputs: &[PathBuf], options: &Options, cluster: &mut dyn Cluster) -> Result<Report> {
    let plan = Plan::of(inputs, &options.selection)?;
    let mut job = Job { plan, options, cluster, has_answered: false, answers_are_stale: false };
    loop {
        let report = Report::read(&mut job, options)?;
        if !job.answers_are_stale {
            return Ok(report);
        }
        (job.has_answered, job.answers_are_stale) = (false, false);
    }
}

struct Job<'a> {
    plan: Plan,
    options: &'a Options,
    cluster: &'a mut dyn Cluster,
    has_answered: bool,
    /// An input was given up after an earlier round had counted it.
    answers_are_stale: bool,
}

/// The answers of one round.
#[derive(Default)]
struct Merged {
    first_start: Option<i64>,
    part: Part,
}

impl Reader for Job<'_> {
    type Error = anyhow::Error;

    fn first_start(&mut self) -> Result<Option<i64>> {
        Ok(self.run(None)?.first_start)
    }

    fn summarise(&mut self, bounds: Bounds, options: &Options) -> Result<Whole<'_>> {
        // How many processes foreign traces hold is a guess until they have been parsed once.
        let guess = self.plan.selected_processes(&options.selection);
        let mut part = self.run(Some(Round { bounds, processes: guess }))?.part;
        let processes = self.plan.selected_processes(&options.selection);
        if processes != guess && !part.holds_for(processes) {
            drop(part);
            part = self.run(Some(Round { bounds, processes }))?.part;
        }
        self.plan.whole(&options.selection, part)
    }
}

impl Job<'_> {
    fn run(&mut self, round: Option<Round>) -> Result<Merged> {
        let mut merged = Merged::default();
        let batches = self.plan.batches(round.map(|_| &self.options.selection));
        // A scheduler blames all that a dead worker held, so an input is guilty only if it kills alone.
        let mut guilty_in_a_row = 0;
        for suspect in self.run_batches(&batches, round, &mut merged)? {
            if self.run_batches(&[vec![suspect]], round, &mut merged)?.is_empty() {
                guilty_in_a_row = 0;
                continue;
            }
            guilty_in_a_row += 1;
            ensure!(
                guilty_in_a_row < MOST_GUILTY_IN_A_ROW,
                "workers die whatever they read; see their logs, and give them more memory or fewer threads"
            );
            self.plan.give_up(suspect);
            self.answers_are_stale |= self.has_answered;
        }
        self.has_answered = true;
        Ok(merged)
    }

    /// Gives the inputs of the batches that killed their workers.
    fn run_batches(
        &mut self,
        batches: &[Vec<usize>],
        round: Option<Round>,
        merged: &mut Merged,
    ) -> Result<Vec<usize>> {
        let Self { plan, options, .. } = self;
        let task = |batch: &Vec<usize>| Task {
            folder: plan.working_folder.clone(),
            inputs: batch.iter().map(|&number| plan.input(number).clone()).collect(),
            options: Options::clone(options),
            round,
        };
        let tasks: Vec<_> = batches.iter().map(|batch| messages::seal(&task(batch))).collect();
        let mut awaited: Vec<_> = tasks.iter().map(|task| Some(messages::checksum(task))).collect();
        let mut suspects = Vec::new();
        self.cluster.run(tasks, &mut |index, answer| {
            let task = awaited.get_mut(index).and_then(Option::take).context(MIXED_UP)?;
            let Some(answer) = answer else {
                suspects.extend(&batches[index]);
                return Ok(());
            };
            let answer: Answer = messages::unseal(answer).context("cannot use a worker's answer")?;
            ensure!(answer.task == task, MIXED_UP);
            ensure!(plan.learn(&batches[index], answer.recordings, answer.captured), MIXED_UP);
            options.progress.add_events(answer.events);
            merged.first_start = merged.first_start.into_iter().chain(answer.first_start).min();
            merged.part.merge(answer.part);
            Ok(())
        })?;
        ensure!(awaited.iter().all(Option::is_none), MIXED_UP);
        suspects.sort_unstable();
        Ok(suspects)
    }
}
