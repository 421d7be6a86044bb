//! From the paths that a user gave to one trace.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kernscope_model::Trace;

/// A kind of input, told by its content.
struct Reader {
    recognises: fn(&Path) -> bool,
    open: fn(&Path) -> Result<Trace>,
}

const READERS: &[Reader] =
    &[Reader { recognises: kernscope_capture::is_capture, open: kernscope_capture::open }];

struct Source {
    /// As the user spelled it, for messages.
    path: PathBuf,
    canonical: PathBuf,
    reader: &'static Reader,
}

/// Each input is a capture or a folder of captures. What is given twice counts once.
pub fn open(inputs: &[PathBuf]) -> Result<Trace> {
    let mut sources = Vec::new();
    for input in inputs {
        sources.extend(sources_in(input)?);
    }
    let mut given = HashSet::new();
    sources.retain(|source| given.insert(source.canonical.clone()));
    let is_inner = |source: &Source| source.canonical.parent().is_some_and(|parent| given.contains(parent));
    sources.sort_by_key(is_inner);

    let mut trace = Trace::default();
    let mut seen = HashSet::new();
    for source in &sources {
        let part = (source.reader.open)(&source.path)?;
        for process in part.processes {
            // A process's folder may be given beside the capture that holds it.
            let is_new = seen.insert((process.process().host.clone(), process.process().pid));
            if is_new || !is_inner(source) {
                trace.processes.push(process);
            }
        }
        trace.notes.extend(part.notes);
    }
    Ok(trace)
}

impl Source {
    fn at(path: &Path) -> Option<Self> {
        let reader = READERS.iter().find(|reader| (reader.recognises)(path))?;
        Some(Self { path: path.into(), canonical: path.canonicalize().ok()?, reader })
    }
}

fn sources_in(input: &Path) -> Result<Vec<Source>> {
    const CURE: &str =
        "give the folder that `kernscope record -- PROGRAM` wrote, such as PROGRAM-TIME.kscope";
    let shown = input.display();
    if let Some(source) = Source::at(input) {
        return Ok(vec![source]);
    }
    ensure!(
        input.try_exists().with_context(|| format!("cannot read {shown}"))?,
        "{shown} does not exist; {CURE}"
    );
    if !input.is_dir() {
        match input.parent().and_then(Source::at) {
            Some(capture) => {
                bail!("{shown} is one file of a capture; give its folder, {}", capture.path.display())
            }
            None => bail!("{shown} is not a capture; {CURE}"),
        }
    }
    let mut paths = fs::read_dir(input)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>())
        .with_context(|| format!("cannot read {shown}"))?;
    paths.sort();
    let sources: Vec<_> = paths.iter().filter_map(|path| Source::at(path)).collect();
    ensure!(!sources.is_empty(), "{shown} is not a capture, and holds none; {CURE}");
    Ok(sources)
}
