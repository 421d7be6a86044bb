//! Looks through input before any of it is written, where file names depend on all of it.

use std::path::Path;

use anyhow::Result;
use foldhash::HashMap;

use super::names::Names;
use crate::{Body, Dump, InputFile, Note, Record, Stream, Visitor};

/// Whether some output of these files has the name of a file in `tree`.
pub fn would_overwrite(files: &[InputFile], tree: &Path) -> Result<bool> {
    for file in files {
        let mut clash = Clash { tree, file, names: None, found: false, last: None };
        if let Ok(dump) = file.open() {
            dump.read(&mut clash)?;
        }
        if clash.found {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn stream_would_overwrite(file: &InputFile, dump: &Dump, stream: &Stream, tree: &Path) -> Result<bool> {
    let mut clash = Clash { tree, file, names: None, found: false, last: None };
    dump.read_stream(stream, &mut clash)?;
    Ok(clash.found)
}

struct Clash<'a> {
    tree: &'a Path,
    file: &'a InputFile,
    /// `None` while the core's folder does not exist.
    names: Option<Names>,
    found: bool,
    /// The output that was looked for last.
    last: Option<Output>,
}

#[derive(Clone, Copy, PartialEq)]
enum Output {
    Tensor(u32),
    Timestamps,
    Thread(crate::Thread),
}

impl Visitor for Clash<'_> {
    fn begin(&mut self, stream: &Stream) -> Result<()> {
        self.names = Some(Names::new(self.tree, self.file, stream)).filter(|names| names.folder.exists());
        self.last = None;
        Ok(())
    }

    fn record(&mut self, _: &Stream, record: Record) -> Result<()> {
        let Some(names) = self.names.as_ref().filter(|_| !self.found) else { return Ok(()) };
        let output = match record.body {
            Body::Tensor(tensor) => Some(Output::Tensor(tensor.label)),
            Body::Timestamp(_) => Some(Output::Timestamps),
            Body::Message(message) => message.thread.filter(|_| names.has_thread_files).map(Output::Thread),
            Body::Meta(_) => None,
        };
        if let Some(output) = output.filter(|&output| self.last.replace(output) != Some(output)) {
            self.found = match output {
                Output::Tensor(label) => names.tensor(label, 0, "bin").exists(),
                Output::Timestamps => names.timestamps().exists(),
                Output::Thread(thread) => [false, true].iter().any(|&way| names.thread(thread, way).exists()),
            };
        }
        Ok(())
    }

    fn note(&mut self, _: Note) -> Result<()> {
        Ok(())
    }
}

/// Whether one thread index occurs in two SIMT blocks, so that the index alone cannot name a file.
pub fn threads_need_their_block(dump: &Dump, stream: &Stream) -> Result<bool> {
    let mut blocks = Blocks::default();
    dump.read_stream(stream, &mut blocks)?;
    Ok(blocks.ambiguous)
}

#[derive(Default)]
struct Blocks {
    of_thread: HashMap<[u32; 3], [u32; 3]>,
    ambiguous: bool,
}

impl Visitor for Blocks {
    fn record(&mut self, _: &Stream, record: Record) -> Result<()> {
        /// Far more than any block has. Past it, naming the block is the choice that needs no memory.
        const THREADS: usize = 1 << 16;
        if let Body::Message(message) = record.body
            && let Some(thread) = message.thread.filter(|_| !self.ambiguous)
        {
            let block = *self.of_thread.entry(thread.index).or_insert(thread.block);
            self.ambiguous = block != thread.block || self.of_thread.len() > THREADS;
        }
        Ok(())
    }

    fn note(&mut self, _: Note) -> Result<()> {
        Ok(())
    }
}
