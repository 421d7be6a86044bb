//! The one door to traces: it opens any inputs, and runs an analysis or an export on them.
//! This crate knows no terminal.
#![forbid(unsafe_code)]

pub mod cluster;
mod ctf_output;
mod diff;
mod export;
mod folded;
mod foreign_files;
mod inputs;
mod output;
mod query;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use kernscope_analysis::{Options, Report};

pub use diff::{diff, diff_with, runs_in};
pub use export::{Exported, Format, export};
pub use foreign_files::watch_reading;
pub use inputs::{open, recognise};
pub use kernscope_formats::import::Progress;
pub use output::{IfExists, Output, write_file};
pub use query::Query;

/// Damaged input is no error: the report's `health` says what is missing.
pub fn report(inputs: &[PathBuf], options: &Options) -> Result<Report> {
    let trace = open(inputs)?;
    options.selection.check(&trace)?;
    Ok(Report::of(&trace, options))
}

pub fn is_being_recorded(capture: &Path) -> bool {
    kernscope_capture::live_recorders(capture).is_ok_and(|recorders| !recorders.is_empty())
}

/// The folder of kernel dumps, if `path` is a capture.
pub fn dumps_in(path: &Path) -> Result<Option<PathBuf>> {
    if !kernscope_capture::is_capture(path) {
        return Ok(None);
    }
    let dumps = path.join(kernscope_capture::DUMPS);
    ensure!(
        dumps.is_dir(),
        "{} holds no kernel dumps; give the whole capture of a run under `kernscope record --dump all`",
        path.display()
    );
    Ok(Some(dumps))
}
