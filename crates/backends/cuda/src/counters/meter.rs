//! One device's range profiler, and the launches whose values it holds.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use kernscope_collector::locked;
use kernscope_measure::{Measurement, Refusal, RefusalKind};

use super::gate::{Contents, Gate, Share};
use super::idle::{Idleness, PATIENCE};
use super::outbox::{Outbox, Selected};
use super::range_profiler::RangeProfiler;
use super::schedule::Schedule;
use crate::cupti::Cupti;
use crate::driver;
use crate::driver::types::Handle;
use crate::profiling::devices;
use crate::sampling::exit::{self, Milestone};

/// Results leave this soon, so that a killed program loses few.
const LONGEST_HOLD: Duration = Duration::from_millis(500);
pub const DEVICE_BUSY: &str = "made while earlier work kept the GPU busy for over 10 s: a kernel is measured alone. \
                               For kernels that must overlap, use --sample-counters";

pub struct Meter {
    pub ordinal: u16,
    pub gate: Gate<Option<Box<Bench>>>,
    pub outbox: Outbox,
    cupti: Cupti,
    /// Outside the gate, so that they can be counted as lost while a kernel hangs in it.
    batch: Mutex<Batch>,
}

#[derive(Default)]
struct Batch {
    launches: Vec<Selected>,
    began: Option<Instant>,
    latest: Option<Instant>,
}

/// What the gate's owner works with.
#[derive(Default)]
pub struct Bench {
    open: Option<Open>,
    pub idleness: Idleness,
}

struct Open {
    profiler: RangeProfiler,
    measurement: Arc<Measurement>,
}

impl Contents for Option<Box<Bench>> {
    fn is_armed(&self) -> bool {
        self.as_ref().and_then(|bench| bench.open.as_ref()).is_some_and(|open| open.profiler.is_armed())
    }
}

impl Bench {
    /// The one that the profiler is open on.
    pub fn context(&self) -> Option<Handle> {
        self.open.as_ref().map(|open| open.profiler.context)
    }
}

/// Replay saves all memory in use. What the device has no room for goes to the host, and 70 GB take
/// over 30 s for each kernel.
fn has_room_to_replay() -> bool {
    driver::get().memory().is_ok_and(|(used, free)| used <= free)
}

impl Meter {
    pub fn new(cupti: &Cupti, ordinal: u16) -> Self {
        Self {
            ordinal,
            gate: Gate::default(),
            outbox: Outbox::default(),
            cupti: *cupti,
            batch: Mutex::default(),
        }
    }

