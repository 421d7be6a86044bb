//! Getting records to a buffer's callback: in order, one call at a time, and with no lock held.
//!
//! Producers fill one batch while the client reads the other, and wait when both are busy. A flush calls back
//! on its own thread. A full batch goes to the buffer's thread, because its producer may hold a lock that
//! the callback takes. That thread exists only while records wait.

mod batch;

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use kernscope_collector::{locked, starting_thread};
use kernscope_rocprofiler_types::*;
use kernscope_subscribers::fork;

use self::batch::Batch;
pub use self::batch::Payloads;

/// After this a waiter carries on, since the callback may be waiting for it. A producer then takes more memory.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
/// How much more, at least, so that a tiny buffer does not cost that wait for each record.
const OVERFLOW_BYTES: usize = 1 << 20;
const LONGEST_IDLE: Duration = Duration::from_millis(100);
/// As the main thread's, since a client's code runs on it.
const STACK_BYTES: usize = 8 << 20;

type Ids = (SessionId, BufferId);
type Locked<'a> = MutexGuard<'a, State>;

thread_local! {
    /// The buffer whose callback this thread is in.
    static DELIVERING: Cell<Option<Ids>> = const { Cell::new(None) };
}

#[inline]
pub fn in_callback() -> bool {
    DELIVERING.get().is_some()
}

#[inline]
pub fn is_delivering(ids: Ids) -> bool {
    DELIVERING.get() == Some(ids)
}

pub struct Buffer {
    ids: Ids,
    callback: BufferCallback,
    size: usize,
    itself: Weak<Self>,
    state: Mutex<State>,
    /// A batch has been sealed or delivered, or the interval has changed.
    changed: Condvar,
}

#[derive(Default)]
struct State {
    filling: Batch,
    sealed: VecDeque<Batch>,
    spare: Option<Batch>,
    /// Batches since the beginning. One that was sealed, and is neither here nor delivered, is with the client.
    sealed_count: u64,
    delivered_count: u64,
    /// Batches that may be sealed without waiting, until the callback that was too slow returns.
    overflow: usize,
    interval: Option<Duration>,
    /// When `filling` got its first record.
    begun: Option<Instant>,
    has_thread: bool,
    is_closed: bool,
}

impl State {
    fn undelivered(&self) -> u64 {
        self.sealed_count - self.delivered_count
    }

    fn is_with_client(&self) -> bool {
        self.undelivered() > self.sealed.len() as u64
    }

    fn seal(&mut self) {
        if self.begun.take().is_some() {
            let full = std::mem::replace(&mut self.filling, self.spare.take().unwrap_or_default());
            self.sealed.push_back(full);
            self.sealed_count += 1;
        }
    }

    fn time_until_due(&self) -> Option<Duration> {
        Some(self.interval?.saturating_sub(self.begun?.elapsed()))
    }
}

