//! `kernscope report`, and the few lines of it that end a recording.

mod causes;
mod counters;
mod dask;
mod hot_spots;
mod memory;
pub mod page;
pub mod progress;
mod ranks;
mod section;
mod steps;
pub mod table;
mod tables;
#[cfg(test)]
mod tests;
mod text;
mod trouble;
mod whole_run;

use std::io::{self, BufWriter, ErrorKind, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use kernscope_analysis::{Options, Report};
use kernscope_model::Table;
use regex::Regex;

pub use kernscope_analysis::units;

use self::page::Page;
pub use self::page::escape;
use self::section::Section;
pub use self::trouble::warning_lines;
pub use self::units::counted;
use crate::{console, selection};

#[derive(clap::Args)]
pub struct Args {
    /// Captures, other profilers' traces, or folders of either
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Print every row as JSON, with full names and times in nanoseconds
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    rules: Rules,
    /// Print these tables in depth, instead of the overview
    #[arg(long, value_name = "TABLE,...", value_delimiter = ',', conflicts_with = "json")]
    show: Vec<Section>,
    /// Rows in each table of the text [default: what fits a screen]
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,
    #[command(flatten)]
    selection: selection::Args,
    #[command(flatten)]
    cluster: dask::Args,
}

/// The flags that say how to read a program's names.
#[derive(clap::Args)]
pub struct Rules {
    /// Count the kernels whose name matches as communication, instead of the known collectives
    #[arg(long, value_name = "REGEX")]
    comm: Option<Regex>,
    /// Take the ranges or marks whose message matches as the steps
    #[arg(long, value_name = "REGEX")]
    step: Option<Regex>,
    /// Take the frames that match as your code, instead of all but known libraries
    #[arg(long, value_name = "REGEX")]
    source: Option<Regex>,
}

impl Rules {
    pub fn options(&self) -> Options {
        let mut options =
            Options { step: self.step.clone(), user_code: self.source.clone(), ..Options::default() };
        if let Some(rule) = &self.comm {
            options.communication = rule.clone();
        }
        options
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let options = Options { selection: args.selection.into(), ..args.rules.options() };
    let report = progress::shown_during(&options.progress, || match args.cluster.scheduler() {
        Some(mut dask) => kernscope_engine::cluster::report(&args.inputs, &options, &mut dask),
        None => kernscope_engine::report(&args.inputs, &options),
    })?;
    let (top, page) = (args.top.map(usize::from), Page::fitting(io::stdout()));
    let written = match &args.show[..] {
        _ if args.json => print_json(&report),
        [] => console::print(&text::full(&report, top, page)),
        sections => console::print(&text::sections(&report, sections, top, page)),
    };
    written.context("cannot write the report")?;
    Ok(ExitCode::SUCCESS)
}

/// As it is made, since the text of a thousand ranks' steps is larger than the report.
fn print_json(report: &Report) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let written = serde_json::to_writer_pretty(&mut out, report).map_err(io::Error::from);
    match written.and_then(|()| out.write_all(b"\n")).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// Skips calls and ranges, which are most of a capture, because the user is waiting for a prompt.
pub fn brief(inputs: &[PathBuf]) -> anyhow::Result<String> {
    let options = Options {
        tables: &[Table::Kernels, Table::Copies, Table::Unfinished, Table::Dispatches],
        explain: false,
        ..Options::default()
    };
    let report = kernscope_engine::report(inputs, &options)?;
    Ok(text::brief(&report, Page::fitting(io::stderr())))
}
