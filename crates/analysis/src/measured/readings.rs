//! Periodic counters, links and sensors over time, in memory that does not follow the length of the run.

use kernscope_model::{Combine, NameId, Names, Process, Reading, Real};
use serde::Serialize;

use super::combined::Combined;
use crate::{Owner, wire};

const MAX_POINTS: usize = 128;

/// One quantity of one device. For a quantity that is summed, all but `total` are rates for each second.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ReadingSummary {
    pub name: String,
    #[serde(flatten)]
    pub owner: Owner,
    pub device: u32,
    pub count: u64,
    /// In the quantity's own unit, if it is summed.
    pub total: Option<Real>,
    /// Of the figures that follow.
    pub unit: String,
    pub mean: Option<Real>,
    pub min: Option<Real>,
    pub max: Option<Real>,
    /// Neighbouring readings are joined until there are few enough.
    pub series: Vec<Point>,
}

wire!(ReadingSummary { name, owner, device, count, total, unit, mean, min, max, series });

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Point {
    pub start_ns: i64,
    pub end_ns: i64,
    pub value: Real,
}

wire!(Point { start_ns, end_ns, value });

#[derive(Default)]
pub(super) struct Readings(foldhash::HashMap<(NameId, u32), Series>);

struct Series {
    name: String,
    values: Combined,
    rates: Combined,
    /// In order of time. Each holds the readings that start in one stretch of `2^width_bits` ns.
    buckets: Vec<Bucket>,
    width_bits: u32,
}

struct Bucket {
    start_ns: i64,
    end_ns: i64,
    values: Combined,
    rates: Combined,
}

impl Readings {
    /// They must come in order of start.
    pub fn add(&mut self, reading: &Reading, names: &Names) {
        let series = self.0.entry((reading.name, reading.device)).or_insert_with(|| Series {
            name: names[reading.name].to_owned(),
            values: Combined::default(),
            rates: Combined::default(),
            buckets: Vec::new(),
            width_bits: 0,
        });
        series.add(reading);
    }

    pub fn finish(self, process: &Process) -> Vec<ReadingSummary> {
        let mut summaries: Vec<_> =
            self.0.into_iter().map(|((_, device), series)| series.summary(device, process)).collect();
        summaries.sort_by(|a, b| (a.device, &a.name).cmp(&(b.device, &b.name)));
        summaries
    }
}

impl Series {
    fn add(&mut self, reading: &Reading) {
        let (time, mut values, mut rates) = (reading.time, Combined::default(), Combined::default());
        values.add(reading.value.0, time.duration());
        rates.add(reading.rate(), time.duration());
        self.values.append(&values);
        self.rates.append(&rates);

        let bucket = Bucket { start_ns: time.start, end_ns: time.end, values, rates };
        let origin = self.buckets.first().map_or(time.start, |first| first.start_ns);
        let bits = self.width_bits;
        if !self.buckets.last_mut().is_some_and(|last| last.absorb(&bucket, origin, bits)) {
            self.buckets.push(bucket);
        }
        while self.buckets.len() > MAX_POINTS && self.width_bits < u64::BITS - 1 {
            self.width_bits += 1;
            self.buckets.dedup_by(|later, earlier| earlier.absorb(later, origin, self.width_bits));
        }
    }

    fn summary(self, device: u32, process: &Process) -> ReadingSummary {
        let quantity = process.measurement.quantities.get(&self.name).cloned().unwrap_or_default();
        let is_summed = quantity.combine == Combine::Sum;
        let shown = if is_summed { self.rates } else { self.values };
        let point = |bucket: &Bucket| {
            let value = match is_summed {
                true => bucket.rates.value(Combine::Mean),
                false => bucket.values.value(quantity.combine),
            };
            Some(Point { start_ns: bucket.start_ns, end_ns: bucket.end_ns, value: Real(value?) })
        };
        ReadingSummary {
            owner: Owner::of(process),
            device,
            count: self.values.count,
            total: self.values.value(Combine::Sum).filter(|_| is_summed).map(Real),
            unit: quantity.unit_over_time(),
            mean: shown.value(Combine::Mean).map(Real),
            min: shown.value(Combine::Min).map(Real),
            max: shown.value(Combine::Max).map(Real),
            series: self.buckets.iter().filter_map(point).collect(),
            name: self.name,
        }
    }
}

impl Bucket {
    /// False if `later` belongs to another stretch.
    fn absorb(&mut self, later: &Self, origin: i64, width_bits: u32) -> bool {
        let stretch = |bucket: &Self| bucket.start_ns.abs_diff(origin) >> width_bits;
        let is_same = stretch(self) == stretch(later);
        if is_same {
            self.end_ns = self.end_ns.max(later.end_ns);
            self.values.append(&later.values);
            self.rates.append(&later.rates);
        }
        is_same
    }
}
