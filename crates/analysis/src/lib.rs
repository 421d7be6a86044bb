//! Summaries of a trace. One pass over each process's events, in memory that follows the number of
//! distinct names. This crate knows no file format and no terminal.
#![forbid(unsafe_code)]

mod allocations;
mod device_time;
pub mod diff;
mod health;
mod options;
mod ranges;
mod report;
mod selection;
mod summary;
mod tally;
mod totals;
mod unfinished;

pub use allocations::Allocations;
pub use device_time::DeviceSummary;
pub use health::{Adjustment, Health};
pub use options::{DEFAULT_COMMUNICATION, Options};
pub use report::{ProcessSummary, Report};
pub use selection::{Moment, Selection, SelectionError};
pub use tally::Named;
pub use totals::{CallTotals, CopyTotals, KernelTotals, MarkTotals, RangeTotals};
pub use unfinished::{LaunchState, OpenCall, Owner, UnfinishedLaunch};
