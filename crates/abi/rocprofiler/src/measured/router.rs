//! Chooses launches for each filter, and turns their results into its records.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use kernscope_collector::{Process, locked};
use kernscope_measure::{
    self as measure, CodeObject, Device, DeviceKey, Dispatch, Grain, InstructionCount, Loss, Measurement,
    Refusal, Selection, Selector, Sink,
};
use kernscope_rocprofiler_types::*;

use super::wish::{Subject, Wish};
use super::{State, att, counters};
use crate::dispatches::profiler_record;
use crate::filters::Feed;
use crate::report::{lose, say};
use crate::{agents, clock};

/// Samples come soon after their dispatch, so older ids can be forgotten.
const MOST_SAMPLED_DISPATCHES: usize = 1 << 16;

struct Route {
    feed: Feed,
    selection: Selection,
    names: Selector,
    devices: Mutex<Vec<(DeviceKey, bool)>>,
}

impl Route {
    fn takes(&self, device: &Device) -> bool {
        let mut devices = locked(&self.devices);
        devices.iter().find(|known| known.0 == device.key).map(|known| known.1).unwrap_or_else(|| {
            let takes = self.feed.wish.takes(device)
                && self.feed.property.takes_gpu(device)
                && self.selection.takes_device(device.key.ordinal.into());
            devices.push((device.key, takes));
            takes
        })
    }

    /// A PC sample may have no number.
    fn wants(&self, device: &Device, number: Option<u64>, kernel: &[u8]) -> bool {
        let spans = &self.selection.dispatches;
        self.takes(device)
            && number.is_none_or(|number| spans.is_empty() || spans.iter().any(|span| span.contains(&number)))
            && self.names.wants(kernel)
    }
}

/// A dispatch's number if that is known, and else its kernel.
type Sampled = Result<u64, Vec<u8>>;

/// A session's measured filters, from a start to its stop.
pub struct Client {
    routes: Vec<Route>,
    /// How many the session has numbered before the `measure` session that runs now.
    pub launches: Arc<AtomicU64>,
    traces: att::Traces,
    sampled_ids: Mutex<foldhash::HashMap<Sampled, u64>>,
    readings: AtomicU64,
    losses: Mutex<Vec<(Loss, u64)>>,
}

impl Client {
    pub fn new(feeds: Vec<Feed>, launches: Arc<AtomicU64>) -> Result<Self, Refusal> {
        let route = |feed: Feed| {
            let selection = feed.property.selection();
            Ok(Route { names: Selector::new(&selection)?, selection, feed, devices: Mutex::default() })
        };
        let routes = feeds.into_iter().map(route).collect::<Result<_, Refusal>>()?;
        let (traces, sampled_ids, readings, losses) = Default::default();
        Ok(Self { routes, launches, traces, sampled_ids, readings, losses })
    }

    pub fn wishes(&self) -> impl Iterator<Item = &Wish> {
        self.routes.iter().map(|route| &*route.feed.wish)
    }

    pub fn wants_objects(&self) -> bool {
        self.wishes().any(|wish| matches!(wish.subject, Subject::Instructions(_)))
    }

    /// After its last result.
    pub fn finish(&self) {
        for route in &self.routes {
            if let Subject::Instructions(settings) = &route.feed.wish.subject {
                self.traces.deliver_all(settings, &route.feed.buffer);
            }
        }
        for (what, count) in std::mem::take(&mut *locked(&self.losses)) {
            let what = match what {
                Loss::Dispatches => "dispatches have no counters",
                Loss::PcSamples => "PC samples were lost",
                Loss::Readings => "SPM samples were lost",
                Loss::InstructionCounts => "readings of instruction counts were lost",
                Loss::CodeObjects => "code objects could not be read",
            };
            lose(&format!("{count} {what}"));
        }
    }

