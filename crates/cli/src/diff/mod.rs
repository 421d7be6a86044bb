//! `kernscope diff`: what changed between two sets of runs.

mod markdown;
mod text;
mod wording;

use std::io;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use kernscope_analysis::Options;
use regex::Regex;

use crate::report::page::Page;
use crate::{console, selection};

#[derive(clap::Args)]
#[command(
    override_usage = "kernscope diff [OPTIONS] BASE NEW\n       kernscope diff [OPTIONS] --base RUN... --new RUN..."
)]
pub struct Args {
    /// A capture or trace from before the change, or a folder of several runs
    #[arg(value_name = "BASE", required_unless_present = "base_runs", requires = "new")]
    base: Option<PathBuf>,
    /// The same, from after it
    #[arg(value_name = "NEW")]
    new: Option<PathBuf>,
    /// In place of BASE: each path is one run
    #[arg(long = "base", value_name = "RUN", num_args = 1.., requires = "new_runs", conflicts_with = "base")]
    base_runs: Vec<PathBuf>,
    /// In place of NEW: each path is one run
    #[arg(long = "new", value_name = "RUN", num_args = 1.., requires = "base_runs", conflicts_with = "base")]
    new_runs: Vec<PathBuf>,
    /// Exit with 1 if something is slower by more than this, such as 5%, and by more than noise
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_above: Option<f64>,
    /// Take the ranges or marks whose message matches as the steps
    #[arg(long, value_name = "REGEX")]
    step: Option<Regex>,
    /// Print every row as JSON, with full names and times in nanoseconds
    #[arg(long, conflicts_with = "markdown")]
    json: bool,
    /// Print Markdown, for a pull request or a job's summary
    #[arg(long)]
    markdown: bool,
    /// Rows in each table
    #[arg(long, value_name = "N", default_value = "10")]
    top: NonZeroUsize,
    #[command(flatten)]
    selection: selection::Args,
}

/// The sign is required, since `0.05` could mean either.
fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
    number
        .filter(|number| number.is_finite() && *number >= 0.0)
        .ok_or("give a percentage with its sign, as in 5%")
}

pub fn run(args: Args) -> Result<ExitCode> {
    let options = Options { selection: args.selection.into(), step: args.step, ..Options::default() };
    let runs =
        |input: Option<PathBuf>, listed| input.map_or(Ok(listed), |input| kernscope_engine::runs_in(&input));
    let (base, new) = (runs(args.base, args.base_runs)?, runs(args.new, args.new_runs)?);
    let diff = kernscope_engine::diff(&base, &new, &options, args.fail_above)?;
    let output = match (args.json, args.markdown) {
        (true, _) => serde_json::to_string_pretty(&diff)? + "\n",
        (_, true) => markdown::render(&diff, args.top.get()),
        _ => text::render(&diff, args.top.get(), Page::fitting(io::stdout())),
    };
    console::print(&output).context("cannot write the comparison")?;
    Ok(if diff.failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
