//! How far a report has got, for another thread to show.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

#[derive(Debug, Default)]
pub struct Progress {
    events: AtomicU64,
    expected: AtomicU64,
    is_abandoned: AtomicBool,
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

    /// Scans then end early, and their figures are worthless.
    pub fn abandon(&self) {
        self.is_abandoned.store(true, Relaxed);
    }

    pub fn is_abandoned(&self) -> bool {
        self.is_abandoned.load(Relaxed)
    }

    pub fn add_events(&self, events: u64) {
        self.events.fetch_add(events, Relaxed);
    }
}
