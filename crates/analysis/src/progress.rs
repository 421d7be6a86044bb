//! How far a report has got, for another thread to show.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Debug, Default)]
pub struct Progress {
    events: AtomicU64,
}

impl Progress {
    /// Zero until the inputs are open and the analysis has begun.
    pub fn events(&self) -> u64 {
        self.events.load(Relaxed)
    }

    pub(crate) fn add_events(&self, events: u64) {
        self.events.fetch_add(events, Relaxed);
    }
}
