//! The recorder's end of the ring: all threads' frames, merged so that causes precede effects.
//!
//! A pass takes only frames stamped before the pass began. If frame A was published before frame B
//! was stamped, and B is in this pass, then A was published before the pass began: it is visible,
//! and its tick is no later. So a launch always comes before its completion, and a range's start
//! before its stop, whichever threads wrote them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::chunks::{Chunks, FRAME_HEAD_WORDS, FREE, Frame, HELD, SEALED, State, Word};

/// Passes with no new frame after which a thread loses its chunk.
const IDLE_PASSES: u32 = 50;

#[derive(Clone, Copy, Default)]
struct Cursor {
    /// The chunk's state when this pass began.
    state: State,
    next_word: usize,
    idle_passes: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Drained {
    pub words: usize,
    /// Chunks whose remaining frames made no sense.
    pub malformed: u64,
    /// Most chunks were in use, so threads may be waiting for one.
    pub crowded: bool,
}

#[derive(Default)]
pub struct Reader {
    cursors: Vec<Cursor>,
    /// `(tick, ticket, chunk)`: of equal ticks, a thread's older chunk goes first.
    queue: BinaryHeap<Reverse<(u64, u64, usize)>>,
    body: Vec<u64>,
}

impl Reader {
    /// Visits `(thread, tick, frame)` in tick order, and frees the chunks that it has read.
    ///
    /// Frames with a tick in `later` wait for another pass. It starts at a tick read before this
    /// call; its end keeps a garbage tick from holding a chunk for ever.
    pub fn drain<W: Word>(
        &mut self,
        chunks: &Chunks<W>,
        later: Range<u64>,
        mut visit: impl FnMut(u32, u64, Frame),
    ) -> Drained {
        chunks.progress_word().increment();
        let in_use = self.survey(chunks);
        let mut drained = Drained::default();

        while let Some(Reverse((_, ticket, chunk))) = self.queue.pop() {
            let rival = self.queue.peek().map_or((u64::MAX, u64::MAX), |next| (next.0.0, next.0.1));
            let cursor = &mut self.cursors[chunk];
            let data = chunks.data(chunk);
            let thread = data[0].get(Relaxed) as u32;
            let mut unread = &data[cursor.next_word..cursor.state.length()];
            let before = unread.len();
            while let [head, tick, rest @ ..] = unread {
                let (head, tick) = (head.get(Relaxed), tick.get(Relaxed));
                if later.contains(&tick) {
                    break;
                }
                if (tick, ticket) > rival {
                    self.queue.push(Reverse((tick, ticket, chunk)));
                    break;
                }
                let (fields, text_bytes) = (usize::from((head >> 8) as u8), usize::from((head >> 16) as u16));
                let Some((body, rest)) = rest.split_at_checked(fields + text_bytes.div_ceil(8)) else {
                    drained.malformed += 1;
                    unread = &[];
                    break;
                };
                self.body.clear();
                self.body.extend(body.iter().map(|word| word.get(Relaxed)));
                let (fields, text) = self.body.split_at(fields);
                let text = &bytemuck::cast_slice(text)[..text_bytes];
                visit(thread, tick, Frame { tag: head as u8, small: (head >> 32) as u32, fields, text });
                unread = rest;
            }
            if unread.len() == 1 {
                drained.malformed += 1;
                unread = &[];
            }
            drained.words += before - unread.len();
            cursor.next_word += before - unread.len();
            if unread.is_empty() && cursor.state.phase() == SEALED {
                free(chunks, chunk, cursor);
            }
        }

        drained.crowded = in_use * 2 > chunks.geometry.chunks;
        for (chunk, cursor) in self.cursors.iter_mut().enumerate() {
            let read = cursor.next_word >= cursor.state.length();
            match cursor.state.phase() {
                SEALED if read => free(chunks, chunk, cursor),
                HELD if read && (drained.crowded || cursor.idle_passes > IDLE_PASSES) => {
                    chunks.state(chunk).replace_if(cursor.state.0, FREE);
                }
                _ => {}
            }
        }
        drained
    }

    /// Notes every chunk's state, queues those with unread frames, and counts those in use.
    fn survey<W: Word>(&mut self, chunks: &Chunks<W>) -> usize {
        self.cursors.resize(chunks.geometry.chunks, Cursor::default());
        let mut in_use = 0;
        for (chunk, cursor) in self.cursors.iter_mut().enumerate() {
            let seen = State(chunks.state(chunk).get(Acquire));
            let state =
                State::new(seen.ticket(), seen.length().min(chunks.geometry.chunk_words), seen.phase());
            if state.ticket() != cursor.state.ticket() || cursor.next_word == 0 {
                cursor.next_word = 1;
            }
            cursor.idle_passes = if state == cursor.state { cursor.idle_passes.saturating_add(1) } else { 0 };
            cursor.state = state;
            in_use += usize::from(state.phase() != FREE);
            if cursor.next_word < state.length() {
                let tick = chunks.data(chunk).get(cursor.next_word + FRAME_HEAD_WORDS - 1);
                self.queue.push(Reverse((tick.map_or(0, |tick| tick.get(Relaxed)), state.ticket(), chunk)));
            }
        }
        in_use
    }
}

fn free<W: Word>(chunks: &Chunks<W>, chunk: usize, cursor: &mut Cursor) {
    chunks.state(chunk).set(FREE, Release);
    chunks.progress_word().increment();
    *cursor = Cursor::default();
}
