//! How far a report has got, for another thread to show.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Debug, Default)]
pub struct Progress {
    events: AtomicU64,
    expected: AtomicU64,
}

impl Progress {
    /// Zero until the inputs are open and the analysis has begun.
    pub fn events(&self) -> u64 {
        self.events.load(Relaxed)
    }

    /// From 0 to 1, if the inputs say how many events they have.
    pub fn fraction(&self) -> Option<f64> {
        let expected = self.expected.load(Relaxed);
        (expected > 0).then(|| (self.events() as f64 / expected as f64).min(1.0))
    }

    pub fn expect(&self, events: Option<u64>) {
        self.expected.store(events.unwrap_or(0), Relaxed);
    }

    pub fn add_events(&self, events: u64) {
        self.events.fetch_add(events, Relaxed);
    }
}
