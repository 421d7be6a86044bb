//! One CUDA context, and the instruments that a session has put on it.

use std::ffi::c_void;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, TryLockError};
use std::time::Duration;

use kernscope_collector::TickSource;
use kernscope_measure::{Loss, Measurement, Refusal, RefusalKind};

use super::findings::Findings;
use super::gate::Closed;
use super::pc::PcSampler;
use super::periodic::Periodic;
use super::sass::InstructionCounter;
use super::{Run, exit, idle, patched_graphs};
use crate::Cuda;
use crate::waiting::wait_until;

/// The longest that the program waits for its own kernels on our account.
pub const PATIENCE: Duration = Duration::from_secs(10);
const SAMPLES_PERIOD_NS: u64 = 500_000_000;
/// Reading counts stops the program's launches, so it comes at most this often and takes a tenth of the time at most.
const COUNTS_PERIOD_NS: u64 = 1_000_000_000;
const COUNTS_PERIOD_IN_READS: u64 = 10;
/// A program that has launched nothing for so long has its counts read by the helper thread.
const QUIET_NS: u64 = 300_000_000;
const RETRY_PERIOD_NS: u64 = 500_000_000;

#[derive(Default)]
struct Instruments {
    pc: Option<PcSampler>,
    sass: Option<InstructionCounter>,
    periodic: Option<Periodic>,
    samples_due_ns: u64,
    /// The context may then be gone.
    is_closed: bool,
}

pub struct Context {
    pub handle: usize,
    pub run: Arc<Run>,
    pub measurement: Arc<Measurement>,
    /// Launches are being sampled or counted.
    is_on: AtomicBool,
    /// It measures no more. What is left to undo waits until the context is idle.
    is_retired: AtomicBool,
    /// When the latest launch was whose counts are unread; zero if there is none.
    unread_ns: AtomicU64,
    /// A graph, by contrast, may have nothing to count.
    has_unread_kernel: AtomicBool,
    counts_due_ns: AtomicU64,
    retry_due_ns: AtomicU64,
    /// Only ever waited for with a time limit.
    instruments: Mutex<Instruments>,
}

fn now_ns() -> u64 {
    TickSource::System.now()
}

impl Context {
    pub fn new(handle: usize, run: Arc<Run>, measurement: Arc<Measurement>) -> Self {
        Self {
            handle,
            run,
            measurement,
            is_on: AtomicBool::new(false),
            is_retired: AtomicBool::new(false),
            unread_ns: AtomicU64::new(0),
            has_unread_kernel: AtomicBool::new(false),
            counts_due_ns: AtomicU64::new(now_ns() + COUNTS_PERIOD_NS),
            retry_due_ns: AtomicU64::new(0),
            instruments: Mutex::default(),
        }
    }

    pub fn is_on(&self) -> bool {
        self.is_on.load(SeqCst)
    }

    pub fn is_retired(&self) -> bool {
        self.is_retired.load(SeqCst)
    }

    pub fn retire(&self) {
        self.is_retired.store(true, SeqCst);
    }

    /// Each try to take a retired context's instruments off holds launches up for a moment.
    pub fn is_time_to_retry(&self) -> bool {
        let later = |due_ns| (now_ns() >= due_ns).then(|| now_ns() + RETRY_PERIOD_NS);
        self.retry_due_ns.fetch_update(SeqCst, SeqCst, later).is_ok()
    }

    pub fn follows_launches(&self) -> bool {
        self.measurement.plan().pc_sampling || self.measurement.plan().instructions
    }

    /// Whether instruments are switched off for unselected launches. If not, results are filtered by name.
    pub fn switches(&self) -> bool {
        let plan = self.measurement.plan();
        plan.per_launch || plan.instructions && !plan.overlap && !patched_graphs::any_in(self.handle)
    }

    pub fn deliver(&self, findings: Findings) {
        if findings.has_failed() {
            self.retire();
        }
        findings.deliver(&self.measurement);
    }

    /// False if another thread kept the instruments for all of `limit`.
    fn with_instruments(
        &self,
        limit: Duration,
        findings: &mut Findings,
        work: impl FnOnce(&mut Instruments, &mut Findings) -> Result<(), Refusal>,
    ) -> bool {
        let mut held = None;
        wait_until(limit, || {
            held = match self.instruments.try_lock() {
                Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
                taken => taken.ok(),
            };
            held.is_some()
        });
        let Some(mut instruments) = held else { return false };
        if !instruments.is_closed {
            let outcome = idle::in_context(self.handle, || work(&mut instruments, findings));
            findings.check(outcome);
        }
        true
    }

    fn await_idle(&self, closed: &Closed, findings: &mut Findings) -> bool {
        let is_idle = idle::await_idle(closed, self.handle, PATIENCE);
        if !is_idle {
            let reason = format!("the GPU's work ran for over {} s, so measuring ended", PATIENCE.as_secs());
            let cure = "choose no launches, or only by name and with --overlap, and measure from the program's start";
            findings.check::<()>(Err(Refusal::new(RefusalKind::Busy, reason).cure(cure)));
        }
        is_idle
    }

    pub fn open(&self, cuda: &'static Cuda, closed: &Closed, findings: &mut Findings) {
        let (plan, context) = (self.measurement.plan(), self.handle as *mut c_void);
        if self.follows_launches() && !self.await_idle(closed, findings) {
            return;
        }
        self.with_instruments(PATIENCE, findings, |instruments, _| {
            if plan.instructions {
                instruments.sass = Some(InstructionCounter::open(cuda, context, self.measurement.device())?);
            }
            if plan.pc_sampling {
                instruments.pc = Some(PcSampler::open(&cuda.cupti, context)?);
            }
            if !plan.periodic_counters.is_empty() {
                instruments.periodic = Some(Periodic::start(cuda, &self.measurement)?);
                exit::precede_handlers(exit::Milestone::Started);
            }
            // Counting waits for a launch, so that a context that is made and dropped does not use up its one chance.
            if plan.pc_sampling && !plan.instructions && !plan.per_launch {
                self.start(instruments)
            } else {
                Ok(())
            }
        });
    }

