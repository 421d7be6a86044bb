//! Gives each GPU's counters to one dispatch at a time. Different GPUs do not wait for each other.
//!
//! Turns go to dispatches that are ready, not in the order of submission, so one that waits for another queue
//! holds nobody up. A thread of our own polls the signals: the runtime's handler thread runs HIP's host
//! callbacks, which may wait for a kernel, and signals that interrupt are few.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, TryLockError};
use std::time::{Duration, Instant};

use kernscope_collector::{guard, locked, starting_thread};
use kernscope_measure::{Loss, Refusal, RefusalKind};

use super::LONGEST_WAIT;
use super::counted::Ticket;

/// A kernel that keeps its turn this long may be waiting for one that has none.
const LONGEST_TURN: Duration = Duration::from_secs(5);
const NAPS: [Duration; 2] = [Duration::from_micros(10), Duration::from_millis(1)];

const CROWDED: &str = "a kernel kept the GPU for 5 s while another waited, so they ran together and have no \
    counters; pass --overlap for kernels that must overlap, or measure one at a time with --kernel";
const OCCUPIED: &str =
    "with --overlap, a kernel has no counters if another queue was using them at its launch";

struct Entry {
    ticket: Arc<Ticket>,
    admitted: Option<Instant>,
    is_crowded: bool,
    /// It has been counted as lost, and only needs its turn.
    is_lost: bool,
}

#[derive(Default)]
struct State {
    /// The device runs each queue's in order. None is empty.
    queues: Vec<VecDeque<Entry>>,
    is_closed: bool,
}

#[derive(Default)]
pub struct Turns {
    state: Mutex<State>,
    arrival: Condvar,
    /// Only ever tried.
    stepping: Mutex<()>,
    has_thread: AtomicBool,
}

impl State {
    fn fronts(&mut self, agent: u64) -> impl Iterator<Item = &mut Entry> {
        self.queues
            .iter_mut()
            .filter_map(VecDeque::front_mut)
            .filter(move |entry| entry.ticket.agent == agent)
    }

    fn take_done(&mut self) -> Vec<Entry> {
        let done = |entry: &mut Entry| entry.admitted.is_some() && entry.ticket.done.has_finished();
        let entries = self.queues.iter_mut().filter_map(|queue| queue.pop_front_if(done)).collect();
        self.queues.retain(|queue| !queue.is_empty());
        entries
    }

    fn admit(&mut self) {
        let mut ready: Vec<_> = (self.queues.iter().enumerate())
            .filter(|(_, queue)| queue[0].admitted.is_none() && queue[0].ticket.ready.has_finished())
            .map(|(place, queue)| (queue[0].ticket.number(), place, queue[0].ticket.agent))
            .collect();
        ready.sort_unstable();
        for (_, place, agent) in ready {
            let latest = self.fronts(agent).filter_map(|entry| entry.admitted).max();
            if latest.is_some_and(|admitted| admitted.elapsed() < LONGEST_TURN) {
                continue;
            }
            let entry = &mut self.queues[place][0];
            entry.admitted = Some(Instant::now());
            entry.ticket.counted.profile.output.clear();
            entry.ticket.gate.complete();
            if latest.is_some() {
                self.fronts(agent).for_each(|entry| entry.is_crowded |= entry.admitted.is_some());
            }
        }
    }
}

impl Turns {
    /// Starts the thread, unless it runs.
    pub fn serve(&'static self) -> Result<(), Refusal> {
        if self.has_thread.swap(true, Relaxed) {
            return Ok(());
        }
        let thread = std::thread::Builder::new().name("kernscope-turns".into());
        starting_thread(|| thread.spawn(|| self.run())).map(drop).map_err(|error| {
            self.has_thread.store(false, Relaxed);
            Refusal::new(RefusalKind::Failed, format!("no thread for counters: {error}"))
                .cure("raise the limit with `ulimit -u`")
        })
    }

    fn run(&self) {
        let mut nap = NAPS[0];
        let is_idle = |state: &mut State| state.queues.is_empty() && !state.is_closed;
        while self.arrival.wait_while(locked(&self.state), is_idle).map_or(true, |state| !state.is_closed) {
            nap = if guard(|| self.step()).flatten() == Some(true) {
                NAPS[0]
            } else {
                (nap * 5 / 4).min(NAPS[1])
            };
            std::thread::sleep(nap);
        }
    }

