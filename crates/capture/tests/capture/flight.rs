//! Flight recordings: what is held and what was evicted add up to the run, whenever they are read.

use std::fs;
use std::path::Path;
use std::time::Duration;

use kernscope_analysis::{Named, Options, Report};
use kernscope_capture::{CaptureWriter, Claim, Evictor, KeepLast, Limits, open};
use kernscope_model::{
    Allocation, Allocator, Event, Frame, KeepReason, Kept, MemoryAction, Process, StackId, Table, Trace,
};
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::Value;

use crate::events::{any_event, kernels};
use crate::support::*;

/// It holds two or three small segments.
fn flight(scratch: &Scratch, segment_rows: u64) -> (CaptureWriter, Evictor) {
    let claim = Claim { keep_last: Some(KeepLast::Bytes(48 << 10)), ..Claim::default() };
    let limits = Limits { segment_rows, ..Limits::default() };
    let capture = CaptureWriter::claim(&scratch.path, claim).unwrap().with_limits(limits);
    let evictor = capture.evictor().unwrap();
    (capture, evictor)
}

/// Without the percentiles, which the whole run does not have.
fn figures<T: serde::Serialize>(rows: &[Named<T>]) -> Vec<Value> {
    let figures = |row| {
        let mut row = serde_json::to_value(row).unwrap();
        row.as_object_mut().unwrap().retain(|key, _| !["p50_ns", "p99_ns", "stddev_ns"].contains(&&**key));
        row
    };
    let mut rows: Vec<_> = rows.iter().map(figures).collect();
    rows.sort_by_key(|row| row["name"].to_string());
    rows
}

/// Of the whole run, if it is a flight recording.
fn totals(trace: &Trace) -> [Vec<Value>; 5] {
    let tables = &[Table::Ranges, Table::Calls, Table::Kernels, Table::Copies, Table::Dispatches];
    let report = Report::of(trace, &Options { explain: false, tables, ..Options::default() });
    assert_eq!(report.health.lost_records, 0, "{:?}", report.health.warnings);
    macro_rules! lists {
        ($of:expr) => {{
            $of.ranges.iter_mut().for_each(|row| row.totals.measured_device_ns = Some(row.totals.device_ns));
            [
                figures(&$of.kernels),
                figures(&$of.copies),
                figures(&$of.calls),
                figures(&$of.ranges),
                figures(&$of.marks),
            ]
        }};
    }
    match report {
        Report { whole_run: Some(mut run), .. } => lists!(run),
        mut report => lists!(report),
    }
}

fn reference(events: &[Event]) -> [Vec<Value>; 5] {
    let scratch = Scratch::new();
    scratch.record(events, 1000);
    totals(&open(&scratch.path).unwrap())
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn totals_and_window_equal_an_unevicted_run(
        batches in vec((vec(any_event(), 1..40), proptest::bool::weighted(0.3)), 6..12),
        segment_rows in 5..30u64,
    ) {
        let scratch = Scratch::new();
        let (capture, mut evictor) = flight(&scratch, segment_rows);
        let mut writer = capture.add_process(&running());
        let (mut written, mut readers) = (Vec::new(), Vec::new());
        for (events, ends) in batches {
            append(&mut writer, &events);
            writer.commit(|_| ());
            written.extend(events);
            if ends {
                std::mem::replace(&mut writer, capture.add_process(&running())).finish(&exited(), &[]);
            }
            evictor.evict(Duration::ZERO).unwrap();
            if written.len() % 3 == 0 {
                readers.push((open(&scratch.path).unwrap(), written.len()));
            }
        }
        let kept = Kept { time_ns: 1, reason: "request".into(), text: String::new() };
        let window = scratch.path.join(evictor.keep(KeepReason::Request, &kept, "1", 1).unwrap());
        writer.finish(&exited(), &[]);
        capture.close();
        evictor.evict(Duration::ZERO).unwrap();

        let has_evicted = |process: &Process| process.evicted.as_ref().is_some_and(|it| it.until_ns.is_some());
        prop_assert!(open(&scratch.path).unwrap().processes.iter().any(|it| has_evicted(it.process())));
        // Each early reader scans only now, when its files may be long gone.
        readers.extend([&scratch.path, &window].map(|path| (open(path).unwrap(), written.len())));
        for (trace, length) in readers {
            prop_assert_eq!(totals(&trace), reference(&written[..length]));
        }
    }
}

