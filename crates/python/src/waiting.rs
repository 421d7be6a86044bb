//! Long work runs on a thread of its own, so that the caller can let go of the GIL and still hear Ctrl-C.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use pyo3::prelude::*;

use crate::errors::to_python;

/// Taking the interpreter from another busy thread costs milliseconds, so it is not done often.
pub const SIGNAL_CHECK: Duration = Duration::from_millis(50);
/// As much as a command's main thread has.
const STACK_BYTES: usize = 8 << 20;
const PANICKED: &str = "kernscope has a bug; standard error says where";

/// Set once nobody waits for the work any more.
#[derive(Clone, Default)]
pub struct Abandoned(Arc<AtomicBool>);

impl Abandoned {
    #[inline]
    pub fn get(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// A thread that hands over its results, and is at most two ahead. Dropping this abandons it.
pub struct Worker<T> {
    results: Receiver<Result<T>>,
    abandoned: Abandoned,
}

impl<T: Send + 'static> Worker<T> {
    pub fn start(work: impl FnOnce(&SyncSender<Result<T>>, &Abandoned) + Send + 'static) -> Result<Self> {
        let ((sender, results), abandoned) = (mpsc::sync_channel(1), Abandoned::default());
        let worker = Self { results, abandoned: abandoned.clone() };
        let thread = thread::Builder::new().name("kernscope".into()).stack_size(STACK_BYTES);
        thread.spawn(move || work(&sender, &abandoned)).context("cannot start a thread")?;
        Ok(worker)
    }

    pub fn next(&mut self) -> Result<T> {
        self.results.recv().context(PANICKED)?
    }

    /// The outer error is what a signal's handler raised.
    pub fn next_or_signal(&mut self, py: Python) -> PyResult<Result<T>> {
        self.next_while(py, || py.check_signals())
    }

    /// The outer error is that of `check`.
    pub fn next_while(&mut self, py: Python, check: impl Fn() -> PyResult<()>) -> PyResult<Result<T>> {
        loop {
            check()?;
            let results = &mut self.results;
            match py.detach(move || results.recv_timeout(SIGNAL_CHECK)) {
                Err(RecvTimeoutError::Timeout) => {}
                result => return Ok(result.context(PANICKED).flatten()),
            }
        }
    }
}

impl<T> Drop for Worker<T> {
    fn drop(&mut self) {
        self.abandoned.0.store(true, Relaxed);
    }
}

pub fn wait_for<T: Send + 'static>(
    py: Python,
    work: impl FnOnce(&Abandoned) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let worker = Worker::start(|sender, abandoned| drop(sender.send(work(abandoned))));
    worker.map_err(to_python)?.next_or_signal(py)?.map_err(to_python)
}
