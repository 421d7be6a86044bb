//! Times of finished work that CUPTI holds back.
//!
//! A plain flush stops at the first unfinished record, so work that finished on other streams
//! waits behind a long or hung kernel. A forced flush would free it, but spoil the running kernel.
//! The GPU has already written the times to host memory, which the record leads to:
//!
//! ```text
//! kernel.reserved0 ─────────────────────► { ∙ } ──► { start, 0, 0, end }   the GPU's nanoseconds
//! copy.reserved0 ──► { 1, ∙ } ──────────► { ∙ } ──► { 1, start, 1, end }   by a copy engine
//! set.reserved0 ───► { 2, ∙ } ─► { ∙ } ─► { ∙ } ──► { start, 0, 0, end }   by a kernel of the driver's
//! ```
//!
//! None of this is documented. It is only read, through a copy that cannot fault, and is checked
//! against CUPTI's own times whenever a record gives the chance.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use kernscope_collector::record::{DeviceOp, timebase};
use kernscope_collector::{Process, TickSource};

use crate::buffers::copy_from;
use crate::decode::Activity;
use crate::layout::KIND_KERNEL;

/// CUDA 12.4 to 13.5, where the chain was seen on a GPU. Others must first pass a check.
const SEEN_VERSIONS: RangeInclusive<u32> = 22..=130_501;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GpuTimes {
    pub start: u64,
    pub end: u64,
}

fn words<const N: usize>(address: u64) -> Option<[u64; N]> {
    let mut words = [0; N];
    copy_from(address as usize, bytemuck::cast_slice_mut(&mut words)).then_some(words)
}

fn follow(address: u64) -> Option<u64> {
    words(address).map(|[word]| word)
}

/// `None` while the work is unfinished, or if the chain leads nowhere.
pub fn read(activity: &Activity) -> Option<GpuTimes> {
    let slot = match words(activity.reserved() as u64)? {
        // A slot is aligned, so its address never looks like these tags.
        [tag, holder] if tag as u32 == 1 => follow(holder)?,
        [tag, list] if tag as u32 == 2 => follow(follow(list)?)?,
        [slot, _] => slot,
    };
    let [first, second, _, end] = words(slot)?;
    let start = if first > u32::MAX.into() { first } else { second };
    const A_DAY_NS: u64 = 86_400_000_000_000;
    (start != 0 && end >= start && end - start < A_DAY_NS).then_some(GpuTimes { start, end })
}

/// Whether the chain can be believed, and how each GPU's clock stands to ours.
#[derive(Default)]
pub struct Calibration {
    /// By kernels, then by copies: the outcome of the latest check.
    agreed: [Option<bool>; 2],
    /// By device: one moment, as the GPU's nanoseconds and as ticks.
    moments: BTreeMap<u16, (u64, u64)>,
    /// One moment, as ticks and as the system's nanoseconds.
    origin: Option<(u64, u64)>,
}

impl Calibration {
    pub fn trusts(&self, kind: u32, version: u32) -> bool {
        self.agreed[usize::from(kind != KIND_KERNEL)].unwrap_or(SEEN_VERSIONS.contains(&version))
    }

    pub fn begin(&mut self, process: &Process) {
        self.origin.get_or_insert_with(|| (process.tick(), TickSource::System.now()));
    }

    /// Compares what was read before a flush with the times that CUPTI then gave the same record.
    pub fn check(
        &mut self,
        process: &Process,
        activity: &Activity,
        read: GpuTimes,
        (start, end): (u64, u64),
    ) {
        let Some((first_tick, first_ns)) = self.origin else { return };
        let ns_per_tick = (TickSource::System.now() - first_ns) as f64 / (process.tick() - first_tick) as f64;
        let (theirs, ours) = ((end - start) as f64 * ns_per_tick, (read.end - read.start) as f64);
        let agreed = (theirs - ours).abs() <= 100.0 + theirs / 50.0;
        self.agreed[usize::from(activity.kind != KIND_KERNEL)] = Some(agreed);
        if agreed {
            self.moments.insert(activity.device().ordinal, (read.end, end));
        }
    }

    pub fn moment(&self, device: u16) -> Option<(u64, u64)> {
        self.moments.get(&device).copied()
    }

    /// Says which clock `op`'s times are on.
    pub fn place(&self, op: DeviceOp) -> DeviceOp {
        match self.moments.get(&op.device.ordinal) {
            Some(&(sync_device, sync_tick)) => {
                DeviceOp { timebase: timebase::DEVICE_SYNCED, sync_device, sync_tick, ..op }
            }
            None => DeviceOp { timebase: timebase::DEVICE, ..op },
        }
    }
}
