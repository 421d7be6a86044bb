//! Turns closed journals into Parquet, away from the threads that drain rings.
//!
//! Nothing depends on it succeeding: a journal that stays is read like any other.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::{fs, panic, thread};

use anyhow::{Result, ensure};
use kernscope_model::Table;

use super::lock;
use crate::flight::BLOCK_BYTES;
use crate::{files, journal, layout, table_file};

const MOST_THREADS: usize = 2;
/// Behind the program and the rings, but not so far behind that a busy machine delays the exit.
const NICENESS: i32 = 5;

/// Gets the room that a segment takes, once the compactor will never touch it again.
pub type Settled = Box<dyn FnOnce(u64) + Send>;

struct Job {
    folder: PathBuf,
    segment: u64,
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<(Job, Option<Settled>)>,
    failed: Vec<Job>,
    workers: usize,
}

/// Its threads live only while there is work.
#[derive(Clone, Default)]
pub struct Compactor(Arc<(Mutex<Queue>, Condvar)>);

impl Compactor {
    pub fn enqueue(&self, folder: PathBuf, segment: u64, settled: Option<Settled>) {
        let mut queue = lock(&self.0.0);
        queue.waiting.push_back((Job { folder, segment }, settled));
        if queue.workers < MOST_THREADS {
            let compactor = self.clone();
            let spawned = thread::Builder::new().name("compactor".into()).spawn(move || {
                // On Linux this changes only the calling thread.
                let _ = rustix::process::nice(NICENESS);
                compactor.work();
            });
            queue.workers += usize::from(spawned.is_ok());
        }
    }

    /// Returns when every segment has been tried, and those that failed once more: the disk may have room now.
    pub fn drain(&self) {
        for retry in [false, true] {
            let mut queue = lock(&self.0.0);
            if retry {
                let failed = std::mem::take(&mut queue.failed);
                queue.waiting.extend(failed.into_iter().map(|job| (job, None)));
            }
            if queue.workers < MOST_THREADS {
                queue.workers += 1;
                drop(queue);
                self.work();
                queue = lock(&self.0.0);
            }
            drop(
                self.0.1.wait_while(queue, |queue| queue.workers > 0).unwrap_or_else(PoisonError::into_inner),
            );
        }
    }

    /// The caller has been counted as a worker.
    fn work(&self) {
        let mut queue = lock(&self.0.0);
        while let Some((job, settled)) = queue.waiting.pop_front() {
            drop(queue);
            let done = matches!(panic::catch_unwind(|| compact(&job)), Ok(Ok(())));
            if !done {
                discard_tables(&job);
            }
            let retry = !done && settled.is_none();
            settled.into_iter().for_each(|settled| settled(room_taken(&job)));
            queue = lock(&self.0.0);
            queue.failed.extend(retry.then_some(job));
        }
        queue.workers -= 1;
        self.0.1.notify_all();
    }
}

fn compact(Job { folder, segment }: &Job) -> Result<()> {
    let path = layout::journal(folder, *segment);
    let bytes = fs::read(&path)?;
    let journal::Segment { strings, tables, fault, .. } = journal::decode(&bytes, Table::ALL);
    ensure!(fault.is_none(), "a damaged journal stays, so that readers report it");
    for columns in tables {
        let file = table_file::encode(&columns, &strings)?;
        files::write_atomically(&layout::table_file(folder, columns.table, *segment), &file)?;
    }
    // The commit: until now, readers ignore the files above.
    Ok(fs::remove_file(path)?)
}

fn room_taken(Job { folder, segment }: &Job) -> u64 {
    let tables = Table::ALL.iter().map(|&table| layout::table_file(folder, table, *segment));
    let files = tables.chain([layout::journal(folder, *segment)]).filter_map(|path| path.metadata().ok());
    files.map(|file| file.len().next_multiple_of(BLOCK_BYTES)).sum()
}

/// Frees the room taken by a segment that was only partly converted.
fn discard_tables(Job { folder, segment }: &Job) {
    if layout::journal(folder, *segment).exists() {
        for &table in Table::ALL {
            let _ = fs::remove_file(layout::table_file(folder, table, *segment));
        }
    }
}
