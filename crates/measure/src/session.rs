//! One consumer's request, with what has come of it on each device.

use std::sync::{Arc, Mutex};

use kernscope_collector::locked;
use kernscope_metrics::Definitions;
use kernscope_ring::measured::Tally;

use crate::selector::Selector;
use crate::{
    Device, DeviceKey, Grain, Measurement, Modes, Planned, Refusal, Request, Sink, Target, definitions,
    registry,
};

const MOST_NOTES: usize = 64;

/// What a session shares with its measurements.
pub(crate) struct Shared {
    pub sink: Box<dyn Sink>,
    pub selector: Selector,
    notes: Mutex<Vec<String>>,
}

impl Shared {
    pub fn note(&self, incomplete: bool, text: &str) {
        let mut notes = locked(&self.notes);
        if notes.len() < MOST_NOTES && !notes.iter().any(|known| known == text) {
            notes.push(text.into());
            drop(notes);
            self.sink.note(incomplete, text);
        }
    }
}

/// It numbers its launches, and counts each kernel's, across all the times that it is started.
pub struct Session {
    request: Request,
    definitions: Definitions,
    pub(crate) shared: Arc<Shared>,
    devices: Mutex<Vec<(DeviceKey, Option<Arc<Measurement>>)>>,
}

impl Session {
    /// Names are checked when the program first uses a device, or earlier by [`Target::plan`].
    pub fn new(request: Request, sink: Box<dyn Sink>) -> Result<Arc<Self>, Refusal> {
        let shared =
            Arc::new(Shared { sink, selector: Selector::new(&request.selection)?, notes: Mutex::default() });
        let definitions = definitions(&request.metric_files)?;
        Ok(Arc::new(Self { request, definitions, shared, devices: Mutex::default() }))
    }

    /// Starts it on every runtime, and on those that start later. One session runs at a time.
    ///
    /// A runtime's refusal is the result only if no other runtime took the session; else the sink gets it.
    pub fn start(self: &Arc<Self>) -> Result<(), Refusal> {
        registry::start_for_client(self)
    }

    /// When it returns, the sink has the results of every selected launch, or has been told of their loss.
    pub fn stop(self: &Arc<Self>) -> Result<(), Refusal> {
        registry::stop(self)
    }

    pub fn request(&self) -> &Request {
        &self.request
    }

    pub fn modes(&self) -> Modes {
        self.request.modes()
    }

    /// What to do on `device`. The first call makes the plan, through `Profiler::counter` and `check`: hold no lock.
    ///
    /// `None` if the device is not selected, or the plan was refused, which has then been reported.
    pub fn on(&self, device: &Device) -> Option<Arc<Measurement>> {
        let find = |devices: &[(DeviceKey, Option<Arc<Measurement>>)]| {
            devices.iter().find(|(key, _)| *key == device.key).map(|(_, measurement)| measurement.clone())
        };
        if let Some(known) = find(&locked(&self.devices)) {
            return known;
        }
        let outcome = self.plan(device).transpose();
        let measurement = outcome.clone().ok().flatten();
        {
            let mut devices = locked(&self.devices);
            if let Some(other_thread_s) = find(&devices) {
                return other_thread_s;
            }
            devices.push((device.key, measurement.clone()));
        }
        match outcome {
            Ok(Some(measurement)) => self.shared.sink.planned(&measurement),
            Ok(None) => {}
            Err(refusal) => self.shared.sink.refused(&device.name, &refusal),
        }
        measurement
    }

    fn plan(&self, device: &Device) -> Option<Result<Arc<Measurement>, Refusal>> {
        let sink = &self.shared.sink;
        let is_selected =
            self.request.selection.takes_device(device.key.ordinal.into()) && sink.takes(device);
        let profiler = registry::profilers().find(|profiler| profiler.runtime() == device.key.runtime);
        let target = Target { profiler: profiler.filter(|_| is_selected)?, device: device.clone() };
        let mut planned = target.plan(&self.request, &self.definitions);
        if let Ok(Planned { plan, .. }) = &mut planned {
            plan.per_launch |= sink.grain() >= Grain::Launches;
            plan.counts_each_launch = sink.grain() == Grain::CountsOfEachLaunch;
        }
        Some(planned.map(|planned| Arc::new(Measurement::new(self.shared.clone(), target.device, planned))))
    }

    /// Tells the user something, once. `incomplete` if results are missing because of it.
    pub fn note(&self, incomplete: bool, text: &str) {
        self.shared.note(incomplete, text);
    }

    pub fn tally(&self) -> Tally {
        let devices = locked(&self.devices);
        let taken =
            devices.iter().filter(|(key, _)| self.request.selection.takes_device(key.ordinal.into())).count();
        Tally {
            devices_taken: taken as u64,
            devices_passed_over: (devices.len() - taken) as u64,
            ..self.shared.selector.tally()
        }
    }
}
