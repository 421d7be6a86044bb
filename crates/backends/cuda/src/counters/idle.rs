//! Waiting, for a bounded time, until a context has finished its work.
//!
//! The range profiler would wait for ever, also for a kernel that waits for the launch that we hold up.

use std::time::{Duration, Instant};

use crate::driver::types::{EVENT_DISABLE_TIMING, Handle};
use crate::driver::{self, written};
use crate::waiting::is_pending;

pub const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Idleness {
    /// A context, and an event behind work of it that outlasted our patience.
    stuck: Option<(Handle, Handle)>,
}

impl Idleness {
    /// False if it stays busy. Work that never ends, such as a persistent kernel, is waited for once.
    ///
    /// # Safety
    /// The context is current, and no stream is capturing.
    pub unsafe fn wait(&mut self, context: Handle) -> bool {
        let driver = driver::get();
        // SAFETY: the caller's promise.
        unsafe {
            if let Some((owner, event)) = self.stuck {
                if owner == context && is_pending(event) {
                    return false;
                }
                self.stuck = None;
                let _ = driver.destroy_event(event);
            }
            let Ok(event) = written(|event| driver.create_event(event, EVENT_DISABLE_TIMING)) else {
                return true;
            };
            let began = Instant::now();
            // A driver before 12.5 cannot tell, and an event that was never recorded is not pending.
            let _ = driver.record_context(context, event);
            while is_pending(event) {
                if began.elapsed() > PATIENCE {
                    self.stuck = Some((context, event));
                    return false;
                }
                std::thread::sleep((began.elapsed() / 8).min(Duration::from_millis(5)));
            }
            let _ = driver.destroy_event(event);
        }
        true
    }

    pub fn forget(&mut self, context: Handle) {
        self.stuck.take_if(|stuck| stuck.0 == context);
    }
}