    fn start(&self, instruments: &mut Instruments) -> Result<(), Refusal> {
        instruments.sass.as_mut().map(InstructionCounter::start).transpose()?;
        self.is_on.store(true, SeqCst);
        instruments.pc.as_mut().map(PcSampler::start).transpose().map(drop)
    }

    fn stop(&self, instruments: &mut Instruments, findings: &mut Findings) -> Result<(), Refusal> {
        if self.is_on.swap(false, SeqCst) {
            let sampled = instruments.pc.as_mut().map(|pc| pc.stop(findings)).transpose();
            let counted = self.read_counts(instruments, findings);
            instruments.sass.as_mut().map(InstructionCounter::stop).transpose()?;
            sampled.and(counted)?;
        }
        Ok(())
    }

    fn read_counts(&self, instruments: &mut Instruments, findings: &mut Findings) -> Result<(), Refusal> {
        let has_kernel = self.has_unread_kernel.swap(false, SeqCst);
        if let Some(sass) = instruments.sass.as_mut().filter(|_| self.unread_ns.swap(0, SeqCst) != 0)
            && !sass.read(findings)?
            && has_kernel
        {
            findings.lose(Loss::InstructionCounts, 1);
            findings.note("CUPTI gave no instruction counts for some launches");
        }
        Ok(())
    }

    pub fn switch(&self, on: bool, closed: &Closed, findings: &mut Findings) {
        if on != self.is_on() && !self.is_retired() && self.await_idle(closed, findings) {
            self.with_instruments(PATIENCE, findings, |instruments, findings| match on {
                true => self.start(instruments),
                false => self.stop(instruments, findings),
            });
        }
    }

    /// A launch is being counted.
    pub fn expect_counts(&self, is_graph: bool) {
        self.has_unread_kernel.fetch_or(!is_graph, SeqCst);
        self.unread_ns.store(now_ns(), SeqCst);
    }

    pub fn counts_are_due(&self) -> bool {
        self.unread_ns.load(SeqCst) != 0
            && (self.measurement.plan().counts_each_launch || now_ns() >= self.counts_due_ns.load(SeqCst))
    }

    pub fn is_quiet(&self) -> bool {
        now_ns() >= self.unread_ns.load(SeqCst) + QUIET_NS
    }

    /// Takes all results so far, if the context is idle within `limit`.
    pub fn settle(&self, limit: Duration, closed: &Closed, findings: &mut Findings) -> bool {
        let began = now_ns();
        let is_settled = !self.is_on()
            || idle::await_idle(closed, self.handle, limit)
                && self.with_instruments(limit, findings, |instruments, findings| {
                    self.read_counts(instruments, findings)?;
                    instruments.pc.as_mut().map_or(Ok(()), |pc| pc.stop(findings).and_then(|()| pc.start()))
                });
        let rest_ns = ((now_ns() - began) * COUNTS_PERIOD_IN_READS).max(COUNTS_PERIOD_NS);
        self.counts_due_ns.store(now_ns() + rest_ns, SeqCst);
        is_settled
    }

    /// Takes the samples that are there, if that is due or `is_urgent`. It does not wait for the GPU.
    pub fn read_samples(&self, cuda: &Cuda, is_urgent: bool, findings: &mut Findings) {
        let limit = if is_urgent { Duration::from_secs(1) } else { Duration::ZERO };
        self.with_instruments(limit, findings, |instruments, findings| {
            if let Some(mut periodic) = instruments.periodic.take_if(|it| is_urgent || it.is_due()) {
                if !periodic.read(findings)? {
                    periodic = periodic.restart(cuda, &self.measurement, findings)?;
                }
                instruments.periodic = Some(periodic);
                if !findings.readings.is_empty() {
                    exit::precede_handlers(exit::Milestone::Evaluated);
                }
            }
            if self.is_on() && (is_urgent || now_ns() >= instruments.samples_due_ns) {
                instruments.samples_due_ns = now_ns() + SAMPLES_PERIOD_NS;
                instruments.pc.as_mut().map(|pc| pc.read(findings)).transpose()?;
            }
            Ok(())
        });
    }

    pub fn finish_periodic(&self, findings: &mut Findings) {
        self.with_instruments(Duration::from_secs(1), findings, |instruments, findings| {
            instruments.periodic.take().map_or(Ok(()), |periodic| periodic.finish(findings))
        });
    }

    /// Says what is missing because the context was not idle at the end.
    pub fn give_up(&self, findings: &mut Findings) {
        if self.unread_ns.swap(0, SeqCst) != 0 {
            findings.lose(Loss::InstructionCounts, 1);
            findings.note("the latest instruction counts are missing: the GPU was busy or capturing a graph");
        }
        if self.is_on() && self.measurement.plan().pc_sampling {
            findings.note("the last PC samples are missing: the GPU was busy or capturing a graph");
        }
    }

    /// Takes all results, and the instruments off. The context must be idle.
    pub fn close(&self, findings: &mut Findings) -> bool {
        self.with_instruments(Duration::from_secs(1), findings, |instruments, findings| {
            instruments.is_closed = true;
            let stopped = self.stop(instruments, findings);
            let pc = instruments.pc.take().map_or(Ok(()), |pc| pc.close(findings));
            stopped.and(pc).and(instruments.sass.take().map_or(Ok(()), |mut sass| sass.disable()))
        })
    }
}
