//! Other tools' trace formats, one module for each. This crate knows no analysis.
#![forbid(unsafe_code)]

pub mod perfetto;

use kernscope_model::Damage;

/// What an exporter did.
#[derive(Debug, Default)]
pub struct Written {
    pub events: u64,
    /// What could not be read of each process, in the trace's order.
    pub damage: Vec<Vec<Damage>>,
}
