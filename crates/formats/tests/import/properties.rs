//! Seeded property tests, and the inputs with which the fuzzer once found a fault.

use std::fs;
use std::path::Path;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::chrome::{ASCEND, PAIRS, PYTORCH};
use crate::exercise::{any_file, read};
use crate::listing;

const CSV: &str = "\"Kernel_Name\",Agent_Id,Start_Timestamp,End_Timestamp,Grid_Size,Workgroup_Size\n\
                   \"f(int, int)\",\"Agent 4\",10,20,64,8\ng,4,8.1E+3,9000,0,0\n";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_nanosecond_and_name_survives(start in any::<i64>(), name in "[^_]*", spelling in 0..3) {
        let (start, sign) = (start / 2, if start < -1 { "-" } else { "" });
        let (whole, fraction) = (start.abs() / 1000, start.abs() % 1000);
        let ts = match spelling {
            0 => format!("{sign}{whole}.{fraction:03}"),
            1 => format!("\"{sign}{whole}.{fraction:03}4999\""),
            _ => format!("{start}e-3"),
        };
        let quoted = serde_json::to_string(&name).unwrap();
        let json = format!(r#"[{{"ph":"X","name":{quoted},"ts":{ts},"dur":0.0015}}]"#);
        prop_assert_eq!(listing(&read(json.as_bytes()).unwrap()), [format!("{start}+2 thread {name}")]);
    }

    #[test]
    fn a_cut_keeps_every_whole_event_and_says_so(cut in 200..PYTORCH.len()) {
        let kept = &PYTORCH[..cut];
        let trace = read(kept.as_bytes()).unwrap();
        let whole = PYTORCH.match_indices("},\n{").filter(|&(end, _)| end < cut).count();
        prop_assert_eq!(listing(&trace).len(), whole);
        prop_assert!(trace.processes[0].process().notes[0].text.contains("cut short"));
    }

    #[test]
    fn a_csv_reads_the_same_in_any_dialect(
        names in vec("[a-z][a-z ,;\t\"<>]{0,9}[a-z]", 1..5),
        delimiter in select(vec![",", ";", "\t"]), ending in select(vec!["\n", "\r\n", "\r", "\n\n"]),
        title in select(vec!["", "\u{feff}", "Run 5, \"fast\n;;\n"]),
    ) {
        let mut text = format!("{title}{}{ending}", ["EndNs", "KernelName", "BeginNs"].join(delimiter));
        let mut expected = Vec::new();
        for (start, name) in (1..).zip(&names) {
            text += &format!("9{delimiter}\"{}\"{delimiter}{start}{ending}", name.replace('"', "\"\""));
            expected.push(format!("{start}+{} kernel {name}", 9 - start));
        }
        prop_assert_eq!(listing(&read(text.as_bytes()).unwrap()), expected);
    }

    #[test]
    fn changed_bytes_break_no_reader(
        sample in select(vec![PYTORCH, PAIRS, ASCEND, CSV]),
        changes in vec((any::<Index>(), select(b"{}[]\",:\\-9e\n\0\xff".to_vec())), 1..6),
    ) {
        let mut bytes = sample.as_bytes().to_vec();
        for (place, byte) in changes {
            *place.get_mut(&mut bytes) = byte;
        }
        any_file(&bytes);
    }
}

#[test]
fn findings_stay_fixed() {
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/import/findings")).unwrap() {
        any_file(&fs::read(entry.unwrap().path()).unwrap());
    }
}
