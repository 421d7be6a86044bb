//! Reads a CPU's counters around each selected kernel, and runs those kernels one at a time.
//!
//! ```text
//! the queue:   native "ready" ─► kernel ─► native "ended"
//!                     └─► turn ─► gate ─┘          └─► the next one's turn
//! ```
//!
//! The first native kernel takes over the program's wait list, so turns go to kernels that can run and not in
//! the order of launch. No thread of the program waits. Native kernels are used because a driver may run event
//! callbacks late or never; callbacks only sharpen the readings.

use std::sync::{Arc, Mutex, MutexGuard, TryLockError};
use std::time::{Duration, Instant};

use kernscope_collector::{Process, guard, locked};
use kernscope_measure::Loss;

use super::State;
use super::events::{Event, Natives};
use super::launch::{Launch, Progress};
use super::measured::Measured;
use super::turns::{Ticket, Turns};
use crate::cl;
use crate::functions::index;

/// One for the process, whose CPU devices share the same cores.
#[derive(Default)]
pub struct Brackets {
    turns: Mutex<Turns>,
    natives: Natives,
}

/// A launch that has its first native kernel.
pub struct Bracket<'a> {
    brackets: &'a Brackets,
    id: usize,
    queue: usize,
    wait_list: [usize; 2],
    _gate: Arc<Event>,
    _ready: Arc<Event>,
    enqueuing: MutexGuard<'a, ()>,
}

impl Brackets {
    /// `None` if the launch is to be made as it is.
    ///
    /// # Safety
    /// `queue` and `wait_list` are the program's arguments for `launch`.
    pub unsafe fn open<'a>(
        &'a self,
        measured: &Arc<Measured>,
        launch: &'a Arc<Launch>,
        queue: usize,
        wait_list: (usize, usize),
    ) -> Option<Bracket<'a>> {
        measured.counters.as_ref().and(launch.number)?;
        let lose = || {
            measured.measurement.lost(Loss::Dispatches, 1);
            None
        };
        // SAFETY: the caller's promise.
        let gate = unsafe { Event::user(queue) }.map(Arc::new);
        let (Some(gate), Some(enqueuing)) = (gate, lock_soon(&launch.queue.enqueuing)) else { return lose() };
        let id = locked(&self.turns).add(Ticket::new(measured.clone(), launch.clone(), gate.clone()));
        // SAFETY: the caller's promise.
        let Some(ready) = (unsafe { Event::of_native_kernel(queue, on_ready, id, wait_list) }) else {
            drop(enqueuing);
            return self.remove(id).and_then(|_| lose());
        };
        let wait_list = [gate.handle(), ready.handle()];
        Some(Bracket {
            brackets: self,
            id,
            queue,
            wait_list,
            _gate: gate,
            _ready: self.natives.keep(ready),
            enqueuing,
        })
    }

    /// Its events are released by the caller, with no lock held.
    fn remove(&self, id: usize) -> Option<Ticket> {
        locked(&self.turns).remove(id)
    }

    fn update(&self, change: impl FnOnce(&mut Turns)) {
        change(&mut locked(&self.turns));
        let next = || locked(&self.turns).admit();
        std::iter::from_fn(next).for_each(|gate| gate.complete());
    }

    pub fn collect(&self, process: &Process) {
        self.natives.release_finished();
        let launches = locked(&self.turns).worth_asking();
        for (id, launch) in launches {
            if let over @ (Progress::Ran(_) | Progress::Failed) = launch.progress()
                && let Some(ticket) = self.remove(id)
            {
                ticket.deliver(process, over);
            }
        }
        self.update(Turns::after_collection);
    }

    pub fn is_empty(&self) -> bool {
        locked(&self.turns).is_empty()
    }

    /// Opens every gate, and counts the kernels as lost.
    pub fn abandon_all(&self) {
        let tickets = locked(&self.turns).take_all();
        tickets.into_values().for_each(Ticket::abandon);
    }
}

impl Bracket<'_> {
    /// The kernel's, as a length and a list.
    pub fn wait_list(&self) -> (usize, usize) {
        (self.wait_list.len(), self.wait_list.as_ptr() as usize)
    }

    /// # Safety
    /// `kernel` is the launch's live event, or `None` if the driver refused the launch.
    pub unsafe fn close(self, kernel: Option<usize>) {
        let Some(kernel) = kernel else {
            drop(self.enqueuing);
            return drop(self.brackets.remove(self.id));
        };
        // SAFETY: the caller's promise. Should any of them fail, the next collection finds the kernel's end.
        unsafe {
            let ended =
                Event::of_native_kernel(self.queue, on_ended, self.id, (1, &raw const kernel as usize));
            ended.map(|ended| self.brackets.natives.keep(ended));
            drop(self.enqueuing);
            for (status, callback) in [(cl::RUNNING, on_running as Callback), (cl::COMPLETE, on_complete)] {
                cl::call(index::clSetEventCallback, &[kernel, status as usize, callback as usize, self.id]);
            }
        }
        self.brackets.update(|turns| turns.meet_condition(self.id));
    }
}

/// Keeps two threads' brackets apart in one queue. The wait is bounded, since the holder is calling the driver.
fn lock_soon(mutex: &Mutex<()>) -> Option<MutexGuard<'_, ()>> {
    let began = Instant::now();
    loop {
        match mutex.try_lock() {
            Ok(held) => return Some(held),
            Err(TryLockError::Poisoned(poisoned)) => return Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) if began.elapsed() > Duration::from_secs(2) => return None,
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_micros(20)),
        }
    }
}

fn with_brackets(work: impl FnOnce(&Brackets)) {
    guard(|| Process::existing().map(|process| work(&State::of(process).brackets)));
}

unsafe extern "C" fn on_ready(id: *const usize) {
    // SAFETY: the driver passes its copy of the argument.
    let id = unsafe { id.read_unaligned() };
    with_brackets(|brackets| brackets.update(|turns| turns.meet_condition(id)));
}

unsafe extern "C" fn on_ended(id: *const usize) {
    // SAFETY: as above.
    let id = unsafe { id.read_unaligned() };
    with_brackets(|brackets| brackets.update(|turns| turns.end(id)));
}

/// The driver may hold the event's lock, so these open no gate.
type Callback = extern "C" fn(usize, i32, usize);

extern "C" fn on_running(_event: usize, _status: i32, id: usize) {
    with_brackets(|brackets| locked(&brackets.turns).start(id));
}

extern "C" fn on_complete(_event: usize, _status: i32, id: usize) {
    with_brackets(|brackets| locked(&brackets.turns).end(id));
}