    /// While this lasts, nothing is measured.
    pub fn share(&self) -> Share<'_, Option<Box<Bench>>> {
        self.gate.share(|bench| self.disarm(bench.get_or_insert_default()))
    }

    /// Readies the profiler for a launch that comes next. If it gives false, the launch has been counted
    /// as lost, and the profiler is disarmed.
    ///
    /// # Safety
    /// The context is current, and no stream is capturing.
    pub unsafe fn expect(&self, bench: &mut Bench, context: Handle, launch: Selected) -> bool {
        // SAFETY: the caller's promise.
        match unsafe { self.arm(bench, context, &launch.measurement) } {
            Ok(true) => {
                let mut batch = locked(&self.batch);
                batch.began.get_or_insert_with(Instant::now);
                batch.latest = Some(Instant::now());
                batch.launches.push(launch);
                return true;
            }
            Ok(false) => self.outbox.lose(&launch.measurement, 1, DEVICE_BUSY),
            Err(refusal) => {
                self.close(bench);
                self.outbox.lose(&launch.measurement, 1, "from the one at which the profiler failed");
                self.outbox.refuse(&launch.measurement, refusal);
            }
        }
        false
    }

    /// The launch that was expected has returned. One that failed made no range.
    pub fn launched(&self, bench: &mut Bench, succeeded: bool) {
        let failed = if succeeded { None } else { locked(&self.batch).launches.pop() };
        if let Some(launch) = failed {
            self.outbox.lose(&launch.measurement, 1, "that CUDA refused");
        }
        // That is free with replay, and lets copies be traced again.
        if bench.open.as_ref().is_some_and(|open| open.profiler.schedule.replays()) {
            self.disarm(bench);
        }
    }

    unsafe fn arm(
        &self,
        bench: &mut Bench,
        context: Handle,
        measurement: &Arc<Measurement>,
    ) -> Result<bool, Refusal> {
        let is_armed = bench
            .open
            .as_ref()
            .is_some_and(|open| open.profiler.is_armed() && open.profiler.context == context);
        // SAFETY: the caller's promise.
        if !is_armed && !unsafe { bench.idleness.wait(context) } {
            self.disarm(bench);
            return Ok(false);
        }
        let should_replay = || measurement.terms().passes > 1 && has_room_to_replay();
        let suits = |open: &Open| {
            open.profiler.context == context
                && Arc::ptr_eq(&open.measurement, measurement)
                && open.profiler.schedule.replays() == should_replay()
        };
        match &bench.open {
            Some(open) if !suits(open) => self.close(bench),
            Some(open) if locked(&self.batch).launches.len() >= open.profiler.capacity || self.is_due() => {
                self.settle(bench)
            }
            _ => {}
        }
        let open = match &mut bench.open {
            Some(open) => open,
            closed => {
                let schedule = self.schedule(measurement, should_replay())?;
                // SAFETY: the caller's promise. It is closed as the context is destroyed.
                let profiler = unsafe { RangeProfiler::open(&self.cupti, context, schedule) }?;
                closed.insert(Open { profiler, measurement: Arc::clone(measurement) })
            }
        };
        open.profiler.arm(true)?;
        exit::precede_handlers(Milestone::Started);
        Ok(true)
    }

    fn schedule(&self, measurement: &Arc<Measurement>, replay: bool) -> Result<Schedule, Refusal> {
        let chip = devices::chip_of(&self.cupti, devices::device(&self.cupti, self.ordinal)?)?;
        let counters = &measurement.plan().counters;
        if replay || measurement.terms().passes <= 1 {
            return Schedule::whole(&self.cupti, &chip, counters);
        }
        let schedule = Schedule::one_pass(&self.cupti, &chip, counters)?;
        let text = format!(
            "kernels launched with over half of the GPU's memory in use were not replayed, since there was no room \
             to save it. They have the counters that fit one pass, the first named first, and lack {} of {}; name \
             those in another run, or free memory",
            schedule.left_out(),
            counters.len()
        );
        self.outbox.note(measurement, text);
        Ok(schedule)
    }

    pub fn disarm(&self, bench: &mut Bench) {
        if let Some(open) = &mut bench.open
            // SAFETY: an open profiler's context lives.
            && let Err(refusal) = unsafe { driver::get().in_context(open.profiler.context, || open.profiler.arm(false)) }
        {
            self.fail(bench, &refusal);
        }
    }

    pub fn is_due(&self) -> bool {
        locked(&self.batch).began.is_some_and(|began| began.elapsed() > LONGEST_HOLD)
    }

    /// Moves all results to the outbox, and leaves the profiler disarmed.
    pub fn settle(&self, bench: &mut Bench) {
        let Some(open) = &mut bench.open else { return };
        if locked(&self.batch).began.is_none() && !open.profiler.is_armed() {
            return;
        }
        // SAFETY: an open profiler's context lives.
        let ranges = match unsafe {
            driver::get().in_context(open.profiler.context, || open.profiler.take_ranges())
        } {
            Ok(ranges) => ranges,
            Err(refusal) => return self.fail(bench, &refusal),
        };
        exit::precede_handlers(Milestone::Evaluated);
        // Ranges have no names, so with one too many or too few, none can be trusted.
        let launched = locked(&self.batch).launches.len();
        if ranges.len() != launched {
            let reason = format!("CUPTI measured {} kernels of {launched}", ranges.len());
            return self.fail(bench, &Refusal::new(RefusalKind::Failed, reason));
        }
        let batch = std::mem::take(&mut *locked(&self.batch));
        for (launch, (duration_ns, values)) in batch.launches.into_iter().zip(ranges) {
            self.outbox.values(launch, duration_ns, values);
        }
    }

    /// CUPTI's errors stick, so the next launch opens a new profiler.
    fn fail(&self, bench: &mut Bench, refusal: &Refusal) {
        self.abandon(&format!("whose values could not be read: {refusal}"));
        Self::free(bench);
    }

    /// Counts the launches that have no values yet as lost.
    pub fn abandon(&self, which: &str) {
        let batch = std::mem::take(&mut *locked(&self.batch));
        if let Some(first) = batch.launches.first() {
            self.outbox.lose(&first.measurement, batch.launches.len(), which);
        }
    }

    pub fn close(&self, bench: &mut Bench) {
        self.settle(bench);
        Self::free(bench);
    }

    fn free(bench: &mut Bench) {
        if let Some(open) = bench.open.take() {
            // SAFETY: an open profiler's context lives.
            unsafe { driver::get().in_context(open.profiler.context, || drop(open)) }
        }
    }

    /// Names the kernel that is being measured, for a program that may never get further.
    pub fn warn_of_stall(&self) {
        let mut batch = locked(&self.batch);
        let is_stalled = batch.latest.take_if(|latest| latest.elapsed() > PATIENCE).is_some();
        let stalled = batch.launches.last().filter(|_| is_stalled);
        let stalled = stalled.map(|launch| (Arc::clone(&launch.measurement), launch.kernel.clone()));
        drop(batch);
        if let Some((measurement, kernel)) = stalled.filter(|_| self.gate.is_owned()) {
            let text = format!(
                "{} was measured for over 10 s, and nothing else runs meanwhile. If it waits for another kernel or \
                 for the host, leave them out with --skip-kernel, or use --sample-counters",
                String::from_utf8_lossy(&kernel)
            );
            measurement.note(false, &text);
        }
    }
}
