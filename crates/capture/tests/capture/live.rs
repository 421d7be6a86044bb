//! Reading a capture that is being written, and telling whether it is.

use std::fs;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use kernscope_capture::{CaptureWriter, Claim, LiveRecorder, host_name, live_recorders, open};
use kernscope_model::{Ending, Table};
use serde_json::{Value, json};

use crate::events::{kernels, open_range};
use crate::support::*;

#[test]
fn a_reader_racing_the_writer_sees_one_whole_commit() {
    const COMMITS: u64 = 300;
    let scratch = Scratch::new();
    let capture = scratch.claim(12);
    let mut writer = capture.add_process(&running());
    let committed = AtomicU64::new(0);
    std::thread::scope(|scope| {
        let writing = scope.spawn(|| {
            for commit in 1..=COMMITS {
                append_only(&mut writer, &kernels(commit * 4 - 4..commit * 4));
                writer.commit(|writer| append_only(writer, &[open_range(-1, commit as i64)]));
                writer.describe(&running(), &[]);
                committed.store(commit, Ordering::Release);
                std::thread::sleep(Duration::from_micros(500));
            }
        });
        while !writing.is_finished() {
            let at_least = committed.load(Ordering::Acquire);
            let (events, damage) = scratch.scan();
            assert_eq!(damage, []);
            let commits = events.len() as u64 / 4;
            assert!(commits >= at_least);
            if commits > 0 {
                assert_eq!(events[0], open_range(-1, commits as i64));
                assert_eq!(events[1..], kernels(0..commits * 4));
            }
        }
    });

    let opened_early = scratch.only_process();
    writer.finish(&exited(), &[]);
    capture.close();
    assert_eq!(scan(&*opened_early, Table::ALL), (kernels(0..COMMITS * 4), vec![]));
}

#[test]
fn a_half_written_frame_is_damage_only_once_the_recorder_is_dead() {
    let scratch = Scratch::new();
    let capture = scratch.claim(100);
    let mut writer = capture.add_process(&running());
    append_only(&mut writer, &kernels(0..3));
    writer.commit(|_| ());
    let path = scratch.file("journal-000000.bin");
    let frame = fs::read(&path).unwrap();
    fs::write(&path, [&frame[..], &frame[..20]].concat()).unwrap();
    assert_eq!(scratch.scan(), (kernels(0..3), vec![]));
    assert_eq!(scratch.only_process().process().ending, Ending::Running);
    assert_eq!(open(&scratch.file("")).unwrap().processes[0].process().ending, Ending::Running);

    drop(capture);
    assert!(scratch.scan().1[0].message.contains("is cut short"));
    assert_eq!(scratch.only_process().process().ending, Ending::Unknown);
}

#[test]
fn only_running_recorders_are_listed() {
    let scratch = Scratch::new();
    let claim = |rank: u32| {
        let socket = format!("socket{rank}").into();
        let claim = Claim { job: Some("a".into()), rank: Some(rank), socket, ..Claim::default() };
        CaptureWriter::claim(&scratch.path, claim).unwrap()
    };
    let (closed, killed, _live) = (claim(0), claim(1), claim(2));
    closed.close();
    drop(killed);
    let expected = LiveRecorder { host: host_name(), socket: "socket2".into() };
    assert_eq!(live_recorders(&scratch.path).unwrap(), [expected]);
    let notes = open(&scratch.path).unwrap().notes;
    assert!(notes.len() == 2 && notes.iter().all(|note| note.incomplete));
    assert!(notes[0].text.contains("rank 1") && notes[0].text.contains("was killed"));
    assert!(notes[1].text.contains("rank 2") && notes[1].text.contains("still running"));
}

#[test]
fn without_a_lock_to_see_the_pid_or_the_heartbeat_tells() {
    let scratch = Scratch::new();
    drop(CaptureWriter::claim(&scratch.path, Claim { rank: Some(0), ..Claim::default() }).unwrap());
    let is_live_with = |key: &str, value: Value| {
        let path = scratch.path.join("recorder-rank-0.json");
        let mut record: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        record[key] = value;
        fs::write(path, record.to_string()).unwrap();
        live_recorders(&scratch.path).unwrap().len() == 1
    };
    assert!(is_live_with("locked", json!(false)), "its pid is ours");
    assert!(!is_live_with("pid", json!(i32::MAX)));
    assert!(is_live_with("boot_id", json!("another host")), "its heartbeat is recent");
    fs::write(scratch.path.join("recorder-rank-0.lock"), "1700000000\n").unwrap();
    assert!(!is_live_with("boot_id", json!("another host")));
}
