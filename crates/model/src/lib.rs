//! The one event model. Back ends and importers produce it, and nothing downstream knows a vendor.
//!
//! Times are integer nanoseconds. This crate does no I/O.
#![forbid(unsafe_code)]

#[macro_use]
mod named_enum;
mod counter;
mod event;
mod evicted;
mod measured;
mod measurement;
mod memory_levels;
mod names;
mod process;
mod program;
pub mod range_path;
mod run_totals;
mod stacks;
mod trace;

pub use counter::Counter;
pub use event::{
    Call, CallKind, CopyKind, Event, Interval, Kernel, KernelRole, MemoryOp, Placement, Range, RangeKind,
    StreamWait, Table, Unfinished,
};
pub use evicted::{Evicted, KeepReason, Kept};
pub use measured::{CounterValue, Dispatch, Executions, Reading, Real, Samples, Site};
pub use measurement::{CodeObject, Combine, Measurement, Mode, Quantity};
pub use memory_levels::{Block, Level, MemoryLevels, Pool, pool_name};
pub use names::{NameId, Names};
pub use process::{Ending, Loss, Note, Process, Window};
pub use program::{Allocation, Allocator, Frame, MemoryAction, Origin, PythonSample, StackId};
pub use run_totals::{Adder, MOST_NAMES, RunTotals, Sum, Sums};
pub use stacks::{DEEPEST_STACK, FrameText, Stacks};
pub use trace::{Damage, ProcessTrace, Trace, Visitor};
