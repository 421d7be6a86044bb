//! The traced process's side of a recording: what back ends write to, and what they implement.
//!
//! There is one collector in each process. It attaches to the recorder at the first record, and
//! again in a forked child. With no recorder it is inert, unless back ends run for in-process
//! clients: see [`Process::serving`].
//!
//! Rules for all code in a traced process: it never unwinds into C (see [`guard`]), never aborts,
//! and holds no lock across a callback or a vendor call.

mod attach;
mod backend;
mod emitter;
mod guard;
mod helper;
pub mod launches;
pub mod memory;
mod overdue;
mod per_process;
mod process;
pub mod ranges;

pub use attach::{clients_expected, expect_clients};
pub use backend::{Backend, Occasion};
pub use emitter::{Emitter, emit, provide_stacks, with_emitter};
pub use guard::{guard, locked};
pub use helper::{farewell, starting_thread};
pub use kernscope_ring::clock::TickSource;
pub use kernscope_ring::record::{self, runtime};
pub use per_process::PerProcess;
pub use process::Process;
