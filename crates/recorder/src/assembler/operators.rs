//! A framework's operators, and the ranges that a program names through the framework.
//!
//! An end names its start, since it may come out of order or on another thread.

use std::rc::Rc;

use kernscope_model::{Origin, RangeKind};
use kernscope_ring::framework::Operator;
use kernscope_ring::record::Domain;

use super::labels::Label;
use super::ranges::OpenRange;
use super::{Assembler, Sink, Thread};

/// Of each kind, on one thread. More than this is a leak, and later ones are stored at once, as never closed.
const MOST_OPEN: usize = 1024;
const ANNOTATIONS: Domain = Domain::MAX;

#[derive(Default)]
pub struct Operators {
    open: Vec<(u64, OpenRange)>,
    /// The ids of those among the thread's ranges, in their order there.
    annotations: Vec<u64>,
}

/// The innermost operator around something.
#[derive(Clone)]
pub struct Within {
    name: Rc<Label>,
    shapes: Option<Rc<Label>>,
}

impl Within {
    #[inline]
    pub fn add_to(within: Option<&Self>, origin: Origin, sink: &mut impl Sink) -> Origin {
        let Some(Self { name, shapes }) = within else { return origin };
        Origin {
            operator: Some(name.id(sink)),
            shapes: shapes.as_ref().map(|shapes| shapes.id(sink)),
            ..origin
        }
    }
}

impl Operators {
    pub fn iter(&self) -> impl Iterator<Item = &OpenRange> {
        self.open.iter().map(|(_, range)| range)
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    #[inline]
    fn innermost(&self) -> Option<Within> {
        self.open
            .last()
            .map(|(_, range)| Within { name: range.message.clone(), shapes: range.detail.clone() })
    }
}

impl Thread {
    fn end_operator(&mut self, id: u64) -> Option<OpenRange> {
        let Operators { open, annotations } = &mut self.operators;
        if let Some(place) = open.iter().rposition(|&(open, _)| open == id) {
            return Some(open.remove(place).1);
        }
        let place = annotations.iter().rposition(|&open| open == id)?;
        annotations.remove(place);
        self.ranges.remove(ANNOTATIONS, place)
    }

    /// Records were dropped, so any of them may have ended.
    pub(super) fn forget_operators(&mut self) {
        for _ in std::mem::take(&mut self.operators).annotations {
            self.ranges.remove(ANNOTATIONS, 0);
        }
    }
}

impl Assembler {
    #[inline]
    pub(super) fn operator_of(&self, thread: u32) -> Option<Within> {
        self.threads.get(&thread)?.operators.innermost()
    }

    /// `thread` has made a graph's node, as a copy of `original` unless that is zero.
    pub(super) fn capture_operator(&mut self, thread: u32, node: u64, original: u64) {
        let operator = if original == 0 {
            self.operator_of(thread)
        } else {
            self.graph_operators.get(original).cloned()
        };
        match operator {
            Some(operator) => self.graph_operators.insert(node, operator),
            None => self.graph_operators.remove(node),
        }
    }

    #[inline]
    pub(super) fn start_operator(
        &mut self,
        sink: &mut impl Sink,
        thread: u32,
        start: i64,
        operator: Operator,
    ) {
        let Some((&id, inputs)) = operator.words.split_first() else { return };
        self.saw_operators = true;
        let range = OpenRange {
            start,
            message: self.labels.message(operator.name),
            domain_key: ANNOTATIONS,
            domain: None,
            kind: if operator.is_annotation { RangeKind::Thread } else { RangeKind::Operator },
            thread,
            detail: self.shapes.label(inputs),
        };
        let Thread { operators, ranges, .. } = self.threads.entry(thread).or_default();
        if !operator.is_annotation && operators.open.len() < MOST_OPEN {
            operators.open.push((id, range));
        } else if operator.is_annotation && operators.annotations.len() < MOST_OPEN && ranges.has_room() {
            operators.annotations.push(id);
            ranges.push(range);
        } else {
            range.store(sink, self.windows.open_since(), start, true);
        }
    }

    #[inline]
    pub(super) fn end_operator(&mut self, sink: &mut impl Sink, thread: u32, end: i64, id: u64) {
        let own = self.threads.get_mut(&thread).and_then(|thread| thread.end_operator(id));
        if let Some(range) =
            own.or_else(|| self.threads.values_mut().find_map(|other| other.end_operator(id)))
        {
            match range.kind {
                RangeKind::Operator => range.store(sink, self.windows.open_since(), end, false),
                _ => self.close_range(sink, &range, end),
            }
        }
    }
}
