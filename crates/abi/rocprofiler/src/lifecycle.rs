//! The process's state, from `initialize` to `finalize`. A forked child has its own, not yet initialised.

use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, RwLock};

use kernscope_collector::locked;
use kernscope_measure::TickScale;
use kernscope_rocprofiler_types::*;
use kernscope_subscribers::{fork, timestamp};

use crate::arguments::out;
use crate::queues::Queues;
use crate::run::Run;
use crate::sessions::{self, Registry};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Life {
    #[default]
    Uninitialized,
    Initialized,
    /// The last callbacks can still make queries.
    Finalizing,
}

#[derive(Default)]
pub struct Library {
    generation: u32,
    registry: Mutex<Registry>,
    /// A session has finished starting or stopping.
    pub settled: Condvar,
    pub run: RwLock<Option<Arc<Run>>>,
    pub queues: Mutex<Queues>,
    pub scale: Mutex<Option<TickScale>>,
}

#[inline]
pub fn library() -> &'static Library {
    static LIBRARY: AtomicPtr<Library> = AtomicPtr::new(null_mut());
    let generation = fork::generation();
    loop {
        let seen = LIBRARY.load(Acquire);
        // SAFETY: one that was published is never freed, and one that lost the race was seen by nobody.
        unsafe {
            if let Some(library) = seen.as_ref().filter(|library| library.generation == generation) {
                return library;
            }
            let fresh = Box::into_raw(Box::new(Library { generation, ..Library::default() }));
            if LIBRARY.compare_exchange(seen, fresh, AcqRel, Acquire).is_err() {
                drop(Box::from_raw(fresh));
            }
        }
    }
}

/// In any state.
pub fn any_registry() -> MutexGuard<'static, Registry> {
    locked(&library().registry)
}

pub fn registry() -> Outcome<MutexGuard<'static, Registry>> {
    Some(any_registry()).filter(|registry| registry.life != Life::Uninitialized).ok_or(Error::NotInitialized)
}

pub fn initialized() -> Outcome {
    registry().map(drop)
}

fn go_from(before: Life, after: Life) -> bool {
    let mut registry = any_registry();
    let is_due = registry.life == before;
    if is_due {
        registry.life = after;
    }
    is_due
}

pub fn rocprofiler_initialize() -> Outcome {
    go_from(Life::Uninitialized, Life::Initialized).then_some(()).ok_or(Error::AlreadyInitialized)
}

pub fn rocprofiler_finalize() -> Outcome {
    if !go_from(Life::Initialized, Life::Finalizing) {
        return Err(Error::NotInitialized);
    }
    let outcome = sessions::destroy_all();
    go_from(Life::Finalizing, if outcome.is_ok() { Life::Uninitialized } else { Life::Initialized });
    outcome
}

pub unsafe fn rocprofiler_get_timestamp(nanoseconds: *mut u64) -> Outcome {
    initialized()?;
    // SAFETY: it is null or valid.
    *unsafe { out(nanoseconds) }? = timestamp();
    Ok(())
}
