//! The process's threads: what each has open, and their names.

use super::calls::CallStack;
use super::operators::Operators;
use super::ranges::{OpenRange, Popped, Stack};
use super::{Assembler, Sink};

const MOST_THREAD_NAMES: usize = 4096;

#[derive(Default)]
pub struct Thread {
    pub ranges: Stack,
    pub calls: CallStack,
    pub operators: Operators,
    /// PyTorch runs the backward pass on threads of its own, while the thread that asked for it waits.
    pub is_autograd: bool,
}

impl Thread {
    pub fn open_ranges(&self) -> impl Iterator<Item = &OpenRange> {
        self.ranges.iter().chain(self.operators.iter())
    }
}

impl Assembler {
    pub(super) fn start_thread(&mut self, sink: &mut impl Sink, thread: u32, time: i64, name: &[u8]) {
        if let Some(gone) = self.threads.remove(&thread) {
            gone.open_ranges().for_each(|range| range.store(sink, self.windows.open_since(), time, true));
        }
        if self.threads.len() == self.threads.capacity() {
            self.threads.retain(|_, thread| {
                !thread.ranges.is_empty()
                    || !thread.operators.is_empty()
                    || !thread.calls.0.is_empty()
                    || thread.is_autograd
            });
            self.threads.reserve(self.threads.len());
        }
        self.threads.entry(thread).or_default().is_autograd = name.starts_with(b"pt_autograd_");
        // The program may have named it already, from another thread.
        if !self.thread_names.contains_key(&thread) {
            self.name_thread(thread, name);
        }
    }

    pub(super) fn name_thread(&mut self, thread: u32, name: &[u8]) {
        if self.thread_names.len() < MOST_THREAD_NAMES || self.thread_names.contains_key(&thread) {
            self.thread_names.insert(thread, String::from_utf8_lossy(&name[..name.len().min(256)]).into());
        }
    }

    pub(super) fn gap(&mut self, thread: u32, closed: u32, opened: u64) {
        let thread = self.threads.entry(thread).or_default();
        thread.calls.0.clear();
        thread.forget_operators();
        (0..closed.min(1 << 20)).take_while(|_| !matches!(thread.ranges.pop(None), Popped::Nothing)).count();
        thread.ranges.push_unknown(opened);
    }
}
