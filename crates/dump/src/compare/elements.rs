//! Element against element.

use anyhow::Result;

use super::tiling::Run;
use crate::tensor::{CHUNK, chunks};
use crate::{Number, Tensor};

/// Two values agree if `|a - b| <= absolute + relative * |b|`, as in NumPy. An infinity agrees only
/// with itself, and a NaN only with a NaN.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tolerance {
    pub absolute: f64,
    pub relative: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Element {
    /// Flat, in the whole tensor.
    pub index: u64,
    /// Flat, in the tile that holds it.
    pub tile_index: u64,
    pub a: Number,
    pub b: Number,
    /// Absolute. Infinite where only one side is a NaN.
    pub error: f64,
    pub is_mismatch: bool,
}

impl Element {
    pub fn relative_error(&self) -> f64 {
        if self.error.is_infinite() { self.error } else { self.error / self.b.to_f64().abs() }
    }

    pub(super) fn is_worse_than(&self, other: &Self) -> bool {
        (self.is_mismatch, self.error) > (other.is_mismatch, other.error)
    }
}

#[derive(Default)]
pub struct Found {
    pub mismatches: u64,
    pub first: Option<Element>,
    pub worst: Option<Element>,
}

pub struct Differ {
    tolerance: Tolerance,
    buffers: [Vec<u8>; 2],
}

impl Differ {
    pub fn new(tolerance: Tolerance) -> Self {
        Self { tolerance, buffers: Default::default() }
    }

    /// Compares all of `tile` with the `runs` of `whole`.
    pub fn compare(
        &mut self,
        tile: &Tensor,
        whole: &Tensor,
        tile_is_a: bool,
        runs: impl Iterator<Item = Run>,
        advance: &mut dyn FnMut(u64),
    ) -> Result<Found> {
        let mut found = Found::default();
        let [tile_buffer, whole_buffer] = &mut self.buffers;
        for run in runs {
            for range in chunks(run.len, CHUNK) {
                let ours = tile.chunk(run.in_tile + range.start..run.in_tile + range.end, tile_buffer)?;
                let theirs =
                    whole.chunk(run.in_whole + range.start..run.in_whole + range.end, whole_buffer)?;
                advance(ours.bytes.len() as u64);
                if ours == theirs {
                    continue;
                }
                let [a, b] = super::in_order(tile_is_a, ours, theirs);
                for (at, (a, b)) in range.zip(a.numbers().zip(b.numbers())) {
                    let error = distance(a, b);
                    if error == 0.0 {
                        continue;
                    }
                    let allowed = self.tolerance.absolute + self.tolerance.relative * b.to_f64().abs();
                    let is_mismatch = error.is_infinite() || error > allowed;
                    let (index, tile_index) = (run.in_whole + at, run.in_tile + at);
                    found.add(Element { index, tile_index, a, b, error, is_mismatch });
                }
            }
        }
        Ok(found)
    }
}

impl Found {
    #[inline]
    fn add(&mut self, element: Element) {
        if element.is_mismatch {
            self.mismatches += 1;
            self.first.get_or_insert(element);
        }
        if self.worst.as_ref().is_none_or(|worst| element.is_worse_than(worst)) {
            self.worst = Some(element);
        }
    }
}

#[inline]
fn distance(a: Number, b: Number) -> f64 {
    if let (Number::Int(a), Number::Int(b)) = (a, b) {
        return Number::Int((a - b).abs()).to_f64();
    }
    let (a, b) = (a.to_f64(), b.to_f64());
    match (a - b).abs() {
        _ if a == b || (a.is_nan() && b.is_nan()) => 0.0,
        error if error.is_nan() => f64::INFINITY,
        error => error,
    }
}
