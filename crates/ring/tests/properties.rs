use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use kernscope_ring::clock::TickSource;
use kernscope_ring::handover::{self, Message};
use kernscope_ring::record::{MOST_TEXT_BYTES, Record};
use kernscope_ring::{Chunks, Frame, Geometry, Reader, Ring, Writer};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const SMALL: Geometry = Geometry { chunks: 4, chunk_words: 24, state_stride: 1 };
const ALL: std::ops::Range<u64> = 0..0;

fn zeroed(geometry: Geometry) -> Vec<AtomicU64> {
    (0..geometry.words()).map(|_| AtomicU64::new(0)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn what_is_accepted_is_read_back_in_order(
        steps in vec((0..6u32, vec(any::<u64>(), 0..4), vec(any::<u8>(), 0..200), any::<bool>()), 0..200),
    ) {
        let words = zeroed(SMALL);
        let chunks = Chunks::new(&words, SMALL);
        let mut writers: Vec<_> = (0..6).map(Writer::new).collect();
        let (mut reader, mut accepted, mut seen) = (Reader::default(), Vec::new(), Vec::new());
        let mut drain = |later| reader.drain(&chunks, later, |thread, tick, frame| {
            seen.push((thread, tick, frame.fields.to_vec(), frame.text.to_vec()));
        });
        for (tick, (thread, fields, text, then_drain)) in (10..).zip(steps) {
            let frame = Frame { tag: 1, small: 0, fields: &fields, text: &text };
            if writers[thread as usize].write(&chunks, tick, frame) {
                accepted.push((thread, tick, fields, text));
            }
            if then_drain {
                prop_assert_eq!(drain(tick - 2..u64::MAX).malformed, 0);
            }
        }
        drain(ALL);
        prop_assert_eq!(seen, accepted);
    }

    #[test]
    fn garbage_is_consumed_once_and_never_panics(
        garbage in vec(prop_oneof![any::<u64>(), 0..128u64, 0..1u64 << 22], SMALL.words()),
    ) {
        let words: Vec<_> = garbage.into_iter().map(AtomicU64::new).collect();
        let chunks = Chunks::new(&words, SMALL);
        let mut reader = Reader::default();
        reader.drain(&chunks, ALL, |_, _, frame| {
            Record::decode(frame);
        });
        prop_assert_eq!(reader.drain(&chunks, ALL, |_, _, _| {}).words, 0);
    }

    #[test]
    fn records_survive_encoding(
        tag in 1..19u8,
        small: u32,
        fields in vec(any::<u64>(), 15),
        text in vec(any::<u8>(), 0..20),
    ) {
        let records: Vec<_> =
            (0..=15).filter_map(|count| Record::decode(Frame { tag, small, fields: &fields[..count], text: &text })).collect();
        prop_assert!(!records.is_empty());
        for record in records {
            let mut scratch = [0; 3];
            prop_assert_eq!(Record::decode(record.encode(&mut scratch)), Some(record));
        }
    }
}

#[test]
fn more_threads_than_chunks_all_get_through() {
    const THREADS: usize = 12;
    const EACH: u64 = 2000;
    let geometry = Geometry { chunks: 4, chunk_words: 512, state_stride: 16 };
    let words = zeroed(geometry);
    let chunks = Chunks::new(&words, geometry);
    let (clock, running) = (TickSource::detect(), AtomicUsize::new(THREADS));
    let mut next = [0; THREADS];
    std::thread::scope(|scope| {
        for thread in 0..THREADS {
            let (chunks, running) = (&chunks, &running);
            scope.spawn(move || {
                let mut writer = Writer::new(thread as u32);
                for value in 0..EACH {
                    let frame = Frame { tag: 1, small: 0, fields: &[value], text: b"some text" };
                    while !writer.write(chunks, clock.now(), frame) {
                        std::thread::yield_now();
                    }
                }
                running.fetch_sub(1, std::sync::atomic::Ordering::Release);
            });
        }
        let mut reader = Reader::default();
        loop {
            let last = running.load(std::sync::atomic::Ordering::Acquire) == 0;
            reader.drain(&chunks, clock.now_ordered()..u64::MAX, |thread, _, frame| {
                assert_eq!((frame.fields[0], frame.text), (next[thread as usize], &b"some text"[..]));
                next[thread as usize] += 1;
            });
            if last {
                break;
            }
            std::thread::yield_now();
        }
    });
    assert_eq!((next, running.load(Relaxed)), ([EACH; THREADS], 0));
}

#[test]
fn a_ring_handed_over_shows_the_same_memory_and_holds_the_longest_text() {
    let (ring, fd) = Ring::create().unwrap();
    ring.control().introduce(5, true, Some(0), b"python\0train.py\0");
    let text = vec![b'x'; MOST_TEXT_BYTES + 1];
    assert!(Writer::new(9).write(
        &ring.chunks(),
        6,
        Record::Name { key: 1, text: &text }.encode(&mut [0; 3])
    ));

    let (sender, receiver) = UnixStream::pair().unwrap();
    handover::send(&sender, Message::Ring(fd.as_fd())).unwrap();
    let Ok(Message::Ring(received)) = handover::receive(&receiver) else { panic!("no ring") };
    let other = Ring::open(received).unwrap();

    assert_eq!(other.control().arguments(), ["python", "train.py"]);
    assert_eq!(other.control().rank(), Some(0));
    let mut seen = Vec::new();
    Reader::default()
        .drain(&other.chunks(), ALL, |thread, tick, frame| seen.push((thread, tick, frame.text.len())));
    assert_eq!(seen, [(9, 6, MOST_TEXT_BYTES)]);
}

#[test]
fn a_file_that_could_shrink_is_not_a_ring() {
    let (_ring, sealed) = Ring::create().unwrap();
    let file = tempfile::tempfile().unwrap();
    file.set_len(std::fs::File::from(sealed).metadata().unwrap().len()).unwrap();
    assert!(Ring::open(&file).is_err());
}
