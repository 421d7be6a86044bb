//! Compares two sets of tensors, to find the step at which a kernel leaves its reference.

mod elements;
mod pairing;
mod side;
mod tiling;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use self::elements::Differ;
pub use self::elements::{Element, Tolerance};
use self::pairing::Pair;
pub use self::pairing::Selection;
use self::side::Item;
pub use self::side::{Identity, RawFormat, Side, file_name};
use self::tiling::Placement;
pub use self::tiling::{TileOrder, Tiling};
use crate::{Dtype, Step, Tensor};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub tolerance: Tolerance,
    pub selection: Selection,
    pub tiling: Tiling,
}

#[derive(Debug)]
pub struct Comparison {
    /// In the order that the kernel wrote them.
    pub pairs: Vec<Outcome>,
    pub unpaired: Vec<Unpaired>,
}

/// Of one tensor, or of the tiles that were joined for one.
#[derive(Debug)]
pub struct Outcome {
    pub identity: Identity,
    /// A's and B's.
    pub dtypes: [Option<Dtype>; 2],
    /// The shape that coordinates refer to.
    pub shape: Vec<u64>,
    pub joined: Option<Joined>,
    pub blocks: ByBlock,
    pub first: Option<Difference>,
    /// The mismatch with the largest error; without one, the largest error that was tolerated.
    pub worst: Option<Difference>,
}

#[derive(Debug)]
pub struct Joined {
    pub tiles: usize,
    /// Tiles along each dimension, or `None` if they were put end to end.
    pub grid: Option<Vec<u64>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub elements: u64,
    pub mismatches: u64,
}

/// A reference file may name no block.
pub type ByBlock = BTreeMap<Option<u32>, Tally>;

#[derive(Clone, Debug)]
pub struct Difference {
    pub identity: Identity,
    pub core: Option<u32>,
    pub step: Step,
    pub cause: Cause,
}

#[derive(Clone, Debug)]
pub enum Cause {
    Element {
        element: Element,
        coordinates: Vec<u64>,
    },
    /// Why the elements could not be compared at all.
    Incomparable(String),
}

#[derive(Debug)]
pub struct Unpaired {
    /// `A` or `B`.
    pub side: char,
    pub identity: Identity,
    pub file: PathBuf,
}

/// `b` is the reference. `progress` is told the bytes that are done, and their total.
pub fn compare(
    a: Side,
    b: Side,
    options: &Options,
    progress: &mut dyn FnMut(u64, u64),
) -> Result<Comparison> {
    let (pairs, unpaired) = pairing::pair(a, b, &options.selection)?;
    ensure!(
        !pairs.is_empty() || !unpaired.is_empty(),
        "there is no tensor to compare; `kernscope dump show --kind tensor` lists those of a dump"
    );
    let total = pairs.iter().flat_map(|pair| &pair.tiles).map(|tile| tile.tensor.byte_len()).sum();
    let mut done = 0;
    let mut advance = |bytes| {
        done += bytes;
        progress(done, total);
    };
    let mut differ = Differ::new(options.tolerance);
    let outcomes =
        pairs.into_iter().map(|pair| compare_pair(pair, options.tiling, &mut differ, &mut advance));
    Ok(Comparison { pairs: outcomes.collect::<Result<_>>()?, unpaired })
}

fn compare_pair(
    mut pair: Pair,
    tiling: Tiling,
    differ: &mut Differ,
    advance: &mut dyn FnMut(u64),
) -> Result<Outcome> {
    tiling.sort(&mut pair.tiles);
    let Pair { identity, tiles, whole, tiles_are_a } = &pair;
    let placement = Placement::new(tiles, &whole.tensor, tiling);
    // A raw file may have no shape, and then the dump's is the better one for coordinates.
    let shaped = match &tiles[..] {
        [only] if only.tensor.actual_shape().len() > whole.tensor.actual_shape().len() => &only.tensor,
        _ => &whole.tensor,
    };
    let mut outcome = Outcome {
        identity: *identity,
        dtypes: in_order(*tiles_are_a, tiles[0].tensor.dtype, whole.tensor.dtype),
        shape: shaped.actual_shape(),
        joined: (tiles.len() > 1).then(|| Joined { tiles: tiles.len(), grid: placement.grid() }),
        blocks: BTreeMap::new(),
        first: None,
        worst: None,
    };
    if let Some(reason) = obstacle(&pair) {
        let step = tiles.iter().map(|tile| tile.step).min().unwrap_or_default();
        outcome.first =
            Some(Difference { identity: *identity, core: None, step, cause: Cause::Incomparable(reason) });
        return Ok(outcome);
    }

    let mut start = 0;
    for (place, tile) in tiles.iter().enumerate() {
        let runs = placement.runs(place as u64, start, tile.tensor.count);
        let found = differ.compare(&tile.tensor, &whole.tensor, *tiles_are_a, runs, advance)?;
        start += tile.tensor.count;
        let difference = |element: Element| Difference {
            identity: tile.identity,
            core: tile.core,
            step: tile.step,
            cause: Cause::Element { coordinates: shaped.coordinates(element.index), element },
        };
        let tally = outcome.blocks.entry(tile.identity.block).or_default();
        *tally = *tally + Tally { elements: tile.tensor.count, mismatches: found.mismatches };
        outcome.first = earliest(outcome.first.iter().chain(&found.first.map(difference))).cloned();
        outcome.worst = worst(outcome.worst.iter().chain(&found.worst.map(difference))).cloned();
    }
    Ok(outcome)
}

