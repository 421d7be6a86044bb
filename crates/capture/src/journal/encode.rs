//! Rows and strings into frames.

use kernscope_model::{NameId, Names, Table};

use super::{HEADER_BYTES, MAGIC};
use crate::schema::{self, Row, TABLES};
use crate::varint;

/// The strings of one segment.
#[derive(Default)]
pub struct Strings {
    names: Names,
    count: u32,
    /// Those before this one are in the journal. The rest go with every frame until one is written.
    stored: u32,
    unstored_bytes: usize,
}

impl Strings {
    pub fn intern(&mut self, text: &str) -> NameId {
        let id = self.names.intern(text);
        if id.0 == self.count {
            self.count += 1;
            self.unstored_bytes += text.len() + 1;
        }
        id
    }

    pub fn get(&self, id: i64) -> Option<&str> {
        u32::try_from(id).ok().filter(|&id| id < self.count).map(|id| &self.names[NameId(id)])
    }

    pub fn unstored_bytes(&self) -> usize {
        self.unstored_bytes
    }

    pub fn mark_stored(&mut self) {
        self.stored = self.count;
        self.unstored_bytes = 0;
    }
}

#[derive(Default, PartialEq)]
struct Section {
    bytes: Vec<u8>,
    previous: Row,
    rows: u64,
}

/// Rows of all tables, encoded for one frame.
#[derive(Default, PartialEq)]
pub struct Batch {
    sections: [Section; TABLES],
    rows: u64,
    bytes: usize,
}

impl Batch {
    #[inline]
    pub fn push(&mut self, table: Table, row: &Row) {
        let section = &mut self.sections[table as usize];
        let length_before = section.bytes.len();
        let mut changed = 0u64;
        for (cell, (new, old)) in row.iter().zip(&section.previous).enumerate() {
            changed |= u64::from(new != old) << cell;
        }
        varint::put(&mut section.bytes, changed);
        while changed != 0 {
            let cell = changed.trailing_zeros() as usize;
            changed &= changed - 1;
            varint::put_signed(&mut section.bytes, row[cell].wrapping_sub(section.previous[cell]));
            section.previous[cell] = row[cell];
        }
        section.rows += 1;
        self.rows += 1;
        self.bytes += section.bytes.len() - length_before;
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn rows_of(&self, table: Table) -> u64 {
        self.sections[table as usize].rows
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Keeps the buffers.
    pub fn clear(&mut self) {
        for section in &mut self.sections {
            section.bytes.clear();
            (section.previous, section.rows) = (Row::default(), 0);
        }
        (self.rows, self.bytes) = (0, 0);
    }
}

pub fn encode_frame(strings: &Strings, rows: &Batch, provisional: &Batch) -> Vec<u8> {
    let mut frame = Vec::with_capacity(128 + strings.unstored_bytes + rows.bytes + provisional.bytes);
    frame.resize(HEADER_BYTES, 0);
    varint::put(&mut frame, strings.stored.into());
    varint::put(&mut frame, (strings.count - strings.stored).into());
    for id in strings.stored..strings.count {
        varint::put_bytes(&mut frame, strings.names[NameId(id)].as_bytes());
    }
    for (batch, is_provisional) in [(rows, 0), (provisional, 1)] {
        for (&table, section) in
            Table::ALL.iter().zip(&batch.sections).filter(|(_, section)| section.rows > 0)
        {
            varint::put(&mut frame, table as u64 * 2 + is_provisional);
            varint::put(&mut frame, schema::width(table) as u64);
            varint::put_bytes(&mut frame, &section.bytes);
        }
    }
    let (header, payload) = frame.split_at_mut(HEADER_BYTES);
    header[..4].copy_from_slice(MAGIC);
    header[4..8].copy_from_slice(&(payload.len() as u32).to_le_bytes());
    header[8..].copy_from_slice(&crc32fast::hash(payload).to_le_bytes());
    frame
}
