//! One thread's end of the ring: no lock, allocation or system call.

use std::sync::atomic::Ordering::{Relaxed, Release};

use crate::chunks::{Chunks, FRAME_HEAD_WORDS, FREE, Frame, HELD, SEALED, State, WRITING, Word};

const PREFETCH_BYTES: usize = 512;

/// The recorder's core last held these lines, and the next compare-and-swap would wait for each.
#[inline(always)]
fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a hint, which never faults.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, preserves_flags, readonly));
    }
    let _ = address;
}

/// Plain data, so that it can live in a thread-local with no destructor.
#[derive(Clone, Copy)]
pub struct Writer {
    thread: u32,
    chunk: usize,
    /// What this thread last stored in its chunk's state; zero if it has no chunk.
    state: State,
    last_tick: u64,
}

impl Writer {
    pub const fn new(thread: u32) -> Self {
        Self { thread, chunk: 0, state: State(0), last_tick: 0 }
    }

    /// Appends and publishes one frame. False if no chunk is free, or none could hold it.
    #[inline(always)]
    pub fn write<W: Word>(&mut self, chunks: &Chunks<W>, tick: u64, frame: Frame) -> bool {
        let words = frame.words();
        let fits = self.state.length() + words <= chunks.geometry.chunk_words;
        let resumed = fits
            && self.state.0 != FREE
            && chunks.state(self.chunk).replace_if(self.state.0, self.state.with_phase(WRITING).0);
        if !resumed && !self.borrow(chunks, words) {
            return false;
        }
        // The reader orders by tick, so a thread's ticks must not step back when it changes core.
        self.last_tick = self.last_tick.max(tick);

        let start = self.state.length();
        let (head, body) = chunks.data(self.chunk)[start..start + words].split_at(FRAME_HEAD_WORDS);
        prefetch(head.as_ptr().wrapping_byte_add(PREFETCH_BYTES).cast());
        head[0].set(frame.head(), Relaxed);
        head[1].set(self.last_tick, Relaxed);
        let (fields, text) = body.split_at(frame.fields.len());
        for (word, &field) in fields.iter().zip(frame.fields) {
            word.set(field, Relaxed);
        }
        let (whole, rest) = frame.text.as_chunks::<8>();
        for (word, &bytes) in text.iter().zip(whole) {
            word.set(u64::from_le_bytes(bytes), Relaxed);
        }
        if let Some(word) = text.get(whole.len()) {
            let tail = match frame.text.last_chunk::<8>() {
                Some(&last) => u64::from_le_bytes(last) >> (64 - 8 * rest.len()),
                None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
            };
            word.set(tail, Relaxed);
        }

        self.state = State::new(self.state.ticket(), start + words, HELD);
        chunks.state(self.chunk).set(self.state.0, Release);
        true
    }

    #[cold]
    fn borrow<W: Word>(&mut self, chunks: &Chunks<W>, words: usize) -> bool {
        if words >= chunks.geometry.chunk_words {
            return false;
        }
        if self.state.0 != FREE {
            // Fails harmlessly if the reader has taken the chunk back.
            chunks.state(self.chunk).replace_if(self.state.0, self.state.with_phase(SEALED).0);
            self.state = State(FREE);
        }
        let ticket = chunks.tickets().increment() + 1;
        // Lowest first: a recorder that keeps up leaves most of the ring untouched.
        for chunk in 0..chunks.geometry.chunks {
            let state = chunks.state(chunk);
            if state.get(Relaxed) == FREE && state.replace_if(FREE, State::new(ticket, 0, WRITING).0) {
                chunks.data(chunk)[0].set(self.thread.into(), Relaxed);
                self.chunk = chunk;
                self.state = State::new(ticket, 1, WRITING);
                return true;
            }
        }
        false
    }
}
