//! Threads that write tensors' files while the reader goes on.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, Scope};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};

use super::cannot_write;
use crate::Tensor;
use crate::text::TextWriter;

/// Past a few threads the file system is the limit, and each one costs memory.
const MOST_WORKERS: usize = 8;

pub struct Task {
    pub tensor: Tensor,
    /// For the text; empty for flat.
    pub shape: Vec<u64>,
    pub bin: PathBuf,
    pub txt: PathBuf,
}

pub struct Pool {
    tasks: Sender<Task>,
    results: Receiver<Result<()>>,
    pending: usize,
    shared: Arc<Shared>,
}

struct Shared {
    tasks: Mutex<Receiver<Task>>,
    unwritten_bytes: AtomicU64,
    abandoned: AtomicBool,
}

impl Pool {
    pub fn start<'scope>(scope: &'scope Scope<'scope, '_>) -> Self {
        let (tasks, queue) = mpsc::channel();
        let (finished, results) = mpsc::channel();
        let shared = Arc::new(Shared {
            tasks: Mutex::new(queue),
            unwritten_bytes: AtomicU64::new(0),
            abandoned: AtomicBool::new(false),
        });
        for _ in 0..thread::available_parallelism().map_or(1, usize::from).min(MOST_WORKERS) {
            let (shared, finished) = (shared.clone(), finished.clone());
            // Fewer workers will do. With none at all, waiting for a result says so.
            let _ = thread::Builder::new().spawn_scoped(scope, move || shared.work(&finished));
        }
        Self { tasks, results, pending: 0, shared }
    }

    pub fn submit(&mut self, task: Task) -> Result<()> {
        self.pending += 1;
        self.shared.unwritten_bytes.fetch_add(task.tensor.byte_len(), Relaxed);
        self.tasks.send(task).map_err(|_| anyhow!("the threads that write tensors have ended"))
    }

    /// Whether at most `backlog` tasks are left, after waiting a moment for that.
    pub fn wait_briefly(&mut self, backlog: usize) -> Result<bool> {
        while self.pending > backlog {
            match self.results.recv_timeout(Duration::from_millis(100)) {
                Ok(result) => result.map(|()| self.pending -= 1)?,
                Err(RecvTimeoutError::Timeout) => return Ok(false),
                Err(RecvTimeoutError::Disconnected) => bail!("cannot start a thread; raise `ulimit -u`"),
            }
        }
        Ok(true)
    }

    pub fn unwritten_bytes(&self) -> u64 {
        self.shared.unwritten_bytes.load(Relaxed)
    }
}

/// After an error or an interrupt, nobody should wait for the backlog.
impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.abandoned.store(true, Relaxed);
    }
}

impl Shared {
    fn work(&self, finished: &Sender<Result<()>>) {
        let mut text = TextWriter::default();
        let next = || self.tasks.lock().ok()?.recv().ok().filter(|_| !self.abandoned.load(Relaxed));
        while let Some(Task { tensor, shape, bin, txt }) = next() {
            let result = self
                .create(&bin, |out| tensor.for_each_bytes(|bytes| Ok(out.write_all(bytes)?)))
                .and_then(|()| self.create(&txt, |out| text.write(&tensor, &shape, out)));
            self.unwritten_bytes.fetch_sub(tensor.byte_len(), Relaxed);
            if finished.send(result).is_err() {
                return;
            }
        }
    }

    fn create(&self, path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let file = File::create_new(path).with_context(cannot_write(path))?;
        // Flattened, or a failure to read would look like the reader's own and blame the wrong input.
        fill(&mut UntilAbandoned { file, abandoned: &self.abandoned })
            .map_err(|error| anyhow!("{}: {error:#}", cannot_write(path)()))
    }
}

struct UntilAbandoned<'a> {
    file: File,
    abandoned: &'a AtomicBool,
}

impl Write for UntilAbandoned<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.abandoned.load(Relaxed) { Err(io::Error::other("abandoned")) } else { self.file.write(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
