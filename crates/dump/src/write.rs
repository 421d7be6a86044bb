//! Writes a FIFO file, as the runtime does when it saves a list of record types: no filler, no ring.

use std::io::{self, Write};

use crate::read::{fifo, layout};
use crate::{CoreKind, Dtype, Position, Timestamp, limits};

/// The runtime's largest, so that any record that it could have written fits the ring.
const BUFFER_SIZE: u32 = 64 << 20;

#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    Signed(i64),
    Unsigned(u64),
    Float(f32),
    Text(&'a [u8]),
}

#[derive(Clone, Copy, Debug)]
pub struct TensorData<'a> {
    pub label: u32,
    pub position: Position,
    pub dtype: Dtype,
    /// Empty for none.
    pub shape: &'a [u32],
    pub bytes: &'a [u8],
}

/// Makes one write for each record.
pub struct FifoWriter<W> {
    out: W,
}

impl<W: Write> FifoWriter<W> {
    pub fn new(mut out: W, kind: CoreKind, core: u32) -> io::Result<Self> {
        let mut header = words(&[BUFFER_SIZE, core, 0, BUFFER_SIZE - fifo::BUFFER_OVERHEAD]);
        header.extend([fifo::MAGIC, kind as u16].map(u16::to_le_bytes).as_flattened());
        header.resize(fifo::HEADER as usize, 0);
        out.write_all(&header)?;
        Ok(Self { out })
    }

    pub fn printf(&mut self, block: u32, format: &[u8], arguments: &[Argument]) -> io::Result<()> {
        self.record(layout::PRINTF, &message(block, format, arguments))
    }

    pub fn failed_assert(&mut self, block: u32, format: &[u8], arguments: &[Argument]) -> io::Result<()> {
        self.record(layout::ASSERT, &message(block, format, arguments))
    }

    pub fn tensor(&mut self, block: u16, tensor: TensorData) -> io::Result<()> {
        let TensorData { label, position, dtype, shape, bytes } = tensor;
        if shape.len() > limits::RANK {
            return Err(io::Error::other(format!("a dump has room for {} dimensions", limits::RANK)));
        }
        let place = position.0 & 0xffff | u32::from(block) << 16;
        let mut value = words(&[&[0, dtype.code(), label, 0, place, shape.len() as u32], shape].concat());
        value.resize(60, 0);
        value.extend(length(bytes)?.to_le_bytes());
        value.extend(bytes);
        value.resize(value.len().next_multiple_of(32), 0);
        self.record(layout::TENSOR, &value)
    }

    pub fn timestamp(&mut self, block: u16, Timestamp { id, cycle, pc, entry }: Timestamp) -> io::Result<()> {
        let first = u64::from(id) | u64::from(block) << 32;
        self.record(
            layout::TIMESTAMP,
            [first, cycle, pc, entry.unwrap_or(0), 0].map(u64::to_le_bytes).as_flattened(),
        )
    }

    pub fn into_inner(self) -> W {
        self.out
    }

    fn record(&mut self, tag: u32, value: &[u8]) -> io::Result<()> {
        self.out.write_all(&[&words(&[tag, length(value)?]), value].concat())
    }
}

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn length(bytes: &[u8]) -> io::Result<u32> {
    bytes.len().try_into().map_err(|_| io::Error::other("a record holds less than 4 GiB"))
}

fn message(block: u32, format: &[u8], arguments: &[Argument]) -> Vec<u8> {
    // The format's NUL, and the gap that the vendor's writer leaves after it.
    let mut texts = [format, &[0; 9]].concat();
    let mut value = words(&[block, 0]);
    value.extend((8 * (arguments.len() as u64 + 1)).to_le_bytes());
    for (place, argument) in arguments.iter().enumerate() {
        let slot = match *argument {
            Argument::Signed(number) => number as u64,
            Argument::Unsigned(number) => number,
            Argument::Float(number) => number.to_bits().into(),
            Argument::Text(text) => {
                let distance = 8 * (arguments.len() - place) + texts.len();
                texts.extend(text.iter().chain(&[0]));
                distance as u64
            }
        };
        value.extend(slot.to_le_bytes());
    }
    value.extend(texts);
    value.resize(value.len().next_multiple_of(8), 0);
    value
}
