//! Who may write to a folder.

use std::fs;
use std::path::Path;
use std::sync::Barrier;

use kernscope_capture::{CaptureWriter, Claim, host_name, is_capture, live_recorders, open};
use kernscope_model::Process;

use crate::events::kernels;
use crate::support::*;

fn of_job(job: &str, rank: u32, force: bool) -> Claim {
    Claim { job: Some(job.into()), rank: Some(rank), force, ..Claim::default() }
}

fn forced() -> Claim {
    Claim { force: true, ..Claim::default() }
}

fn refusal(path: &Path, claim: Claim) -> String {
    CaptureWriter::claim(path, claim).err().expect("a refusal").to_string()
}

/// Records one process, whose command is `run`.
fn record(path: &Path, claim: Claim, run: &str) {
    let process = Process { rank: claim.rank, command: run.into(), ..exited() };
    let capture = CaptureWriter::claim(path, claim).unwrap();
    let mut writer = capture.add_process(&process);
    append(&mut writer, &kernels(0..3));
    writer.finish(&process, &[]);
    capture.close();
}

fn runs(path: &Path) -> Vec<String> {
    let trace = open(path).unwrap();
    assert_eq!(trace.notes, []);
    let describe = |process: &Process| format!("{}{}", process.command, process.rank.unwrap_or(0));
    trace.processes.iter().map(|stored| describe(stored.process())).collect()
}

fn all_at_once<T: Send>(count: u32, task: impl Fn(u32) -> T + Sync) -> Vec<T> {
    let (barrier, task) = (&Barrier::new(count as usize), &task);
    std::thread::scope(|scope| {
        let start = |index| {
            scope.spawn(move || {
                barrier.wait();
                task(index)
            })
        };
        let threads: Vec<_> = (0..count).map(start).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn a_capture_is_replaced_only_by_force() {
    let scratch = Scratch::new();
    record(&scratch.path, Claim::default(), "old");
    for claim in [Claim::default(), of_job("other", 0, false)] {
        assert!(refusal(&scratch.path, claim).contains("--force"));
    }
    assert_eq!(runs(&scratch.path), ["old0"]);
    record(&scratch.path, forced(), "new");
    assert_eq!(runs(&scratch.path), ["new0"]);
}

#[test]
fn force_spares_the_users_files_inside_a_capture() {
    let scratch = Scratch::new();
    record(&scratch.path, Claim::default(), "old");
    fs::create_dir(scratch.path.join("plots-1")).unwrap();
    let mine = [
        scratch.path.join("notes.txt"),
        scratch.path.join("plots-1/manifest.json"),
        scratch.file("mine.parquet"),
    ];
    mine.iter().for_each(|path| fs::write(path, "{}").unwrap());
    record(&scratch.path, forced(), "new");
    assert_eq!(runs(&scratch.path), ["new0"]);
    assert!(mine.iter().all(|path| path.exists()));
}

#[test]
fn force_never_replaces_what_is_not_a_capture() {
    let scratch = Scratch::new();
    fs::write(&scratch.path, "mine").unwrap();
    assert!(refusal(&scratch.path, forced()).contains("is not a folder"));
    assert!(refusal(&scratch.path.join("below"), forced()).contains("cannot write to"));
    assert_eq!(fs::read(&scratch.path).unwrap(), b"mine");

    let scratch = Scratch::new();
    fs::create_dir(&scratch.path).unwrap();
    fs::write(scratch.path.join("capture.json"), r#"{"format": "camera", "version": 1}"#).unwrap();
    assert!(refusal(&scratch.path, forced()).contains("is not a capture"));
    assert_eq!(names_in(&scratch.path), ["capture.json"]);
    assert!(!is_capture(&scratch.path));
    assert!(live_recorders(&scratch.path).unwrap_err().to_string().contains("is not a capture"));
}

#[test]
fn force_waits_for_a_live_recorder_but_not_for_a_dead_one() {
    let scratch = Scratch::new();
    let capture = CaptureWriter::claim(&scratch.path, of_job("a", 0, false)).unwrap();
    for claim in [forced(), of_job("b", 1, true), of_job("a", 0, true)] {
        let message = refusal(&scratch.path, claim);
        assert!(
            message.contains("being written by the recorder of rank 0") && message.contains(&host_name())
        );
    }
    drop(capture);
    record(&scratch.path, forced(), "new");
    assert_eq!(runs(&scratch.path), ["new0"]);
}

#[test]
fn a_rank_is_recorded_once() {
    let scratch = Scratch::new();
    record(&scratch.path, of_job("a", 0, false), "first");
    record(&scratch.path, of_job("a", 1, false), "first");
    assert!(refusal(&scratch.path, of_job("a", 1, false)).contains("already holds rank 1 of this job"));
    assert_eq!(runs(&scratch.path), ["first0", "first1"]);
}

#[test]
fn recorders_with_no_rank_share_a_folder_only_while_they_overlap() {
    let scratch = Scratch::new();
    let claim = |force| Claim { rank: None, ..of_job("a", 0, force) };
    let running = CaptureWriter::claim(&scratch.path, claim(false)).unwrap();
    record(&scratch.path, claim(false), "second");
    running.close();
    assert!(refusal(&scratch.path, claim(false)).contains("already holds a run of this job"));
    assert_eq!(runs(&scratch.path), ["second0"]);
    record(&scratch.path, claim(true), "third");
    assert_eq!(runs(&scratch.path), ["third0"]);
}

#[test]
fn ranks_that_start_together_keep_each_others_work() {
    for _ in 0..5 {
        let scratch = Scratch::new();
        for (job, run, ranks, force) in [("a", "a", 6, false), ("b", "b", 5, true), ("b", "again", 4, true)] {
            all_at_once(ranks, |rank| record(&scratch.path, of_job(job, rank, force), run));
            assert_eq!(
                runs(&scratch.path),
                (0..ranks).map(|rank| format!("{run}{rank}")).collect::<Vec<_>>()
            );
        }
    }
}

#[test]
fn of_rivals_that_start_together_one_wins() {
    let rivals: [fn(u32) -> Claim; 3] =
        [|_| forced(), |job| of_job(&job.to_string(), 0, false), |_| of_job("a", 3, true)];
    for rival in rivals {
        let scratch = Scratch::new();
        let claims = all_at_once(6, |index| CaptureWriter::claim(&scratch.path, rival(index)));
        assert_eq!(claims.iter().flatten().count(), 1);
    }
}

#[test]
fn abandoning_removes_what_the_claim_created() {
    let scratch = Scratch::new();
    CaptureWriter::claim(&scratch.path.join("a/b"), Claim::default()).unwrap().abandon();
    assert!(!scratch.path.exists());

    fs::create_dir(&scratch.path).unwrap();
    all_at_once(4, |rank| CaptureWriter::claim(&scratch.path, of_job("a", rank, false)).unwrap().abandon());
    assert_eq!(names_in(&scratch.path), [""; 0]);

    let leaving = CaptureWriter::claim(&scratch.path, of_job("a", 0, false)).unwrap();
    record(&scratch.path, of_job("a", 1, false), "stays");
    leaving.abandon();
    record(&scratch.path, of_job("a", 0, false), "retried");
    assert_eq!(runs(&scratch.path), ["retried0", "stays1"]);
}
