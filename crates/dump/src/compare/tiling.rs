//! Where each tile lies in the whole tensor. A dump does not say, so order and shapes decide.

use super::side::Item;
use crate::Tensor;
use crate::tensor::element_count;

#[derive(Clone, Copy, Debug, Default)]
pub struct Tiling {
    pub order: TileOrder,
    /// Put tiles end to end even if their shape would fit a grid.
    pub flat: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TileOrder {
    /// All of block 0's tiles, then all of block 1's: each block owns one stretch.
    #[default]
    Block,
    /// Every block's first tile, then every block's second: a grid-stride loop.
    Occurrence,
}

impl Tiling {
    pub(super) fn sort(self, tiles: &mut [Item]) {
        match self.order {
            TileOrder::Block => tiles.sort_by_key(|tile| (tile.identity.block, tile.identity.occurrence)),
            TileOrder::Occurrence => {
                tiles.sort_by_key(|tile| (tile.identity.occurrence, tile.identity.block))
            }
        }
    }
}

/// Elements that are consecutive on both sides.
pub struct Run {
    pub in_tile: u64,
    pub in_whole: u64,
    pub len: u64,
}

pub enum Placement {
    EndToEnd,
    /// Equal tiles that fill the whole in row-major order, as a matrix product's do.
    Grid {
        tile: Vec<u64>,
        whole: Vec<u64>,
    },
}

impl Placement {
    pub fn new(tiles: &[Item], whole: &Tensor, tiling: Tiling) -> Self {
        let (shape, whole) = (tiles[0].tensor.actual_shape(), whole.actual_shape());
        if tiling.flat || !(2..=whole.len()).contains(&shape.len()) {
            return Self::EndToEnd;
        }
        // A matrix tile of a batch of matrices has no batch dimension.
        let tile = [vec![1; whole.len() - shape.len()], shape.clone()].concat();
        let fits = tile.iter().zip(&whole).all(|(&part, &all)| part != 0 && all.is_multiple_of(part));
        let equal = tiles.iter().all(|other| other.tensor.actual_shape() == shape);
        if fits && equal { Self::Grid { tile, whole } } else { Self::EndToEnd }
    }

    pub fn grid(&self) -> Option<Vec<u64>> {
        let Self::Grid { tile, whole } = self else { return None };
        Some(whole.iter().zip(tile).map(|(all, part)| all / part).collect())
    }

    /// The runs of the tile at `place` in the order, which has `count` elements and `start` before it.
    pub fn runs(&self, place: u64, start: u64, count: u64) -> impl Iterator<Item = Run> {
        let len = match self {
            Self::EndToEnd => count,
            Self::Grid { tile, whole } => {
                let last_split = tile.iter().zip(whole).rposition(|(part, all)| part != all);
                element_count(&tile[last_split.unwrap_or(0)..])
            }
        };
        (0..count).step_by(len.max(1) as usize).map(move |in_tile| {
            let Self::Grid { tile, whole } = self else { return Run { in_tile, in_whole: start, len } };
            let (mut in_whole, mut stride) = (0, 1);
            let (mut inside, mut place) = (in_tile, place);
            for (&part, &all) in tile.iter().zip(whole).rev() {
                let across = all / part;
                in_whole += (place % across * part + inside % part) * stride;
                (inside, place, stride) = (inside / part, place / across, stride * all);
            }
            Run { in_tile, in_whole, len }
        })
    }
}
