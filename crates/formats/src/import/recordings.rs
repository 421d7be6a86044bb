//! Which files belong together. rocprof spreads one run over several CSV files, and may write it again as
//! JSON and as a database: read blindly, a folder would count each kernel three times.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use kernscope_model::{Note, ProcessTrace};

use super::recognise::{Format, Refusal};
use super::sqlite::Database;
use super::store::{Builder, Imported};
use super::{Context, TraceFile, chrome, nsys, rocprof};

/// v3 puts them after the name of the run, and v2 before it.
const TABLE_NAMES: [&str; 9] = [
    "kernel_trace",
    "counter_collection",
    "memory_copy_trace",
    "memory_allocation_trace",
    "agent_info",
    "hcc_ops_trace",
    "async_copy_trace",
    "roctx_trace",
    "results",
];
const API_TABLE_NAME: &str = "_api_trace";

/// The processes of a recording, and a note on its copies.
pub type Outcome<P = Box<dyn ProcessTrace>> = Result<(Vec<P>, Option<Note>), Failure>;

/// Why a recording cannot be read.
pub struct Failure {
    pub text: String,
    /// It was no trace after all.
    pub is_harmless: bool,
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self {
            is_harmless: error.downcast_ref().is_some_and(Refusal::is_harmless),
            text: format!("{error:#}"),
        }
    }
}

/// One run of a profiler.
pub struct Recording {
    /// The same run in each of its formats, the best first. Only CSV takes more than one file.
    copies: Vec<Vec<TraceFile>>,
    name: String,
}

fn uncompressed_name(file: &TraceFile) -> String {
    let name = file.path.file_name().unwrap_or_default().to_string_lossy();
    [".gz", ".zst"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(&name).to_owned()
}

/// What the names of one run's files have in common.
fn run_name(file: &TraceFile) -> String {
    let name = uncompressed_name(file);
    let stem = [".csv", ".json", ".db"].iter().find_map(|suffix| name.strip_suffix(suffix));
    let Some(stem) = stem.filter(|_| file.format != Format::Chrome) else { return name };
    let without_api = stem
        .split_once(API_TABLE_NAME)
        .map(|(before, after)| format!("{}{after}", before.rsplit_once('_').map_or("", |(run, _api)| run)));
    let without_table =
        || TABLE_NAMES.iter().find_map(|table| stem.strip_suffix(table).or(stem.strip_prefix(table)));
    without_api.as_deref().or_else(without_table).unwrap_or(stem).trim_matches('_').to_owned()
}

impl Recording {
    pub fn all(files: Vec<TraceFile>) -> Vec<Self> {
        let (mut runs, mut places) = (Vec::<(String, Vec<TraceFile>)>::new(), BTreeMap::new());
        for file in files {
            let folder = file.path.canonicalize().ok().and_then(|path| path.parent().map(PathBuf::from));
            let name = run_name(&file);
            let place = *places.entry((folder, name.clone())).or_insert(runs.len());
            if place == runs.len() {
                runs.push((name, Vec::new()));
            }
            runs[place].1.push(file);
        }
        runs.into_iter().map(|(name, files)| Self::new(name, files)).collect()
    }

    /// The files of each copy.
    pub fn paths(&self) -> Vec<Vec<PathBuf>> {
        self.copies.iter().map(|copy| copy.iter().map(|file| file.path.clone()).collect()).collect()
    }

    /// The one that has these [`Self::paths`].
    pub(super) fn at(paths: &[Vec<PathBuf>]) -> Result<Self> {
        ensure!(!paths.is_empty() && paths.iter().all(|copy| !copy.is_empty()), "a recording has no files");
        let recognise = |path: &PathBuf| TraceFile::recognise(path).map_err(|refusal| refusal.of(path));
        let copies = paths.iter().map(|copy| copy.iter().map(recognise).collect());
        let copies: Vec<Vec<_>> = copies.collect::<Result<_, _>>()?;
        Ok(Self { name: run_name(&copies[0][0]), copies })
    }

    fn new(name: String, mut files: Vec<TraceFile>) -> Self {
        files.sort_by_key(|file| file.format);
        let mut copies = Vec::<Vec<TraceFile>>::new();
        for file in files {
            let is_csv = |file: &TraceFile| matches!(file.format, Format::RocprofCsv(..));
            let takes =
                |other: &TraceFile| is_csv(other) && uncompressed_name(other) != uncompressed_name(&file);
            match copies.iter_mut().find(|copy| is_csv(&file) && copy.iter().all(takes)) {
                Some(copy) => copy.push(file),
                None => copies.push(vec![file]),
            }
        }
        Self { copies, name }
    }

    pub fn bytes(&self) -> u64 {
        self.copies[0].iter().map(|file| file.bytes).sum()
    }

    pub fn was_named(&self) -> bool {
        self.copies.iter().flatten().any(|file| file.was_named)
    }

    /// Reads the best copy that can be read.
    pub(super) fn read(&self, context: &Context) -> Outcome {
        let (mut used, mut outcome) = (0, self.read_copy(&self.copies[0], context));
        for (index, copy) in self.copies.iter().enumerate().skip(1) {
            if outcome.is_err() {
                (used, outcome) = (index, self.read_copy(copy, context).or(outcome));
            }
        }
        let others = self.copies.iter().enumerate().filter(|&(index, _)| index != used);
        let others: Vec<_> = others.map(|(_, copy)| copy[0].path.display().to_string()).collect();
        let (read, others) = (self.copies[used][0].path.display(), others.join(" and "));
        let text = format!("{read} was read in place of {others}, which by name is the same run");
        let processes = outcome?.into_iter().map(|process| Box::new(process) as _).collect();
        Ok((processes, (!others.is_empty()).then_some(Note { text, incomplete: false })))
    }

    fn read_copy(&self, files: &[TraceFile], context: &Context) -> Result<Vec<Imported>> {
        let file = &files[files.len() - 1];
        let read = || -> Result<Vec<Imported>> {
            let mut builders = match file.format {
                Format::Chrome | Format::RocprofChrome => chrome::read(file, context)?,
                Format::RocprofJson => rocprof::json::read(file, context)?,
                Format::RocprofCsv(..) => rocprof::csv::read(files, context)?,
                Format::Sqlite => read_database(file, context)?,
            };
            if let [Builder { process, .. }] = &mut builders[..] {
                process.rank = process.rank.or_else(|| file.rank_by_path());
                if process.pid == 0 && matches!(file.format, Format::RocprofCsv(..)) {
                    // A run is named after its pid by default.
                    process.pid = self.name.parse().unwrap_or(0);
                }
            }
            builders.into_iter().map(Builder::finish).collect()
        };
        read().map_err(|error| match error.downcast::<Refusal>() {
            Ok(refusal) => anyhow!(refusal.of(&file.path)),
            Err(error) => error.context(format!("cannot read {}", file.path.display())),
        })
    }
}

fn read_database(file: &TraceFile, context: &Context) -> Result<Vec<Builder>> {
    let mut database = Database::open(file, context)?;
    let processes = if nsys::is_export(&database) {
        nsys::read(&mut database, context)?
    } else if rocprof::database::is_rocpd(&database) {
        rocprof::database::read_rocpd(&mut database, context)?
    } else if rocprof::database::is_v1(&database) {
        rocprof::database::read_v1(&mut database, context)?
    } else {
        return Err(Refusal::unknown().into());
    };
    file.conclude(processes, database.trouble)
}
