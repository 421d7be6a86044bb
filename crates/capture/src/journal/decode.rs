//! A journal's bytes into whatever rows survive in them.

use std::fmt;

use kernscope_model::{Names, Table};

use super::{HEADER_BYTES, MAGIC};
use crate::columns::Columns;
use crate::schema::{self, Kind, NULLS, Row};
use crate::varint;

/// The first thing that is wrong with a journal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The last frame is not all there, as while it is being written.
    Cut {
        offset: usize,
    },
    Corrupt {
        offset: usize,
    },
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cut { offset } => write!(f, "is cut short in the frame at byte {offset}"),
            Self::Corrupt { offset } => write!(f, "is damaged in the frame at byte {offset}"),
        }
    }
}

pub struct Segment<'a> {
    /// By id; `None` for one that was in a lost frame. No row refers to such a string.
    pub strings: Vec<Option<&'a str>>,
    /// Sorted, one for each table that was asked for and has rows.
    pub tables: Vec<Columns>,
    /// The same, for the provisional rows of the last whole frame.
    pub provisional: Vec<Columns>,
    pub fault: Option<Fault>,
}

impl Segment<'_> {
    /// Its tables, with ids of `names` in place of its own.
    pub fn with_names(mut self, names: &mut Names) -> Vec<Columns> {
        let mut ids = vec![None; self.strings.len()];
        for columns in &mut self.tables {
            columns.map_texts(|id| match self.strings.get(id as usize) {
                Some(Some(text)) => ids[id as usize].get_or_insert_with(|| names.intern(text)).0.into(),
                _ => 0,
            });
        }
        self.tables
    }
}

struct Section<'a> {
    table: Table,
    width: u64,
    rows: &'a [u8],
}

pub fn decode<'a>(journal: &'a [u8], wanted: &[Table]) -> Segment<'a> {
    let mut decoder =
        Decoder { wanted, strings: Vec::new(), tables: Columns::for_each_table(), provisional: Vec::new() };
    // A journal gets its name only once it holds a frame.
    let mut fault = journal.is_empty().then_some(Fault::Cut { offset: 0 });
    let mut offset = 0;
    while offset < journal.len() {
        let rest = &journal[offset..];
        if let Some(payload) = checked_payload(rest) {
            if decoder.frame(payload, offset).is_none() {
                fault.get_or_insert(Fault::Corrupt { offset });
            }
            offset += HEADER_BYTES + payload.len();
            continue;
        }
        let next = (1..rest.len()).find(|&skip| checked_payload(&rest[skip..]).is_some());
        let cut = next.is_none() && is_cut(rest);
        fault.get_or_insert(if cut { Fault::Cut { offset } } else { Fault::Corrupt { offset } });
        offset += next.unwrap_or(rest.len());
    }

    let mut provisional = Columns::for_each_table();
    for section in &decoder.provisional {
        if decode_rows(section, &decoder.strings, &mut provisional).is_none() {
            fault.get_or_insert(Fault::Corrupt { offset });
        }
    }
    Segment {
        strings: decoder.strings,
        tables: sorted(decoder.tables),
        provisional: sorted(provisional),
        fault,
    }
}

fn sorted(mut tables: Vec<Columns>) -> Vec<Columns> {
    tables.retain(|columns| columns.rows > 0);
    tables.iter_mut().for_each(Columns::sort);
    tables
}

/// The payload's length and CRC, and what follows the header.
fn header(frame: &[u8]) -> Option<(usize, u32, &[u8])> {
    let (length, rest) = frame.strip_prefix(MAGIC)?.split_first_chunk()?;
    let (crc, rest) = rest.split_first_chunk()?;
    Some((u32::from_le_bytes(*length) as usize, u32::from_le_bytes(*crc), rest))
}

fn checked_payload(frame: &[u8]) -> Option<&[u8]> {
    let (length, crc, rest) = header(frame)?;
    rest.get(..length).filter(|payload| !payload.is_empty() && crc32fast::hash(payload) == crc)
}

fn is_cut(frame: &[u8]) -> bool {
    frame.len() < HEADER_BYTES || header(frame).is_some_and(|(length, _, rest)| rest.len() < length)
}

struct Decoder<'a, 'w> {
    wanted: &'w [Table],
    strings: Vec<Option<&'a str>>,
    tables: Vec<Columns>,
    provisional: Vec<Section<'a>>,
}

impl<'a> Decoder<'a, '_> {
    /// `None` if any of it had to be left out.
    fn frame(&mut self, mut payload: &'a [u8], offset: usize) -> Option<()> {
        let input = &mut payload;
        self.provisional.clear();
        // Every earlier string took at least a byte of the file.
        let first_id = usize::try_from(varint::take(input)?).ok()?;
        (self.strings.len()..=offset).contains(&first_id).then_some(())?;
        self.strings.resize(first_id, None);
        for _ in 0..varint::take(input)? {
            self.strings.push(Some(str::from_utf8(varint::take_bytes(input)?).ok()?));
        }

        let mut whole = true;
        while !input.is_empty() {
            let (tag, width, rows) = (varint::take(input)?, varint::take(input)?, varint::take_bytes(input)?);
            let Some(table) = Table::from_code(tag / 2).filter(|table| self.wanted.contains(table)) else {
                continue;
            };
            let section = Section { table, width, rows };
            if tag % 2 == 1 {
                self.provisional.push(section);
            } else {
                whole &= decode_rows(&section, &self.strings, &mut self.tables).is_some();
            }
        }
        whole.then_some(())
    }
}

/// Leaves out rows whose strings are lost, and then gives `None`.
fn decode_rows(section: &Section, strings: &[Option<&str>], tables: &mut [Columns]) -> Option<()> {
    let &Section { table, width, mut rows } = section;
    let (mut text_cells, mut required_cells, mut absent_cells) = (0i64, 0i64, 0i64);
    for (cell, field) in schema::cells(table) {
        text_cells |= i64::from(field.kind == Kind::Text) << cell;
        required_cells |= i64::from(!field.optional) << cell;
        absent_cells |= i64::from(cell as u64 >= width) << cell;
    }

    let mut row = Row::default();
    let mut whole = true;
    while !rows.is_empty() {
        for cell in set_bits(varint::take(&mut rows)?) {
            let difference = varint::take_signed(&mut rows)?;
            // Cells past ours come from a newer writer.
            if let Some(value) = row.get_mut(cell) {
                *value = value.wrapping_add(difference);
            }
        }
        row[NULLS] |= absent_cells;
        let known = |cell: usize| strings.get(row[cell] as usize).is_some_and(Option::is_some);
        if row[NULLS] & required_cells == 0 && set_bits((text_cells & !row[NULLS]) as u64).all(known) {
            tables[table as usize].push(&row);
        } else {
            whole = false;
        }
    }
    whole.then_some(())
}

fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        bit
    })
}
