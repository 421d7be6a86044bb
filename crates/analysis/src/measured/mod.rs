//! What counters, PC samples, instruction counts and periodic readings say about kernels and devices.

mod combined;
mod modes;
mod readings;
mod roofline;
mod sites;

use std::collections::{BTreeMap, BTreeSet};

use kernscope_model::{CodeObject, CounterValue, Event, NameId, Names, Process, Quantity, Real};
use serde::Serialize;

use self::combined::Combined;
pub(crate) use self::modes::{caveats, modes_of, time_changing_modes};
use self::readings::Readings;
pub use self::readings::{Point, ReadingSummary};
pub use self::roofline::{Bound, Roofline};
pub use self::sites::{Activity, HotInstruction, HotLine, Instruction, SourceLine};
use self::sites::{SiteCounter, SiteTotals};
use crate::tally::{Merge, Tally};
use crate::wire::wire_newtype;
use crate::{KernelTotals, Named, wire};

/// The report's lists of what was measured. Those of single kernels are in [`KernelMeasures`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Measures {
    /// What each counter and reading means.
    pub quantities: BTreeMap<String, Quantity>,
    /// By samples and then by executions, most first, as is `hot_instructions`.
    pub hot_lines: Vec<HotLine>,
    pub hot_instructions: Vec<HotInstruction>,
    pub readings: Vec<ReadingSummary>,
    pub code_objects: Vec<Named<CodeObject>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct KernelMeasures {
    #[serde(flatten)]
    pub activity: Activity,
    /// Each is combined over the launches as its [`Quantity`] says.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub counters: BTreeMap<String, Real>,
    /// How many launches each of `counters` covers.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub counted_launches: BTreeMap<String, u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub roofline: Option<Roofline>,
}

/// The measurements of one process, during its scan.
#[derive(Default)]
pub(crate) struct Gatherer {
    /// By kernel and counter.
    counters: foldhash::HashMap<(NameId, NameId), ([String; 2], Combined)>,
    sites: SiteCounter,
    readings: Readings,
}

/// The part that holds floats, which are added in the trace's order so that a report is reproducible.
#[derive(Default)]
pub(crate) struct Values {
    counters: BTreeMap<[String; 2], Combined>,
    readings: Vec<ReadingSummary>,
}

wire!(Values { counters, readings });

/// The part that is large, and is merged as each process ends.
#[derive(Default)]
pub(crate) struct Counts(SiteTotals);

wire_newtype!(Counts);

impl Merge for Counts {
    fn merge(&mut self, other: Self) {
        self.0.merge(other.0);
    }
}

impl Gatherer {
    pub fn add(&mut self, event: &Event, names: &Names) {
        match event {
            Event::CounterValue(counter) => self.add_counter(counter, names),
            Event::Samples(samples) => self.sites.add_samples(samples, names),
            Event::Executions(executions) => self.sites.add_executions(executions, names),
            Event::Reading(reading) => self.readings.add(reading, names),
            _ => {}
        }
    }

    fn add_counter(&mut self, counter: &CounterValue, names: &Names) {
        let new = || ([counter.kernel, counter.name].map(|id| names[id].to_owned()), Combined::default());
        let (_, combined) = self.counters.entry((counter.kernel, counter.name)).or_insert_with(new);
        combined.add(counter.value.0, counter.duration_ns.unwrap_or(0));
    }

    pub fn finish(self, process: &Process) -> (Counts, Values) {
        let counters = self.counters.into_values().collect();
        (Counts(self.sites.finish()), Values { counters, readings: self.readings.finish(process) })
    }
}

impl Values {
    pub fn append(&mut self, later: Self) {
        for (key, combined) in later.counters {
            self.counters.entry(key).or_default().append(&combined);
        }
        self.readings.extend(later.readings);
    }
}

impl Measures {
    /// Also gives each of `kernels` its own measures.
    pub(crate) fn of<'a>(
        processes: impl Iterator<Item = &'a Process>,
        Counts(sites): Counts,
        values: Values,
        kernels: &mut Tally<KernelTotals>,
    ) -> Self {
        let (mut quantities, mut code_objects) = (BTreeMap::new(), BTreeMap::new());
        for Process { measurement, .. } in processes {
            quantities.extend(measurement.quantities.clone());
            for (id, object) in &measurement.code_objects {
                code_objects.entry(id.clone()).or_insert_with(|| object.clone()).stored |= object.stored;
            }
        }

        let mut counted = BTreeSet::new();
        for ([kernel, counter], combined) in values.counters {
            let combine = quantities.entry(counter.clone()).or_default().combine;
            let Some(value) = combined.value(combine) else { continue };
            let row = kernels.row(&kernel);
            let measures = kernels[row].measures.get_or_insert_default();
            measures.counted_launches.insert(counter.clone(), combined.count);
            measures.counters.insert(counter, Real(value));
            counted.insert(row);
        }
        for row in counted {
            let measures = kernels[row].measures.get_or_insert_default();
            measures.roofline = Roofline::of(&measures.counters);
        }

        let (hot_lines, hot_instructions) = sites.ranked();
        for line in &hot_lines {
            let row = kernels.row(&line.line.kernel);
            kernels[row].measures.get_or_insert_default().activity.merge(line.activity.clone());
        }
        Self {
            quantities,
            hot_lines,
            hot_instructions,
            readings: values.readings,
            code_objects: code_objects.into_iter().map(|(name, totals)| Named { name, totals }).collect(),
        }
    }
}
