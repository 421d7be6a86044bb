//! Bytes by offset. Files are read, not mapped: a mapping counts as memory in use, and kills the
//! process when the file shrinks under it.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::{fmt, io};

#[derive(Debug)]
pub(crate) enum Source {
    Open(File),
    /// Opened for each read, so that thousands of them need no descriptors.
    Closed(PathBuf),
    Memory(Vec<u8>),
}

/// A failure to read, as opposed to a failure of whoever was handed the records.
#[derive(Debug)]
pub(crate) struct Unreadable {
    pub offset: u64,
    pub cause: io::Error,
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot read the input at offset {}: {}", self.offset, self.cause)
    }
}

impl std::error::Error for Unreadable {}

impl Source {
    pub fn read(&self, offset: u64, into: &mut [u8]) -> Result<(), Unreadable> {
        let result = match self {
            Self::Open(file) => file.read_exact_at(into, offset),
            Self::Closed(path) => File::open(path).and_then(|file| file.read_exact_at(into, offset)),
            Self::Memory(bytes) => {
                io::Read::read_exact(&mut bytes.get(offset as usize..).unwrap_or_default(), into)
            }
        };
        result.map_err(|cause| Unreadable { offset, cause })
    }
}

/// A read-ahead buffer. It grows while reading is sequential and shrinks after a jump, so that
/// stepping over tensor data does not read it.
pub(crate) struct Window {
    source: Arc<Source>,
    size: u64,
    buffer: Vec<u8>,
    start: u64,
    filled: usize,
}

impl Window {
    const SMALLEST: usize = 1 << 10;
    const LARGEST: usize = 128 << 10;

    pub fn new(source: Arc<Source>, size: u64) -> Self {
        Self { source, size, buffer: Vec::new(), start: 0, filled: 0 }
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// The `len` bytes at `offset`, which the caller knows to lie inside the source.
    #[inline]
    pub fn get(&mut self, offset: u64, len: usize) -> Result<&[u8], Unreadable> {
        if offset < self.start || offset + len as u64 > self.start + self.filled as u64 {
            self.refill(offset, len)?;
        }
        Ok(&self.buffer[(offset - self.start) as usize..][..len])
    }

    #[cold]
    fn refill(&mut self, offset: u64, len: usize) -> Result<(), Unreadable> {
        let sequential = (self.start..=self.start + self.filled as u64).contains(&offset);
        let ahead = if sequential { self.filled * 2 } else { 0 }.clamp(Self::SMALLEST, Self::LARGEST);
        let wanted = len.max((ahead as u64).min(self.size.saturating_sub(offset)) as usize);
        if self.buffer.len() < wanted {
            self.buffer.resize(wanted, 0);
        }
        (self.start, self.filled) = (offset, 0);
        self.source.read(offset, &mut self.buffer[..wanted])?;
        self.filled = wanted;
        Ok(())
    }
}

/// Little-endian fields at offsets that the caller has checked.
pub(crate) trait Fields {
    fn array_at<const N: usize>(&self, offset: usize) -> [u8; N];

    fn u16_at(&self, offset: usize) -> u16 {
        u16::from_le_bytes(self.array_at(offset))
    }

    fn u32_at(&self, offset: usize) -> u32 {
        u32::from_le_bytes(self.array_at(offset))
    }

    fn u64_at(&self, offset: usize) -> u64 {
        u64::from_le_bytes(self.array_at(offset))
    }
}

impl Fields for [u8] {
    #[inline]
    fn array_at<const N: usize>(&self, offset: usize) -> [u8; N] {
        let mut array = [0; N];
        array.copy_from_slice(&self[offset..offset + N]);
        array
    }
}
