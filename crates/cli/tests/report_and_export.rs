//! The commands as a user runs them, on captures on disk.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use kernscope_capture::{CaptureWriter, Claim};
use kernscope_model::{Ending, Event, Interval, Kernel, Process};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A folder that holds `a.kscope`, with 3 kernels, and `b.kscope`, with 4. Both processes have pid 42.
fn two_captures() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (file, kernels) in [("a.kscope", 3), ("b.kscope", 4)] {
        let capture = CaptureWriter::claim(&folder.path().join(file), Claim::default()).unwrap();
        let ending = Ending::Exited { status: Some(0) };
        let process = Process { host: "node1".into(), pid: 42, ending, ..Process::default() };
        let mut writer = capture.add_process(&process);
        let name = writer.intern("saxpy(int, float*)");
        for start in (0..kernels).map(|index| index * 1000) {
            let time = Interval::new(start, start + 400);
            writer.append(&Event::Kernel(Kernel { time, name, symbol: name, ..Kernel::default() }));
        }
        writer.finish(&process, &[]);
        capture.close();
    }
    folder
}

fn command(folder: &TempDir, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kernscope"));
    command.current_dir(folder).args(arguments.split(' ')).env_remove("COLUMNS");
    command
}

fn run(folder: &TempDir, arguments: &str, status: i32, message: &str) -> Output {
    let output = command(folder, arguments).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(status) && stderr.contains(message), "{arguments}: {output:?}");
    output
}

fn report(folder: &TempDir, arguments: &str) -> Value {
    serde_json::from_slice(&run(folder, &format!("report --json {arguments}"), 0, "").stdout).unwrap()
}

fn find_in(folder: &Path, wanted: impl Fn(&PathBuf) -> bool) -> PathBuf {
    folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).find(wanted).unwrap()
}

fn process_folder(folder: &TempDir) -> PathBuf {
    find_in(&folder.path().join("a.kscope"), |path| kernscope_capture::is_capture(path))
}

#[test]
fn each_input_counts_once_however_it_is_named() {
    let folder = two_captures();
    std::os::unix::fs::symlink("a.kscope", folder.path().join("latest")).unwrap();
    let process = process_folder(&folder).strip_prefix(&folder).unwrap().display().to_string();
    for (inputs, kernels) in [
        ("a.kscope", 3),
        ("a.kscope ./a.kscope/ latest", 3),
        (&process, 3),
        (&format!("{process} a.kscope"), 3),
        ("a.kscope b.kscope", 7),
        (". b.kscope", 7),
    ] {
        assert_eq!(report(&folder, inputs)["kernels"][0]["count"], kernels, "{inputs}");
    }
}

#[test]
fn options_reach_the_report() {
    let folder = two_captures();
    assert_eq!(report(&folder, "a.kscope --comm sax")["devices"][0]["comm_ns"], 1200);
    let text = command(&folder, "report . --top 1").env("COLUMNS", "48").output().unwrap().stdout;
    let text = String::from_utf8(text).unwrap();
    assert!(text.contains("DEVICES (1 of 2)") && text.lines().all(|line| line.len() <= 48), "{text}");
}

#[test]
fn mistakes_get_a_status_and_a_cure() {
    let folder = two_captures();
    fs::write(folder.path().join("notes.txt"), "hello").unwrap();
    fs::create_dir(folder.path().join("empty")).unwrap();
    fs::write(folder.path().join("a.kscope/readme"), "hello").unwrap();
    for (arguments, status, message) in [
        ("report missing", 1, "missing does not exist; give the folder"),
        ("report a.kscope notes.txt", 1, "notes.txt is not a capture or a trace that kernscope knows; give"),
        ("report empty", 1, "empty is not a capture, and holds none"),
        ("report a.kscope/readme", 1, "give its folder, a.kscope"),
        ("export a.kscope -o empty", 1, "empty is a folder"),
        ("export a.kscope -o missing/out", 1, "cannot write missing/out"),
        ("export a.kscope -o /dev/full", 1, "No space left"),
        ("report", 2, "INPUT"),
        ("report a.kscope --comm (", 2, "--comm"),
        ("report a.kscope --top 0", 2, "--top"),
        ("export a.kscope --format nonesuch -o out", 2, "perfetto"),
    ] {
        assert!(run(&folder, arguments, status, message).stdout.is_empty());
    }
}

#[test]
fn a_damaged_capture_gives_what_survives_and_a_warning() {
    let folder = two_captures();
    let table = find_in(&process_folder(&folder), |path| {
        path.file_name().unwrap().to_string_lossy().starts_with("kernels")
    });
    File::options().write(true).open(table).unwrap().set_len(20).unwrap();
    let report = report(&folder, ".");
    assert_eq!((&report["complete"], &report["kernels"][0]["count"]), (&json!(false), &json!(4)));
    assert!(report["warnings"][0].as_str().unwrap().contains("kernels"));
    let output = run(&folder, "export . -o out", 0, "warning: ");
    assert!(String::from_utf8_lossy(&output.stderr).contains("wrote 4 events"));
}

#[test]
fn export_replaces_a_file_only_by_force() {
    let folder = two_captures();
    let out = folder.path().join("out");
    fs::write(&out, "precious").unwrap();
    run(&folder, "export a.kscope --format perfetto -o out", 1, "--force");
    assert_eq!(fs::read(&out).unwrap(), b"precious");
    run(&folder, "export a.kscope --format perfetto -o out --force", 0, "wrote 3 events");
    assert!(String::from_utf8_lossy(&fs::read(&out).unwrap()).contains("saxpy(int, float*)"));
}

#[test]
fn export_writes_the_same_to_a_file_a_pipe_and_a_redirection() {
    let folder = two_captures();
    run(&folder, "export . -o out", 0, "");
    let expected = fs::read(folder.path().join("out")).unwrap();
    for name in ["-", "/dev/stdout", "/dev/fd/1"] {
        let arguments = format!("export . -o {name}");
        assert_eq!(run(&folder, &arguments, 0, "").stdout, expected);
        let redirected = folder.path().join("redirected");
        let output =
            command(&folder, &arguments).stdout(File::create(&redirected).unwrap()).output().unwrap();
        assert!(output.status.success());
        assert_eq!(fs::read(redirected).unwrap(), expected);
    }
}
