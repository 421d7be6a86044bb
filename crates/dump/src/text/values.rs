//! Numbers as Python's `repr` writes them, which is what the vendor's tool does.

use std::ops::Range;
use std::sync::OnceLock;

use crate::{Dtype, Number};

#[inline]
pub fn push_number(out: &mut Vec<u8>, number: Number) {
    match number {
        Number::Float(value) => push_float(out, value),
        Number::Int(value) => match i64::try_from(value) {
            Ok(small) => out.extend_from_slice(itoa::Buffer::new().format(small).as_bytes()),
            Err(_) => out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes()),
        },
    }
}

/// The shortest digits that read back, with ties to even. The standard library breaks ties upward.
#[inline]
fn push_float(out: &mut Vec<u8>, value: f64) {
    if (1e-4..1e16).contains(&value.abs()) || value == 0.0 {
        out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
    } else {
        push_unusual_float(out, value);
    }
}

fn push_unusual_float(out: &mut Vec<u8>, value: f64) {
    if value < 0.0 {
        out.push(b'-');
    }
    if !value.is_finite() {
        return out.extend_from_slice(if value.is_nan() { b"nan" } else { b"inf" });
    }
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format_finite(value.abs());
    if let Some((digits, exponent)) = text.split_once('e') {
        let size = exponent.trim_start_matches(['+', '-']);
        out.extend_from_slice(digits.as_bytes());
        out.extend_from_slice(if exponent.starts_with('-') { b"e-" } else { b"e+" });
        out.resize(out.len() + 2usize.saturating_sub(size.len()), b'0');
        out.extend_from_slice(size.as_bytes());
    } else {
        // zmij stays positional for one more power of ten than Python does.
        let (first, rest) = text.trim_start_matches(['0', '.']).split_at(1);
        for part in [first, if rest.is_empty() { "" } else { "." }, rest, "e-05"] {
            out.extend_from_slice(part.as_bytes());
        }
    }
}

/// A value's text and its comma, with their length in the last byte. Copying a fixed size is faster
/// than copying the right one.
type Entry = [u8; 32];

/// The text of every bit pattern of a type of at most 16 bits.
fn table(dtype: Dtype) -> &'static [Entry] {
    static TABLES: [OnceLock<Vec<Entry>>; Dtype::COUNT] = [const { OnceLock::new() }; Dtype::COUNT];
    TABLES[dtype as usize].get_or_init(|| {
        let mut text = Vec::new();
        let entry = |pattern: u32| {
            text.clear();
            // The vendor's tool writes this one float without a decimal.
            let odd = dtype == Dtype::Bfloat16 && pattern == 0;
            push_number(&mut text, if odd { Number::Int(0) } else { dtype.get(&pattern.to_le_bytes(), 0) });
            text.push(b',');
            let mut entry = [text.len() as u8; 32];
            entry[..text.len()].copy_from_slice(&text);
            entry
        };
        (0..1 << dtype.bits()).map(entry).collect()
    })
}

/// Appends the `elements` of `bytes`, each followed by a comma.
#[inline]
pub fn push_each(out: &mut Vec<u8>, dtype: Dtype, bytes: &[u8], elements: Range<usize>) {
    match dtype.bits() {
        4 => push_entries(out, dtype, elements.map(|at| usize::from(bytes[at / 2] >> (at % 2 * 4) & 15))),
        8 => push_entries(out, dtype, bytes[elements].iter().map(|&byte| byte.into())),
        16 => {
            let pairs = &bytes.as_chunks().0[elements];
            push_entries(out, dtype, pairs.iter().map(|&pair| u16::from_le_bytes(pair).into()));
        }
        _ => {
            for index in elements {
                push_number(out, dtype.get(bytes, index));
                out.push(b',');
            }
        }
    }
}

#[inline]
fn push_entries(out: &mut Vec<u8>, dtype: Dtype, patterns: impl Iterator<Item = usize>) {
    let table = table(dtype);
    for pattern in patterns {
        let entry = &table[pattern];
        let end = out.len() + usize::from(entry[31]);
        out.extend_from_slice(entry);
        out.truncate(end);
    }
}