    fn sampled_id(&self, route: &Route, sampled: Sampled, kernel: &[u8]) -> u64 {
        let mut ids = locked(&self.sampled_ids);
        if ids.len() >= MOST_SAMPLED_DISPATCHES {
            ids.clear();
        }
        *ids.entry(sampled).or_insert_with(|| route.feed.kernels.new_id(kernel))
    }
}

pub struct Router {
    state: &'static State,
    client: Option<Arc<Client>>,
    follows_objects: bool,
    first_number: u64,
    columns: Mutex<Vec<(DeviceKey, Arc<[counters::Column]>)>>,
}

impl Router {
    pub fn new(state: &'static State, client: Option<Arc<Client>>, follows_objects: bool) -> Self {
        let first_number = client.as_ref().map_or(0, |client| client.launches.load(Relaxed));
        Self { state, client, follows_objects, first_number, columns: Mutex::default() }
    }

    fn routes(&self) -> impl Iterator<Item = (&Client, &Route, &Subject)> {
        let clients = self.client.as_deref().into_iter();
        clients.flat_map(|client| {
            client.routes.iter().map(move |route| (client, route, &route.feed.wish.subject))
        })
    }

    fn columns(&self, on: &Measurement, names: &[String]) -> Arc<[counters::Column]> {
        let mut known = locked(&self.columns);
        let key = on.device().key;
        known.iter().find(|known| known.0 == key).map(|known| known.1.clone()).unwrap_or_else(|| {
            let columns: Arc<[_]> = self.state.counters.columns(on, names).into();
            known.push((key, columns.clone()));
            columns
        })
    }
}

impl Sink for Router {
    fn takes(&self, device: &Device) -> bool {
        let takes = self.routes().any(|(_, route, _)| route.feed.wish.takes(device));
        if !takes {
            self.routes().for_each(|(_, route, _)| route.feed.wish.saw_launch.store(true, Relaxed));
        }
        takes || self.follows_objects
    }

    fn admits(&self, on: &Measurement, dispatch: u64, kernel: &[u8]) -> bool {
        let number = self.first_number + dispatch;
        // OpenCL finds a program's binary at a selected launch.
        let mut admits = self.follows_objects
            && on.plan().counters.is_empty()
            && !on.plan().instructions
            && !on.plan().pc_sampling;
        for (client, route, subject) in self.routes() {
            let wants = || route.wants(on.device(), Some(number), kernel);
            let matches = match subject {
                Subject::Counters(_) | Subject::PcSamples => wants(),
                Subject::Instructions(settings) => {
                    wants() && client.traces.admit(settings, &route.selection, number, kernel)
                }
                _ => continue,
            };
            route.feed.wish.saw_launch.store(true, Relaxed);
            route.feed.wish.matched.fetch_or(matches, Relaxed);
            admits |= matches;
        }
        admits
    }

    fn grain(&self) -> Grain {
        let grain = |(_, route, subject): (_, &Route, &Subject)| match subject {
            Subject::Instructions(_) => Grain::CountsOfEachLaunch,
            _ if route.selection.is_per_launch() => Grain::Launches,
            _ => Grain::Kernels,
        };
        self.routes().map(grain).max().unwrap_or(Grain::Kernels)
    }

    fn undefined(&self) -> Option<f64> {
        Some(0.0)
    }

    fn dispatch(&self, on: &Measurement, dispatch: &Dispatch, values: &[Option<f64>]) {
        let dispatch = Dispatch { number: self.first_number + dispatch.number, ..*dispatch };
        for (client, route, subject) in self.routes() {
            let describe = || profiler_record(&route.feed.kernels, on.device(), &dispatch);
            match subject {
                Subject::Counters(names)
                    if route.wants(on.device(), Some(dispatch.number), dispatch.kernel) =>
                {
                    let instance = |column: &counters::Column| CounterInstance {
                        counter_handler: column.handle,
                        value: values[column.place].unwrap_or(f64::NAN),
                    };
                    let counters: Vec<_> = self.columns(on, names).iter().map(instance).collect();
                    let record = ProfilerRecord { counters_count: counters.len() as u64, ..describe() };
                    route
                        .feed
                        .buffer
                        .write(|payloads| ProfilerRecord { counters: payloads.slice(&counters), ..record });
                }
                Subject::Instructions(_) => {
                    client.traces.launched(on.device().key, dispatch.number, describe)
                }
                _ => {}
            }
        }
    }

