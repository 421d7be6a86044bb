//! What clients' calls ask of the back ends.

use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

/// Both run on a client's thread with no lock held: perhaps on several at once, or inside a callback.
pub struct Source {
    /// Follows every enable, disable, start and stop. Look for the runtime again, and attach if wanted.
    pub changed: fn(),
    /// Precedes every flush, close and stop. Hand over the work that has finished, and wait for no more.
    pub flush: fn(),
}

static SOURCES: [AtomicPtr<Source>; 16] = [const { AtomicPtr::new(null_mut()) }; 16];

/// Adding the same source again does nothing. A forked child keeps its parent's.
pub fn add_source(source: &'static Source) {
    let source = std::ptr::from_ref(source).cast_mut();
    for slot in &SOURCES {
        if slot.compare_exchange(null_mut(), source, AcqRel, Acquire).err().is_none_or(|held| held == source)
        {
            return;
        }
    }
}

pub(crate) fn each() -> impl Iterator<Item = &'static Source> {
    // SAFETY: each is null, or came from a `&'static Source`.
    SOURCES.iter().map_while(|slot| unsafe { slot.load(Acquire).as_ref() })
}
