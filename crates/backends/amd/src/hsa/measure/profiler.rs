//! What an AMD GPU can measure.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use kernscope_collector::{locked, runtime};
use kernscope_measure::{
    Block, CounterInfo, Device, Plan, Profiler, Refusal, RefusalKind, Session, Terms, Totals, Usage,
};

use super::aqlprofile::Library;
use super::totals::GpuTotals;
use super::{IS_ON, LONGEST_WAIT, SESSION, profile};
use crate::hsa::Hsa;
use crate::hsa::agents::Agent;
use crate::recording;

/// The constants that metrics name, and the agent's attributes that give them.
const CONSTANTS: [(&str, u32); 5] = [
    ("MAX_WAVE_SIZE", 6),
    ("CU_NUM", COMPUTE_UNITS),
    ("MAX_WAVES_PER_CU", 0xA00A),
    ("SE_NUM", 0xA00C),
    ("XCC_NUM", 0xA111),
];
const COMPUTE_UNITS: u32 = 0xA002;
const SIMDS_PER_UNIT: u32 = 0xA00B;

pub static PROFILER: Gpus = Gpus;

pub struct Gpus;

pub fn describe(agent: Agent) -> Device {
    // A runtime that does not know of chiplets has GPUs with one.
    let number = |attribute| f64::from(agent.number(attribute).unwrap_or(1));
    let mut constants: Vec<_> = CONSTANTS.map(|(name, attribute)| (name.into(), number(attribute))).into();
    constants.push(("SIMD_NUM".into(), number(COMPUTE_UNITS) * number(SIMDS_PER_UNIT)));
    let [name, architecture] =
        [agent.name(), agent.architecture()].map(|text| String::from_utf8_lossy(&text).into());
    Device { key: recording::device_key(agent.ordinal), name, architecture, constants }
}

fn running() -> Result<&'static Hsa, Refusal> {
    Hsa::running().ok_or_else(|| Refusal::new(RefusalKind::Failed, "HSA is not running"))
}

fn gpus(hsa: &Hsa) -> impl Iterator<Item = Agent> {
    hsa.agents.all().iter().copied().filter(Agent::is_gpu)
}

/// The agent's handle, if its counters can be used in this way.
fn counting_agent(device: &Device, usage: Usage) -> Result<u64, Refusal> {
    if usage == Usage::Periodic {
        let reason = "periodic counters on AMD's GPUs need SPM, which kernscope does not read";
        return Err(Refusal::unsupported(reason).cure("use --counters for each dispatch, or --links"));
    }
    if ["gfx7", "gfx8"].iter().any(|family| device.architecture.starts_with(family)) {
        return Err(Refusal::unsupported(format!(
            "counters need gfx9 or later, and this is {}",
            device.architecture
        )));
    }
    let unknown = || Refusal::new(RefusalKind::UnknownDevice, format!("HSA has no device {}", device.name));
    let agent = gpus(running()?).find(|gpu| gpu.ordinal == device.key.ordinal).ok_or_else(unknown)?;
    Library::get()?.supports(agent.handle).map(|()| agent.handle)
}

impl Profiler for Gpus {
    fn runtime(&self) -> u16 {
        runtime::HIP
    }

    fn devices(&self) -> Result<Vec<Device>, Refusal> {
        Ok(gpus(running()?).map(describe).collect())
    }

    fn pci_address(&self, device: &Device) -> Option<String> {
        gpus(Hsa::running()?).find(|gpu| gpu.ordinal == device.key.ordinal).map(|gpu| gpu.pci_address())
    }

    /// The names come from definition files, by way of [`Self::block`].
    fn catalogue(&self, device: &Device, usage: Usage) -> Result<Vec<CounterInfo>, Refusal> {
        counting_agent(device, usage).map(|_| Vec::new())
    }

    fn block(&self, device: &Device, name: &str) -> Option<Block> {
        let block = Library::get().ok()?.block(counting_agent(device, Usage::Dispatch).ok()?, name)?;
        Some(Block { instances: block.instances, registers: block.registers })
    }

    fn check(&self, device: &Device, plan: &Plan) -> Result<Terms, Refusal> {
        if plan.pc_sampling {
            let reason = "PC sampling is not offered on AMD's GPUs: it needs the driver's trap-based \
                          sampler, which kernscope does not drive";
            return Err(Refusal::unsupported(reason).cure("use --counters, or AMD's rocprofv3"));
        }
        if plan.instructions {
            let reason =
                "counting instructions on AMD's GPUs needs thread trace, which only AMD's decoder reads";
            return Err(
                Refusal::unsupported(reason).cure("--counters SQ_INSTS_VALU gives a total for each kernel")
            );
        }
        if !plan.periodic_counters.is_empty() {
            counting_agent(device, Usage::Periodic)?;
        }
        if plan.counters.is_empty() {
            return Ok(Terms::default());
        }
        profile::events(counting_agent(device, Usage::Dispatch)?, &plan.counters)?;
        let others = if plan.overlap { "any kernel" } else { "any copy or unselected kernel" };
        let mut caveats = vec![
            format!(
                "An AMD GPU's counters cover the whole device, so they include {others} that \
                 another queue ran meanwhile."
            ),
            "Counters on AMD's GPUs have not been verified on hardware.".into(),
        ];
        if ["gfx11", "gfx12"].iter().any(|family| device.architecture.starts_with(family)) {
            caveats.push(
                "From gfx11 on, some counters stay at zero unless the \
                 GPU's performance level is profile_standard."
                    .into(),
            );
        }
        Ok(Terms { passes: 1, serialises: !plan.overlap, caveats, ..Terms::default() })
    }

    fn start(&self, session: Arc<Session>) -> Result<(), Refusal> {
        *locked(&SESSION) = Some(session.clone());
        IS_ON.store(true, Relaxed);
        Hsa::running().inspect(|hsa| hsa.measuring.start(hsa, &session));
        Ok(())
    }

    fn stop(&self) {
        IS_ON.store(false, Relaxed);
        let _session = locked(&SESSION).take();
        Hsa::running().inspect(|hsa| hsa.measuring.stop(LONGEST_WAIT));
    }

    fn totals(&self, device: &Device, counters: &[String]) -> Result<Box<dyn Totals>, Refusal> {
        Ok(Box::new(GpuTotals::open(running()?, counting_agent(device, Usage::Totals)?, counters)?))
    }
}
