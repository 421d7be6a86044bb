//! Parquet's value encodings, using the freedom that they leave a writer to suit zstd.
//!
//! Programs repeat themselves, but zstd finds a repeat only if it falls on the same place in a byte. So
//! values that repeat are packed into whole bytes, and only noise is packed tightly.

use crate::varint;

/// Packs values of `width` bits, lowest bit first, and pads with zeros to `count` values.
fn pack(out: &mut Vec<u8>, values: impl Iterator<Item = u64>, width: u32, count: usize) {
    let end = out.len() + (count * width as usize).div_ceil(8);
    let (mut word, mut filled) = (0u64, 0);
    for value in values {
        word |= value << filled;
        filled += width;
        if filled >= 64 {
            out.extend_from_slice(&word.to_le_bytes());
            filled -= 64;
            word = value.checked_shr(width - filled).unwrap_or(0);
        }
    }
    out.extend_from_slice(&word.to_le_bytes());
    out.resize(end, 0);
}

pub fn bit_width(largest: u64) -> u32 {
    u64::BITS - largest.leading_zeros()
}

/// `RLE`, as one run of `count` equal values.
pub fn repeated_run(out: &mut Vec<u8>, value: u32, width: u32, count: usize) {
    varint::put(out, (count as u64) << 1);
    out.extend_from_slice(&value.to_le_bytes()[..width.div_ceil(8) as usize]);
}

/// `RLE`, as one run of packed values: zstd finds the runs within it.
pub fn packed_run(out: &mut Vec<u8>, values: impl ExactSizeIterator<Item = u64>, width: u32) {
    let groups = values.len().div_ceil(8);
    varint::put(out, (groups as u64) << 1 | 1);
    pack(out, values, width, groups * 8);
}

/// `PLAIN`, for booleans.
pub fn flags(out: &mut Vec<u8>, values: &[i64]) {
    pack(out, values.iter().map(|&value| u64::from(value != 0)), 1, values.len());
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Packing {
    Tight,
    WholeBytes,
}

/// `DELTA_BINARY_PACKED`
pub fn deltas(out: &mut Vec<u8>, values: &[i64], packing: Packing) {
    const BLOCK: usize = 128;
    const MINIBLOCK: usize = 32;
    for number in [BLOCK, BLOCK / MINIBLOCK, values.len()] {
        varint::put(out, number as u64);
    }
    varint::put_signed(out, values.first().copied().unwrap_or(0));

    let deltas: Vec<i64> = values.windows(2).map(|pair| pair[1].wrapping_sub(pair[0])).collect();
    for block in deltas.chunks(BLOCK) {
        let (least, most) =
            block.iter().fold((i64::MAX, i64::MIN), |(low, high), &d| (low.min(d), high.max(d)));
        // A base that differs from block to block would hide repeats.
        let base = if packing == Packing::WholeBytes && least != most { least.min(0) } else { least };
        varint::put_signed(out, base);
        let widths_at = out.len();
        out.resize(widths_at + BLOCK / MINIBLOCK, 0);
        for (index, miniblock) in block.chunks(MINIBLOCK).enumerate() {
            let offsets = miniblock.iter().map(|delta| delta.wrapping_sub(base) as u64);
            let width = bit_width(offsets.clone().fold(0, |bits, offset| bits | offset));
            let width = if packing == Packing::WholeBytes { width.next_multiple_of(8) } else { width };
            out[widths_at + index] = width as u8;
            pack(out, offsets, width, MINIBLOCK);
        }
    }
}

pub struct Dictionary {
    pub distinct: Vec<i64>,
    indices: Vec<u32>,
}

impl Dictionary {
    /// `None` if there are more than `most` distinct values.
    pub fn build(values: &[i64], most: usize) -> Option<Self> {
        let mut known = foldhash::HashMap::default();
        let mut dictionary = Self { distinct: Vec::new(), indices: Vec::with_capacity(values.len()) };
        let mut last = None;
        for &value in values {
            let index = match last {
                Some((last_value, index)) if last_value == value => index,
                _ => *known.entry(value).or_insert_with(|| {
                    dictionary.distinct.push(value);
                    dictionary.distinct.len() as u32 - 1
                }),
            };
            if dictionary.distinct.len() > most {
                return None;
            }
            dictionary.indices.push(index);
            last = Some((value, index));
        }
        Some(dictionary)
    }

    /// `RLE_DICTIONARY`
    pub fn write_indices(&self, out: &mut Vec<u8>, packing: Packing) {
        let width = bit_width(self.distinct.len().saturating_sub(1) as u64).max(1);
        let width = if packing == Packing::WholeBytes { width.next_multiple_of(8) } else { width };
        out.push(width as u8);
        packed_run(out, self.indices.iter().map(|&index| index.into()), width);
    }
}
