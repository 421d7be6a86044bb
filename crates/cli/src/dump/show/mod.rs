//! `kernscope dump show`: reads each record once, and hands those that pass the filters to a view.

mod json;
mod text;
mod timeline;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use kernscope_dump::intervals::{self, Interval, Pairing};
use kernscope_dump::{
    Body, Inputs, Launch, Message, Note, Occurrences, Record, Step, Steps, Stream, Summary, TensorRecord,
    Timestamp, Visitor, compare, npy,
};
use kernscope_engine::{IfExists, write_file};

use self::timeline::Timeline;
use super::output::Screen;
use super::values::counted;
use super::warnings::Warnings;
use super::{locate, say};

#[derive(clap::Args)]
pub struct Args {
    /// A dump file, a folder of them, a capture, or a configuration file (acl.json) for its newest run
    path: PathBuf,
    /// Only these cores
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    core: Vec<u32>,
    /// Only these logical blocks
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    block: Vec<u32>,
    /// Only tensors with these labels (desc), and timestamps with these ids
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    label: Vec<u32>,
    /// Only these kinds of record
    #[arg(long, value_name = "KIND,...", value_delimiter = ',', ignore_case = true)]
    kind: Vec<Kind>,
    /// Only tensors that hold a NaN or an infinity
    #[arg(long)]
    non_finite: bool,
    /// Print each tensor's values too
    #[arg(long, conflicts_with = "json")]
    values: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Save the tensors in FOLDER, as label_L_block_B_occurrence_N.npy
    #[arg(long, value_name = "FOLDER")]
    npy: Option<PathBuf>,
    /// Save the intervals between timestamps as a Perfetto trace
    #[arg(long, value_name = "FILE")]
    perfetto: Option<PathBuf>,
    /// The cycle counter's rate, which a dump does not record: 50 on Atlas A2 and A3, 1000 on Ascend 950
    #[arg(long, value_name = "MHZ", value_parser = clock_rate)]
    clock_mhz: Option<f64>,
    /// Replace files that --npy or --perfetto would write
    #[arg(long)]
    force: bool,
}

/// The words of Ascend's `dump_kernel_data`.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    #[value(alias = "message")]
    Printf,
    Assert,
    Tensor,
    Timestamp,
}

fn clock_rate(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|rate| (1e-3..=1e6).contains(rate))
        .ok_or("give megahertz, from 0.001 to 1000000")
}

/// A record, with what was worked out about it.
struct Entry<'a> {
    file: &'a Path,
    stream: &'a Stream,
    launch: Option<&'a NamedLaunch>,
    offset: u64,
    block: u32,
    kind: Kind,
    detail: Detail<'a>,
}

#[derive(Clone, PartialEq, serde::Serialize)]
struct NamedLaunch {
    number: u32,
    kernel: Option<String>,
    correlation: Option<u64>,
}

enum Detail<'a> {
    Message(Message<'a>),
    Tensor { record: TensorRecord, occurrence: u64, summary: Summary },
    Timestamp { stamp: Timestamp, interval: Option<Interval> },
}

/// Over the records that passed the filters.
#[derive(Default)]
struct Totals {
    /// By [`Kind`].
    counts: [u64; 4],
    tensors_with_nan: u64,
    tensors_with_infinity: u64,
    first_nan: Option<Place>,
    first_infinity: Option<Place>,
    intervals: intervals::Table,
    warnings: Warnings,
}

/// One element of one tensor.
#[derive(serde::Serialize)]
struct Place {
    core: u32,
    block: u32,
    label: u32,
    occurrence: u64,
    index: u64,
    coordinates: Vec<u64>,
    #[serde(skip)]
    step: Step,
}

trait View {
    fn entry(&mut self, entry: &Entry, out: &mut Screen) -> Result<()>;
    fn finish(&mut self, totals: &Totals, out: &mut Screen) -> Result<()>;
}

