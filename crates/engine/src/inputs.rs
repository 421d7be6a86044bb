//! From the paths that a user gave to one trace.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kernscope_model::Trace;

use crate::foreign_files::ForeignFiles;

/// A capture, or the folder of one of its processes.
struct Source {
    /// As the user spelled it, for messages.
    path: PathBuf,
    canonical: PathBuf,
}

/// The inputs, before any foreign trace is parsed.
pub(crate) struct Found {
    pub captured: Trace,
    /// Of each process of `captured`.
    pub folders: Vec<PathBuf>,
    pub foreign: ForeignFiles,
}

/// Each input is a capture, a foreign trace, or a folder of either. What is given twice counts once.
pub fn open(inputs: &[PathBuf]) -> Result<Trace> {
    let Found { captured: mut trace, foreign, .. } = find(inputs)?;
    let foreign = foreign.read()?;
    trace.processes.extend(foreign.processes);
    trace.notes.extend(foreign.notes);
    Ok(trace)
}

pub(crate) fn find(inputs: &[PathBuf]) -> Result<Found> {
    let (mut sources, mut foreign) = (Vec::new(), ForeignFiles::default());
    for input in inputs {
        sources.extend(captures_in(input, &mut foreign)?);
    }
    let mut given = HashSet::new();
    sources.retain(|source| given.insert(source.canonical.clone()));
    let is_inner = |source: &Source| source.canonical.parent().is_some_and(|parent| given.contains(parent));
    sources.sort_by_key(is_inner);

    let (mut trace, mut folders) = (Trace::default(), Vec::new());
    let mut seen = HashSet::new();
    for source in &sources {
        let (part, its_folders) = kernscope_capture::open_with_folders(&source.path)?;
        for (process, folder) in part.processes.into_iter().zip(its_folders) {
            // A process's folder may be given beside the capture that holds it.
            let is_new = seen.insert((process.process().host.clone(), process.process().pid));
            if is_new || !is_inner(source) {
                trace.processes.push(process);
                folders.push(folder);
            }
        }
        trace.notes.extend(part.notes);
    }
    Ok(Found { captured: trace, folders, foreign })
}

/// The code objects of the captures that `inputs` are, hold, or are process folders of.
pub fn code_object_files(inputs: &[PathBuf]) -> Vec<PathBuf> {
    let near = |input: &PathBuf| -> Vec<PathBuf> {
        if kernscope_capture::is_capture(input) {
            return vec![input.clone(), input.join("..")];
        }
        fs::read_dir(input).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
    };
    let captures = inputs.iter().flat_map(near).filter(|path| kernscope_capture::is_capture(path));
    captures.flat_map(|capture| kernscope_capture::stored_code_objects(&capture)).collect()
}

/// The captures that `input` is or holds; none for a foreign trace. It reads only the starts of files.
pub fn recognise(input: &Path) -> Result<Vec<PathBuf>> {
    Ok(captures_in(input, &mut ForeignFiles::default())?.into_iter().map(|source| source.path).collect())
}

impl Source {
    fn at(path: &Path) -> Option<Self> {
        kernscope_capture::is_capture(path).then_some(())?;
        Some(Self { path: path.into(), canonical: path.canonicalize().ok()? })
    }
}

/// An input that holds no capture goes to `foreign`.
fn captures_in(input: &Path, foreign: &mut ForeignFiles) -> Result<Vec<Source>> {
    const CURE: &str = "give the folder that `kernscope record -- PROGRAM` wrote, such as PROGRAM-TIME.kscope, \
         or another profiler's trace";
    let shown = input.display();
    if let Some(source) = Source::at(input) {
        return Ok(vec![source]);
    }
    ensure!(
        input.try_exists().with_context(|| format!("cannot read {shown}"))?,
        "{shown} does not exist; {CURE}"
    );
    if !input.is_dir() {
        let capture = input.parent().and_then(Source::at);
        // Recognising goes by the start of a file, where a capture's JSON could pass for a trace.
        let is_own = input.file_name().and_then(|name| name.to_str()).is_some_and(|name| {
            matches!(name, "capture.json" | "manifest.json") || name.starts_with("recorder-")
        });
        return match (capture, foreign.add_file(input)) {
            (Some(capture), added) if is_own || added.is_err() => {
                bail!("{shown} is one file of a capture; give its folder, {}", capture.path.display())
            }
            (_, added) => added.map(|()| Vec::new()),
        };
    }
    let mut paths = fs::read_dir(input)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>())
        .with_context(|| format!("cannot read {shown}"))?;
    paths.sort();
    let sources: Vec<_> = paths.iter().filter_map(|path| Source::at(path)).collect();
    ensure!(
        !sources.is_empty() || foreign.add_folder(input)?,
        "{shown} is not a capture, and holds none; {CURE}"
    );
    Ok(sources)
}
