//! A value for each of the latest ids of a rising series, in fixed memory and with no lock.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

const PLACES: usize = 1 << 16;
const BEING_WRITTEN: u64 = u64::MAX;

/// Ids are never zero.
pub struct Recent([(AtomicU64, AtomicU64); PLACES]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    NeverSet,
    /// A later id has its place.
    Displaced,
}

impl Recent {
    pub const fn new() -> Self {
        Self([const { (AtomicU64::new(0), AtomicU64::new(0)) }; PLACES])
    }

    pub fn set(&self, id: u64, value: u64) {
        let (owner, place) = &self.0[id as usize % PLACES];
        if owner.swap(BEING_WRITTEN, SeqCst) != BEING_WRITTEN {
            place.store(value, SeqCst);
            owner.store(id, SeqCst);
        }
    }

    pub fn get(&self, id: u64) -> Result<u64, Missing> {
        let (owner, place) = &self.0[id as usize % PLACES];
        let (before, value, after) = (owner.load(SeqCst), place.load(SeqCst), owner.load(SeqCst));
        match before.max(after) {
            latest if id != 0 && latest > id => Err(Missing::Displaced),
            _ if id != 0 && before == id && after == id => Ok(value),
            _ => Err(Missing::NeverSet),
        }
    }
}

#[test]
fn threads_that_share_a_place_never_read_each_others_values() {
    static TABLE: Recent = Recent::new();
    let id_of = |thread: u64, round: u64| (round * 4 + thread) * PLACES as u64 + 7;
    std::thread::scope(|scope| {
        for thread in 0..4 {
            scope.spawn(move || {
                for id in (0..100_000).map(|round| id_of(thread, round)) {
                    TABLE.set(id, !id);
                    assert!(TABLE.get(id).ok().is_none_or(|value| value == !id));
                }
            });
        }
    });
    TABLE.set(id_of(1, 0), 5);
    let found = [0, 1, 2].map(|thread| TABLE.get(id_of(thread, 0)));
    assert_eq!(found, [Err(Missing::Displaced), Ok(5), Err(Missing::NeverSet)]);
}
