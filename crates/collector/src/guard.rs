//! The fence between our faults and the program.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use kernscope_model::Counter;

use crate::Process;

/// Runs `work`. A panic in it is counted and gives `None`.
#[inline(always)]
pub fn guard<R>(work: impl FnOnce() -> R) -> Option<R> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| count_fault()).ok()
}

/// Ignores poison: a fault that [`guard`] caught and counted must not end all recording.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cold]
fn count_fault() {
    if let Some(process) = Process::attached() {
        process.count(Counter::InternalError, 1);
    }
}

/// Keeps panic messages off the program's standard error.
///
/// The library has its own copy of `std`, so the hook of a Rust program is not touched.
pub(crate) fn silence_panics() {
    std::panic::set_hook(Box::new(|_| {}));
}
