//! Finds other profilers' traces among the inputs, and reads them.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, bail};
use kernscope_formats::import::{self, Progress, Refusal, Resources, Severity, TraceFile};
use kernscope_model::{Note, Trace};

/// Enough for `JOB/RANK/pmc_1/HOST/FILE`.
const FOLDER_LEVELS: usize = 4;
/// An empty or unreadable file in a folder has only its name to say whether it is missed.
const TRACE_EXTENSIONS: [&str; 8] = ["json", "gz", "zst", "sqlite", "db", "csv", "nsys-rep", "qdrep"];

type Watcher = fn(Option<Progress>);

static WATCHERS: Mutex<Vec<Watcher>> = Mutex::new(Vec::new());

/// `watcher` is told how far the reading of foreign traces has come, and `None` when it has ended.
pub fn watch_reading(watcher: Watcher) {
    WATCHERS.lock().iter_mut().for_each(|watchers| watchers.push(watcher));
}

#[derive(Default)]
pub(crate) struct ForeignFiles {
    files: Vec<TraceFile>,
    seen: HashSet<PathBuf>,
    notes: Vec<Note>,
    /// Files such as summaries, which a shell pattern gives along with the traces.
    companion: Option<String>,
}

impl ForeignFiles {
    pub fn add_file(&mut self, path: &Path) -> Result<()> {
        match self.recognise(path) {
            Ok(file) => self.files.extend(file),
            Err(refusal) if refusal.severity == Severity::Companion => {
                self.companion.get_or_insert_with(|| format!("{} {refusal}", path.display()));
            }
            Err(refusal) => bail!("{} {refusal}", path.display()),
        }
        Ok(())
    }

    /// False if nothing in it is, or might have been, a trace.
    pub fn add_folder(&mut self, folder: &Path) -> Result<bool> {
        let (mut paths, mut refusals, mut found) = (Vec::new(), Vec::new(), false);
        let listed = self.list(folder, FOLDER_LEVELS, &mut paths, &mut HashSet::new());
        listed.with_context(|| format!("cannot read {}", folder.display()))?;
        for path in paths {
            let is_named_as_trace =
                path.extension().is_some_and(|it| TRACE_EXTENSIONS.iter().any(|ext| it == *ext));
            match self.recognise(&path) {
                Ok(file) => {
                    found = true;
                    self.files.extend(file.map(TraceFile::found_in_folder));
                }
                Err(refusal) if refusal.severity != Severity::Unrelated && is_named_as_trace => {
                    refusals.push((refusal.severity, format!("{} {refusal}", path.display())));
                }
                Err(_) => {}
            }
        }
        refusals.sort();
        if let (false, Some((_, reason))) = (found, refusals.first()) {
            bail!("{reason}");
        }
        let missed = refusals.into_iter().filter(|(severity, _)| *severity == Severity::Broken);
        self.notes.extend(missed.map(|(_, text)| Note { text, incomplete: true }));
        Ok(found)
    }

    /// `None` for a file that was given before.
    fn recognise(&mut self, path: &Path) -> Result<Option<TraceFile>, Refusal> {
        let file = TraceFile::recognise(path)?;
        Ok(self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.into())).then_some(file))
    }

    fn list(
        &mut self,
        folder: &Path,
        levels: usize,
        files: &mut Vec<PathBuf>,
        visited: &mut HashSet<PathBuf>,
    ) -> io::Result<()> {
        if !visited.insert(folder.canonicalize()?) {
            return Ok(());
        }
        let mut paths =
            fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")));
        paths.sort();
        for path in paths {
            if path.is_file() {
                files.push(path);
            } else if path.is_dir()
                && levels > 1
                && !kernscope_capture::is_capture(&path)
                && let Err(error) = self.list(&path, levels - 1, files, visited)
            {
                let text = format!("cannot look for traces in {}: {error}", path.display());
                self.notes.push(Note { text, incomplete: true });
            }
        }
        Ok(())
    }

    /// With the notes of the search.
    pub fn into_files(self) -> Result<(Vec<TraceFile>, Vec<Note>)> {
        if self.files.is_empty() {
            return self.companion.map_or_else(|| Ok(Default::default()), |reason| bail!("{reason}"));
        }
        Ok((self.files, self.notes))
    }

    pub fn read(self) -> Result<Trace> {
        let (files, notes) = self.into_files()?;
        if files.is_empty() {
            return Ok(Trace::default());
        }
        let watchers = WATCHERS.lock().map(|watchers| watchers.clone()).unwrap_or_default();
        let show = |progress| watchers.iter().for_each(|watcher| watcher(progress));
        let trace = import::read(files, Resources::default(), &|progress| show(Some(progress)));
        show(None);
        let mut trace = trace?;
        trace.notes.extend(notes);
        Ok(trace)
    }
}
