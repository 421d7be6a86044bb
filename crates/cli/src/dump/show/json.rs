//! The listing for programs. Records are written as they are read, so the totals come after them.

use std::borrow::Cow;
use std::io::Write;

use anyhow::Result;
use kernscope_dump::intervals::Mark;
use kernscope_dump::{CoreKind, Dtype, Number, Timestamp};
use serde::Serialize;

use super::{Detail, Entry, Kind, NamedLaunch, Place, Totals, View};
use crate::dump::output::Screen;
use crate::dump::values;

const OPENING: &str = r#"{"schema":1,"records":["#;

pub struct Json {
    clock_mhz: Option<f64>,
    opened: bool,
}

#[derive(Serialize)]
struct Record<'a> {
    kind: Kind,
    file: Cow<'a, str>,
    offset: u64,
    core: u32,
    core_type: Option<&'static str>,
    block: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    launch: Option<&'a NamedLaunch>,
    #[serde(flatten)]
    fields: Fields<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Fields<'a> {
    Message {
        text: Cow<'a, str>,
        /// The exact bytes, where they are not UTF-8.
        #[serde(skip_serializing_if = "Option::is_none")]
        text_hex: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        block_index: Option<[u32; 3]>,
        #[serde(skip_serializing_if = "Option::is_none")]
        thread_index: Option<[u32; 3]>,
    },
    Tensor(Box<Tensor<'a>>),
    Timestamp {
        id: u32,
        name: Option<&'static str>,
        cycle: u64,
        pc: u64,
        entry_cycle: Option<u64>,
        interval: Option<Interval>,
    },
}

#[derive(Serialize)]
struct Tensor<'a> {
    label: u32,
    occurrence: u64,
    position: String,
    address: u32,
    dtype: Option<&'static str>,
    dtype_code: u32,
    shape: Vec<u64>,
    declared_shape: Option<&'a [u64]>,
    elements: u64,
    bytes: u64,
    min: Option<values::Json>,
    max: Option<values::Json>,
    mean: Option<values::Json>,
    nan_count: u64,
    inf_count: u64,
    first_nan: Option<u64>,
    first_inf: Option<u64>,
}

#[derive(Serialize)]
struct Interval {
    from: Option<u32>,
    cycles: u64,
}

#[derive(Serialize)]
struct Intervals {
    from: Option<u32>,
    to: Option<u32>,
    count: u64,
    sum_cycles: u128,
    min_cycles: u64,
    max_cycles: u64,
}

#[derive(Serialize)]
struct Ending<'a> {
    intervals: Vec<Intervals>,
    clock_mhz: Option<f64>,
    first_nan: &'a Option<Place>,
    first_inf: &'a Option<Place>,
    complete: bool,
    warnings: Vec<String>,
}

/// The kernel's entry has no id.
fn id(mark: Mark) -> Option<u32> {
    match mark {
        Mark::Entry => None,
        Mark::Id(id) => Some(id),
    }
}

impl<'a> Fields<'a> {
    fn of(detail: &'a Detail) -> Self {
        match detail {
            Detail::Message(message) => {
                let text = String::from_utf8_lossy(message.text);
                let hex = || message.text.iter().map(|byte| format!("{byte:02x}")).collect();
                Self::Message {
                    text_hex: matches!(text, Cow::Owned(_)).then(hex),
                    text,
                    block_index: message.thread.map(|thread| thread.block),
                    thread_index: message.thread.map(|thread| thread.index),
                }
            }
            Detail::Tensor { record, occurrence, summary } => Self::Tensor(Box::new(Tensor {
                label: record.label,
                occurrence: *occurrence,
                position: record.position.to_string(),
                address: record.address,
                dtype: record.tensor.dtype.map(Dtype::name),
                dtype_code: record.type_code,
                shape: record.tensor.actual_shape(),
                declared_shape: record.tensor.declared_count().map(|_| &record.tensor.shape[..]),
                elements: record.tensor.count,
                bytes: record.tensor.byte_len(),
                min: summary.min.map(values::Json),
                max: summary.max.map(values::Json),
                mean: summary.mean.map(Number::Float).map(values::Json),
                nan_count: summary.nans,
                inf_count: summary.infinities,
                first_nan: summary.first_nan,
                first_inf: summary.first_infinity,
            })),
            Detail::Timestamp { stamp, interval } => Self::Timestamp {
                id: stamp.id,
                name: Timestamp::name_of(stamp.id),
                cycle: stamp.cycle,
                pc: stamp.pc,
                entry_cycle: stamp.entry,
                interval: interval
                    .map(|interval| Interval { from: id(interval.from), cycles: interval.cycles }),
            },
        }
    }
}

impl Json {
    pub fn new(clock_mhz: Option<f64>) -> Self {
        Self { clock_mhz, opened: false }
    }
}

impl View for Json {
    fn entry(&mut self, entry: &Entry, out: &mut Screen) -> Result<()> {
        writeln!(out, "{}", if std::mem::replace(&mut self.opened, true) { "," } else { OPENING })?;
        let record = Record {
            kind: entry.kind,
            file: entry.file.to_string_lossy(),
            offset: entry.offset,
            core: entry.stream.core,
            core_type: entry.stream.kind.map(CoreKind::name),
            block: entry.block,
            launch: entry.launch,
            fields: Fields::of(&entry.detail),
        };
        Ok(serde_json::to_writer(out, &record)?)
    }

    fn finish(&mut self, totals: &Totals, out: &mut Screen) -> Result<()> {
        let intervals = totals.intervals.rows().iter().map(|row| Intervals {
            from: id(row.from),
            to: id(row.to),
            count: row.count,
            sum_cycles: row.sum,
            min_cycles: row.min,
            max_cycles: row.max,
        });
        let ending = serde_json::to_string(&Ending {
            intervals: intervals.collect(),
            clock_mhz: self.clock_mhz,
            first_nan: &totals.first_nan,
            first_inf: &totals.first_infinity,
            complete: totals.warnings.is_complete(),
            warnings: totals.warnings.for_json(),
        })?;
        // Its members continue the object that is open.
        Ok(writeln!(out, "{}\n],{}", if self.opened { "" } else { OPENING }, &ending[1..])?)
    }
}
