//! A capture's processes and notes, from its JSON files.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kernscope_model::{Damage, Ending, Note, Process, ProcessTrace, Table, Trace, Visitor};

use super::held::Held;
use super::merge::merge;
use super::recognise::{is_process_folder, is_root};
use super::scan::Scan;
use super::store::{Pinner, Spool, Store};
use crate::flight::kept_note;
use crate::liveness::{Recorder, State, boot_id};
use crate::metadata::{Document, Manifest, Marker, Unreadable};
use crate::{files, layout};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LiveRecorder {
    pub host: String,
    pub socket: PathBuf,
}

/// The recorders that are writing to the capture now.
pub fn live_recorders(path: &Path) -> Result<Vec<LiveRecorder>> {
    let root =
        if is_process_folder(path) { path.join("..") } else { check_root(path).map(|()| path.into())? };
    let live =
        recorders(&root)?.into_iter().filter(|recorder| recorder.is_live() && recorder.unreadable.is_none());
    Ok(live
        .map(|Recorder { record, .. }| LiveRecorder { host: record.host, socket: record.socket })
        .collect())
}

/// Opens a capture, or one process folder of it. Processes are ordered by rank, host and pid.
///
/// Each scan sees the rows that are there when it starts; of a flight recording, those that are there now.
pub fn open(path: &Path) -> Result<Trace> {
    Ok(open_with_folders(path)?.0)
}

/// One of the folders that [`open_with_folders`] gave, however little is left in it.
pub fn open_process(folder: &Path) -> Result<Box<dyn ProcessTrace>> {
    Ok(Box::new(StoredProcess::open(folder.into(), &mut Spool::default())?))
}

