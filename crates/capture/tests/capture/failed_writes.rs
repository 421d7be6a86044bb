//! A write that fails is counted, harms nothing written before, and does not stop later ones.

use std::fs;
use std::process::Command;

use kernscope_capture::{CaptureWriter, Claim};
use kernscope_model::{Counter, Note};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::events::{kernels, open_range};
use crate::support::*;

/// A limit on file size holds for a whole process, so each of these tests reruns itself in one of its own.
fn in_own_process(test: impl FnOnce()) {
    const FLAG: &str = "KERNSCOPE_TEST_IN_OWN_PROCESS";
    if std::env::var_os(FLAG).is_some() {
        return test();
    }
    let mut rerun = Command::new(std::env::current_exe().unwrap());
    let output =
        rerun.args(["--exact", std::thread::current().name().unwrap()]).env(FLAG, "1").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains("1 passed"), "{}\n{report}", output.status);
}

fn limit_file_size(bytes: Option<u64>) {
    let maximum = getrlimit(Resource::Fsize).maximum;
    setrlimit(Resource::Fsize, Rlimit { current: bytes.or(maximum), maximum }).unwrap();
}

#[test]
fn lost_frames_are_counted_and_later_ones_written() {
    in_own_process(|| {
        let scratch = Scratch::new();
        let capture = scratch.claim(1000);
        let mut writer = capture.add_process(&running());
        let mut commit = |numbers, limit| {
            limit_file_size(limit);
            append_only(&mut writer, &kernels(numbers));
            writer.commit(|writer| append_only(writer, &[open_range(0, 1)]));
        };
        commit(0..3, Some(0));
        commit(3..5, None);
        commit(5..9, Some(0));
        commit(9..11, Some(0));
        commit(11..15, None);
        let mut process = exited();
        process.counters.insert(Counter::WriteFailed.name().into(), 100);
        writer.describe(&process, &[]);
        writer.finish(&process, &[]);
        assert_eq!(capture.close().unsaved, [""; 0]);

        assert_eq!(scratch.scan(), ([kernels(3..5), kernels(11..15)].concat(), vec![]));
        assert_eq!(scratch.only_process().process().count(Counter::WriteFailed), 109);
        assert!(!scratch.file("journal-000000.bin").exists(), "closing compacts it, now that there is room");
    });
}

#[test]
fn a_small_limit_on_file_size_loses_nothing() {
    in_own_process(|| {
        limit_file_size(Some(16 << 10));
        let scratch = Scratch::new();
        scratch.record(&kernels(0..20_000), u64::MAX);
        assert!(scratch.scan() == (kernels(0..20_000), vec![]));
    });
}

#[test]
fn losses_that_cannot_be_stored_are_handed_back() {
    in_own_process(|| {
        let scratch = Scratch::new();
        let capture = scratch.claim(1000);
        let mut writer = capture.add_process(&running());
        append_only(&mut writer, &kernels(0..3));
        writer.commit(|_| ());
        limit_file_size(Some(0));
        capture.add_note(Note { text: "no CUPTI".into(), incomplete: true });
        append_only(&mut writer, &kernels(3..10));
        writer.finish(&exited(), &[]);
        let unsaved = capture.close().unsaved;
        assert!(unsaved[0].contains("pid 7") && unsaved[0].contains("7 records could not be written"));
        assert!(unsaved[1].starts_with("no CUPTI"));
        assert_eq!(scratch.scan(), (kernels(0..3), vec![]));

        let other = Scratch::new();
        let refusal = CaptureWriter::claim(&other.path, Claim::default()).err().unwrap().to_string();
        assert!(refusal.contains("cannot write to") && !other.path.exists(), "{refusal}");
    });
}

#[test]
fn the_last_manifest_takes_the_blocks_of_the_reserve() {
    use std::os::unix::fs::MetadataExt;

    let scratch = Scratch::new();
    let capture = scratch.claim(1000);
    let writer = capture.add_process(&running());
    let reserve = fs::metadata(scratch.file(".manifest.reserve")).unwrap();
    writer.finish(&exited(), &[]);
    let manifest = fs::metadata(scratch.file("manifest.json")).unwrap();
    assert!(manifest.ino() == reserve.ino() && manifest.len() < reserve.len());
    assert_eq!(scratch.only_process().process(), &exited());
}

#[test]
fn a_folder_that_cannot_be_made_at_first_is_made_later() {
    let scratch = Scratch::new();
    let capture = scratch.claim(1000);
    let away = scratch.path.with_extension("away");
    fs::rename(&scratch.path, &away).unwrap();
    let mut writer = capture.add_process(&running());
    append_only(&mut writer, &kernels(0..4));
    writer.commit(|_| ());
    fs::rename(&away, &scratch.path).unwrap();
    append_only(&mut writer, &kernels(4..6));
    writer.finish(&exited(), &[]);
    assert_eq!(capture.close().folders, [scratch.file("")]);
    assert_eq!(scratch.scan(), (kernels(4..6), vec![]));
    assert_eq!(scratch.only_process().process().count(Counter::WriteFailed), 4);
}
