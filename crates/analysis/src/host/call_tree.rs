//! Time by operator or by source line. Work is charged to one node, and reaches its callers at the end.

use std::ops::{Index, IndexMut};

use serde::Serialize;

use crate::labels::{Label, Labels};
use crate::tally::{Merge, Tally};
use crate::wire;

/// The default is the root: outside every operator, or all user code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Node(pub u32);

/// What one operator, or one function of the user's code, caused.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct CodeTotals {
    pub count: u64,
    /// On the host.
    pub sum_ns: u64,
    /// Work launched inside it, by its callees too.
    pub device_ns: u64,
    /// Work launched while it was the innermost. The two below also go to the innermost.
    pub self_device_ns: u64,
    /// The device was idle, waiting for a launch that came after it.
    pub idle_ns: u64,
    /// The host was blocked in it, waiting for the device.
    pub wait_ns: u64,
}

wire!(CodeTotals { count, sum_ns, device_ns, self_device_ns, idle_ns, wait_ns });

impl CodeTotals {
    /// The device time, idle time and waiting that are its own.
    pub fn caused_ns(&self) -> u64 {
        crate::statistics::total([self.self_device_ns, self.idle_ns, self.wait_ns])
    }
}

impl Merge for CodeTotals {
    fn merge(&mut self, other: Self) {
        self.count.merge(other.count);
        self.sum_ns.merge(other.sum_ns);
        self.device_ns.merge(other.device_ns);
        self.self_device_ns.merge(other.self_device_ns);
        self.idle_ns.merge(other.idle_ns);
        self.wait_ns.merge(other.wait_ns);
    }
}

#[derive(Default)]
struct Entry {
    parent: Node,
    name: Label,
    totals: CodeTotals,
}

pub(crate) struct CallTree {
    /// Parents come before their children.
    entries: Vec<Entry>,
    children: foldhash::HashMap<(Node, Label), Node>,
}

impl Default for CallTree {
    fn default() -> Self {
        Self { entries: vec![Entry::default()], children: Default::default() }
    }
}

impl CallTree {
    pub fn child(&mut self, parent: Node, name: Label) -> Node {
        *self.children.entry((parent, name)).or_insert_with(|| {
            self.entries.push(Entry { parent, name, totals: CodeTotals::default() });
            Node(self.entries.len() as u32 - 1)
        })
    }

    pub fn name(&self, node: Node) -> Label {
        self.entries[node.0 as usize].name
    }

    /// From `node` outwards.
    pub fn path(&self, node: Node) -> impl Iterator<Item = Label> {
        let nodes = std::iter::successors(Some(node), |node| Some(self.entries[node.0 as usize].parent));
        nodes.take_while(|&node| node != Node::default()).map(|node| self.name(node))
    }

    pub fn into_tally(mut self, labels: &Labels) -> Tally<CodeTotals> {
        let mut tally = Tally::<CodeTotals>::default();
        while let Some(Entry { parent, name, mut totals }) = self.entries.pop()
            && let Some(text) = labels.text(name)
        {
            totals.device_ns.merge(totals.self_device_ns);
            self[parent].device_ns.merge(totals.device_ns);
            // In a recursion, the outermost call already holds the time of the others.
            if self.path(parent).any(|outer| outer == name) {
                (totals.device_ns, totals.sum_ns) = (0, 0);
            }
            if totals != CodeTotals::default() {
                let row = tally.row(text);
                tally[row].merge(totals);
            }
        }
        tally
    }
}

impl Index<Node> for CallTree {
    type Output = CodeTotals;

    fn index(&self, node: Node) -> &CodeTotals {
        &self.entries[node.0 as usize].totals
    }
}

impl IndexMut<Node> for CallTree {
    fn index_mut(&mut self, node: Node) -> &mut CodeTotals {
        &mut self.entries[node.0 as usize].totals
    }
}
