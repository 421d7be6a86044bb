//! A capture that holds only the last part of a run, and totals for the rest.
//!
//! Every step commits by one rename and only then deletes, so a kill at any moment counts no row twice and
//! loses none.

mod alarm;
mod carried;
mod evictor;
mod fold;
mod kept;
mod ledger;
mod queue;

pub use alarm::JobAlarm;
pub use carried::CARRIED_TABLES;
pub use evictor::Evictor;
pub use kept::{kept_by, kept_note};
pub use ledger::{Folded, Ledger};
pub use queue::{BLOCK_BYTES, KeepLast, Queue, Tally};
