//! A tensor's identity across runs, and its place in time.

/// Numbers the tensors of each label and block from 0, in the order that they are read. Which core ran
/// a block can change from run to run, so the core takes no part.
#[derive(Default)]
pub struct Occurrences(foldhash::HashMap<(u32, u32), u64>);

impl Occurrences {
    pub fn next(&mut self, label: u32, block: u32) -> u64 {
        let count = self.0.entry((label, block)).or_default();
        *count += 1;
        *count - 1
    }
}

/// Tensors carry no time, so they are ordered by launch, where the dump names it, and then by how many
/// their block had dumped before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Step {
    launch: Option<u32>,
    before: u64,
}

#[derive(Default)]
pub struct Steps {
    launch: Option<u32>,
    by_block: foldhash::HashMap<u32, u64>,
}

impl Steps {
    /// `None` at the start of a stream.
    pub fn set_launch(&mut self, launch: Option<u32>) {
        if self.launch != launch {
            *self = Self { launch, ..Self::default() };
        }
    }

    pub fn next(&mut self, block: u32) -> Step {
        let count = self.by_block.entry(block).or_default();
        *count += 1;
        Step { launch: self.launch, before: *count - 1 }
    }
}
