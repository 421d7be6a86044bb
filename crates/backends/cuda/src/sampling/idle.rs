//! Working on a context from any thread, and waiting a bounded time until it has finished its work.

use std::time::Duration;

use super::LAST_WAIT;
use super::gate::Closed;
use crate::driver::types::{ERROR_NOT_FOUND, EVENT_DISABLE_TIMING, Handle};
use crate::driver::{self, Failure, written};
use crate::waiting::{is_pending, wait_until};

/// In this mode a thread's calls leave other threads' captures alone.
const CAPTURE_MODE_RELAXED: u32 = 2;

/// `context` is one that the hooks have seen, and have not seen destroyed.
pub fn in_context<R>(context: Handle, work: impl FnOnce() -> R) -> R {
    let (driver, mut mode) = (driver::get(), CAPTURE_MODE_RELAXED);
    // SAFETY: the context lives, and the mode is one integer.
    unsafe {
        let is_relaxed = driver.exchange_capture_mode(&mut mode).is_ok();
        let result = driver.in_context(context, work);
        if is_relaxed {
            let _ = driver.exchange_capture_mode(&mut mode);
        }
        result
    }
}

/// A context that has failed runs nothing, and so is idle too.
pub fn await_idle(_: &Closed, context: Handle, limit: Duration) -> bool {
    let driver = driver::get();
    // SAFETY: the context is current, the event is ours, and behind the closed gate no stream is capturing.
    in_context(context, || unsafe {
        let Ok(event) = written(|event| driver.create_event(event, EVENT_DISABLE_TIMING)) else {
            return true;
        };
        let is_idle = match driver.record_context(context, event) {
            // A driver before CUDA 12.5 can only wait without a limit.
            Err(Failure { status: ERROR_NOT_FOUND, .. }) => {
                limit >= LAST_WAIT && driver.synchronize_context().is_ok()
            }
            _ => wait_until(limit, || !is_pending(event)),
        };
        let _ = driver.destroy_event(event);
        is_idle
    })
}

/// Only those that exist already.
pub fn for_each_primary_context(mut work: impl FnMut(Handle)) {
    let driver = driver::get();
    for device in 0..driver.device_count().map_or(0, u32::from) {
        // SAFETY: each call writes plain numbers, and the context is held while it is used.
        unsafe {
            if written(|is_active| driver.get_primary_state(device, &mut 0, is_active))
                .is_ok_and(|it| it != 0)
                && let Ok(context) = written(|context| driver.retain_primary(context, device))
            {
                work(context);
                let _ = driver.release_primary(device);
            }
        }
    }
}
