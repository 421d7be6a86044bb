//! Device time by stack, operator and kernel: the tree that a flame graph draws.

use std::cmp::Reverse;

use kernscope_model::{NameId, Names, StackId};
use serde::{Deserialize, Serialize};

use crate::host::{Host, Node};
use crate::labels::Label;
use crate::tally::Merge;
use crate::wire::{Wire, wire_as_json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FlameKind {
    /// A frame of the user's code.
    User,
    Library,
    Operator,
    /// A kernel or a copy.
    Work,
}

wire_as_json!(FlameKind);

/// Each comes right before its callees, which are largest first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FlameNode {
    pub name: String,
    pub kind: FlameKind,
    pub depth: u32,
    /// With its callees.
    pub device_ns: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    /// `None` for a root.
    parent: Option<usize>,
    name: NameId,
    kind: FlameKind,
}

#[derive(Default)]
pub(crate) struct FlameTree {
    names: Names,
    /// With their device time. Parents come before their children.
    nodes: Vec<(Key, u64)>,
    index_by_key: foldhash::HashMap<Key, usize>,
}

impl Wire for FlameTree {
    fn put(&self, out: &mut Vec<u8>) {
        let node =
            |&(Key { parent, name, kind }, ns): &_| ((parent, self.names[name].to_owned()), (kind, ns));
        self.nodes.iter().map(node).collect::<Vec<(_, (_, u64))>>().put(out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        let mut tree = Self::default();
        for ((parent, name), (kind, ns)) in Vec::<((Option<usize>, String), _)>::take(input)? {
            if parent >= Some(tree.nodes.len()) {
                return None;
            }
            tree.add(parent, &name, kind, ns);
        }
        Some(tree)
    }
}

impl FlameTree {
    fn add(&mut self, parent: Option<usize>, name: &str, kind: FlameKind, ns: u64) -> Option<usize> {
        let key = Key { parent, name: self.names.intern(name), kind };
        let index = *self.index_by_key.entry(key).or_insert_with(|| {
            self.nodes.push((key, 0));
            self.nodes.len() - 1
        });
        self.nodes[index].1.merge(ns);
        Some(index)
    }

    /// The roots add up to `all_ns`, unless there are none.
    pub fn into_nodes(mut self, all_ns: u64) -> Vec<FlameNode> {
        let roots = self.nodes.iter().filter(|(key, _)| key.parent.is_none());
        let rest_ns = roots.fold(all_ns, |rest_ns, &(_, ns)| rest_ns.saturating_sub(ns));
        if rest_ns > 0 && !self.nodes.is_empty() {
            self.add(None, "no recorded stack", FlameKind::Library, rest_ns);
        }
        let mut order: Vec<_> = (0..self.nodes.len()).collect();
        order.sort_by_key(|&index| {
            let (key, ns) = self.nodes[index];
            (ns, Reverse((&self.names[key.name], key.kind)))
        });
        let (mut children, mut pending) = (vec![Vec::new(); self.nodes.len()], Vec::new());
        for index in order {
            match self.nodes[index].0.parent {
                Some(parent) => children[parent].push(index),
                None => pending.push((index, 0)),
            }
        }
        let mut nodes = Vec::new();
        while let Some((index, depth)) = pending.pop() {
            let (Key { name, kind, .. }, device_ns) = self.nodes[index];
            nodes.push(FlameNode { name: self.names[name].to_owned(), kind, depth, device_ns });
            pending.extend(children[index].iter().map(|&child| (child, depth + 1)));
        }
        nodes
    }
}

impl Merge for FlameTree {
    fn merge(&mut self, other: Self) {
        let mut ours = Vec::new();
        for (key, ns) in other.nodes {
            let parent = key.parent.and_then(|parent| ours[parent]);
            ours.push(self.add(parent, &other.names[key.name], key.kind, ns));
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Tip {
    pub stack: Option<StackId>,
    /// Stands in for a stack.
    pub line: Node,
    pub operator: Node,
    pub work: Label,
}

/// One process's.
#[derive(Default)]
pub(crate) struct FlameTips(foldhash::HashMap<Tip, u64>);

impl FlameTips {
    #[inline]
    pub fn add(&mut self, tip: Tip, ns: u64) {
        if (tip.stack, tip.line, tip.operator) != Default::default() {
            self.0.entry(tip).or_default().merge(ns);
        }
    }

    pub fn into_tree(self, host: &Host) -> FlameTree {
        let mut tree = FlameTree::default();
        let named = |label, kind| Some((host.labels.owned(label)?, kind));
        for (tip, ns) in self.0 {
            let mut path = Vec::from_iter(named(tip.work, FlameKind::Work));
            path.extend(
                host.operators.path(tip.operator).filter_map(|name| named(name, FlameKind::Operator)),
            );
            if let Some(stack) = tip.stack {
                let own = host.code.user_frames(stack);
                path.extend(host.code.stacks.frames(stack).map(|frame| {
                    let is_own = own.iter().any(|own| own.id == frame.id);
                    (frame.to_string(), if is_own { FlameKind::User } else { FlameKind::Library })
                }));
            } else {
                path.extend(host.lines.path(tip.line).filter_map(|name| named(name, FlameKind::User)));
            }
            path.iter().rev().fold(None, |parent, (name, kind)| tree.add(parent, name, *kind, ns));
        }
        tree
    }
}
