//! One device, for as long as a session measures it.

use std::sync::{Arc, Mutex};

use kernscope_collector::{Process, locked};
use kernscope_cpu::{Counters, Periodic, raw_clock_ns};
use kernscope_measure::{Measurement, Refusal, Session, TickScale};

use super::binaries::Binaries;
use super::sampled::Sampled;
use super::{State, devices, profiler};

pub struct Measured {
    pub measurement: Arc<Measurement>,
    pub counters: Option<Counters>,
    /// On PoCL's CPU, for samples and code objects alike.
    pub sampled: Option<Sampled>,
    /// Elsewhere.
    pub binaries: Option<Binaries>,
    periodic: Mutex<Option<Periodic>>,
    scale: TickScale,
}

impl Measured {
    /// `None` if the device is not to be measured, or cannot be, which has then been reported.
    ///
    /// # Safety
    /// `device` is live.
    pub unsafe fn open(process: &'static Process, session: &Session, device: usize) -> Option<Arc<Self>> {
        // SAFETY: the caller's promise.
        unsafe {
            let measurement = session.on(&devices::describe(process, device))?;
            let opened = Self::carry_out(process, &measurement, device);
            opened.inspect_err(|refusal| measurement.refuse(refusal)).ok().map(Arc::new)
        }
    }

    /// # Safety
    /// As for [`Self::open`].
    unsafe fn carry_out(
        process: &'static Process,
        measurement: &Arc<Measurement>,
        device: usize,
    ) -> Result<Self, Refusal> {
        let plan = measurement.plan();
        // SAFETY: the caller's promise.
        let (workers, is_pocl_cpu) = unsafe {
            let workers = profiler::needs_workers(plan).then(|| State::of(process).workers.of(device));
            (workers.transpose()?.unwrap_or_default(), devices::is_pocl_cpu(device))
        };
        let counters = || Counters::open(&workers, &plan.counters);
        let sampled = || Sampled::open(if plan.pc_sampling { &workers } else { &[] });
        let periodic = || Periodic::start(process, &workers, measurement.clone());
        Ok(Self {
            measurement: measurement.clone(),
            scale: TickScale::new(process, raw_clock_ns),
            counters: (!plan.counters.is_empty()).then(counters).transpose()?,
            sampled: (plan.code_objects && is_pocl_cpu).then(sampled).transpose()?,
            binaries: (plan.code_objects && !is_pocl_cpu).then(Binaries::default),
            periodic: (!plan.periodic_counters.is_empty()).then(periodic).transpose()?.into(),
        })
    }

    /// From the raw clock.
    pub fn scale(&self, process: &Process) -> TickScale {
        self.scale.until_now(process, raw_clock_ns)
    }

    pub fn collect(&self, process: &Process) {
        if let Some(sampled) = &self.sampled {
            sampled.collect(&self.measurement, self.scale(process), process.tick());
        }
    }

    pub fn is_idle(&self) -> bool {
        self.sampled.as_ref().is_none_or(Sampled::is_idle)
    }

    pub fn forget_program(&self, process: &Process, program: usize) {
        if let Some(binaries) = &self.binaries {
            binaries.forget(&self.measurement, program, process.tick());
        }
    }

    pub fn close(&self) {
        let periodic = locked(&self.periodic).take();
        periodic.into_iter().for_each(Periodic::stop);
    }
}
