//! Threads that write tensors' files while the reader goes on.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, Scope};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::cannot_write;
use crate::Tensor;
use crate::tensor::CHUNK;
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
        while let Some(task) = next() {
            if finished.send(self.write(&task, &mut text)).is_err() {
                return;
            }
        }
    }

    fn write(&self, Task { tensor, shape, bin, txt }: &Task, text: &mut TextWriter) -> Result<()> {
        // Flattened, or a failure to read would look like the reader's own and blame the wrong input.
        let failure = |path: &Path, error: anyhow::Error| anyhow!("{}: {error:#}", cannot_write(path)());
        let create = |path| File::create_new(path).with_context(cannot_write(path));

        let mut file = create(bin)?;
        tensor.for_each_bytes(|bytes| self.append(&mut file, bytes)).map_err(|error| failure(bin, error))?;

        // The text takes nearly all the time, so progress follows it.
        let (mut file, mut left) = (create(txt)?, tensor.byte_len());
        let piece_bytes = tensor.dtype.map_or(0, |dtype| dtype.bytes_for(CHUNK));
        let result = text.for_each_piece(tensor, shape, &mut |piece| {
            let done = piece_bytes.min(left);
            left -= done;
            self.unwritten_bytes.fetch_sub(done, Relaxed);
            self.append(&mut file, piece)
        });
        self.unwritten_bytes.fetch_sub(left, Relaxed);
        result.map_err(|error| failure(txt, error))
    }

    fn append(&self, file: &mut File, bytes: &[u8]) -> Result<()> {
        ensure!(!self.abandoned.load(Relaxed), "the run was abandoned");
        Ok(file.write_all(bytes)?)
    }
}
