//! Writing and reading captures, with events that can be compared.

use std::cmp::Reverse;
use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use kernscope_capture::{CaptureWriter, Claim, Limits, ProcessWriter};
use kernscope_model::{Damage, Ending, Event, NameId, Process, ProcessTrace, Table};
use proptest::test_runner::{Config, RngSeed};

use crate::events::{TEXTS, map_names};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// A path for a capture, which does not exist yet.
pub struct Scratch {
    pub path: PathBuf,
    _parent: tempfile::TempDir,
}

impl Scratch {
    pub fn new() -> Self {
        let parent = tempfile::tempdir().unwrap();
        Self { path: parent.path().join("run.kscope"), _parent: parent }
    }

    pub fn claim(&self, segment_rows: u64) -> CaptureWriter {
        let limits = Limits { segment_rows, ..Limits::default() };
        CaptureWriter::claim(&self.path, Claim::default()).unwrap().with_limits(limits)
    }

    /// A finished capture of one process.
    pub fn record(&self, events: &[Event], segment_rows: u64) {
        let capture = self.claim(segment_rows);
        let mut writer = capture.add_process(&running());
        append(&mut writer, events);
        writer.finish(&exited(), &[]);
        assert_eq!(capture.close().unsaved, [""; 0]);
    }

    /// A file of the process that [`running`] describes.
    pub fn file(&self, name: &str) -> PathBuf {
        self.path.join("node-7").join(name)
    }

    pub fn only_process(&self) -> Box<dyn ProcessTrace> {
        let mut trace = kernscope_capture::open(&self.path).unwrap();
        assert_eq!(trace.processes.len(), 1);
        trace.processes.remove(0)
    }

    pub fn scan(&self) -> (Vec<Event>, Vec<Damage>) {
        scan(&*self.only_process(), Table::ALL)
    }
}

pub fn running() -> Process {
    Process { host: "node".into(), pid: 7, ending: Ending::Running, ..Process::default() }
}

pub fn exited() -> Process {
    Process { ending: Ending::Exited { status: Some(0) }, ..running() }
}

/// The name ids of `events` are indices into [`TEXTS`].
pub fn append_only(writer: &mut ProcessWriter, events: &[Event]) {
    for event in events {
        let event = map_names(*event, |id| writer.intern(TEXTS[id.index()]));
        writer.append(&event);
    }
}

/// Commits whenever the writer asks, as the recorder does.
pub fn append(writer: &mut ProcessWriter, events: &[Event]) {
    for event in events {
        append_only(writer, &[*event]);
        if writer.wants_commit() {
            writer.commit(|_| ());
        }
    }
}

pub fn scan(process: &dyn ProcessTrace, tables: &[Table]) -> (Vec<Event>, Vec<Damage>) {
    let mut events = Vec::new();
    let damage = process.scan(tables, &mut |event, names| {
        let index = |id| TEXTS.iter().position(|text| *text == &names[id]).expect("a name that was written");
        events.push(map_names(*event, |id| NameId(index(id) as u32)));
        ControlFlow::Continue(())
    });
    (events, damage)
}

pub fn in_scan_order(events: &[Event]) -> Vec<Event> {
    let mut events = events.to_vec();
    events.sort_by_key(|event| (event.time().start, event.table(), Reverse(event.time().duration())));
    events
}

pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}
