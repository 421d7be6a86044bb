//! Slices that are known only by the names of their process and thread.

use std::io;

use kernscope_model::{Call, Counter, Event, Placement, Range, RangeKind};

use super::Importer;
use super::tracks::last_number;
use crate::import::store::{Builder, Merge, Run};
use crate::import::vocabulary;

#[derive(Clone, Copy)]
enum Holds {
    Ranges,
    /// Of a runtime that has a process to itself. Their `tid` is the real thread's.
    Calls,
    DeviceWork,
    /// Of rocprofv2, whose `tid` is the device plus this.
    WorkOfDevices(u32),
    /// Of rocprofv2, whose ROC-TX ranges differ from its calls only by name.
    CallsAndRanges,
    Copies,
    AscendCommunication,
    /// Another view of work that other tracks hold.
    Summary,
    Other,
}

fn holds(process: &str, thread: &str) -> Holds {
    let is_numbered = |prefix| {
        process
            .strip_prefix(prefix)
            .is_some_and(|rest: &str| rest.trim().bytes().all(|it| it.is_ascii_digit()))
    };
    match process {
        // Ascend.
        "HCCL" | "Communication" => Holds::AscendCommunication,
        "CANN" | "AscendCL" | "Runtime" | "GE" => Holds::Calls,
        "Overlap Analysis" | "Step Trace" => Holds::Summary,
        "Ascend Hardware" => Holds::Other,
        // rocprof.
        "COPY" => Holds::Copies,
        "CPU" => Holds::CallsAndRanges,
        "GPU" => Holds::WorkOfDevices(1),
        "HIPBLITKERNELS" => Holds::WorkOfDevices(0),
        _ if process.ends_with("HIP API") || process.ends_with("HSA API") => Holds::Calls,
        _ if is_numbered("GPU") => Holds::DeviceWork,
        // JAX and TensorFlow.
        _ if process.contains("/device:GPU") && thread.starts_with("Stream #") => Holds::DeviceWork,
        _ if process.contains("/device:TPU") && thread == "XLA Ops" => Holds::DeviceWork,
        _ if process.contains("/device:GPU") || process.contains("/device:TPU") => Holds::Summary,
        _ => Holds::Ranges,
    }
}

impl Importer {
    pub(super) fn decide_by_track(&mut self, undecided: &[Run]) -> io::Result<()> {
        let thread_name = |track| self.tracks.get(track).name.as_deref().unwrap_or("");
        let contents: Vec<_> = (0..self.tracks.len())
            .map(|track| holds(self.tracks.process_name(track), thread_name(track)))
            .collect();
        let device_of = |track: u32| match contents[track as usize] {
            Holds::WorkOfDevices(offset) => Some(self.tracks.number(track).saturating_sub(offset)),
            _ => None,
        };
        // rocprofv2's copies name no device.
        let first_device = (0..self.tracks.len()).filter_map(device_of).min().unwrap_or(0);
        let mut slices = Merge::new(undecided);
        while let Some(Event::Call(slice)) = slices.next() {
            let Call { time, name, thread: track, correlation, open, .. } = slice;
            match contents[track as usize] {
                Holds::Ranges => self.host_slice(&slice),
                Holds::Calls => {
                    let call = self.out.call(time, name, self.tracks.number(track), correlation);
                    self.out.push(&Event::Call(Call { open, ..call }));
                }
                Holds::DeviceWork => {
                    let placement = self.placement_by_track(&slice);
                    self.out.push_device_work(time, name, placement);
                }
                Holds::WorkOfDevices(offset) => {
                    let device = self.tracks.number(track).saturating_sub(offset);
                    let placement = Placement { device, correlation, ..Placement::default() };
                    self.out.push_device_work(time, name, placement);
                }
                Holds::CallsAndRanges => {
                    let is_call =
                        ["hip", "__hip", "hsa_"].iter().any(|api| self.out.names[name].starts_with(api));
                    self.host_slice(&Call { correlation: correlation.filter(|_| is_call), ..slice });
                }
                Holds::Copies => {
                    let stream = self.tracks.number(track);
                    let placement =
                        Placement { device: first_device, stream, correlation, ..Placement::default() };
                    self.out.push_copy(time, vocabulary::copy_kind(&self.out.names[name]), placement, None);
                }
                Holds::AscendCommunication => self.ascend_communication(&slice),
                Holds::Summary => {}
                Holds::Other => self.out.count(Counter::PassedOver),
            }
        }
        slices.finish()
    }

    fn host_slice(&mut self, slice: &Call) {
        let &Call { time, name, thread: track, correlation, open, .. } = slice;
        let thread = self.host_thread(track);
        let event = if correlation.is_some() {
            Event::Call(Call { open, ..self.out.call(time, name, thread, correlation) })
        } else {
            Event::Range(Range { open, ..Builder::range(time, name, RangeKind::Thread, thread) })
        };
        self.out.push(&event);
    }

    fn placement_by_track(&mut self, slice: &Call) -> Placement {
        let track = slice.thread;
        // Such as `GPU1` or `/device:GPU:1 (pid 3)`.
        let name = self.tracks.process_name(track).split('(').next().unwrap_or("");
        let device = self.tracks.device(track, last_number(name.as_bytes()));
        let stream = self.tracks.number(track);
        Placement { device, stream, correlation: slice.correlation, ..Placement::default() }
    }
}
