//! Each kernel's time, split by the shapes that its operator was given and by its grid.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use kernscope_model::Kernel;
use serde::Serialize;

use crate::labels::{Label, Labels};
use crate::tally::{Merge, Tally};
use crate::wire;
use crate::wire::wire_newtype;

/// For each kernel in each process. Sequence lengths can make every launch unlike the last.
const MAX_SHAPES: usize = 128;

/// All `None` for the launches past the limit.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Shape {
    pub operator: Option<String>,
    pub inputs: Option<String>,
    pub grid: Option<[u64; 3]>,
    pub block: Option<[u32; 3]>,
}

wire!(Shape { operator, inputs, grid, block });

impl fmt::Display for Shape {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let grid = self.grid.map(|[x, y, z]| format!("grid {x}x{y}x{z}"));
        let block =
            self.block.filter(|_| self.inputs.is_none()).map(|[x, y, z]| format!("block {x}x{y}x{z}"));
        let parts: Vec<_> =
            [&self.operator, &self.inputs, &grid, &block].into_iter().flatten().cloned().collect();
        if parts.is_empty() { out.write_str("other or unknown") } else { out.write_str(&parts.join(" ")) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct KernelShape {
    pub name: String,
    #[serde(flatten)]
    pub shape: Shape,
    pub count: u64,
    pub sum_ns: u64,
}

#[derive(Clone, Copy, Default)]
struct Time {
    count: u64,
    sum_ns: u64,
}

wire!(Time { count, sum_ns });

impl Merge for Time {
    #[inline]
    fn merge(&mut self, other: Self) {
        self.count.merge(other.count);
        self.sum_ns.merge(other.sum_ns);
    }
}

#[derive(Default)]
pub(crate) struct ShapeTotals(BTreeMap<Shape, Time>);

wire_newtype!(ShapeTotals);

impl Merge for ShapeTotals {
    fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(shape, time)| self.0.entry(shape).or_default().merge(time));
    }
}

/// Largest first.
pub(crate) fn ranked(kernels: Tally<ShapeTotals>) -> Vec<KernelShape> {
    let mut rows = Vec::new();
    for kernel in kernels.ranked(|_| ()) {
        let row =
            |(shape, Time { count, sum_ns })| KernelShape { name: kernel.name.clone(), shape, count, sum_ns };
        rows.extend(kernel.totals.0.into_iter().map(row));
    }
    rows.sort_by_key(|row| Reverse(row.sum_ns));
    rows
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Key {
    operator: Label,
    inputs: Label,
    grid: Option<[u64; 3]>,
    block: Option<[u32; 3]>,
}

/// One process's, by the kernel's label. Most kernels have a few shapes, so a search beats hashing.
#[derive(Default)]
pub(crate) struct Shapes(Vec<Vec<(Key, Time)>>);

impl Shapes {
    #[inline]
    pub fn add(&mut self, name: Label, kernel: &Kernel, operator: Label, inputs: Label) {
        if self.0.len() <= name.0 as usize {
            self.0.resize_with(name.0 as usize + 1, Vec::new);
        }
        let shapes = &mut self.0[name.0 as usize];
        let key = Key { operator, inputs, grid: kernel.grid, block: kernel.block };
        let index = shapes.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
            if shapes.len() <= MAX_SHAPES {
                shapes.push((if shapes.len() < MAX_SHAPES { key } else { Key::default() }, Time::default()));
            }
            shapes.len() - 1
        });
        shapes[index].1.merge(Time { count: 1, sum_ns: kernel.time.duration() });
    }

    pub fn into_tally(self, labels: &Labels) -> Tally<ShapeTotals> {
        let mut tally = Tally::<ShapeTotals>::default();
        for (name, shapes) in (0..).map(Label).zip(self.0) {
            let Some(name) = labels.text(name).filter(|_| !shapes.is_empty()) else { continue };
            let row = tally.row(name);
            for (Key { operator, inputs, grid, block }, time) in shapes {
                let shape =
                    Shape { operator: labels.owned(operator), inputs: labels.owned(inputs), grid, block };
                tally[row].0.entry(shape).or_default().merge(time);
            }
        }
        tally
    }
}
