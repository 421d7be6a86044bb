//! Summaries and explanations of a trace. One pass over each process's events, in memory that follows the number of
//! distinct names. This crate knows no file format and no terminal.
#![forbid(unsafe_code)]

mod allocations;
mod code;
mod collectives;
mod device_time;
pub mod diff;
mod explainer;
mod findings;
mod flame;
mod health;
mod host;
mod idle;
mod labels;
mod measured;
mod memory;
mod operator_shapes;
mod options;
mod part;
mod progress;
mod ranges;
mod read_ahead;
mod report;
mod selection;
mod shapes;
mod spread;
mod statistics;
mod steps;
mod summary;
mod tally;
mod totals;
mod unfinished;
pub mod units;
mod user_code;
mod whole_run;
pub mod wire;

pub use allocations::Allocations;
pub use code::{Line, Location, PythonActivity};
pub use collectives::{ClockOffset, Collectives, Straggler, Worker};
pub use device_time::DeviceSummary;
pub use findings::{Finding, FindingKind};
pub use flame::{FlameKind, FlameNode};
pub use health::{Adjustment, Health};
pub use host::CodeTotals;
pub use idle::{
    ActivityTotals, Idle, IdleParts, NamedGap, Place, Placed, PythonCause, PythonIdle, WaitTotals, short_line,
};
pub use measured::{
    Activity, Bound, HotInstruction, HotLine, Instruction, KernelMeasures, Measures, Point, ReadingSummary,
    Roofline, SourceLine,
};
pub use memory::{Holder, Holding, MemoryPoint, MemoryUse, OutOfMemory};
pub use operator_shapes::OperatorShape;
pub use options::{DEFAULT_COMMUNICATION, Options, Roles};
pub use part::{Key, Part, Reader, Round, Whole};
pub use progress::Progress;
pub use report::{ProcessSummary, Report};
pub use selection::{Bounds, Moment, Selection, SelectionError, SelectionSummary, first_start};
pub use shapes::{KernelShape, Shape};
pub use spread::{Histogram, Spread};
pub use steps::{PYTORCH_STEP, Step, StepKind, StepSource, WarmUp};
pub use tally::Named;
pub use totals::{CallTotals, CopyTotals, KernelTotals, MarkTotals, RangeTotals};
pub use unfinished::{LaunchState, OpenCall, Owner, UnfinishedLaunch};
pub use user_code::is_user_frame;
pub use whole_run::{OTHER_NAMES, WholeRun};
