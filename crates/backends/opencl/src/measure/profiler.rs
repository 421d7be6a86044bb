//! What each OpenCL device can measure.

use std::sync::Arc;

use kernscope_collector::{Process, runtime};
use kernscope_cpu::{Counters, Periodic, Sampler, WorkerTotals, events, this_thread, waiting};
use kernscope_measure::{
    CounterInfo, Device, Plan, Profiler, Refusal, RefusalKind, Session, Terms, Totals, Usage,
};

use super::{LONGEST_WAIT, State, devices};
use crate::queues::Queues;

pub static PROFILER: OpenCl = OpenCl;

pub struct OpenCl;

fn process() -> Result<&'static Process, Refusal> {
    Process::serving().ok_or_else(|| Refusal::new(RefusalKind::Failed, "OpenCL's layer is not active"))
}

fn handle(device: &Device) -> Result<usize, Refusal> {
    let unknown =
        || Refusal::new(RefusalKind::UnknownDevice, format!("OpenCL has no device {}", device.name));
    Queues::of(process()?).device_at(device.key).ok_or_else(unknown)
}

fn require_cpu(device: &Device, what: &str) -> Result<(), Refusal> {
    if device.architecture == devices::CPU {
        return Ok(());
    }
    let reason = format!("OpenCL has no interface to {what}, and {} is not a CPU device", device.name);
    Err(Refusal::unsupported(reason).cure("run the kernels through CUDA or HIP, or on a CPU with PoCL"))
}

impl Profiler for OpenCl {
    fn runtime(&self) -> u16 {
        runtime::OPENCL
    }

    fn devices(&self) -> Result<Vec<Device>, Refusal> {
        let process = process()?;
        // SAFETY: a platform's devices are always live.
        Ok(devices::all().into_iter().map(|device| unsafe { devices::describe(process, device) }).collect())
    }

    fn pci_address(&self, device: &Device) -> Option<String> {
        // SAFETY: the device has been described.
        unsafe { crate::queues::pci_address(handle(device).ok()?) }
    }

    fn catalogue(&self, device: &Device, _: Usage) -> Result<Vec<CounterInfo>, Refusal> {
        require_cpu(device, "counters")?;
        events::catalogue()
    }

    fn counter(&self, device: &Device, _: Usage, name: &str) -> Result<Option<CounterInfo>, Refusal> {
        require_cpu(device, "counters")?;
        Ok(events::find(name))
    }

    fn check(&self, device: &Device, plan: &Plan) -> Result<Terms, Refusal> {
        let handle = handle(device)?;
        if plan.instructions {
            let reason = "OpenCL cannot count how often each instruction runs";
            return Err(
                Refusal::unsupported(reason).cure("on a CPU, --pc-sampling finds the hottest instructions")
            );
        }
        let counted = [&plan.counters, &plan.periodic_counters];
        for names in counted.into_iter().filter(|names| !names.is_empty()) {
            require_cpu(device, "counters")?;
            Counters::open(&[this_thread()], names)?;
        }
        if plan.pc_sampling {
            require_cpu(device, "PC samples")?;
            // SAFETY: the device has just been described.
            if !unsafe { devices::is_pocl_cpu(handle) } {
                let reason = format!("the driver of {} does not show where a kernel's code is", device.name);
                return Err(Refusal::unsupported(reason).cure("sample under PoCL"));
            }
            Sampler::open(&[this_thread()])?;
        }
        // SAFETY: as above.
        if needs_workers(plan) && !unsafe { devices::runs_native_kernels(handle) } {
            let reason =
                format!("{} runs no native kernels, through which its threads are found", device.name);
            return Err(Refusal::unsupported(reason).cure("measure under PoCL"));
        }
        if !plan.periodic_counters.is_empty() && plan.interval < Periodic::SHORTEST_INTERVAL {
            let reason = format!("a CPU's counters cannot be read every {:?}", plan.interval);
            return Err(Refusal::new(RefusalKind::Invalid, reason).cure("give an interval of 100us or more"));
        }
        let mut terms = terms(plan);
        // SAFETY: as above.
        if plan.pc_sampling && unsafe { devices::drops_source_lines(handle) } {
            terms
                .caveats
                .push("PoCL 3 drops its kernels' source lines, even with -g; PoCL 7 keeps them.".into());
        }
        Ok(terms)
    }

    fn start(&self, session: Arc<Session>) -> Result<(), Refusal> {
        let process = process()?;
        State::of(process).start(process, session);
        Ok(())
    }

    fn stop(&self) {
        if let Ok(process) = process() {
            State::of(process).stop(process, LONGEST_WAIT);
        }
    }

    fn totals(&self, device: &Device, counters: &[String]) -> Result<Box<dyn Totals>, Refusal> {
        require_cpu(device, "counters")?;
        // SAFETY: the device has been described.
        let workers = unsafe { State::of(process()?).workers.of(handle(device)?) }?;
        Ok(Box::new(WorkerTotals::open(&workers, counters)?))
    }
}

pub fn needs_workers(plan: &Plan) -> bool {
    plan.pc_sampling || !plan.counters.is_empty() || !plan.periodic_counters.is_empty()
}

fn terms(plan: &Plan) -> Terms {
    let counts = !plan.counters.is_empty();
    let caveat = if plan.overlap {
        "A CPU's counters cover all its worker threads, so kernels that ran at once each include the others' work."
    } else {
        "A CPU's counters cover all its worker threads, so they include any copy or unselected kernel that \
         another queue ran meanwhile."
    };
    let no_peaks = plan.counters.iter().any(|name| name == waiting::NAME).then_some(
        "A CPU's events give no operations, bytes or peaks, so no kernel is called bound by memory, compute or \
         latency; --pc-sampling finds where its time goes.",
    );
    Terms {
        passes: counts.into(),
        serialises: counts && !plan.overlap,
        caveats: counts.then_some(caveat).into_iter().chain(no_peaks).map(String::from).collect(),
        ..Terms::default()
    }
}
