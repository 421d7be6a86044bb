//! Events on their way to the plugin, in bounded memory.
//!
//! A writer thread lives while there is something to write. There is never more than one, so the
//! plugin's calls do not overlap, though no lock is held across them. The program waits for a plugin
//! that is slow, but not for one that has stopped.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use kernscope_subscribers::fork;
use kernscope_tracer_calls::complain;

use crate::event::Event;
use crate::{Tool, threads, timers};

/// A plugin whose call takes longer has stopped.
const PATIENCE: Duration = Duration::from_secs(10);
/// Some plugins write their whole file when they are finalized.
const PATIENCE_AT_FINALIZE: Duration = Duration::from_secs(300);

pub struct Outbox {
    tool: &'static Tool,
    generation: u32,
    state: Mutex<State>,
    changed: Condvar,
    /// Counts the plugin's calls that have returned.
    progress: AtomicU64,
}

#[derive(Default)]
struct State {
    events: Vec<Event>,
    bytes: usize,
    /// The events are to be written, however few.
    due: bool,
    has_writer: bool,
    stage: Stage,
    closing: bool,
    /// The progress at which the plugin was found to have stopped.
    stalled_at: Option<u64>,
    /// How many events the writer has taken and not finished with.
    in_hand: usize,
    lost: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Unused,
    Open,
    Finalizing,
    Over,
}

type Locked<'a> = MutexGuard<'a, State>;

impl Outbox {
    /// This process's. A forked child starts with an empty one, and with timers of its own.
    pub fn of(tool: &'static Tool) -> &'static Self {
        static CURRENT: AtomicPtr<Outbox> = AtomicPtr::new(null_mut());
        let (seen, generation) = (CURRENT.load(Acquire), fork::generation());
        // SAFETY: an outbox is never freed.
        if let Some(outbox) = unsafe { seen.as_ref() }.filter(|outbox| outbox.generation == generation) {
            return outbox;
        }
        let (state, changed, progress) = Default::default();
        let fresh = Box::into_raw(Box::new(Self { tool, generation, state, changed, progress }));
        if CURRENT.compare_exchange(seen, fresh, AcqRel, Acquire).is_ok() {
            timers::start(tool);
        }
        Self::of(tool)
    }

    pub fn push(&'static self, event: Event) {
        let capacity = self.tool.settings.buffer_size;
        let mut state = self.wait_while(self.lock(), |state| state.has_writer && state.bytes >= capacity);
        if state.closing || state.stage == Stage::Over {
            return;
        }
        if state.bytes >= capacity {
            state.lost += event.count();
            return;
        }
        state.bytes += event.bytes();
        state.events.push(event);
        if state.bytes >= capacity {
            self.wake_writer(state);
        }
    }

    /// Has the waiting events written soon.
    pub fn send(&'static self) {
        let state = self.lock();
        if !state.events.is_empty() {
            self.wake_writer(state);
        }
    }

    /// Has the waiting events written now.
    pub fn flush(&'static self) {
        self.send();
        drop(self.wait_while(self.lock(), |state| state.has_writer));
    }

    /// Writes the last events, finalizes the plugin, and says what was lost.
    pub fn close(&'static self) {
        let mut state = self.lock();
        state.closing = true;
        if state.stage == Stage::Unused && state.events.is_empty() && !state.has_writer {
            return;
        }
        self.wake_writer(state);
        let state = self.wait_while(self.lock(), |state| state.has_writer);
        let lost = state.lost + state.in_hand + state.events.iter().map(Event::count).sum::<usize>();
        if lost > 0 || state.has_writer {
            let plugin = self.tool.plugin.path.display();
            complain(format_args!(
                "the trace is incomplete: the plugin {plugin} failed or stopped answering, and may lack \
                 {lost} events or more. Check the plugin, and the place that it writes to"
            ));
        }
    }

    fn lock(&self) -> Locked<'_> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives up once the plugin has stopped, and waits no more until it moves again.
    fn wait_while<'a>(&self, mut state: Locked<'a>, busy: impl Fn(&State) -> bool) -> Locked<'a> {
        // The plugin cannot wait for itself.
        while busy(&state) && !threads::is_untraced() {
            let progress = self.progress.load(Relaxed);
            if state.stalled_at == Some(progress) {
                break;
            }
            let stage = state.stage;
            let patience = if stage == Stage::Finalizing { PATIENCE_AT_FINALIZE } else { PATIENCE };
            let (woken, wait) =
                self.changed.wait_timeout(state, patience).unwrap_or_else(PoisonError::into_inner);
            state = woken;
            if wait.timed_out() && state.stage == stage {
                state.stalled_at = Some(progress);
            }
        }
        state
    }

    fn wake_writer(&'static self, mut state: Locked) {
        state.due = true;
        if !std::mem::replace(&mut state.has_writer, true) {
            drop(state);
            if !threads::spawn(|| self.write()) {
                self.write();
            }
        }
    }

    fn write(&self) {
        let mut state = self.lock();
        while std::mem::take(&mut state.due) && state.stage != Stage::Over {
            let (events, stage, closing) = (std::mem::take(&mut state.events), state.stage, state.closing);
            (state.bytes, state.in_hand) = (0, events.iter().map(Event::count).sum());
            drop(state);
            self.changed.notify_all();
            let refused = threads::untraced(|| self.write_batch(events, stage));
            state = self.lock();
            (state.in_hand, state.lost) = (0, state.lost + refused.unwrap_or(0));
            state.stage = if refused.is_some() { Stage::Open } else { Stage::Over };
            if closing && refused.is_some() {
                state.stage = Stage::Finalizing;
                drop(state);
                threads::untraced(|| self.tool.plugin.finalize());
                state = self.lock();
                state.stage = Stage::Over;
            }
        }
        if state.stage == Stage::Over {
            state.events.clear();
        }
        state.has_writer = false;
        self.changed.notify_all();
    }

    /// Gives how many events the plugin refused, or `None` if it would not start.
    fn write_batch(&self, events: Vec<Event>, stage: Stage) -> Option<usize> {
        let plugin = &self.tool.plugin;
        if stage == Stage::Unused {
            if !plugin.initialize() {
                complain(format_args!(
                    "roctracer_plugin_initialize of {} failed, so process {} is not traced. The plugin must \
                     accept version 4.1, and a second call in a forked child",
                    plugin.path.display(),
                    std::process::id()
                ));
                return None;
            }
            plugin.write(&Event::line(c"begin_ts_file.txt", self.tool.started_ns.to_string()));
        }
        let mut refused = 0;
        for event in events {
            refused += if plugin.write(&event) { 0 } else { event.count() };
            self.progress.fetch_add(1, Relaxed);
        }
        plugin.flush();
        self.progress.fetch_add(1, Relaxed);
        Some(refused)
    }
}