fn in_order<T>(tiles_are_a: bool, of_tiles: T, of_whole: T) -> [T; 2] {
    if tiles_are_a { [of_tiles, of_whole] } else { [of_whole, of_tiles] }
}

fn obstacle(Pair { tiles, whole, tiles_are_a, .. }: &Pair) -> Option<String> {
    if tiles.iter().chain([whole]).any(|item| item.tensor.dtype.is_none()) {
        return Some("its data type is unknown, so its values cannot be compared".into());
    }
    let count = total_count(tiles);
    if count != whole.tensor.count {
        let of_tiles = match tiles.len() {
            1 => count.to_string(),
            many => format!("{count} (in {many} tiles)"),
        };
        let [a, b] = in_order(*tiles_are_a, of_tiles, whole.tensor.count.to_string());
        return Some(format!("the number of elements is {a} in A and {b} in B"));
    }
    // One dimension says nothing about layout, and neither does an extent of 1.
    let layout = |tensor: &Tensor| tensor.actual_shape().into_iter().filter(|&extent| extent != 1).collect();
    let [only] = &tiles[..] else { return None };
    let [a, b]: [Vec<u64>; 2] = in_order(*tiles_are_a, layout(&only.tensor), layout(&whole.tensor));
    (a.len() > 1 && b.len() > 1 && a != b).then(|| format!("the shape is {a:?} in A and {b:?} in B"))
}

fn total_count<'a>(items: impl IntoIterator<Item = &'a Item>) -> u64 {
    items.into_iter().map(|item| item.tensor.count).sum()
}

fn earliest<'a>(differences: impl Iterator<Item = &'a Difference>) -> Option<&'a Difference> {
    differences.min_by_key(|difference| {
        let Identity { label, block, occurrence } = difference.identity;
        (difference.step, occurrence, label, block)
    })
}

fn worst<'a>(differences: impl Iterator<Item = &'a Difference>) -> Option<&'a Difference> {
    differences.reduce(|worst, next| match (&worst.cause, &next.cause) {
        (Cause::Element { element: old, .. }, Cause::Element { element: new, .. })
            if new.is_worse_than(old) =>
        {
            next
        }
        _ => worst,
    })
}

impl Comparison {
    pub fn is_equal(&self) -> bool {
        self.unpaired.is_empty() && self.first_difference().is_none()
    }

    pub fn first_difference(&self) -> Option<&Difference> {
        earliest(self.pairs.iter().filter_map(|pair| pair.first.as_ref()))
    }

    pub fn worst_error(&self) -> Option<&Difference> {
        worst(self.pairs.iter().filter_map(|pair| pair.worst.as_ref()))
    }

    pub fn tally(&self) -> Tally {
        self.pairs.iter().map(Outcome::tally).sum()
    }

    /// Each label's tally in each block, over all occurrences; labels in the kernel's order.
    pub fn by_label(&self) -> Vec<(Option<u32>, ByBlock)> {
        let mut labels: Vec<(_, ByBlock)> = Vec::new();
        let mut places = foldhash::HashMap::default();
        for pair in self.pairs.iter().filter(|pair| !pair.blocks.is_empty()) {
            let place = *places.entry(pair.identity.label).or_insert_with(|| {
                labels.push((pair.identity.label, BTreeMap::new()));
                labels.len() - 1
            });
            for (&block, &tally) in &pair.blocks {
                let sum = labels[place].1.entry(block).or_default();
                *sum = *sum + tally;
            }
        }
        labels
    }
}

impl Outcome {
    pub fn tally(&self) -> Tally {
        self.blocks.values().copied().sum()
    }

    pub fn obstacle(&self) -> Option<&str> {
        match &self.first.as_ref()?.cause {
            Cause::Incomparable(reason) => Some(reason),
            Cause::Element { .. } => None,
        }
    }
}

impl std::ops::Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { elements: self.elements + other.elements, mismatches: self.mismatches + other.mismatches }
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), std::ops::Add::add)
    }
}