    /// False if the dispatch is to run unmeasured.
    pub fn enter(&self, ticket: Ticket) -> bool {
        let mut state = locked(&self.state);
        let measurement = &ticket.counted.measurement;
        let may_wait = measurement.terms().serialises;
        if !may_wait && state.fronts(ticket.agent).any(|entry| entry.ticket.queue != ticket.queue) {
            drop(state);
            measurement.note(false, OCCUPIED);
            return false;
        }
        if state.is_closed {
            return false;
        }
        let place = state.queues.iter().position(|queue| queue[0].ticket.queue == ticket.queue);
        let entry = Entry { ticket: ticket.into(), admitted: None, is_crowded: false, is_lost: false };
        match place {
            Some(place) => state.queues[place].push_back(entry),
            None => state.queues.push([entry].into()),
        }
        self.arrival.notify_one();
        true
    }

    /// Decodes what is done, passes the turns on, and delivers. Gives whether anything was done, or `None` if
    /// another thread is at it.
    fn step(&self) -> Option<bool> {
        let stepping = self.stepping.try_lock();
        if matches!(stepping, Err(TryLockError::WouldBlock)) {
            return None;
        }
        let done = locked(&self.state).take_done();
        let values: Vec<_> = done.iter().map(|entry| entry.ticket.counted.profile.values()).collect();
        locked(&self.state).admit();
        for (entry, values) in done.iter().zip(values).filter(|(entry, _)| !entry.is_lost) {
            let measurement = &entry.ticket.counted.measurement;
            match values {
                Ok(values) if !entry.is_crowded => entry.ticket.deliver(&values),
                failed => {
                    measurement.lost(Loss::Dispatches, 1);
                    measurement.note(true, &failed.err().map_or(CROWDED.into(), |why| why.to_string()));
                }
            }
        }
        Some(!done.is_empty())
    }

    /// Steps until no other thread is in the way, and then until `is_over`, each for a bounded time.
    fn step_until(&self, is_over: impl Fn() -> bool) {
        let began = Instant::now();
        while !(self.step().is_some() && is_over()) && began.elapsed() < LONGEST_WAIT {
            std::thread::sleep(NAPS[0]);
        }
    }

    /// Delivers all that is done. The thread may have taken some of it, and not yet handed it over.
    pub fn catch_up(&self) {
        self.step_until(|| true);
    }

    /// Whatever is unfinished after `patience` is counted as lost, and still gets its turn.
    pub fn settle(&self, patience: Duration) {
        let began = Instant::now();
        let is_settled =
            || locked(&self.state).queues.iter().all(|queue| queue.back().is_none_or(|last| last.is_lost));
        self.step_until(|| is_settled() || began.elapsed() >= patience);
        self.catch_up();
        let unfinished: Vec<_> = (locked(&self.state).queues.iter_mut().flatten())
            .filter_map(|entry| (!std::mem::replace(&mut entry.is_lost, true)).then(|| entry.ticket.clone()))
            .collect();
        unfinished.iter().for_each(|ticket| ticket.counted.measurement.lost(Loss::Dispatches, 1));
    }

    /// Its packets will never run.
    pub fn forget_queue(&self, address: u64) {
        if self.has_thread.load(Relaxed) {
            self.catch_up();
            let gone =
                locked(&self.state).queues.extract_if(.., |queue| queue[0].ticket.queue == address).next();
            for entry in gone.into_iter().flatten().filter(|entry| !entry.is_lost) {
                entry.ticket.counted.measurement.lost(Loss::Dispatches, 1);
            }
        }
    }

    /// Opens every gate, and ends the thread.
    pub fn close(&self) {
        let queues = {
            let mut state = locked(&self.state);
            state.is_closed = true;
            std::mem::take(&mut state.queues)
        };
        self.arrival.notify_one();
        queues.iter().flatten().for_each(|entry| entry.ticket.gate.complete());
        // The device may still write to their signals and buffers.
        std::mem::forget(queues);
        self.catch_up();
    }
}
