//! Totals by name, which merge across processes.

use std::cmp::Reverse;
use std::ops::{Index, IndexMut};

use kernscope_model::{NameId, Names};
use serde::Serialize;

use crate::wire::Wire;

/// Totals whose merging does not depend on order, so that parallel work gives one answer.
pub(crate) trait Merge {
    fn merge(&mut self, other: Self);
}

/// Saturates, since a damaged input can hold any number.
impl Merge for u64 {
    #[inline]
    fn merge(&mut self, other: Self) {
        *self = self.saturating_add(other);
    }
}

/// Stays `None` until something is measured.
impl Merge for Option<u64> {
    fn merge(&mut self, other: Self) {
        if let Some(other) = other {
            self.get_or_insert(0).merge(other);
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Named<T> {
    pub name: String,
    #[serde(flatten)]
    pub totals: T,
}

/// Remembers something about each name of one scan, so that no event pays for a look at its text.
pub(crate) struct Memo<T>(Vec<Option<T>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Memo<T> {
    #[inline]
    pub fn get_or_insert_with(&mut self, id: NameId, compute: impl FnOnce() -> T) -> &T {
        if self.0.len() <= id.index() {
            self.0.resize_with(id.index() + 1, || None);
        }
        self.0[id.index()].get_or_insert_with(compute)
    }

    pub fn get(&self, id: NameId) -> Option<&T> {
        self.0.get(id.index())?.as_ref()
    }
}

#[derive(Default)]
pub(crate) struct Tally<T> {
    rows: Vec<T>,
    row_by_name: foldhash::HashMap<String, usize>,
    row_by_id: Memo<usize>,
}

impl<T: Wire + Default + Merge> Wire for Tally<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.row_by_name.len().put(out);
        for (name, &row) in &self.row_by_name {
            name.put(out);
            self.rows[row].put(out);
        }
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        let mut tally = Self::default();
        for _ in 0..usize::take(input)? {
            let row = tally.row(&String::take(input)?);
            tally.rows[row] = T::take(input)?;
        }
        Some(tally)
    }
}

impl<T: Default + Merge> Tally<T> {
    /// The index of the row for `name`, which is made if it is new.
    pub fn row(&mut self, name: &str) -> usize {
        if let Some(&row) = self.row_by_name.get(name) {
            return row;
        }
        self.row_by_name.insert(name.to_owned(), self.rows.len());
        self.rows.push(T::default());
        self.rows.len() - 1
    }

    /// All ids given to one tally must come from one scan.
    pub fn add(&mut self, id: NameId, names: &Names, totals: T) {
        self.entry(id, names).merge(totals);
    }

    #[inline]
    pub fn entry(&mut self, id: NameId, names: &Names) -> &mut T {
        let row = self.row_by_id.get(id).copied().unwrap_or_else(|| {
            let row = self.row(&names[id]);
            *self.row_by_id.get_or_insert_with(id, || row)
        });
        &mut self.rows[row]
    }

    /// Largest first, and then by name.
    pub fn ranked<K: Ord>(mut self, size: impl Fn(&T) -> K) -> Vec<Named<T>> {
        let mut rows: Vec<_> = (self.row_by_name.into_iter())
            .map(|(name, row)| Named { name, totals: std::mem::take(&mut self.rows[row]) })
            .collect();
        rows.sort_unstable_by(|a, b| {
            (Reverse(size(&a.totals)), &a.name).cmp(&(Reverse(size(&b.totals)), &b.name))
        });
        rows
    }
}

impl<T: Default + Merge> Merge for Tally<T> {
    fn merge(&mut self, mut other: Self) {
        for (name, theirs) in other.row_by_name {
            let ours = self.row(&name);
            self.rows[ours].merge(std::mem::take(&mut other.rows[theirs]));
        }
    }
}

impl<T> Index<usize> for Tally<T> {
    type Output = T;

    fn index(&self, row: usize) -> &T {
        &self.rows[row]
    }
}

impl<T> IndexMut<usize> for Tally<T> {
    fn index_mut(&mut self, row: usize) -> &mut T {
        &mut self.rows[row]
    }
}
