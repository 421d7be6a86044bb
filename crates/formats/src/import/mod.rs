//! Other profilers' traces into the event model.
//!
//! A file is read once, when it is opened, into the sorted runs of [`store`]. Every scan then reads those.

mod cell;
mod chrome;
mod csv;
mod decimal;
mod file;
mod json;
mod limits;
mod nsys;
mod processes;
mod recognise;
mod recordings;
mod rocprof;
mod source;
mod sqlite;
mod store;
mod trouble;
mod vocabulary;
mod window;

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use kernscope_model::{Note, Trace};

pub use file::TraceFile;
pub use recognise::{Refusal, Severity};
pub use recordings::{Failure, Outcome, Recording};
use store::Spool;

/// For the packed events of all files together. The rest go to a temporary file.
const MEMORY_BYTES: usize = 48 << 20;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug)]
pub struct Resources {
    pub threads: usize,
    pub memory_bytes: usize,
}

impl Default for Resources {
    fn default() -> Self {
        Self { threads: thread::available_parallelism().map_or(1, NonZero::get), memory_bytes: MEMORY_BYTES }
    }
}

/// In bytes of the files as they lie on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
}

struct Context {
    spool: Arc<Spool>,
    bytes_read: Arc<AtomicU64>,
    /// That one file may use.
    threads: usize,
}

/// Reads the files side by side, and calls `show` now and then if that takes a while.
///
/// A file that fails is an error if the user named it or if nothing else could be read; otherwise a note.
pub fn read(files: Vec<TraceFile>, resources: Resources, show: &dyn Fn(Progress)) -> Result<Trace> {
    let recordings = Recording::all(files);
    let total = recordings.iter().map(Recording::bytes).sum();
    let workers = resources.threads.min(recordings.len()).max(1);
    let context = Context {
        spool: Spool::new(resources.memory_bytes),
        bytes_read: Arc::default(),
        threads: (resources.threads / workers).max(1),
    };

    let (next, mut results) = (AtomicUsize::new(0), Vec::new());
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        for sender in std::iter::repeat_n(sender, workers) {
            let (next, recordings, context) = (&next, &recordings, &context);
            scope.spawn(move || {
                loop {
                    let index = next.fetch_add(1, Relaxed);
                    let Some(recording) = recordings.get(index) else { return };
                    let _ = sender.send((index, recording.read(context)));
                }
            });
        }
        loop {
            match receiver.recv_timeout(PROGRESS_INTERVAL) {
                Ok(result) => results.push(result),
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Err(mpsc::RecvTimeoutError::Disconnected) => break,
            }
            show(Progress { done: context.bytes_read.load(Relaxed).min(total), total });
        }
    });
    results.sort_by_key(|&(index, _)| index);

    let outcomes = results.into_iter().map(|(index, outcome)| (recordings[index].was_named(), outcome));
    let (processes, notes) = gather(outcomes.collect(), |trace| trace.process().rank)?;
    Ok(Trace { processes, notes })
}

/// Reads, on this thread, the recording that has these [`Recording::paths`].
pub fn read_alone(paths: &[Vec<PathBuf>]) -> Outcome {
    let context = Context { spool: Spool::new(MEMORY_BYTES), bytes_read: Arc::default(), threads: 1 };
    Recording::at(paths)?.read(&context)
}

/// The processes, by rank, and the notes of all recordings. Each comes with [`Recording::was_named`].
pub fn gather<P>(
    outcomes: Vec<(bool, Outcome<P>)>,
    rank_of: impl Fn(&P) -> Option<u32>,
) -> Result<(Vec<P>, Vec<Note>)> {
    let anything_read = outcomes.iter().any(|(_, outcome)| outcome.is_ok());
    let (mut processes, mut notes) = (Vec::new(), Vec::new());
    for (was_named, outcome) in outcomes {
        match outcome {
            Ok((read, note)) => {
                processes.extend(read);
                notes.extend(note);
            }
            Err(Failure { text, .. }) if was_named || !anything_read => bail!(text),
            Err(Failure { is_harmless: true, .. }) => {}
            Err(Failure { text, .. }) => notes.push(Note { text, incomplete: true }),
        }
    }
    processes.sort_by_key(|process| (rank_of(process).is_none(), rank_of(process)));
    Ok((processes, notes))
}
