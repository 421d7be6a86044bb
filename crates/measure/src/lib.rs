//! Counters, PC samples, instruction counts and code objects, as services of the traced process.
//!
//! ```text
//! Request ─► Session ─► Profiler::start        the back end meets a device
//!               └─► Session::on(device) ─► Measurement ─► select, results ─► Sink
//! ```
//!
//! A back end implements [`Profiler`] and sees hardware counters alone. The session expands presets and
//! derived metrics, chooses launches, and evaluates. Nothing here needs a recorder.

mod conflicts;
mod enclosing;
pub mod inquiry;
mod listing;
mod measurement;
mod profiler;
mod recording;
mod registry;
mod request;
mod results;
mod selector;
mod session;
mod sink;
mod target;
mod tick_scale;
mod totals;

pub use enclosing::watch_ranges;
pub use kernscope_collector::record::DeviceKey;
pub use listing::{Listed, ListedKind};
pub use measurement::Measurement;
pub use profiler::*;
pub use recording::recorder_modes;
pub use registry::{profilers, register, targets};
pub use request::{Modes, Request, Selection, definitions};
pub use results::*;
pub use selector::Selector;
pub use session::Session;
pub use sink::{Grain, Sink};
pub use target::{Planned, Target};
pub use totals::DeviceTotals;

pub use tick_scale::TickScale;
