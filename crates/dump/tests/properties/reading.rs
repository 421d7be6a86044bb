use kernscope_dump::write::{Argument, TensorData};
use kernscope_dump::{Dtype, Position, Severity, Timestamp};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{Item, exercise, read, seeded, writer};

const HEADER: usize = 56;

fn items() -> impl Strategy<Value = Vec<(u32, Item)>> {
    let message = (vec(1..=255u8, 0..40), any::<bool>())
        .prop_map(|(text, is_assert)| Item::Message { text, is_assert });
    let dtypes = select(Dtype::all().map(Dtype::code).collect::<Vec<_>>());
    let tensor = (any::<u32>(), dtypes, vec(1..5u64, 0..=8), vec(any::<[u8; 8]>(), 0..12))
        .prop_map(|(label, code, shape, words)| Item::Tensor { label, code, shape, bytes: words.concat() });
    let stamp = (any::<(u32, u64, u64)>(), proptest::option::of(1..u64::MAX))
        .prop_map(|((id, cycle, pc), entry)| Item::Timestamp(Timestamp { id, cycle, pc, entry }));
    vec((0..70u32, prop_oneof![message, tensor, stamp]), 1..12)
}

fn write(items: &[(u32, Item)]) -> Vec<u8> {
    let mut out = writer();
    for &(block, ref item) in items {
        match *item {
            Item::Message { ref text, is_assert: false } => out.printf(block, b"%s", &[Argument::Text(text)]),
            Item::Message { ref text, is_assert: true } => {
                out.failed_assert(block, b"%s", &[Argument::Text(text)])
            }
            Item::Tensor { label, code, ref shape, ref bytes } => {
                let shape = &shape.iter().map(|&extent| extent as u32).collect::<Vec<_>>();
                let dtype = Dtype::from_code(code).unwrap();
                out.tensor(block as u16, TensorData { label, position: Position(1), dtype, shape, bytes })
            }
            Item::Timestamp(stamp) => out.timestamp(block as u16, stamp),
        }
        .unwrap();
    }
    out.into_inner()
}

/// The offset of each record, and of the file's end.
fn offsets(items: &[(u32, Item)]) -> Vec<usize> {
    (0..=items.len()).map(|count| write(&items[..count]).len()).collect()
}

fn spoil(mut bytes: Vec<u8>, changes: &[(Index, u8)]) -> Vec<u8> {
    changes.iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
    bytes
}

#[test]
fn what_the_fuzzer_found_is_survived() {
    let findings =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/properties/findings")).unwrap();
    for finding in findings {
        let bytes = std::fs::read(finding.unwrap().path()).unwrap();
        exercise::dump(&bytes);
        exercise::npy_file(&bytes);
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn what_was_written_is_read(items in items()) {
        let content = read(&write(&items));
        prop_assert_eq!((content.items, content.notes), (items, Vec::new()));
    }

    /// With a list of types the file is no copy of the ring, so a record can start anywhere in a lap.
    #[test]
    fn a_record_in_the_rings_last_eight_bytes_is_not_taken_for_stale(items in items(), record: Index) {
        let mut bytes = write(&items);
        let ring = (offsets(&items)[record.index(items.len())] - HEADER + 8) as u32;
        bytes[12..16].copy_from_slice(&ring.to_le_bytes());
        prop_assert_eq!(read(&bytes).items, items);
    }

    #[test]
    fn stale_bytes_at_the_rings_end_are_passed_over(items in items(), lap: Index, tag in 0..13u32, len in 0..200u32) {
        let mut bytes = write(&items);
        let at = offsets(&items)[1 + lap.index(items.len())];
        bytes[12..16].copy_from_slice(&((at - HEADER + 8) as u32).to_le_bytes());
        bytes.splice(at..at, [tag, len].map(u32::to_le_bytes).concat());
        let content = read(&bytes);
        prop_assert_eq!((content.items, content.notes), (items, Vec::new()));
    }

    #[test]
    fn a_cut_file_yields_every_whole_record(items in items(), cut: Index) {
        let (bytes, offsets) = (write(&items), offsets(&items));
        let cut = HEADER + cut.index(bytes.len() - HEADER);
        let whole = offsets.partition_point(|&offset| offset <= cut) - 1;
        let content = read(&bytes[..cut]);
        prop_assert_eq!(&content.items, &items[..whole]);
        let notes: Vec<_> = content.notes.iter().map(|note| (note.severity, note.offset)).collect();
        let damage = (cut != offsets[whole]).then_some((Severity::Damage, Some(offsets[whole] as u64)));
        prop_assert_eq!(notes, Vec::from_iter(damage));
    }

    #[test]
    fn an_absurd_length_costs_only_its_own_record(mut items in items(), victim: Index, len in 1u32 << 20..) {
        let mut bytes = write(&items);
        let victim = victim.index(items.len());
        let at = offsets(&items)[victim];
        bytes[at + 4..at + 8].copy_from_slice(&len.to_le_bytes());
        items.remove(victim);
        let content = read(&bytes);
        prop_assert_eq!(content.items, items);
        prop_assert_eq!((content.notes.len(), content.notes[0].offset), (1, Some(at as u64)));
    }

    #[test]
    fn any_damage_is_survived(items in items(), changes in vec(any::<(Index, u8)>(), 1..12)) {
        exercise::dump(&spoil(write(&items), &changes));
    }

    #[test]
    fn any_damage_to_a_npy_file_is_survived(
        descr in select(&["<f4", ">i2", "|b1", "<V2"][..]),
        order in select(&["True", "False"][..]),
        shape in vec(0..4u8, 0..4),
        changes in vec(any::<(Index, u8)>(), 0..3),
    ) {
        let extents: String = shape.iter().map(|extent| format!("{extent},")).collect();
        let header = format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': ({extents})}}\n");
        let data = shape.iter().map(|&extent| usize::from(extent)).product::<usize>() * descr[2..].parse::<usize>()?;
        let bytes = [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes(), &vec![7; data]].concat();
        exercise::npy_file(&spoil(bytes, &changes));
    }
}
