//! Tensors as text, byte for byte as the vendor's tool writes them.

mod values;

use std::io::Write;
use std::ops::Range;
use std::sync::mpsc;
use std::thread;

use anyhow::{Context, Result};

use crate::Tensor;
use crate::tensor::{CHUNK, chunks};
pub(crate) use values::push_number;

/// From this many values on, one tensor is worth more than one core.
const LARGE: u64 = 1 << 20;
/// Two keep ahead of a file system.
const HELPERS: usize = 2;

type Sink<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

/// Writes tensors one after another, with the same buffers.
#[derive(Default)]
pub struct TextWriter {
    bytes: Vec<u8>,
    text: Vec<u8>,
}

impl TextWriter {
    /// Nested brackets for a `shape`, with `-` for values that are missing and without those that are
    /// left over; eight values to a line if it is empty. The caller bounds the shape.
    pub fn write(&mut self, tensor: &Tensor, shape: &[u64], out: &mut dyn Write) -> Result<()> {
        self.for_each_piece(tensor, shape, &mut |text| Ok(out.write_all(text)?))
    }

    /// The same text, in pieces of [`CHUNK`] values.
    pub(crate) fn for_each_piece(&mut self, tensor: &Tensor, shape: &[u64], each: Sink) -> Result<()> {
        let total = match shape {
            _ if tensor.dtype.is_none() => 0,
            [] => tensor.count,
            _ => crate::tensor::element_count(shape),
        };
        if total >= LARGE {
            return format_with_helpers(tensor, shape, total, each);
        }
        chunks(total, CHUNK).try_for_each(|range| {
            self.format(tensor, shape, range)?;
            each(&self.text)
        })
    }

    /// Puts the text of the places in `range` into `self.text`.
    fn format(&mut self, tensor: &Tensor, shape: &[u64], range: Range<u64>) -> Result<()> {
        let text = &mut self.text;
        text.clear();
        text.resize(if range.start == 0 { shape.len() } else { 0 }, b'[');
        let mut rows = Rows::new(shape, range.start);
        let first_missing = tensor.count.clamp(range.start, range.end);
        if range.start < first_missing {
            let chunk = tensor.chunk(range.start..first_missing, &mut self.bytes)?;
            let mut at = chunk.elements.start;
            while at < chunk.elements.end {
                let count = rows.room().min((chunk.elements.end - at) as u64) as usize;
                values::push_each(text, chunk.dtype, chunk.bytes, at..at + count);
                rows.advance(text, count as u64);
                at += count;
            }
        }
        for _ in first_missing..range.end {
            text.extend_from_slice(b"-,");
            rows.advance(text, 1);
        }
        Ok(())
    }
}

/// The helpers format chunks in turn, and this thread collects them in the same turns.
fn format_with_helpers(tensor: &Tensor, shape: &[u64], total: u64, each: Sink) -> Result<()> {
    thread::scope(|scope| {
        let start = |turn| {
            let (sender, texts) = mpsc::sync_channel(2);
            let help = move || {
                let mut writer = TextWriter::default();
                chunks(total, CHUNK).skip(turn).step_by(HELPERS).all(|range| {
                    sender.send(writer.format(tensor, shape, range).map(|()| writer.text.clone())).is_ok()
                })
            };
            thread::Builder::new().spawn_scoped(scope, help).map(|_| texts)
        };
        let helpers =
            (0..HELPERS).map(start).collect::<Result<Vec<_>, _>>().context("cannot start a thread")?;
        let mut turns = helpers.iter().cycle().take(total.div_ceil(CHUNK) as usize);
        turns.try_for_each(|texts| each(&texts.recv()??))
    })
}

/// The punctuation between rows.
struct Rows {
    /// Elements in the last dimension, in the last two, and so on. Empty for flat text.
    groups: Vec<u64>,
    written: u64,
    row_end: u64,
}

impl Rows {
    const FLAT: u64 = 8;

    fn new(shape: &[u64], written: u64) -> Self {
        let products = shape.iter().rev().scan(1u64, |product, &extent| {
            *product = product.saturating_mul(extent);
            Some(*product)
        });
        let row = shape.last().copied().unwrap_or(Self::FLAT);
        Self { groups: products.collect(), written, row_end: (written + 1).next_multiple_of(row) }
    }

    fn room(&self) -> u64 {
        self.row_end - self.written
    }

    /// Takes note of `count` more values in `text`, each followed by a comma.
    #[inline]
    fn advance(&mut self, text: &mut Vec<u8>, count: u64) {
        self.written += count;
        if self.written < self.row_end {
            return;
        }
        let Some(row) = self.groups.first() else {
            self.row_end += Self::FLAT;
            return text.push(b'\n');
        };
        self.row_end += row;
        let depth = self.groups.iter().take_while(|&&group| self.written.is_multiple_of(group)).count();
        text.pop();
        text.resize(text.len() + depth, b']');
        if depth < self.groups.len() {
            text.extend_from_slice(b",\n");
            text.resize(text.len() + depth, b'[');
        }
    }
}
