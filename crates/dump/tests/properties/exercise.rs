//! Everything that is done with untrusted bytes, and what must hold whatever they are.
//! The fuzzer runs this same file.

use std::io::sink;

use anyhow::Result;
use kernscope_dump::intervals::{Pairing, Table};
use kernscope_dump::text::TextWriter;
use kernscope_dump::{Body, Dtype, Dump, Note, Record, Stream, Summary, Tensor, Visitor, limits, npy};

pub fn dump(bytes: &[u8]) {
    let Some(dump) = Dump::from_bytes(bytes.into()).expect("memory is readable") else { return };
    let mut checker = Checker { size: bytes.len() as u64, ..Checker::default() };
    dump.read(&mut checker).expect("only a visitor can fail");
    assert!(!checker.in_stream);
}

pub fn npy_file(bytes: &[u8]) {
    if let Ok(tensor) = npy::from_bytes(bytes.into(), Some(Dtype::Bfloat16)) {
        check_tensor(&tensor, bytes.len() as u64);
    }
}

#[derive(Default)]
struct Checker {
    size: u64,
    in_stream: bool,
    offsets: std::collections::HashSet<u64>,
    pairing: Pairing,
    intervals: Table,
}

impl Visitor for Checker {
    fn begin(&mut self, _: &Stream) -> Result<()> {
        assert!(!std::mem::replace(&mut self.in_stream, true));
        Ok(())
    }

    fn record(&mut self, _: &Stream, record: Record) -> Result<()> {
        assert!(self.in_stream && record.offset < self.size);
        assert!(self.offsets.insert(record.offset), "a record came twice");
        match record.body {
            Body::Message(message) => {
                assert!(message.text.len() as u64 <= limits::MESSAGE_TEXT as u64 + limits::MESSAGE_RECORD);
            }
            Body::Tensor(record) => check_tensor(&record.tensor, self.size),
            Body::Timestamp(stamp) => {
                self.pairing
                    .next(record.block, stamp)
                    .into_iter()
                    .for_each(|found| self.intervals.add(found));
            }
            Body::Meta(_) => {}
        }
        Ok(())
    }

    fn end(&mut self, _: &Stream) -> Result<()> {
        assert!(std::mem::take(&mut self.in_stream));
        Ok(())
    }

    fn note(&mut self, note: Note) -> Result<()> {
        assert!(!note.text.starts_with("cannot read"), "a read went outside the file: {note}");
        assert!(note.offset.is_some_and(|offset| offset <= self.size), "{note}");
        Ok(())
    }
}

fn check_tensor(tensor: &Tensor, file_size: u64) {
    assert!(tensor.byte_len() <= file_size);
    let summary = Summary::of(tensor).unwrap();
    assert!(summary.min <= summary.max && summary.nans + summary.infinities <= tensor.count);
    let printable = tensor.declared_count().is_some_and(|count| (1..4096).contains(&count));
    TextWriter::default().write(tensor, if printable { &tensor.shape } else { &[] }, &mut sink()).unwrap();

    let mut saved = Vec::new();
    npy::write(tensor, &mut saved).unwrap();
    let loaded = npy::from_bytes(saved, None).unwrap();
    if tensor.dtype.is_some() {
        assert_eq!((loaded.actual_shape(), Summary::of(&loaded).unwrap()), (tensor.actual_shape(), summary));
    }
}