fn copy_missing(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for name in names_in(from) {
        match from.join(&name) {
            folder if folder.is_dir() => copy_missing(&folder, &to.join(name)),
            file if !to.join(&name).exists() => _ = fs::copy(file, to.join(name)).unwrap(),
            _ => {}
        }
    }
}

fn block(time_ns: i64, action: MemoryAction, address: u64) -> Event {
    let block = Allocation::new(time_ns, action, Allocator::PyTorch);
    Event::Allocation(Allocation { address: Some(address), bytes: Some(64), ..block })
}

/// Two processes, the first of which is evicted whole. Gives the capture as it was before that.
fn evicted_run(scratch: &Scratch) -> Scratch {
    let (capture, mut evictor) = flight(scratch, 50);
    let mut writer = capture.add_process(&Process { pid: 6, ..running() });
    append(&mut writer, &kernels(0..100));
    writer.finish(&Process { pid: 6, counters: [("time_adjusted".into(), 2)].into(), ..exited() }, &[]);
    let mut writer = capture.add_process(&running());
    append(&mut writer, &[Event::Frame(Frame { id: StackId(1), ..Frame::default() })]);
    append(&mut writer, &[1, 2].map(|address| block(5, MemoryAction::Allocate, address)));
    append(&mut writer, &kernels(100..200));
    append(&mut writer, &[block(20_000, MemoryAction::Free, 1)]);
    append(&mut writer, &kernels(200..1000));
    writer.finish(&exited(), &[]);
    capture.close();
    let before = Scratch::new();
    copy_missing(&scratch.path, &before.path);
    evictor.evict(Duration::ZERO).unwrap();
    before
}

fn check_evicted_run(path: &Path) {
    let trace = open(path).unwrap();
    assert_eq!(totals(&trace), reference(&kernels(0..1000)));
    let [earlier, process] = &trace.processes[..] else { panic!("two processes") };
    let [earlier, process] = if earlier.process().pid == 0 { [earlier, process] } else { [process, earlier] };
    let earlier = earlier.process().evicted.as_ref().unwrap();
    assert_eq!((earlier.processes, earlier.counters["time_adjusted"]), (1, 2));
    let since = process.process().evicted.as_ref().unwrap().until_ns.unwrap();
    assert!(since > 50_000);
    let carried = vec![
        Event::Frame(Frame { id: StackId(1), seen_ns: since, ..Frame::default() }),
        block(since, MemoryAction::Allocate, 2),
    ];
    assert_eq!(scan(&**process, &[Table::Stacks, Table::Memory]), (carried, vec![]));
}

#[test]
fn a_kill_between_the_commit_and_the_deletions_counts_nothing_twice() {
    let scratch = Scratch::new();
    let before = evicted_run(&scratch);
    check_evicted_run(&scratch.path);
    copy_missing(&before.path, &scratch.path);
    for name in names_in(&scratch.file("")).into_iter().filter(|name| name.contains("-before-")) {
        fs::rename(scratch.file(&name), scratch.file(&format!(".{name}.tmp"))).unwrap();
    }
    check_evicted_run(&scratch.path);
}

#[test]
fn a_damaged_ledger_is_told() {
    let scratch = Scratch::new();
    evicted_run(&scratch);
    fs::write(scratch.file("evicted.json"), "{").unwrap();
    let report = Report::of(&open(&scratch.path).unwrap(), &Options::default());
    assert!(report.health.warnings.iter().any(|warning| warning.contains("evicted.json is damaged")));
    assert!(!report.whole_run.unwrap().complete);
}

/// The stored capture is never written again: it stands for those that users keep.
#[test]
fn a_stored_version_2_capture_opens() {
    check_evicted_run(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/version-2"));
}
