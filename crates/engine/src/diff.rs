//! From the paths that a user gave to the runs of a comparison.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kernscope_analysis::Options;
use kernscope_analysis::diff::{Diff, Run};
use kernscope_capture::is_capture;

/// One run is open at a time. Each path of `base` and `new` is one run.
pub fn diff(
    base: &[PathBuf],
    new: &[PathBuf],
    options: &Options,
    fail_above_percent: Option<f64>,
) -> Result<Diff> {
    Ok(Diff::of(&read_side(base, options)?, &read_side(new, options)?, fail_above_percent))
}

/// A folder holds several runs, unless it is one trace or its traces are the ranks of one job.
pub fn runs_in(input: &Path) -> Result<Vec<PathBuf>> {
    let traces = captures_in(input);
    let ranks = |path: &PathBuf| -> Result<BTreeSet<_>> {
        let trace = crate::open(std::slice::from_ref(path))?;
        Ok(trace.processes.iter().filter_map(|trace| trace.process().rank).collect())
    };
    let [first, second, ..] = &traces[..] else { return Ok(vec![input.into()]) };
    let first = ranks(first)?;
    let is_one_job = !first.is_empty() && ranks(second)?.is_disjoint(&first);
    Ok(if is_one_job { vec![input.into()] } else { traces })
}

fn captures_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut captures: Vec<_> = entries.filter(|path| !is_capture(folder) && is_capture(path)).collect();
    captures.sort();
    captures
}

fn read_side(paths: &[PathBuf], options: &Options) -> Result<Vec<Run>> {
    ensure!(!paths.is_empty(), "each side needs a run");
    let mut seen = BTreeSet::new();
    // A run that is given twice would pass for proof that runs do not vary.
    let distinct =
        paths.iter().filter(|&path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
    distinct.map(|path| read_run(path, options)).collect()
}

fn read_run(path: &Path, options: &Options) -> Result<Run> {
    let name = path.display().to_string();
    let run = Run::of(name.clone(), crate::open(&[path.into()])?, options).context(name.clone())?;
    // A gate must not pass because nothing was recorded.
    let part = if options.selection.is_everything() { "" } else { "the chosen part of " };
    ensure!(
        run.has_device_work(),
        "{part}{name} has no device work to compare; `kernscope report` may say why"
    );
    Ok(run)
}
