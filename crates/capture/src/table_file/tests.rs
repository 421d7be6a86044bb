//! Our encoders, against the parquet crate's decoders.

use kernscope_model::{Names, Table};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::write::encode_as;
use super::{Seal, decode, encode};
use crate::columns::{Column, Columns};
use crate::schema::{self, Field, Kind, NULLS};

const CORRELATION: usize = 4;
const THREAD: usize = 5;

fn unfinished(rows: usize) -> Columns {
    Columns { rows, ..Columns::new(Table::Unfinished) }
}

fn read(file: Vec<u8>) -> anyhow::Result<Columns> {
    decode(file, Table::Unfinished, &mut Names::default())
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    /// Noise, repeats and running sums of every width, so that each encoding gets its turn.
    #[test]
    fn numbers_of_any_shape_come_back(
        pattern in vec(any::<i64>(), 1..400), shift in 0..64u32, rows in 1..3000usize, summed: bool,
    ) {
        let mut sum = 0i64;
        let values: Vec<_> = (pattern.iter().cycle().take(rows))
            .map(|value| {
                sum = sum.wrapping_add(value >> shift);
                if summed { sum } else { value >> shift }
            })
            .collect();
        let mut columns = unfinished(rows);
        columns.cells[CORRELATION] = Column::new(values.clone());
        let back = read(encode(&columns, &[Some("k")]).unwrap()).unwrap();
        prop_assert_eq!((0..rows).map(|row| back.cells[CORRELATION].get(row)).collect::<Vec<_>>(), values);
    }
}

#[test]
fn columns_are_found_by_name() {
    let mut columns = unfinished(2);
    columns.cells[CORRELATION] = Column::new(vec![5, 6]);
    let renaming = |cell: usize| {
        let mut fields = schema::fields(Table::Unfinished).to_vec();
        fields[cell - 1] = Field { name: "from_the_future", kind: Kind::Signed, optional: true };
        read(encode_as(&fields, &columns, &[Some("k")]).unwrap())
    };
    let back = renaming(THREAD).unwrap();
    assert_eq!((back.cells[NULLS].get(1), back.cells[CORRELATION].get(1)), (1 << THREAD, 6));
    assert_eq!(renaming(CORRELATION).err().unwrap().to_string(), "it has no correlation");
}

#[test]
fn bad_parquet_under_a_good_seal_does_not_panic() {
    let mut columns = unfinished(40);
    columns.cells[CORRELATION] = Column::new((0..40).map(|row| row * row).collect());
    let file = encode(&columns, &[Some("k")]).unwrap();
    let refused = (Seal::BYTES..file.len()).filter(|&at| {
        let mut file = file.clone();
        file[at] ^= 0x15;
        Seal::apply(&mut file, 40, 0);
        read(file).is_err()
    });
    assert!(refused.count() > file.len() / 4);
}
