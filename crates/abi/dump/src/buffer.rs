//! Reads a dump buffer, as `include/kernscope/detail/dump_buffer.h` lays it out.
//!
//! A kernel with a stray pointer can overwrite any of it, so nothing here trusts a length.

use kernscope_dump::write::TensorData;
use kernscope_dump::{Dtype, Position, Thread, limits};

pub const VERSION: u32 = 1;

// Places, in words.
pub const KINDS: usize = 0;
pub const CAPACITY: usize = 1;
const CURSOR: usize = 3;
const LOST_LOW: usize = 4;
const LOST_HIGH: usize = 5;
const NO_CLOCK: usize = 6;
const SPARE_TAKEN: usize = 7;
const RESCUE: usize = 8;
pub const SPARE: usize = 16;
pub const RECORDS: usize = 4096;

const RESCUE_DONE: u32 = 2;
const KIND_SHIFT: u32 = 28;
const BODY: usize = 7;

const PRINTF: u32 = 0;
pub const ASSERT: u32 = 1;
const TENSOR: u32 = 2;
const TIMESTAMP: u32 = 3;
const END: u32 = 4;

fn word(bytes: &[u8], place: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(4 * place..)?.first_chunk()?))
}

#[derive(Clone, Copy)]
pub struct Buffer<'a>(pub &'a [u8]);

impl<'a> Buffer<'a> {
    fn field(self, place: usize) -> u32 {
        word(self.0, place).unwrap_or(0)
    }

    pub fn lost(self) -> u64 {
        u64::from(self.field(LOST_HIGH)) << 32 | u64::from(self.field(LOST_LOW))
    }

    pub fn had_no_clock(self) -> bool {
        self.field(NO_CLOCK) != 0
    }

    /// Whether a kernel copied it here on its way to a trap.
    pub fn was_rescued(self) -> bool {
        self.field(RESCUE) == RESCUE_DONE
    }

    /// The records by launch and block, each block's in the order written, and whether that is all of them.
    pub fn records(self) -> (Vec<Record<'a>>, bool) {
        let all = &self.0[4 * RECORDS..];
        let mut rest = &all[..all.len().min(4 * self.field(CURSOR) as usize)];
        let mut records = Vec::new();
        while let Some(record) = Record::at(rest) {
            rest = &rest[record.0.len()..];
            records.push(record);
        }
        let whole = word(rest, 0).is_none_or(|head| head == END << KIND_SHIFT);
        if self.field(SPARE_TAKEN) != 0 {
            records.extend(Record::at(&self.0[4 * SPARE..4 * RECORDS]));
        }
        records.sort_by_cached_key(|record| (record.launch(), record.block()));
        (records, whole)
    }
}

/// Holds at least the words that all kinds share.
#[derive(Clone, Copy)]
pub struct Record<'a>(&'a [u8]);

pub enum Body<'a> {
    Printf { call: &'a [u8] },
    Assert { call: &'a [u8] },
    Tensor(TensorData<'a>),
    Timestamp { id: u32, cycle: u64 },
}

impl<'a> Record<'a> {
    fn at(bytes: &'a [u8]) -> Option<Self> {
        let head = word(bytes, 0)?;
        let words = (head & ((1 << KIND_SHIFT) - 1)) as usize;
        bytes.get(..4 * words).filter(|_| words > BODY && head >> KIND_SHIFT < END).map(Self)
    }

    fn field(self, place: usize) -> u32 {
        word(self.0, place).unwrap_or(0)
    }

    pub fn launch(self) -> u32 {
        self.field(1)
    }

    pub fn block(self) -> u32 {
        self.field(2)
    }

    pub fn grid(self) -> [u32; 2] {
        [self.field(3).max(1), self.field(4).max(1)]
    }

    pub fn thread(self) -> Thread {
        let (block, [width, height]) = (self.block(), self.grid());
        Thread {
            block: [block % width, block / width % height, block / width / height],
            index: [self.field(5) & 0xffff, self.field(5) >> 16, self.field(6)],
        }
    }

    /// `None` if it was overwritten. A tensor's extents are put in `shape`.
    pub fn body<'s>(self, shape: &'s mut [u32; limits::RANK]) -> Option<Body<'s>>
    where
        'a: 's,
    {
        let body = &self.0[4 * BODY..];
        let at = |place| word(body, place);
        Some(match self.field(0) >> KIND_SHIFT {
            PRINTF => Body::Printf { call: body },
            ASSERT => Body::Assert { call: body },
            TENSOR => {
                let shape = shape.get_mut(..at(4)? as usize)?;
                for (axis, extent) in shape.iter_mut().enumerate() {
                    *extent = at(5 + axis)?;
                }
                Body::Tensor(TensorData {
                    label: at(0)?,
                    dtype: Dtype::from_code(at(1)?)?,
                    position: Position(at(2)?),
                    bytes: body.get(4 * (5 + shape.len())..)?.get(..at(3)? as usize)?,
                    shape,
                })
            }
            TIMESTAMP => Body::Timestamp { id: at(0)?, cycle: u64::from(at(2)?) << 32 | u64::from(at(1)?) },
            _ => return None,
        })
    }
}
