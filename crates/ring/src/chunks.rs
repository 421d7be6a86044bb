//! The chunks, and the one word of state that guards each.
//!
//! ```text
//!            borrow            publish             no room
//!   FREE ───────────► WRITING ─────────► HELD ──► WRITING ─────► SEALED
//!    ▲                   ▲                │ │                      │
//!    │                   └── next record ─┘ │ read, and idle       │ read
//!    └──────────────────────────────────────┴──────────────────────┘
//! ```
//!
//! The writer makes the moves to the right, the reader those back to FREE. Both leave HELD by
//! compare-and-swap, so the chunk of an idle or dead thread can be taken back without asking it.
//! The state also holds a ticket, unique to one borrowing, and the published length.
//!
//! All memory is atomic words, so a peer that misbehaves can give wrong values but no undefined
//! behaviour.

use std::sync::atomic::{AtomicU64, Ordering};

/// An atomic word; a trait so that loom can stand in.
pub trait Word {
    fn get(&self, order: Ordering) -> u64;
    fn set(&self, value: u64, order: Ordering);
    fn increment(&self) -> u64;
    /// With acquire and release ordering.
    fn replace_if(&self, expected: u64, new: u64) -> bool;
}

impl Word for AtomicU64 {
    #[inline(always)]
    fn get(&self, order: Ordering) -> u64 {
        self.load(order)
    }

    #[inline(always)]
    fn set(&self, value: u64, order: Ordering) {
        self.store(value, order);
    }

    fn increment(&self) -> u64 {
        self.fetch_add(1, Ordering::Relaxed)
    }

    #[inline(always)]
    fn replace_if(&self, expected: u64, new: u64) -> bool {
        self.compare_exchange(expected, new, Ordering::AcqRel, Ordering::Relaxed).is_ok()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub chunks: usize,
    /// Bounds the largest record. Larger chunks are borrowed less often, and serve fewer threads.
    pub chunk_words: usize,
    /// Words between states, to keep threads off each other's cache lines.
    pub state_stride: usize,
}

/// The ticket counter and the reader's progress counter come before the states.
const COUNTERS: usize = 2;

impl Geometry {
    pub const fn words(self) -> usize {
        (COUNTERS + self.chunks) * self.state_stride + self.chunks * self.chunk_words
    }
}

pub struct Chunks<'a, W = AtomicU64> {
    states: &'a [W],
    data: &'a [W],
    pub(crate) geometry: Geometry,
}

impl<'a, W: Word> Chunks<'a, W> {
    /// `words` starts zeroed and has [`Geometry::words`] elements.
    pub fn new(words: &'a [W], geometry: Geometry) -> Self {
        let (states, data) = words.split_at((COUNTERS + geometry.chunks) * geometry.state_stride);
        Self { states, data, geometry }
    }

    pub(crate) fn tickets(&self) -> &'a W {
        &self.states[0]
    }

    pub(crate) fn progress_word(&self) -> &'a W {
        &self.states[self.geometry.state_stride]
    }

    /// Changes as long as the reader is moving.
    pub fn progress(&self) -> u64 {
        self.progress_word().get(Ordering::Relaxed)
    }

    #[inline(always)]
    pub(crate) fn state(&self, chunk: usize) -> &'a W {
        &self.states[(COUNTERS + chunk) * self.geometry.state_stride]
    }

    /// Word 0 is the borrower's thread id. Frames follow.
    #[inline(always)]
    pub(crate) fn data(&self, chunk: usize) -> &'a [W] {
        &self.data[chunk * self.geometry.chunk_words..][..self.geometry.chunk_words]
    }
}

pub(crate) const FREE: u64 = 0;
pub(crate) const WRITING: u64 = 1;
pub(crate) const HELD: u64 = 2;
pub(crate) const SEALED: u64 = 3;

/// `ticket: 46 | published words: 16 | phase: 2`
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct State(pub u64);

impl State {
    #[inline(always)]
    pub fn new(ticket: u64, length: usize, phase: u64) -> Self {
        Self(ticket << 18 | (length as u64) << 2 | phase)
    }

    #[inline(always)]
    pub fn ticket(self) -> u64 {
        self.0 >> 18
    }

    #[inline(always)]
    pub fn length(self) -> usize {
        (self.0 >> 2 & 0xffff) as usize
    }

    #[inline(always)]
    pub fn phase(self) -> u64 {
        self.0 & 3
    }

    #[inline(always)]
    pub fn with_phase(self, phase: u64) -> Self {
        Self(self.0 & !3 | phase)
    }
}

/// One record, untyped.
///
/// ```text
/// word 0   small: 32 | text bytes: 16 | field words: 8 | tag: 8
/// word 1   tick
///          fields, then text padded to a whole word
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame<'a> {
    pub tag: u8,
    pub small: u32,
    pub fields: &'a [u64],
    pub text: &'a [u8],
}

pub(crate) const FRAME_HEAD_WORDS: usize = 2;

impl Frame<'_> {
    #[inline(always)]
    pub(crate) fn words(&self) -> usize {
        FRAME_HEAD_WORDS + self.fields.len() + self.text.len().div_ceil(8)
    }

    #[inline(always)]
    pub(crate) fn head(&self) -> u64 {
        u64::from(self.small) << 32
            | (self.text.len() as u64) << 16
            | (self.fields.len() as u64) << 8
            | u64::from(self.tag)
    }
}
