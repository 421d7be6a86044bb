//! The part of a file that a text reader is looking at.

use anyhow::Result;

use super::limits::{Exceeded, RECORD_BYTES};
use super::source::Source;

pub struct Window {
    pub source: Source,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// Of `start`, in the content.
    offset: u64,
}

impl Window {
    pub fn new(source: Source, bytes: usize) -> Self {
        Self { source, buffer: vec![0; bytes], start: 0, end: 0, offset: 0 }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn consume(&mut self, bytes: usize) {
        self.start += bytes;
        self.offset += bytes as u64;
    }

    /// Adds to the bytes not yet consumed; false at the end of the content.
    ///
    /// The buffer doubles for a long record, so parsing it again after each call costs linear time in all.
    pub fn extend(&mut self) -> Result<bool> {
        let kept = self.end - self.start;
        if kept >= RECORD_BYTES {
            return Err(Exceeded::RecordSize { offset: self.offset }.into());
        }
        self.buffer.copy_within(self.start..self.end, 0);
        if kept > self.buffer.len() / 2 {
            self.buffer.resize((2 * self.buffer.len()).min(RECORD_BYTES), 0);
        }
        let added = self.source.fill(&mut self.buffer[kept..])?;
        (self.start, self.end) = (0, kept + added);
        Ok(added > 0)
    }
}
