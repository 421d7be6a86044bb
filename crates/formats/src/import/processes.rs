//! The processes of a file that may hold several.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use super::limits::{Exceeded, PROCESSES_IN_A_FILE};
use super::store::{Builder, Spool};

pub struct Processes {
    spool: Arc<Spool>,
    all: Vec<Builder>,
    by_key: BTreeMap<u64, usize>,
}

impl Processes {
    pub fn new(spool: &Arc<Spool>) -> Self {
        Self { spool: spool.clone(), all: Vec::new(), by_key: BTreeMap::new() }
    }

    /// Rows that name no process belong to the first.
    pub fn get(&mut self, key: Option<u64>) -> Result<&mut Builder> {
        let next = self.by_key.len();
        let index = key.map_or(0, |key| *self.by_key.entry(key).or_insert(next));
        if index >= PROCESSES_IN_A_FILE {
            return Err(Exceeded::Processes.into());
        }
        if index == self.all.len() {
            self.all.push(Builder::new(&self.spool));
        }
        Ok(&mut self.all[index])
    }

    /// Only if it has been met already.
    pub fn known(&mut self, key: u64) -> Option<&mut Builder> {
        self.all.get_mut(*self.by_key.get(&key)?)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Builder> {
        self.all.iter_mut()
    }

    /// In order of pid, which `pid_of` takes from a key.
    pub fn finish(mut self, pid_of: fn(u64) -> u32) -> Vec<Builder> {
        for (key, index) in self.by_key {
            self.all[index].process.pid = pid_of(key);
        }
        self.all.sort_by_key(|builder| builder.process.pid);
        self.all
    }
}