    fn reading(&self, on: &Measurement, start_tick: u64, end_tick: u64, values: &[Option<f64>]) {
        for (client, route, subject) in self.routes().filter(|(_, route, _)| route.takes(on.device())) {
            let Subject::Readings { names, .. } = subject else { continue };
            let is_first = client.readings.fetch_add(1, Relaxed) == 0;
            let [begin, end] = [start_tick, end_tick].map(clock::nanoseconds);
            let mut record = SpmRecord { timestamps: Timestamps { begin, end }, ..SpmRecord::default() };
            for (sample, name) in record.shader_engine_data[0].counters_data.iter_mut().zip(names) {
                // A sample cannot say that it is absent. NVIDIA's first reading never has rates.
                let Some(value) =
                    counters::place_of(on.periodic_counters(), name).and_then(|place| values[place])
                else {
                    return on.lost(Loss::Readings, (!is_first).into());
                };
                *sample = value.round() as u16;
            }
            route.feed.buffer.write(|_| record);
        }
    }

    fn pc_sample(&self, on: &Measurement, sample: &measure::PcSample) {
        let (place, number) = (sample.place, sample.dispatch.map(|number| self.first_number + number));
        for (client, route, subject) in self.routes() {
            if matches!(subject, Subject::PcSamples) && route.wants(on.device(), number, place.kernel) {
                route.feed.wish.matched.store(true, Relaxed);
                let tick = sample.tick.or_else(|| Some(Process::serving()?.tick()));
                let pc_sample = PcSample {
                    dispatch_id: client.sampled_id(
                        route,
                        number.ok_or_else(|| place.kernel.into()),
                        place.kernel,
                    ),
                    timestamp: tick.map_or(0, clock::nanoseconds),
                    pc: if place.address == 0 { place.offset } else { place.address },
                    se: 0,
                    gpu_id: agents::id(on.device()),
                };
                for _ in 0..sample.count {
                    route.feed.buffer.write(|_| PcSampleRecord { pc_sample, ..PcSampleRecord::default() });
                }
            }
        }
    }

    fn instruction(&self, on: &Measurement, count: &InstructionCount) {
        let marker = locked(&self.state.objects).marker(on.device().key, count.place.code_object);
        self.client.as_ref().inspect(|client| client.traces.count(on.device().key, marker, count));
    }

    fn instructions_read(&self, on: &Measurement) {
        for (client, route, subject) in self.routes() {
            if let Subject::Instructions(settings) = subject {
                client.traces.read(self.state, on.device().key, settings, &route.feed.buffer);
            }
        }
    }

    fn code_object_loaded(&self, on: &Measurement, object: &CodeObject) {
        if self.follows_objects {
            let loaded_ns = clock::nanoseconds(object.tick);
            locked(&self.state.objects).load(on.device().key, object, loaded_ns);
        }
    }

    fn code_object_unloaded(&self, on: &Measurement, id: u64, tick: u64) {
        let unloaded_ns = clock::nanoseconds(tick);
        locked(&self.state.objects).unload(on.device().key, id, unloaded_ns);
    }

    fn lost(&self, what: Loss, count: u64) {
        let Some(client) = &self.client else { return lose("a code object could not be read") };
        let mut losses = locked(&client.losses);
        match losses.iter_mut().find(|loss| loss.0 == what) {
            Some(loss) => loss.1 += count,
            None => losses.push((what, count)),
        }
    }

    fn note(&self, incomplete: bool, text: &str) {
        if incomplete { lose(text) } else { say(text) }
    }
}
