//! A damaged capture gives what survives, says what is gone, and never gives a wrong row.

use std::fs;

use kernscope_model::{Damage, Ending, Event, Table};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::events::{any_event, kernels};
use crate::support::*;

const JOURNAL: &str = "journal-000000.bin";

/// What a kill leaves after one frame for each batch, and where each frame ends.
fn killed_after(batches: &[Vec<Event>]) -> (Scratch, Vec<usize>) {
    let scratch = Scratch::new();
    let capture = scratch.claim(u64::MAX);
    let mut writer = capture.add_process(&running());
    let mut ends = Vec::new();
    for batch in batches {
        append_only(&mut writer, batch);
        writer.commit(|_| ());
        ends.push(fs::read(scratch.file(JOURNAL)).unwrap().len());
    }
    writer.describe(&running(), &[]);
    (scratch, ends)
}

fn lost(damage: &[Damage]) -> usize {
    damage.iter().map(|damage| damage.lost_records as usize).sum()
}

fn is_subsequence(part: &[Event], whole: &[Event]) -> bool {
    let mut whole = whole.iter();
    part.iter().all(|event| whole.any(|other| other == event))
}

/// In place: some file systems flush a file that is truncated and written again.
fn overwrite(path: &std::path::Path, bytes: &[u8]) {
    use std::io::Write;

    let mut file = fs::File::options().write(true).open(path).unwrap();
    file.write_all(bytes).unwrap();
    file.set_len(bytes.len() as u64).unwrap();
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn a_journal_cut_at_any_byte_gives_its_whole_frames(batches in vec(vec(any_event(), 1..4), 1..5)) {
        let (scratch, ends) = killed_after(&batches);
        let journal = fs::read(scratch.file(JOURNAL)).unwrap();
        for length in (0..journal.len()).rev() {
            overwrite(&scratch.file(JOURNAL), &journal[..length]);
            let (whole, cut) = batches.split_at(ends.partition_point(|&end| end <= length));
            let (events, damage) = scratch.scan();
            prop_assert_eq!(events, in_scan_order(&whole.concat()));
            prop_assert_eq!(lost(&damage), cut.concat().len());
        }
    }

    #[test]
    fn a_flip_anywhere_in_a_journal_is_reported(batches in vec(vec(any_event(), 1..4), 1..5), flip in 1..=255u8) {
        let (scratch, ends) = killed_after(&batches);
        let written = in_scan_order(&batches.concat());
        let mut journal = fs::read(scratch.file(JOURNAL)).unwrap();
        for at in 0..journal.len() {
            journal[at] ^= flip;
            overwrite(&scratch.file(JOURNAL), &journal);
            journal[at] ^= flip;
            let (events, damage) = scratch.scan();
            let before = in_scan_order(&batches[..ends.partition_point(|&end| end <= at)].concat());
            prop_assert!(is_subsequence(&before, &events) && is_subsequence(&events, &written));
            prop_assert!(damage[0].message.contains(JOURNAL));
            prop_assert_eq!(events.len() + lost(&damage), written.len());
        }
    }
}

#[test]
fn frames_after_a_damaged_one_survive() {
    let (scratch, ends) = killed_after(&[kernels(0..5), kernels(5..9), kernels(9..12)]);
    let mut journal = fs::read(scratch.file(JOURNAL)).unwrap();
    journal[ends[0]..ends[1]].fill(0);
    overwrite(&scratch.file(JOURNAL), &journal);
    let (events, damage) = scratch.scan();
    assert_eq!((events, lost(&damage)), ([kernels(0..5), kernels(9..12)].concat(), 4));
}

#[test]
fn a_flip_or_cut_in_parquet_loses_that_file_alone() {
    let scratch = Scratch::new();
    scratch.record(&kernels(0..9), 3);
    let path = scratch.file("kernels-000001.parquet");
    let file = fs::read(&path).unwrap();
    let process = scratch.only_process();
    // Every byte of the seal and of the tail, and a sample of those between.
    for at in (0..file.len()).filter(|&at| at < 40 || at + 12 > file.len() || at % 23 == 0) {
        let mut flipped = file.clone();
        flipped[at] ^= 1 << (at % 8);
        for bytes in [&flipped, &file[..at]] {
            overwrite(&path, bytes);
            let (events, damage) = scan(&*process, &[Table::Kernels]);
            assert_eq!(events, [kernels(0..3), kernels(6..9)].concat());
            assert_eq!((damage.len(), lost(&damage)), (1, 3));
            assert!(damage[0].message.contains("kernels-000001.parquet is damaged"), "{damage:?}");
        }
    }
}

#[test]
fn a_deleted_file_is_noticed() {
    for segment in 0..3 {
        let scratch = Scratch::new();
        scratch.record(&kernels(0..9), 3);
        fs::remove_file(scratch.file(&format!("kernels-00000{segment}.parquet"))).unwrap();
        let (events, damage) = scratch.scan();
        assert_eq!(events, [kernels(0..segment * 3), kernels(segment * 3 + 3..9)].concat());
        assert_eq!(lost(&damage), 3);
        assert!(damage[0].message.contains("lacks 3 of its 9 rows of kernels"), "{damage:?}");
    }
}

#[test]
fn a_deleted_process_folder_is_noticed() {
    let scratch = Scratch::new();
    scratch.record(&kernels(0..3), 10);
    fs::remove_dir_all(scratch.file("")).unwrap();
    let notes = kernscope_capture::open(&scratch.path).unwrap().notes;
    assert!(notes[0].incomplete && notes[0].text.contains("node-7 is missing"), "{notes:?}");
}

#[test]
fn rows_outlive_their_manifest_and_the_marker() {
    for content in [None, Some(""), Some("{\"format\": \"kernscope-proc"), Some("[]")] {
        let scratch = Scratch::new();
        scratch.record(&kernels(0..9), 4);
        for path in [scratch.file("manifest.json"), scratch.path.join("capture.json")] {
            content.map_or_else(|| fs::remove_file(&path), |text| fs::write(&path, text)).unwrap();
        }
        let (events, damage) = scratch.scan();
        assert_eq!(events, kernels(0..9));
        assert!(damage.len() == 1 && damage[0].message.contains("manifest.json is"), "{damage:?}");
        let process = scratch.only_process().process().clone();
        assert_eq!((&*process.host, process.pid, process.ending), ("node", 7, Ending::Unknown));
    }
}

#[test]
fn a_kill_during_compaction_counts_no_row_twice() {
    let compacted = Scratch::new();
    compacted.record(&kernels(0..5), 100);
    let (scratch, _) = killed_after(&[kernels(0..5)]);
    let table = "kernels-000000.parquet";
    fs::copy(compacted.file(table), scratch.file(table)).unwrap();
    fs::write(scratch.file(".calls-000000.parquet.tmp"), "PAR1").unwrap();
    assert_eq!(scratch.scan(), (kernels(0..5), vec![]));
}