pub fn run(args: Args) -> Result<ExitCode> {
    let path = locate(&args.path)?;
    let inputs = Inputs::find(&path)?;
    args.check_outputs()?;
    let mut show = Show {
        args: &args,
        view: match args.json {
            true => Box::new(json::Json::new(args.clock_mhz)),
            false => Box::new(text::Text::new(args.values, args.clock_mhz)),
        },
        screen: Screen::new(),
        file: &path,
        bytes: (0, inputs.total_size()),
        occurrences: Occurrences::default(),
        steps: Steps::default(),
        launch: None,
        pairing: Pairing::default(),
        timeline: Timeline::default(),
        totals: Totals::default(),
    };
    match show.read(&inputs) {
        Err(error) if error.is::<ReaderLeft>() => return Ok(ExitCode::SUCCESS),
        Ok(false) => {
            show.totals.warnings.say();
            bail!("there is no readable kernel dump at {}", path.display());
        }
        result => result?,
    };
    show.view.finish(&show.totals, &mut show.screen)?;
    show.screen.flush()?;
    show.screen.progress.clear();
    show.totals.warnings.say();

    if let Some(folder) = &args.npy {
        say(&format!(
            "wrote {} to {}",
            counted(show.totals.counts[Kind::Tensor as usize], "tensor"),
            folder.display()
        ));
    }
    if let Some(file) = &args.perfetto {
        show.timeline.save(file, args.clock_mhz, args.if_exists())?;
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn if_exists(&self) -> IfExists {
        if self.force { IfExists::Replace } else { IfExists::Refuse }
    }

    /// Refuses before anything is read or written.
    fn check_outputs(&self) -> Result<()> {
        if let Some(file) = &self.perfetto {
            let shown = file.display();
            ensure!(file != Path::new("-"), "standard output has the listing; give --perfetto a file's name");
            ensure!(
                file.with_file_name(".").is_dir(),
                "the folder for {shown} does not exist; create it first"
            );
            ensure!(
                !file.exists() || file.is_file(),
                "{shown} is not a regular file; give --perfetto a file's name"
            );
            ensure!(
                self.force || !file.exists(),
                "{shown} exists; give another name, or --force to replace it"
            );
        }
        let Some(folder) = &self.npy else { return Ok(()) };
        let unusable =
            || format!("cannot use {}; give --npy a folder that you can write to", folder.display());
        fs::create_dir_all(folder).with_context(unusable)?;
        let mut names = fs::read_dir(folder).with_context(unusable)?.flatten().map(|entry| entry.file_name());
        let is_ours =
            |name: &str| name.starts_with("label_") && name.contains("_block_") && name.ends_with(".npy");
        ensure!(
            self.force || !names.any(|name| name.to_str().is_some_and(is_ours)),
            "{} already holds saved tensors; give another folder, or --force to replace those of the same name",
            folder.display()
        );
        Ok(())
    }

    fn admits(&self, stream: &Stream, block: u32, kind: Kind, label: Option<u32>) -> bool {
        fn allows<T: PartialEq>(chosen: &[T], value: Option<T>) -> bool {
            chosen.is_empty() || value.is_some_and(|value| chosen.contains(&value))
        }
        allows(&self.core, Some(stream.core))
            && allows(&self.block, Some(block))
            && allows(&self.kind, Some(kind))
            && allows(&self.label, label)
            && (kind == Kind::Tensor || !self.non_finite)
    }
}

/// Nobody reads the listing any more, and no file is waiting for the rest.
#[derive(Debug)]
struct ReaderLeft;

impl std::fmt::Display for ReaderLeft {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("standard output was closed")
    }
}

struct Show<'a> {
    args: &'a Args,
    view: Box<dyn View>,
    screen: Screen,
    file: &'a Path,
    /// Of the files before this one, and of all.
    bytes: (u64, u64),
    occurrences: Occurrences,
    steps: Steps,
    launch: Option<NamedLaunch>,
    pairing: Pairing,
    timeline: Timeline,
    totals: Totals,
}

impl<'a> Show<'a> {
    /// Returns whether any file was a dump.
    fn read(&mut self, inputs: &'a Inputs) -> Result<bool> {
        let mut any_dump = false;
        for file in &inputs.files {
            self.file = &file.path;
            match file.open() {
                Ok(dump) => dump.read(self).map(|()| any_dump = true)?,
                Err(note) => self.note(note)?,
            }
            self.bytes.0 += file.size;
        }
        Ok(any_dump)
    }

