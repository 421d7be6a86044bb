//! Polling, since a blocking wait for the driver or the GPU has no limit.

use std::time::{Duration, Instant};

use crate::driver::types::{ERROR_NOT_READY, Handle};
use crate::driver::{self, Failure};

/// Whether `is_so` came true within `limit`.
pub fn wait_until(limit: Duration, mut is_so: impl FnMut() -> bool) -> bool {
    let mut began = None;
    while !is_so() {
        let waited = began.get_or_insert_with(Instant::now).elapsed();
        if waited >= limit {
            return false;
        }
        std::thread::sleep((waited / 8).min(Duration::from_millis(1)).max(Duration::from_micros(10)));
    }
    true
}

/// Whether the work before `event` is unfinished. After a failure, nothing runs.
///
/// # Safety
/// It is one of our events, in a context that lives.
pub unsafe fn is_pending(event: Handle) -> bool {
    // SAFETY: the caller's promise.
    matches!(unsafe { driver::get().query_event(event) }, Err(Failure { status: ERROR_NOT_READY, .. }))
}
