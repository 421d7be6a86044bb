//! Tensors as text, byte for byte as the vendor's tool writes them.

mod values;

use std::io::Write;

use anyhow::Result;

use crate::Tensor;
use crate::tensor::{CHUNK, chunks};
pub(crate) use values::push_number;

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
        if tensor.dtype.is_none() {
            return Ok(());
        }
        let text = &mut self.text;
        let mut rows = Rows::new(shape);
        let total = rows.total().unwrap_or(tensor.count);
        text.clear();
        text.resize(shape.len(), b'[');
        for range in chunks(total.min(tensor.count), CHUNK) {
            let chunk = tensor.chunk(range, &mut self.bytes)?;
            let mut at = chunk.elements.start;
            while at < chunk.elements.end {
                let count = rows.room().min((chunk.elements.end - at) as u64) as usize;
                values::push_each(text, chunk.dtype, chunk.bytes, at..at + count);
                rows.advance(text, count as u64);
                at += count;
            }
            out.write_all(text)?;
            text.clear();
        }
        for range in chunks(total.saturating_sub(tensor.count), CHUNK) {
            for _ in range {
                text.extend_from_slice(b"-,");
                rows.advance(text, 1);
            }
            out.write_all(text)?;
            text.clear();
        }
        Ok(())
    }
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

    fn new(shape: &[u64]) -> Self {
        let products = shape.iter().rev().scan(1u64, |product, &extent| {
            *product = product.saturating_mul(extent);
            Some(*product)
        });
        Self { groups: products.collect(), written: 0, row_end: shape.last().copied().unwrap_or(Self::FLAT) }
    }

    fn total(&self) -> Option<u64> {
        self.groups.last().copied()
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
