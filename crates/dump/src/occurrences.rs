//! A tensor's identity across runs.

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
