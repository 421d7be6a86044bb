//! Which tensor is compared with which.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::side::{Identity, Item, Side};
use super::{Unpaired, total_count};

/// An empty list selects everything.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub labels: Vec<u32>,
    pub blocks: Vec<u32>,
    pub occurrences: Vec<u64>,
}

/// One side's tensor, and one or more of the other side's that together are its partner.
pub struct Pair {
    pub identity: Identity,
    pub tiles: Vec<Item>,
    pub whole: Item,
    pub tiles_are_a: bool,
}

/// One side's tensors of one label.
#[derive(Default)]
struct Group {
    /// By occurrence and block.
    tiles: BTreeMap<(u64, u32), Item>,
    /// Files with no block in their name, by occurrence.
    wholes: BTreeMap<Option<u64>, Item>,
}

pub fn pair(mut a: Side, mut b: Side, selection: &Selection) -> Result<(Vec<Pair>, Vec<Unpaired>)> {
    if a.is_one_file() && b.is_one_file() {
        let (tiles, whole) = (a.items, b.items.remove(0));
        return Ok((vec![Pair { identity: tiles[0].identity, tiles, whole, tiles_are_a: true }], Vec::new()));
    }
    let mut selection = selection.clone();
    narrow_to_file(&mut a, &b, &mut selection)?;
    narrow_to_file(&mut b, &a, &mut selection)?;

    let (mut pairs, mut unpaired) = (Vec::new(), Vec::new());
    let alone = |side: usize, item: Item| Unpaired {
        side: ['A', 'B'][side],
        identity: item.identity,
        file: item.file.to_path_buf(),
    };
    let mut labels: BTreeMap<u32, [Group; 2]> = BTreeMap::new();
    for (side, items) in [a.items, b.items].into_iter().enumerate() {
        for item in items.into_iter().filter(|item| selection.admits(item.identity)) {
            match item.identity.label {
                Some(label) => labels.entry(label).or_default()[side].insert(item)?,
                None => unpaired.push(alone(side, item)),
            }
        }
    }
    for [mut a, mut b] in labels.into_values() {
        pair_equals(&mut a.tiles, &mut b.tiles, &mut pairs);
        pair_equals(&mut a.wholes, &mut b.wholes, &mut pairs);
        a.join_tiles_for(&mut b, true, &mut pairs);
        b.join_tiles_for(&mut a, false, &mut pairs);
        for (side, group) in [a, b].into_iter().enumerate() {
            unpaired.extend(
                group.wholes.into_values().chain(group.tiles.into_values()).map(|item| alone(side, item)),
            );
        }
    }
    pairs.sort_by_cached_key(|pair| pair.tiles.iter().map(|tile| tile.step).min());
    Ok((pairs, unpaired))
}

/// A lone file asks about one tensor: it takes its label from the options or the other side, and
/// whatever else the other side holds is beside the point.
fn narrow_to_file(side: &mut Side, other: &Side, selection: &mut Selection) -> Result<()> {
    if !side.is_one_file() {
        return Ok(());
    }
    let item = &mut side.items[0];
    let mut labels: Vec<_> = other.items.iter().filter_map(|item| item.identity.label).collect();
    labels.sort_unstable();
    labels.dedup();
    let label = match (&selection.labels[..], item.identity.label, &labels[..]) {
        (&[label], _, _) | (_, Some(label), _) | (_, _, &[label]) => label,
        (_, _, []) => return Ok(()),
        _ => bail!(
            "which tensor is {} the partner of? Give one --label; the other side has {}{}",
            item.file.display(),
            labels.iter().take(20).map(u32::to_string).collect::<Vec<_>>().join(", "),
            if labels.len() > 20 { " and more" } else { "" }
        ),
    };
    item.identity.label = Some(label);
    selection.labels = vec![label];
    if let Some(block) = item.identity.block {
        selection.blocks = vec![block];
    }
    if let Some(occurrence) = item.identity.occurrence {
        selection.occurrences = vec![occurrence];
    }
    Ok(())
}

impl Selection {
    fn admits(&self, Identity { label, block, occurrence }: Identity) -> bool {
        fn allows<T: PartialEq>(chosen: &[T], value: Option<T>) -> bool {
            chosen.is_empty() || value.is_none_or(|value| chosen.contains(&value))
        }
        (label.is_some() || self.labels.is_empty())
            && allows(&self.labels, label)
            && allows(&self.blocks, block)
            && allows(&self.occurrences, occurrence)
    }
}

fn pair_equals<K: Ord>(a: &mut BTreeMap<K, Item>, b: &mut BTreeMap<K, Item>, pairs: &mut Vec<Pair>) {
    for (key, from_a) in std::mem::take(a) {
        let Some(from_b) = b.remove(&key) else {
            a.insert(key, from_a);
            continue;
        };
        // Only a dump knows the order of writing, so it plays the tile.
        let tiles_are_a = from_a.core.is_some() || from_b.core.is_none();
        let [tile, whole] = super::in_order(tiles_are_a, from_a, from_b);
        pairs.push(Pair { identity: tile.identity, tiles: vec![tile], whole, tiles_are_a });
    }
}

impl Group {
    fn insert(&mut self, item: Item) -> Result<()> {
        let (identity, file) = (item.identity, item.file.clone());
        let twin = match identity.block {
            Some(block) => self.tiles.insert((identity.occurrence.unwrap_or(0), block), item),
            None => self.wholes.insert(identity.occurrence, item),
        };
        match twin {
            Some(twin) => {
                bail!("{} and {} both stand for {identity}; remove one", twin.file.display(), file.display())
            }
            None => Ok(()),
        }
    }

    /// Gives each of `other`'s whole tensors the tiles of its occurrence, or all that are left.
    fn join_tiles_for(&mut self, other: &mut Self, tiles_are_a: bool, pairs: &mut Vec<Pair>) {
        let one_round = |occurrence: u64| (occurrence, 0)..=(occurrence, u32::MAX);
        for (named, whole) in std::mem::take(&mut other.wholes).into_iter().rev() {
            // A kernel that was launched again has dumped the same tensor again.
            let first_round_fills_it = || {
                let (&(first, _), _) = self.tiles.first_key_value()?;
                let count = total_count(self.tiles.range(one_round(first)).map(|(_, tile)| tile));
                (count == whole.tensor.count).then_some(first)
            };
            let occurrence = named.or_else(first_round_fills_it);
            let keys = occurrence.map_or((0, 0)..=(u64::MAX, u32::MAX), one_round);
            let tiles: Vec<_> = self.tiles.extract_if(keys, |_, _| true).map(|(_, tile)| tile).collect();
            if tiles.is_empty() {
                other.wholes.insert(named, whole);
            } else {
                pairs.push(Pair {
                    identity: Identity { occurrence, ..whole.identity },
                    tiles,
                    whole,
                    tiles_are_a,
                });
            }
        }
    }
}
