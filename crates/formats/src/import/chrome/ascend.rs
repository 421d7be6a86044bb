//! Ascend's `trace_view.json`: tasks of the device, and collectives in a process of their own.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use kernscope_model::{Call, CopyKind, Counter, Event, Interval, Kernel, KernelRole, Placement};

use super::Importer;
use super::record::TraceEvent;
use crate::import::json::Value;

/// A collective and its last task are rounded apart, so the task may seem to end this much later.
const ROUNDING_NS: i64 = 500;
/// Collectives have rows of their own, whose numbers would clash with those of real streams.
const COMMUNICATION_STREAMS: u32 = 100_000;

#[derive(Default)]
pub struct State {
    devices: Vec<u32>,
    /// By device.
    communicates_until: HashMap<u32, i64>,
}

impl Importer {
    pub(super) fn ascend_task(&mut self, event: &TraceEvent, track: u32, time: Interval) {
        let device = device_in(event.pid);
        if !self.ascend.devices.contains(&device) {
            self.ascend.devices.push(device);
        }
        let (stream, correlation) = (self.tracks.number(track), event.correlation.unsigned());
        let placement = Placement { device, stream, correlation, ..Placement::default() };
        if event.name.raw() == b"MEMCPY_ASYNC" {
            self.out.push_copy(time, CopyKind::Unknown, placement, None);
        } else if computes(event.task_type.raw(), event.name.raw()) {
            let name = self.name(event.name);
            let kernel = self.out.kernel(time, name, placement);
            self.out.push(&Event::Kernel(Kernel { role: Some(KernelRole::Compute), ..kernel }));
        } else {
            // Waits, signals, and the parts of collectives, which are counted whole.
            self.out.count(Counter::PassedOver);
        }
    }

    /// Some files have no slice for a launch: only this arrow says when it was.
    pub(super) fn ascend_launch_arrow(&mut self, event: &TraceEvent) -> Option<()> {
        let (time, track) = (event.start.microseconds_as_ns()?, self.tracks.of(event));
        // The ids may not fit 64 bits.
        let (id, row) = (FixedState::default().hash_one(event.id.raw()), self.tracks.number(track));
        if event.phase.raw() == b"s" {
            let name = self.out.name(b"Node@launch");
            self.out.launch_tail(id, row, time, name);
        } else {
            self.out.launch_head(id, row, time);
        }
        Some(())
    }

    /// Slices must come in order of start, the longer first: a collective then precedes its own tasks.
    pub(super) fn ascend_communication(&mut self, slice: &Call) {
        let device = match self.ascend.devices[..] {
            [only] => only,
            _ => device_in(Value(&self.tracks.get(slice.thread).pid)),
        };
        let name = &self.out.names[slice.name];
        let is_collective = name.starts_with("hcom_") || name.starts_with("Hccl");
        let until = self.ascend.communicates_until.entry(device).or_insert(i64::MIN);
        if !is_collective && slice.time.end <= until.saturating_add(ROUNDING_NS) {
            return;
        }
        *until = slice.time.end.max(*until);

        // `hcom_allReduce__586_2_1` is call 2 of group 586.
        let (operation, instance) = name.split_once("__").unwrap_or((name, ""));
        let (operation, group) = (operation.to_owned(), instance.split('_').next().unwrap_or("").to_owned());
        let stream = COMMUNICATION_STREAMS.saturating_add(self.tracks.number(slice.thread));
        let kernel = Kernel {
            time: slice.time,
            name: self.out.names.intern(&operation),
            symbol: slice.name,
            placement: Placement { device, stream, correlation: slice.correlation, ..Placement::default() },
            role: Some(KernelRole::Communication),
            group: (!group.is_empty()).then(|| self.out.names.intern(&group)),
            ..Kernel::default()
        };
        self.out.push(&Event::Kernel(kernel));
    }
}

fn computes(task_type: &[u8], name: &[u8]) -> bool {
    match task_type {
        b"AI_CORE" | b"AI_VECTOR_CORE" | b"AI_CPU" => true,
        // Older files leave most types unnamed. Their control tasks are named in capitals.
        b"Other" => {
            ![&b"EVENT_"[..], b"NOTIFY_", b"PROFILING_"].iter().any(|control| name.starts_with(control))
        }
        _ => [&b"MIX_"[..], b"DSA", b"KERNEL_"].iter().any(|prefix| task_type.starts_with(prefix)),
    }
}

/// The device is packed into the `pid`: in its low five bits, or in older files its last two digits.
fn device_in(pid: Value) -> u32 {
    let pid: u64 = pid.unsigned().unwrap_or(0);
    (if pid < 10_000 { pid % 100 } else { pid % 32 }) as u32
}
