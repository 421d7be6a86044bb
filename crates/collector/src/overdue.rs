//! Dropped records that are sent late rather than never, since all that follows would be wrong without them.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use kernscope_ring::record::Record;

const MOST_STOPS: usize = 64;

pub(crate) struct Overdue {
    window: AtomicBool,
    /// Range ids; zero is a free place.
    stops: [AtomicU64; MOST_STOPS],
}

impl Overdue {
    pub fn new() -> Self {
        Self { window: AtomicBool::new(false), stops: [const { AtomicU64::new(0) }; MOST_STOPS] }
    }

    pub fn remember(&self, dropped: &Record) {
        match *dropped {
            Record::Window { .. } => self.window.store(true, Release),
            Record::Stop { id } => {
                _ = self.stops.iter().any(|slot| slot.compare_exchange(0, id, AcqRel, Relaxed).is_ok())
            }
            _ => {}
        }
    }

    /// `write` says whether there was room.
    pub fn send(&self, recording: bool, mut write: impl FnMut(Record) -> bool) {
        let window = self.window.swap(false, AcqRel).then_some(Record::Window { recording });
        let ids = self.stops.iter().filter(|slot| slot.load(Acquire) != 0).map(|slot| slot.swap(0, AcqRel));
        for record in window.into_iter().chain(ids.filter(|&id| id != 0).map(|id| Record::Stop { id })) {
            if !write(record) {
                return self.remember(&record);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        !self.window.load(Acquire) && self.stops.iter().all(|slot| slot.load(Acquire) == 0)
    }
}
