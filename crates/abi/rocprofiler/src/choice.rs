//! Applying a filter's property to the kernels that have run.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use kernscope_collector::locked;
use kernscope_measure::{Selection, Selector, profilers};
use kernscope_rocprofiler_types::*;

use crate::property::Property;
use crate::report;

pub struct Choice {
    pub property: Property,
    selection: Selection,
    names: Selector,
    gpus: Mutex<foldhash::HashMap<(u16, u16), bool>>,
    has_seen: AtomicBool,
    has_taken: AtomicBool,
}

impl Choice {
    pub fn new(property: Property) -> Outcome<Self> {
        let selection = property.selection();
        let names = Selector::new(&selection).map_err(|_| Error::FilterDataCorrupted)?;
        let (gpus, has_seen, has_taken) = Default::default();
        Ok(Self { property, selection, names, gpus, has_seen, has_taken })
    }

    #[inline]
    pub fn takes(&self, device: (u16, u16), number: Option<u64>, kernel: &[u8]) -> bool {
        if matches!(self.property, Property::None) {
            return true;
        }
        let spans = &self.selection.dispatches;
        let is_numbered = match number {
            Some(number) => spans.is_empty() || spans.iter().any(|span| span.contains(&number)),
            None => spans.is_empty() && !matches!(self.property, Property::Chosen(_)),
        };
        let is_taken = is_numbered && self.takes_device(device) && self.names.wants(kernel);
        (if is_taken { &self.has_taken } else { &self.has_seen }).store(true, Relaxed);
        is_taken
    }

    fn takes_device(&self, device @ (runtime, ordinal): (u16, u16)) -> bool {
        if !matches!(self.property, Property::Gpus(_)) {
            return self.selection.takes_device(ordinal.into());
        }
        if let Some(&known) = locked(&self.gpus).get(&device) {
            return known;
        }
        let profiler = profilers().find(|profiler| profiler.runtime() == runtime);
        let devices = profiler.and_then(|profiler| profiler.devices().ok()).unwrap_or_default();
        let is_taken =
            devices.iter().any(|found| found.key.ordinal == ordinal && self.property.takes_gpu(found));
        *locked(&self.gpus).entry(device).or_insert(is_taken)
    }

    /// For a filter's end.
    pub fn report_if_nothing_matched(&self) {
        if self.has_seen.load(Relaxed) && !self.has_taken.load(Relaxed) {
            let what = match &self.property {
                Property::Gpus(patterns) => format!("a GPU named like '{}'", patterns.join("' or '")),
                Property::Kernels(patterns) => format!("a name like '{}'", patterns.join("' or '")),
                Property::Dispatches(_) => "one of the chosen numbers".into(),
                _ => "the chosen name, number and GPU".into(),
            };
            report::say(&format!("a filter matched nothing: kernels ran, but none had {what}"));
        }
    }
}