impl Buffer {
    pub fn new(ids: Ids, callback: BufferCallback, size: usize) -> Option<Arc<Self>> {
        let batch = || Batch::with_room(size).filter(|_| size >= size_of::<SamplerRecord>());
        let state = Mutex::new(State { filling: batch()?, spare: Some(batch()?), ..State::default() });
        Some(Arc::new_cyclic(|itself| Self {
            ids,
            callback,
            size,
            itself: itself.clone(),
            state,
            changed: Condvar::new(),
        }))
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// It sets the header's kind, and its id unless that is set. `make` runs under the buffer's lock.
    #[inline]
    pub fn write<R: Record>(&self, make: impl FnOnce(&mut Payloads) -> R) {
        self.write_after(None, make);
    }

    /// No other thread's record comes between the two, unless the buffer cannot hold both.
    #[inline]
    pub fn write_after<R: Record>(&self, first: Option<R>, make: impl FnOnce(&mut Payloads) -> R) {
        let mut state = locked(&self.state);
        if let Some(first) = first {
            let Some(with_room) = self.make_room(state, 2 * size_of::<R>()) else { return };
            state = with_room;
            state.filling.push(first);
        }
        if let Some(mut state) = self.make_room(state, size_of::<R>()) {
            let record = make(&mut state.filling.payloads);
            state.filling.push(record);
        }
    }

    /// `None` once the buffer is closed.
    #[inline]
    fn make_room<'a>(&'a self, state: Locked<'a>, bytes: usize) -> Option<Locked<'a>> {
        if state.begun.is_some() && state.filling.has_room(bytes, self.size) {
            return Some(state);
        }
        self.begin_batch(state, bytes)
    }

    #[cold]
    fn begin_batch<'a>(&'a self, mut state: Locked<'a>, bytes: usize) -> Option<Locked<'a>> {
        let (mut since, mut delivered) = (Instant::now(), state.delivered_count);
        while !state.filling.has_room(bytes, self.size) {
            if delivered != state.delivered_count {
                (since, delivered) = (Instant::now(), state.delivered_count);
            }
            if state.undelivered() == 0 || in_callback() || state.overflow > 0 {
                state.overflow = state.overflow.saturating_sub(1);
                state.seal();
            } else if since.elapsed() >= LONGEST_WAIT {
                state.overflow = OVERFLOW_BYTES.div_ceil(self.size);
            } else {
                state = self.wait(state, LONGEST_WAIT);
            }
        }
        if state.is_closed {
            return None;
        }
        state.begun.get_or_insert_with(Instant::now);
        self.rouse(&mut state);
        Some(state)
    }

    fn wait<'a>(&self, state: Locked<'a>, longest: Duration) -> Locked<'a> {
        self.changed.wait_timeout(state, longest).unwrap_or_else(PoisonError::into_inner).0
    }

    /// Has the buffer's thread look for work. If none can be started, records wait for the next flush.
    fn rouse(&self, state: &mut State) {
        if state.sealed.is_empty() && state.time_until_due().is_none() {
            return;
        }
        if state.has_thread {
            return self.changed.notify_all();
        }
        let builder = std::thread::Builder::new().name("kernscope-buffer".into()).stack_size(STACK_BYTES);
        let spawn = |buffer: Arc<Self>| starting_thread(|| builder.spawn(move || buffer.serve())).is_ok();
        state.has_thread = self.itself.upgrade().is_some_and(spawn);
    }

    pub fn set_interval(&self, interval: Duration) {
        let mut state = locked(&self.state);
        state.interval = Some(interval);
        self.rouse(&mut state);
    }

    /// As if the buffer were full.
    pub fn deliver_soon(&self) {
        let mut state = locked(&self.state);
        let since = Instant::now();
        while state.undelivered() > 0 && !in_callback() && since.elapsed() < LONGEST_WAIT {
            state = self.wait(state, LONGEST_WAIT);
        }
        state.seal();
        self.rouse(&mut state);
    }

    /// Returns when all that was written has been delivered, unless a callback asks that cannot wait for that.
    pub fn flush(self: &Arc<Self>) {
        if !is_delivering(self.ids) {
            self.deliver_all(locked(&self.state));
        }
    }

    /// Delivers what it holds, and takes no more.
    pub fn close(self: &Arc<Self>) {
        let mut state = locked(&self.state);
        state.is_closed = true;
        self.deliver_all(state);
    }

    fn deliver_all<'a>(&'a self, mut state: Locked<'a>) -> Option<()> {
        state.seal();
        let (goal, since) = (state.sealed_count, Instant::now());
        while state.delivered_count < goal {
            state = if !state.is_with_client() {
                self.deliver_one(state)?
            } else if is_delivering(self.ids) || in_callback() && since.elapsed() >= LONGEST_WAIT {
                break;
            } else {
                self.wait(state, LONGEST_WAIT)
            };
        }
        self.rouse(&mut state);
        self.changed.notify_all();
        Some(())
    }

    /// `None` in the child of a callback that forked, where this is the parent's state.
    fn deliver_one<'a>(&'a self, mut state: Locked<'a>) -> Option<Locked<'a>> {
        let mut batch = state.sealed.pop_front()?;
        drop(state);
        let ((begin, end), generation) = (batch.records(), fork::generation());
        let outer = DELIVERING.replace(Some(self.ids));
        // SAFETY: the client's function.
        unsafe { (self.callback)(begin, end, self.ids.0, self.ids.1) };
        DELIVERING.set(outer);
        batch.clear();
        let mut state = (generation == fork::generation()).then(|| locked(&self.state))?;
        state.delivered_count += 1;
        (state.spare, state.overflow) = (Some(batch), 0);
        self.changed.notify_all();
        Some(state)
    }

    fn serve(&self) -> Option<()> {
        let (mut state, mut has_idled) = (locked(&self.state), false);
        loop {
            if state.undelivered() == 0 && state.time_until_due() == Some(Duration::ZERO) {
                state.seal();
            }
            if !state.sealed.is_empty() && !state.is_with_client() {
                (state, has_idled) = (self.deliver_one(state)?, false);
            } else if !state.sealed.is_empty() || state.time_until_due().is_some() {
                let nap = state.time_until_due().filter(|_| state.undelivered() == 0);
                state = self.wait(state, nap.unwrap_or(LONGEST_WAIT).min(LONGEST_WAIT));
            } else if has_idled || state.is_closed {
                state.has_thread = false;
                return Some(());
            } else {
                (state, has_idled) = (self.wait(state, LONGEST_IDLE), true);
            }
        }
    }
}