/// As [`open`], with the folder of each process.
pub fn open_with_folders(path: &Path) -> Result<(Trace, Vec<PathBuf>)> {
    if is_process_folder(path) {
        return Ok((Trace { processes: vec![open_process(path)?], notes: Vec::new() }, vec![path.into()]));
    }
    check_root(path)?;
    let recorders = recorders(path)?;
    let listed: HashSet<_> = recorders.iter().flat_map(|recorder| &recorder.record.processes).collect();
    let mut spool = Spool::default();
    let mut processes = Vec::new();
    // The totals of evicted processes, which have pid 0, come last: they say which others are already in them.
    for has_pid_zero in [false, true] {
        let names = files::list(path).with_context(|| format!("cannot read {}", path.display()))?;
        for name in names {
            if layout::parse_process_name(&name).is_some_and(|(_, pid, _)| pid == 0) != has_pid_zero {
                continue;
            }
            let folder = path.join(&name);
            let is_there = || (listed.contains(&name) && folder.is_dir()) || is_process_folder(&folder);
            if is_there() {
                let process = StoredProcess::open(folder.clone(), &mut spool)?;
                processes.extend((process.manifest_damage.is_none() || is_there()).then_some(process));
            }
        }
    }
    let folded: BTreeMap<_, _> = (processes.iter().map(|process| &process.manifest))
        .filter_map(|manifest| Some((manifest.recorder.clone(), manifest.stands_for.clone()?)))
        .collect();
    processes.retain(|StoredProcess { manifest, .. }| {
        !folded
            .get(&manifest.recorder)
            .zip(manifest.serial)
            .is_some_and(|(folded, serial)| folded.includes(serial))
    });
    processes.sort_by_cached_key(|stored| {
        let Process { rank, host, pid, .. } = &stored.manifest.process;
        let repeat =
            layout::parse_process_name(&layout::file_name(&stored.folder)).map(|(.., repeat)| repeat);
        (*rank, host.clone(), *pid, repeat)
    });

    let mut notes = Vec::new();
    for note in recorders.iter().flat_map(|recorder| notes_of(path, recorder, &processes)) {
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
    notes.extend(kept_note(path));
    let folders = processes.iter().map(|process| process.folder.clone()).collect();
    let processes = processes.into_iter().map(|process| Box::new(process) as _).collect();
    Ok((Trace { processes, notes }, folders))
}

fn check_root(path: &Path) -> Result<()> {
    let shown = path.display();
    if let Err(newer @ Unreadable::Newer(_)) = Marker::read(&path.join(layout::MARKER)) {
        bail!("{shown} {newer}");
    }
    if !path.is_file() {
        path.read_dir().with_context(|| format!("cannot read {shown}"))?;
    }
    ensure!(is_root(path), "{shown} is not a capture; give the folder that `kernscope record` wrote");
    Ok(())
}

fn recorders(root: &Path) -> Result<Vec<Recorder>> {
    Recorder::all(root).with_context(|| format!("cannot read {}", root.display()))
}

/// The recorder's own notes, and whatever is amiss that none of its processes will tell.
fn notes_of(root: &Path, recorder: &Recorder, processes: &[StoredProcess]) -> Vec<Note> {
    let mut notes = recorder.record.notes.clone();
    let mut add = |text| notes.push(Note { text, incomplete: true });
    if let Some(unreadable) = &recorder.unreadable {
        add(format!("{} {unreadable}", layout::recorder_record(root, &recorder.name).display()));
    }
    for folder in
        recorder.record.processes.iter().map(|name| root.join(name)).filter(|folder| !folder.is_dir())
    {
        add(format!("{} is missing, and with it a recorded process", folder.display()));
    }
    let tells = |StoredProcess { manifest, .. }: &StoredProcess| {
        matches!(manifest.process.ending, Ending::Running | Ending::Unknown)
            && manifest.recorder == recorder.name
    };
    let told = recorder.state == State::Finished || processes.iter().any(tells);
    match recorder.state {
        State::Live if !told => add(format!("{} is still running", recorder.label())),
        State::Died if !told => add(format!("{} was killed before the program ended", recorder.label())),
        _ => {}
    }
    notes
}

struct StoredProcess {
    folder: PathBuf,
    manifest: Manifest,
    manifest_damage: Option<Damage>,
    held: Held,
    being_written: bool,
}

impl StoredProcess {
    fn open(folder: PathBuf, spool: &mut Spool) -> Result<Self> {
        let path = folder.join(layout::MANIFEST);
        let mut manifest = Manifest::read(&path);
        let mut being_written = false;
        if let Ok(Manifest { recorder, finished: false, .. }) = &manifest {
            being_written = Recorder::find(&folder.join(".."), recorder).is_live();
            if !being_written {
                // The recorder may have written the last manifest and left since we read it.
                manifest = Manifest::read(&path);
            }
        }
        let (mut manifest, manifest_damage) = match manifest {
            Ok(manifest) => (manifest, None),
            Err(newer @ Unreadable::Newer(_)) => bail!("{} {newer}", folder.display()),
            Err(unreadable) => {
                let message = format!("{} {unreadable}", path.display());
                (manifest_from_name(&folder), Some(Damage { message, lost_records: 0 }))
            }
        };
        if manifest.process.ending == Ending::Running && !being_written {
            manifest.process.ending = Ending::Unknown;
        }
        let mut held = Held::default();
        if manifest.serial.is_some() || (manifest_damage.is_some() && folder.join(layout::LEDGER).exists()) {
            let recorder = Recorder::find(&folder.join(".."), &manifest.recorder);
            let deleter_is_local = recorder.record.boot_id == boot_id();
            let pinner =
                recorder.is_live().then(|| Pinner { store: Store::default(), spool, deleter_is_local });
            held = Held::open(&folder, &mut manifest, pinner)?;
        }
        Ok(Self { folder, manifest, manifest_damage, held, being_written })
    }
}

fn manifest_from_name(folder: &Path) -> Manifest {
    let name = layout::file_name(folder);
    let (host, pid, _) = layout::parse_process_name(&name).unwrap_or_default();
    Manifest { process: Process { host: host.into(), pid, ..Process::default() }, ..Manifest::default() }
}

impl ProcessTrace for StoredProcess {
    fn process(&self) -> &Process {
        &self.manifest.process
    }

    fn expected_events(&self) -> Option<u64> {
        Some(self.manifest.rows.values().copied().fold(0, u64::saturating_add))
    }

    fn scan(&self, tables: &[Table], visit: &mut Visitor) -> Vec<Damage> {
        let mut scan = Scan::new(&self.folder, &self.manifest, &self.held, self.being_written, tables);
        let runs = scan.plan();
        let _ = merge(runs, &mut scan, visit);
        self.manifest_damage
            .iter()
            .chain(&self.held.damage)
            .chain(&self.manifest.source_damage)
            .cloned()
            .chain(scan.into_damage())
            .collect()
    }
}
