//! Writes a FIFO file, as the runtime does when it saves a list of record types: no filler, no ring.

use std::io::{self, Write};

use crate::read::{fifo, layout};
use crate::{CoreKind, Dtype, Launch, Position, Thread, Timestamp, limits, printf};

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

    /// `call` is laid out as in the file: the format's offset, the slots, the format and the strings.
    pub fn thread_message(&mut self, thread: Thread, is_assert: bool, call: &[u8]) -> io::Result<()> {
        let mut value = Vec::with_capacity(48 + call.len());
        value
            .extend([thread.block, thread.index].as_flattened().iter().flat_map(|index| index.to_le_bytes()));
        value.resize(40, 0);
        value.extend(call);
        value.resize(value.len().next_multiple_of(8), 0);
        self.record(if is_assert { layout::SIMT_ASSERT } else { layout::SIMT_PRINTF }, &value)
    }

    /// The 16-bit block numbers of later records count from `first_block`, a multiple of 65,536.
    pub fn launch(&mut self, launch: &Launch, first_block: u32) -> io::Result<()> {
        let mut value = words(&[launch.number, first_block, launch.grid[0], launch.grid[1]]);
        value.extend(launch.correlation.unwrap_or(0).to_le_bytes());
        value.extend(padded(launch.symbol.as_deref().unwrap_or_default()));
        self.record(layout::LAUNCH, &value)
    }

    /// Tells every reader what is missing here.
    pub fn loss(&mut self, explanation: &str) -> io::Result<()> {
        self.record(layout::LOSS, &padded(explanation))
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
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

/// What a reader would make of `call`, which is laid out as for [`FifoWriter::thread_message`].
pub fn formatted(call: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    printf::Call::parse(call).and_then(|call| call.format_into(&mut text));
    text
}

/// The call that prints `text`.
pub fn call_printing(text: &[u8]) -> Vec<u8> {
    message(0, b"%s", &[Argument::Text(text)]).split_off(8)
}

fn padded(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes()[..text.floor_char_boundary(limits::NAME as usize)].to_vec();
    bytes.resize(bytes.len().next_multiple_of(8), 0);
    bytes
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
