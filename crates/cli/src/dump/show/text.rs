//! The listing for people: a line for each record, and then what they add up to.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::Result;
use kernscope_dump::intervals::{Mark, Row};
use kernscope_dump::text::TextWriter;
use kernscope_dump::{Message, Stream, Summary, TensorRecord, Thread};
use kernscope_dump_command::escape;

use super::{Detail, Entry, Kind, NamedLaunch, Place, Totals, View};
use crate::dump::output::Screen;
use crate::dump::values::{counted, print_table, rounded, short};

/// Where a message's text starts, for its later lines.
const INDENT: &str = "\n                       ";

pub struct Text {
    values: Option<TextWriter>,
    clock_mhz: Option<f64>,
    /// The file and core that the last heading named.
    heading: Option<(PathBuf, u32)>,
    /// The launch that was named last under that heading.
    launch: Option<u32>,
}

impl Text {
    pub fn new(values: bool, clock_mhz: Option<f64>) -> Self {
        Self { values: values.then(TextWriter::default), clock_mhz, heading: None, launch: None }
    }

    fn heading(&mut self, entry: &Entry, out: &mut Screen) -> Result<()> {
        let Entry { file, stream, .. } = *entry;
        let same =
            |(path, core): &(PathBuf, u32)| path.as_os_str() == file.as_os_str() && *core == stream.core;
        if self.heading.as_ref().is_some_and(same) {
            return Ok(());
        }
        self.launch = None;
        if self.heading.replace((file.into(), stream.core)).is_some() {
            writeln!(out)?;
        }
        Ok(writeln!(out, "{} in {}", core_name(stream), escape(file.as_os_str().as_bytes()))?)
    }

    fn launch_heading(&mut self, launch: &NamedLaunch, out: &mut Screen) -> Result<()> {
        if self.launch.replace(launch.number) == Some(launch.number) {
            return Ok(());
        }
        write!(out, "launch {}", launch.number)?;
        if let (Some(kernel), Some(correlation)) = (&launch.kernel, launch.correlation) {
            write!(out, " of {}, correlation {correlation}", escape(kernel.as_bytes()))?;
        }
        Ok(writeln!(out)?)
    }

    fn interval_table(&self, rows: &[Row]) -> Vec<Vec<String>> {
        let unit = if self.clock_mhz.is_some() { "microseconds" } else { "cycles" };
        let heading =
            [&format!("Interval ({unit})"), "count", "mean", "min", "max", "total"].map(String::from);
        let figure = |cycles: u128| match self.clock_mhz {
            Some(rate) => format!("{:.3}", cycles as f64 / rate),
            None => cycles.to_string(),
        };
        let rows = rows.iter().map(|row| {
            let mean = row.sum as f64 / row.count as f64;
            let mean = self.clock_mhz.map_or(format!("{mean:.1}"), |rate| format!("{:.3}", mean / rate));
            let name = format!("{} -> {}", row.from, row.to);
            vec![
                name,
                row.count.to_string(),
                mean,
                figure(row.min.into()),
                figure(row.max.into()),
                figure(row.sum),
            ]
        });
        [heading.to_vec()].into_iter().chain(rows).collect()
    }
}

pub fn core_name(stream: &Stream) -> String {
    let kind = stream.kind.map(|kind| format!(" ({})", kind.name()));
    format!("core {}{}", stream.core, kind.unwrap_or_default())
}

impl View for Text {
    fn entry(&mut self, entry: &Entry, out: &mut Screen) -> Result<()> {
        self.heading(entry, out)?;
        entry.launch.map(|launch| self.launch_heading(launch, out)).transpose()?;
        let kind = match entry.kind {
            Kind::Printf => "printf   ",
            Kind::Assert => "ASSERT   ",
            Kind::Tensor => "tensor   ",
            Kind::Timestamp => "timestamp",
        };
        write!(out, "  block {:<3} {kind}  ", entry.block)?;
        match &entry.detail {
            Detail::Message(message) => print_message(message, out)?,
            Detail::Tensor { record, occurrence, summary } => {
                print_tensor(record, *occurrence, summary, out)?;
                if let Some(writer) = self.values.as_mut().filter(|_| record.tensor.count > 0) {
                    let shape = record.tensor.actual_shape();
                    let flat = shape.len() == 1;
                    writer.write(&record.tensor, if flat { &[] } else { &shape }, out)?;
                    if !(flat && record.tensor.count.is_multiple_of(8)) {
                        writeln!(out)?;
                    }
                }
            }
            Detail::Timestamp { stamp, interval } => {
                write!(out, "{} at cycle {}", Mark::Id(stamp.id), stamp.cycle)?;
                if let Some(interval) = interval {
                    write!(out, ", {} after {}", interval.cycles, interval.from)?;
                }
                writeln!(out)?;
            }
        }
        Ok(())
    }

    fn finish(&mut self, totals: &Totals, out: &mut Screen) -> Result<()> {
        if self.heading.is_some() {
            writeln!(out)?;
        }
        if !totals.intervals.rows().is_empty() {
            print_table(&self.interval_table(totals.intervals.rows()), out)?;
            writeln!(out)?;
        }
        let nouns = ["message", "failed assert", "tensor", "timestamp"];
        let counts: Vec<_> =
            totals.counts.iter().zip(nouns).map(|(&count, noun)| counted(count, noun)).collect();
        writeln!(out, "{}.", counts.join(", "))?;
        for (what, tensors, first) in [
            ("infinity", totals.tensors_with_infinity, &totals.first_infinity),
            ("NaN", totals.tensors_with_nan, &totals.first_nan),
        ] {
            if let Some(Place { core, block, label, occurrence, coordinates, .. }) = first {
                writeln!(
                    out,
                    "First {what}: label {label}, block {block}, occurrence {occurrence}, element {coordinates:?}, \
                     on core {core} ({} affected).",
                    counted(tensors, "tensor")
                )?;
            }
        }
        Ok(())
    }
}

fn print_message(message: &Message, out: &mut Screen) -> Result<()> {
    if let Some(Thread { block: [a, b, c], index: [x, y, z] }) = message.thread {
        write!(out, "thread ({x},{y},{z}) of block ({a},{b},{c}): ")?;
    }
    let text = escape(message.text);
    for (number, line) in text.strip_suffix('\n').unwrap_or(&text).split('\n').enumerate() {
        write!(out, "{}{line}", if number == 0 { "" } else { INDENT })?;
    }
    Ok(writeln!(out)?)
}

fn print_tensor(record: &TensorRecord, occurrence: u64, summary: &Summary, out: &mut Screen) -> Result<()> {
    let TensorRecord { label, position, tensor, type_code, .. } = record;
    write!(out, "label {label} #{occurrence}  {position}  ")?;
    match tensor.dtype {
        Some(dtype) => write!(out, "{} {:?}", dtype.name(), tensor.actual_shape())?,
        None => write!(out, "{} bytes of unknown type {type_code}", tensor.byte_len())?,
    }
    if tensor.declared_count().is_some_and(|declared| declared != tensor.count) {
        write!(out, " (declared {:?})", tensor.shape)?;
    }
    if let (Some(min), Some(max), Some(mean)) = (summary.min, summary.max, summary.mean) {
        write!(out, "  min {}  max {}  mean {}", short(min), short(max), rounded(mean))?;
    }
    for (count, what, first) in
        [(summary.nans, "NaN", summary.first_nan), (summary.infinities, "inf", summary.first_infinity)]
    {
        if let Some(first) = first {
            write!(out, "  {count} {what}, first at {:?}", tensor.coordinates(first))?;
        }
    }
    Ok(writeln!(out)?)
}
