//! State that a forked child builds afresh, so that it touches none of its parent's locks.

use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use crate::Process;

pub struct PerProcess<T: 'static>(AtomicPtr<(u64, T)>);

impl<T: Default + Sync> PerProcess<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(null_mut()))
    }

    /// `first_use` runs once in each process.
    #[inline]
    pub fn get(&self, process: &Process, first_use: impl FnOnce(&'static T)) -> &'static T {
        let seen = self.0.load(Acquire);
        // SAFETY: a published value is never freed.
        if let Some((epoch, value)) = unsafe { seen.as_ref() }
            && *epoch == process.epoch
        {
            return value;
        }
        let fresh = Box::into_raw(Box::new((process.epoch, T::default())));
        // SAFETY: as above. A value that lost the race was seen by no other thread.
        unsafe {
            match self.0.compare_exchange(seen, fresh, AcqRel, Acquire) {
                Ok(_) => {
                    first_use(&(*fresh).1);
                    &(*fresh).1
                }
                Err(winner) => {
                    drop(Box::from_raw(fresh));
                    &(*winner).1
                }
            }
        }
    }
}

impl<T: Default + Sync> Default for PerProcess<T> {
    fn default() -> Self {
        Self::new()
    }
}
