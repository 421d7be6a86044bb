//! The report's tables: their order, and how much room each gets.

use kernscope_analysis::Report;

use super::page::Page;
use super::{causes, counters, hot_spots, memory, ranks, steps, tables, whole_run};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Section {
    /// How busy each device was
    Devices,
    /// Why the devices were idle, and what the host did meanwhile
    Idle,
    /// The longest idle gaps, each named by what Python was doing
    Gaps,
    /// The calls in which the host waited for a device
    Waits,
    /// Each kind of step, and its outliers
    Steps,
    /// Who waited for whom in collectives, and the hosts' clocks
    Ranks,
    Kernels,
    /// Each kernel's time by input shapes and grid
    Shapes,
    /// What limits each kernel: memory, compute, latency or its size
    Roofline,
    /// Each kernel's hardware counters and derived metrics
    Counters,
    /// PC samples and executions by the kernels' source lines
    Source,
    /// PC samples and executions by instruction
    Instructions,
    /// Periodic counters, link traffic, power and clocks over time
    Readings,
    /// The kernels' binaries
    Code,
    Copies,
    Calls,
    Ranges,
    /// Device time by the framework's operator, and by its inputs' shapes
    Operators,
    /// Device time and waits by the line of your code
    Lines,
    /// Device memory over time, and who held it at the peak or when it ran out
    Memory,
    Marks,
    /// A flight recording's totals, the evicted part included
    WholeRun,
}

impl Section {
    /// Prints nothing if the trace has no such data.
    pub fn print(self, report: &Report, rows: usize, page: &mut Page) {
        let print = match self {
            Self::Devices => tables::devices,
            Self::Idle => causes::idle,
            Self::Gaps => causes::gaps,
            Self::Memory => memory::in_depth,
            Self::Waits => causes::waits,
            Self::Steps => steps::with_outliers,
            Self::Ranks => ranks::workers,
            Self::Kernels => tables::kernels,
            Self::Shapes => tables::shapes,
            Self::Roofline => counters::roofline,
            Self::Counters => counters::by_kernel,
            Self::Source => hot_spots::lines,
            Self::Instructions => hot_spots::instructions,
            Self::Readings => counters::readings,
            Self::Code => counters::code_objects,
            Self::Copies => tables::copies,
            Self::Calls => tables::calls,
            Self::Ranges => tables::ranges,
            Self::Operators => causes::operators_and_shapes,
            Self::Lines => causes::lines,
            Self::Marks => tables::marks,
            Self::WholeRun => whole_run::in_depth,
        };
        print(report, rows, page);
    }

    /// What the overview has of it. A `crowded` one gives up rows, and the tables that say least.
    pub fn print_summary(self, report: &Report, top: Option<usize>, crowded: bool, page: &mut Page) {
        let rows = |roomy, tight| top.unwrap_or(if crowded { tight } else { roomy });
        match self {
            Self::Devices => self.print(report, rows(8, 4), page),
            Self::Idle => causes::idle_line(report).iter().for_each(|line| page.sentence(line)),
            Self::Steps => steps::kinds(report, rows(5, 3), page),
            Self::Ranks => ranks::summary_line(report).iter().for_each(|line| page.sentence(line)),
            Self::Kernels => self.print(report, rows(10, 5), page),
            Self::Ranges => tables::ranges_but_steps(report, rows(5, 3), page),
            Self::Roofline => self.print(report, rows(10, 5), page),
            Self::Counters => counters::summary(report, rows(10, 5), page),
            Self::Source => hot_spots::summary(report, rows(5, 3), page),
            Self::Readings => self.print(report, rows(16, 12), page),
            Self::Code => counters::code_object_line(report).iter().for_each(|line| page.sentence(line)),
            Self::Gaps => causes::python(report, rows(5, 3), page),
            Self::Operators => causes::operators(report, rows(5, 3), page),
            Self::Memory => memory::summary(report, rows(5, 3), page),
            Self::Waits | Self::Shapes | Self::Instructions => {}
            Self::Calls | Self::Copies if crowded && !report.operators.is_empty() => {}
            Self::WholeRun => whole_run::summary(report, rows(5, 3), page),
            Self::Marks if crowded => {}
            _ => self.print(report, rows(5, 3), page),
        }
    }

    /// Why it has nothing to show.
    pub fn absence(self, report: &Report) -> &'static str {
        match self {
            Self::Devices
            | Self::Idle
            | Self::Gaps
            | Self::Waits
            | Self::Steps
            | Self::Ranks
            | Self::Shapes
                if report.modes.iter().any(|mode| mode.hides_timeline) =>
            {
                "This table needs kernels' start times."
            }
            Self::Roofline | Self::Counters | Self::Source | Self::Instructions | Self::Readings
                if !report.modes.is_empty() && report.selection.is_some() =>
            {
                "The selection holds no such measurements."
            }
            Self::Roofline => "No roofline was measured: record with --counters roofline.",
            Self::Counters => "No counters were measured: record with --counters.",
            Self::Source => {
                "No source lines were sampled or counted: record with --pc-sampling or --instructions."
            }
            Self::Instructions => {
                "No instructions were sampled or counted: record with --pc-sampling or --instructions."
            }
            Self::Readings => "No readings were taken: record with --sample-counters or --links.",
            Self::Code => "No code objects were recorded: record with --code-objects.",
            Self::Devices | Self::Kernels | Self::Shapes => "No kernels were recorded.",
            Self::Idle => "No device was idle.",
            Self::Waits => "No call that waits for a device was recorded.",
            Self::Steps => "No steps were found. Put a range around each, and name it with --step.",
            Self::Ranks => "No collectives were matched: that takes at least three, on two or more ranks.",
            Self::Copies => "No copies were recorded.",
            Self::Calls => "No calls were recorded.",
            Self::Ranges => "No ranges were recorded.",
            Self::Operators => "The trace holds no operators: record with --torch-ops.",
            Self::Gaps => "Python was not sampled while a device waited: record with --python-sampling.",
            Self::Memory => "No allocations were tracked: record with --memory.",
            Self::Lines => {
                "The trace holds no frames of your code: record with --stacks, or with_stack=True in PyTorch's \
                 profiler. --source says which are yours."
            }
            Self::Marks => "No marks were recorded.",
            Self::WholeRun => {
                "This table is for all of a recording with --keep-last, with no --from, --to or --range."
            }
        }
    }
}
