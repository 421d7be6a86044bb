//! Seeded property tests of the readers, against the writer, the C library and another float printer.

mod exercise;
mod floats;
mod printf;
mod reading;

use anyhow::Result;
use kernscope_dump::write::FifoWriter;
use kernscope_dump::{Body, CoreKind, Dump, Note, Record, Stream, Timestamp, Visitor};
use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn writer() -> FifoWriter<Vec<u8>> {
    FifoWriter::new(Vec::new(), CoreKind::Vector, 3).unwrap()
}

#[derive(Clone, Debug, PartialEq)]
enum Item {
    Message { text: Vec<u8>, is_assert: bool },
    Tensor { label: u32, code: u32, shape: Vec<u64>, bytes: Vec<u8> },
    Timestamp(Timestamp),
}

#[derive(Debug, Default)]
struct Content {
    /// Each with its block.
    items: Vec<(u32, Item)>,
    notes: Vec<Note>,
}

impl Visitor for Content {
    fn record(&mut self, _: &Stream, record: Record) -> Result<()> {
        let item = match record.body {
            Body::Message(message) => {
                Item::Message { text: message.text.into(), is_assert: message.is_assert }
            }
            Body::Tensor(record) => {
                let mut bytes = Vec::new();
                record.tensor.for_each_bytes(|chunk| Ok(std::io::Write::write_all(&mut bytes, chunk)?))?;
                Item::Tensor {
                    label: record.label,
                    code: record.type_code,
                    shape: record.tensor.shape,
                    bytes,
                }
            }
            Body::Timestamp(stamp) => Item::Timestamp(stamp),
            Body::Meta(_) => return Ok(()),
        };
        self.items.push((record.block, item));
        Ok(())
    }

    fn note(&mut self, note: Note) -> Result<()> {
        self.notes.push(note);
        Ok(())
    }
}

fn read(bytes: &[u8]) -> Content {
    let mut content = Content::default();
    Dump::from_bytes(bytes.into()).unwrap().expect("a dump").read(&mut content).unwrap();
    content
}
