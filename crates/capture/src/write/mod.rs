//! Writing a capture.

mod capture;
mod claim;
mod claim_lock;
mod compactor;
mod folder;
mod process;

pub use capture::{CaptureWriter, Closed, Shared};
pub use claim::Claim;
pub use folder::ProcessFolder;
pub use process::{Limits, ProcessWriter};

/// What these locks guard stays consistent through a panic, and the capture must still be closed after one.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
