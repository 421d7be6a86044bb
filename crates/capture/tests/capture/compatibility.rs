//! Captures from older and newer writers, and captures that have been through other hands.

use std::fs;
use std::path::Path;

use kernscope_capture::{CaptureWriter, Claim, is_capture, open};
use kernscope_model::{
    Call, CallKind, CopyKind, Ending, Event, Interval, Kernel, MemoryOp, NameId, Placement, Process, Table,
    Unfinished,
};

use crate::events::{kernels, open_range};
use crate::support::*;

/// An event of each table, with a different value in each field, so that a moved column shows.
fn one_of_each(start: i64) -> Vec<Event> {
    let time = Interval::new(start, start + 20);
    let (name, ranges) = (NameId(2), Some(NameId(3)));
    let placement = Placement {
        device: 1,
        stream: 2,
        correlation: Some(3),
        thread: Some(4),
        ranges,
        captured_ranges: Some(NameId(4)),
        graph: Some(5),
        graph_node: Some(u64::MAX),
        origin: Default::default(),
    };
    vec![
        open_range(time.start, time.end),
        Event::Call(Call {
            time,
            name: NameId(6),
            kind: CallKind::Allocate,
            thread: 4,
            correlation: Some(3),
            nested_ns: 6,
            bytes: Some(7),
            address: Some(1 << 63),
            error: Some(-8),
            open: false,
            stream_wait: None,
            stack: None,
        }),
        Event::Kernel(Kernel {
            time,
            name,
            symbol: NameId(0),
            placement,
            grid: Some([9, 10, 11]),
            block: Some([12, 13, 14]),
            registers: Some(15),
            shared_bytes: Some(16),
            ..Kernel::default()
        }),
        Event::MemoryOp(MemoryOp { time, kind: CopyKind::DeviceToHost, placement, bytes: Some(17) }),
        Event::Unfinished(Unfinished {
            time,
            name,
            correlation: 18,
            thread: Some(4),
            ranges,
            origin: Default::default(),
        }),
    ]
}

fn stored_process() -> Process {
    Process {
        rank: Some(1),
        command: "python train.py".into(),
        devices: [(1, "NVIDIA H100".into())].into(),
        counters: [("ring_full".into(), 2)].into(),
        ending: Ending::Unknown,
        ..running()
    }
}

/// The stored capture is never written again: it stands for those that users keep.
#[test]
fn a_stored_version_1_capture_opens() {
    let trace = open(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/version-1")).unwrap();
    let (in_parquet, in_journal) = ([one_of_each(-50), kernels(0..300)].concat(), one_of_each(40_000));
    let provisional = one_of_each(50_000);
    assert_eq!(
        scan(&*trace.processes[0], Table::ALL),
        ([in_parquet, in_journal, provisional].concat(), vec![])
    );
    assert_eq!(trace.processes[0].process(), &stored_process());
    assert_eq!(trace.notes[0].text, "a note about the job");
}

fn edit(path: &Path, change: impl FnOnce(String) -> String) {
    fs::write(path, change(fs::read_to_string(path).unwrap())).unwrap();
}

#[test]
fn a_newer_version_is_refused_by_name() {
    for file in ["capture.json", "node-7/manifest.json"] {
        let scratch = Scratch::new();
        scratch.record(&kernels(0..3), 10);
        let newer = |json: String| {
            json.replace("\"version\": 1", "\"version\": 3").replace("\"pid\": 7", "\"pid\": []")
        };
        edit(&scratch.path.join(file), newer);
        assert!(is_capture(&scratch.path));
        let refusal = open(&scratch.path).err().unwrap().to_string();
        assert!(
            refusal.contains("format version 3") && refusal.contains("use a newer kernscope"),
            "{refusal}"
        );
        if file == "capture.json" {
            assert!(CaptureWriter::claim(&scratch.path, Claim { force: true, ..Claim::default() }).is_err());
        }
    }
}

#[test]
fn json_saved_by_a_windows_editor_is_read() {
    let scratch = Scratch::new();
    scratch.record(&kernels(0..3), 10);
    for path in [scratch.path.join("capture.json"), scratch.file("manifest.json")] {
        edit(&path, |json| format!("\u{feff}{}", json.replace('\n', "\r\n")));
    }
    assert_eq!(scratch.scan(), (kernels(0..3), vec![]));
    assert_eq!(scratch.only_process().process(), &exited());
}

#[test]
fn unknown_files_folders_tables_and_keys_are_ignored() {
    let scratch = Scratch::new();
    scratch.record(&kernels(0..3), 10);
    fs::create_dir(scratch.path.join("plots-2")).unwrap();
    for name in ["waves-000000.parquet", "kernels-1.parquet", "kernels-000000.parquet.bak", "../.DS_Store"] {
        fs::write(scratch.file(name), "?").unwrap();
    }
    edit(&scratch.file("manifest.json"), |json| {
        json.replace("\"rows\": {", "\"power\": [1], \"rows\": {\"waves\": 5,")
    });
    assert_eq!(scratch.scan(), (kernels(0..3), vec![]));
}

#[test]
fn a_capture_is_known_by_its_content() {
    let scratch = Scratch::new();
    scratch.record(&kernels(0..3), 10);
    let parent = scratch.path.parent().unwrap();
    let alone = parent.join("renamed");
    assert!(is_capture(&scratch.path) && !is_capture(parent) && !is_capture(&alone));
    assert!(!is_capture(&scratch.file("manifest.json")));
    fs::rename(scratch.file(""), &alone).unwrap();
    assert!(is_capture(&alone));
    assert_eq!(scan(&*open(&alone).unwrap().processes[0], Table::ALL), (kernels(0..3), vec![]));
}
