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
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use kernscope_model::{Note, Trace};

pub use file::TraceFile;
pub use recognise::{Refusal, Severity};
use recordings::Recording;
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
    let recordings = recordings::group(files);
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

    let anything_read = results.iter().any(|(_, result)| result.is_ok());
    let (mut processes, mut notes) = (Vec::new(), Vec::new());
    for (index, result) in results {
        match result {
            Ok((read, note)) => {
                processes.extend(read);
                notes.extend(note);
            }
            Err(error) if recordings[index].was_named() || !anything_read => return Err(error),
            Err(error) if error.downcast_ref().is_some_and(Refusal::is_harmless) => {}
            Err(error) => notes.push(Note { text: format!("{error:#}"), incomplete: true }),
        }
    }
    processes.sort_by_key(|imported| (imported.process.rank.is_none(), imported.process.rank));
    Ok(Trace { processes: processes.into_iter().map(|process| Box::new(process) as _).collect(), notes })
}
