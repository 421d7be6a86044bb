//! Watches one process for reasons to keep a window. It runs on the process's tap, and never waits.

use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use kernscope_model::{Ending, KeepReason, Process};

use super::hang::HangWatch;
use super::{Alarm, FlightOptions, News, StepRule, StepWatch};
use crate::assembler::Assembler;
use crate::survivors;

#[derive(Clone, Copy)]
pub struct Beat {
    /// All that the ring held at this time is on disk.
    pub stored: Instant,
    /// For how long a hang has been suspected.
    pub stall: Duration,
}

pub struct Pulse(Mutex<Beat>);

impl Pulse {
    pub fn read(&self) -> Beat {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Lookout {
    news: Sender<News>,
    pulse: Arc<Pulse>,
    hang: Option<HangWatch>,
    steps: StepRule,
}

impl Lookout {
    pub(super) fn new(options: &FlightOptions, news: Sender<News>) -> Self {
        let pulse = Arc::new(Pulse(Beat { stored: Instant::now(), stall: Duration::ZERO }.into()));
        let _ = news.send(News::Process(Arc::downgrade(&pulse)));
        Self { news, pulse, hang: options.hang_after.map(HangWatch::new), steps: options.steps.clone() }
    }

    pub fn step_watch(&self) -> StepWatch {
        StepWatch::new(self.steps.clone())
    }

    /// After each commit of what was drained at `drained`.
    pub fn look(&mut self, assembler: &mut Assembler, process: &Process, drained: Instant) {
        let since = drained.saturating_duration_since(self.pulse.read().stored);
        if let Some(step) = assembler.steps.as_mut().and_then(StepWatch::take_slow) {
            self.raise(KeepReason::SlowStep, format!("in {}, {step}", process.label()));
        }
        let activity = assembler.activity(process.rank.is_some());
        let is_stopped = || survivors::is_stopped(process.pid);
        if let Some(stall) = self.hang.as_mut().and_then(|hang| hang.look(activity, since, is_stopped)) {
            let stall = humantime::format_duration(stall);
            let why =
                format!("{} finished no device work for {stall}, {}", process.label(), assembler.stuck_at());
            self.raise(KeepReason::Hang, why);
        }
        let stall = self.hang.as_ref().map_or(Duration::ZERO, HangWatch::suspected_for);
        *self.pulse.0.lock().unwrap_or_else(PoisonError::into_inner) = Beat { stored: drained, stall };
    }

    /// The program's own end, whose signal is known, is judged by [`super::Flight::finish`]. Helpers with no
    /// device work are often killed on purpose.
    pub fn ended(self, process: &Process, had_device_work: bool) {
        if had_device_work && process.ending == (Ending::Killed { signal: None }) {
            self.raise(KeepReason::Crash, format!("{} was killed or crashed", process.label()));
        }
    }

    fn raise(&self, reason: KeepReason, why: String) {
        let _ = self.news.send(News::Alarm(Alarm::now(reason, why)));
    }
}
