//! Where a tensor's bytes lie in their file.

use std::sync::Arc;

use crate::source::{Source, Unreadable};

#[derive(Clone, Debug)]
pub(crate) struct Payload {
    source: Arc<Source>,
    runs: Vec<Run>,
    len: u64,
}

/// Pieces of one size at equal distances. A large tensor arrives one piece for each lap of the ring,
/// so a few runs describe it however large it is.
#[derive(Clone, Copy, Debug)]
struct Run {
    /// Within the payload.
    start: u64,
    /// Of the first piece, within the source.
    offset: u64,
    piece: u64,
    stride: u64,
}

impl Payload {
    pub fn new(source: Arc<Source>, offset: u64, len: u64) -> Self {
        let mut payload = Self { source, runs: Vec::with_capacity(1), len: 0 };
        payload.append(offset, len);
        payload
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        let len = bytes.len() as u64;
        Self::new(Arc::new(Source::Memory(bytes)), 0, len)
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn runs(&self) -> usize {
        self.runs.len()
    }

    /// Adds a piece that lies after all earlier ones.
    pub fn append(&mut self, offset: u64, len: u64) {
        if len == 0 {
            return;
        }
        let start = self.len;
        self.len += len;
        if let Some(run) = self.runs.last_mut().filter(|run| run.piece == len) {
            let pieces = (start - run.start) / len;
            if pieces == 1 {
                run.stride = offset - run.offset;
            }
            if offset == run.offset + pieces * run.stride {
                return;
            }
        }
        self.runs.push(Run { start, offset, piece: len, stride: len });
    }

    /// Fills `into` from byte `at` on; the range must lie inside the payload.
    pub fn read(&self, mut at: u64, mut into: &mut [u8]) -> Result<(), Unreadable> {
        while !into.is_empty() {
            let run = self.runs[self.runs.partition_point(|run| run.start <= at) - 1];
            let (index, inside) = ((at - run.start) / run.piece, (at - run.start) % run.piece);
            let (now, later) = into.split_at_mut((run.piece - inside).min(into.len() as u64) as usize);
            self.source.read(run.offset + index * run.stride + inside, now)?;
            at += now.len() as u64;
            into = later;
        }
        Ok(())
    }
}
