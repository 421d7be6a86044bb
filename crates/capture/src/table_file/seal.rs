//! A header between Parquet's magic and its first page, where other readers never look.
//!
//! Parquet's own checksums leave the footer and the page headers unguarded. This one covers the whole file,
//! and lets a scan be planned from 32 bytes of each.

use std::io;
use std::path::Path;

use crate::files;

const MAGIC: &[u8; 8] = b"PAR1KSP1";

#[derive(Clone, Copy)]
pub struct Seal {
    pub rows: u64,
    pub first_start: i64,
    body_crc: u32,
}

impl Seal {
    /// With Parquet's magic.
    pub const BYTES: usize = 32;

    /// Fills in the first [`Self::BYTES`] of `file`.
    pub fn apply(file: &mut [u8], rows: u64, first_start: i64) {
        let (head, body) = file.split_at_mut(Self::BYTES);
        let body_crc = crc32fast::hash(body).to_le_bytes();
        let mut seal = [&MAGIC[..], &rows.to_le_bytes(), &first_start.to_le_bytes(), &body_crc].concat();
        seal.extend(crc32fast::hash(&seal).to_le_bytes());
        head.copy_from_slice(&seal);
    }

    /// `None` if the file does not start with a sound seal.
    pub fn read(path: &Path) -> io::Result<Option<Self>> {
        Ok(Self::parse(&files::read_head(path, Self::BYTES)?))
    }

    /// The seal of a file in which every byte is as it was written.
    pub fn verify(file: &[u8]) -> Option<Self> {
        Self::parse(file).filter(|seal| crc32fast::hash(&file[Self::BYTES..]) == seal.body_crc)
    }

    pub fn parse(file: &[u8]) -> Option<Self> {
        let (fields, crc) = file.get(..Self::BYTES)?.split_last_chunk()?;
        (crc32fast::hash(fields) == u32::from_le_bytes(*crc)).then_some(())?;
        let (rows, rest) = fields.strip_prefix(MAGIC)?.split_first_chunk()?;
        let (first_start, body_crc) = rest.split_first_chunk()?;
        Some(Self {
            rows: u64::from_le_bytes(*rows),
            first_start: i64::from_le_bytes(*first_start),
            body_crc: u32::from_le_bytes(body_crc.try_into().ok()?),
        })
    }
}
