//! A text file for each SIMT thread. Threads take turns and outnumber the descriptors that a process
//! may hold, so their text is gathered and appended in batches.

use std::fs::File;
use std::io::Write;

use anyhow::{Context, Result};
use foldhash::HashMap;

use super::cannot_write;
use super::names::Names;
use crate::Thread;

const BATCH_BYTES: usize = 8 << 20;
/// What a thread costs in memory besides its text.
const ENTRY_BYTES: usize = 128;

pub struct ThreadFiles {
    with_block: bool,
    waiting: HashMap<Thread, Vec<u8>>,
    bytes: usize,
}

impl ThreadFiles {
    pub fn new(with_block: bool) -> Self {
        Self { with_block, waiting: HashMap::default(), bytes: 0 }
    }

    pub fn add(&mut self, names: &Names, thread: Thread, text: &[u8]) -> Result<()> {
        self.waiting.entry(thread).or_default().extend_from_slice(text);
        self.bytes += text.len();
        if self.bytes + self.waiting.len() * ENTRY_BYTES > BATCH_BYTES { self.flush(names) } else { Ok(()) }
    }

    pub fn flush(&mut self, names: &Names) -> Result<()> {
        self.bytes = 0;
        self.waiting.drain().try_for_each(|(thread, text)| {
            let path = names.thread(thread, self.with_block);
            let file = File::options().append(true).create(true).open(&path);
            file.and_then(|mut file| file.write_all(&text)).with_context(cannot_write(&path))
        })
    }
}