    fn tensor(
        &mut self,
        stream: &Stream,
        block: u32,
        record: TensorRecord,
    ) -> Result<Option<Detail<'static>>> {
        // Counted before the filters, so that a tensor has one name however it is asked for.
        let occurrence = self.occurrences.next(record.label, block);
        let step = self.steps.next(block);
        if !self.args.admits(stream, block, Kind::Tensor, Some(record.label)) {
            return Ok(None);
        }
        let summary = Summary::of(&record.tensor)?;
        if self.args.non_finite && summary.nans + summary.infinities == 0 {
            return Ok(None);
        }
        let Totals { tensors_with_nan, first_nan, tensors_with_infinity, first_infinity, .. } =
            &mut self.totals;
        for (index, tensors, first) in [
            (summary.first_nan, tensors_with_nan, first_nan),
            (summary.first_infinity, tensors_with_infinity, first_infinity),
        ] {
            let Some(index) = index else { continue };
            *tensors += 1;
            if first.as_ref().is_none_or(|first| step < first.step) {
                let (core, label, coordinates) =
                    (stream.core, record.label, record.tensor.coordinates(index));
                *first = Some(Place { core, block, label, occurrence, index, coordinates, step });
            }
        }
        if let Some(folder) = &self.args.npy {
            let path = folder.join(compare::file_name(record.label, block, occurrence));
            write_file(&path, self.args.if_exists(), |out| {
                npy::write(&record.tensor, out).map_err(io::Error::other)
            })?;
        }
        Ok(Some(Detail::Tensor { record, occurrence, summary }))
    }

    fn timestamp(&mut self, stream: &Stream, block: u32, stamp: Timestamp) -> Option<Detail<'static>> {
        let interval = self.pairing.next(block, stamp);
        if !self.args.admits(stream, block, Kind::Timestamp, Some(stamp.id)) {
            return None;
        }
        if let Some(interval) = interval {
            self.totals.intervals.add(interval);
            if self.args.perfetto.is_some() {
                self.timeline.add(stream, block, interval);
            }
        }
        Some(Detail::Timestamp { stamp, interval })
    }
}

impl Visitor for Show<'_> {
    fn begin(&mut self, _: &Stream) -> Result<()> {
        (self.pairing, self.launch) = (Pairing::default(), None);
        self.steps.set_launch(None);
        Ok(())
    }

    fn launch(&mut self, launch: &Launch) -> Result<()> {
        let kernel = launch.symbol.as_deref().map(kernscope_symbols::demangle);
        self.launch = Some(NamedLaunch { number: launch.number, kernel, correlation: launch.correlation });
        self.pairing = Pairing::default();
        self.steps.set_launch(Some(launch.number));
        Ok(())
    }

    fn record(&mut self, stream: &Stream, Record { offset, block, body }: Record) -> Result<()> {
        self.screen.progress.show(self.bytes.0 + offset, self.bytes.1);
        let (kind, detail) = match body {
            Body::Message(message) => {
                let kind = if message.is_assert { Kind::Assert } else { Kind::Printf };
                (kind, self.args.admits(stream, block, kind, None).then_some(Detail::Message(message)))
            }
            Body::Tensor(record) => (Kind::Tensor, self.tensor(stream, block, record)?),
            Body::Timestamp(stamp) => (Kind::Timestamp, self.timestamp(stream, block, stamp)),
            Body::Meta(_) => return Ok(()),
        };
        let Some(detail) = detail else { return Ok(()) };
        self.totals.counts[kind as usize] += 1;
        if !self.screen.closed {
            let launch = self.launch.as_ref();
            self.view.entry(
                &Entry { file: self.file, stream, launch, offset, block, kind, detail },
                &mut self.screen,
            )?;
            self.screen.pause()?;
        } else if self.args.npy.is_none() && self.args.perfetto.is_none() {
            bail!(ReaderLeft);
        }
        Ok(())
    }

    fn note(&mut self, note: Note) -> Result<()> {
        self.totals.warnings.add(self.file, &note);
        Ok(())
    }
}
