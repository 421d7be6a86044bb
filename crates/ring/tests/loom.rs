//! Every interleaving of writers and the reader, on a ring so small that each write meets an edge.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release};

use kernscope_ring::{Chunks, Frame, Geometry, Reader, Word, Writer};
use loom::sync::Arc;
use loom::sync::atomic::{AtomicBool, AtomicU64};

struct LoomWord(AtomicU64);

impl Word for LoomWord {
    fn get(&self, order: Ordering) -> u64 {
        self.0.load(order)
    }
    fn set(&self, value: u64, order: Ordering) {
        self.0.store(value, order);
    }
    fn increment(&self) -> u64 {
        self.0.fetch_add(1, Relaxed)
    }
    fn replace_if(&self, expected: u64, new: u64) -> bool {
        self.0.compare_exchange(expected, new, AcqRel, Relaxed).is_ok()
    }
}

struct World {
    words: Vec<LoomWord>,
    geometry: Geometry,
    clock: AtomicU64,
}

impl World {
    fn new(chunks: usize, frames_per_chunk: usize) -> Arc<Self> {
        let geometry = Geometry { chunks, chunk_words: 1 + 3 * frames_per_chunk, state_stride: 1 };
        let words = (0..geometry.words()).map(|_| LoomWord(AtomicU64::new(0))).collect();
        Arc::new(Self { words, geometry, clock: AtomicU64::new(1) })
    }

    fn write(&self, writer: &mut Writer, value: u64) -> bool {
        let frame = Frame { tag: 1, small: value as u32, fields: &[value], text: &[] };
        writer.write(&Chunks::new(&self.words, self.geometry), self.clock.fetch_add(1, AcqRel), frame)
    }

    fn drain(&self, reader: &mut Reader, seen: &mut Vec<(u32, u64)>) {
        let now = self.clock.fetch_add(1, AcqRel);
        let drained =
            reader.drain(&Chunks::new(&self.words, self.geometry), now..u64::MAX, |thread, _, frame| {
                assert_eq!(frame.fields, [u64::from(frame.small)], "a torn frame");
                seen.push((thread, frame.fields[0]));
            });
        assert_eq!(drained.malformed, 0);
    }
}

fn explore(preemptions: usize, body: impl Fn() + Send + Sync + 'static) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(preemptions);
    model.check(body);
}

/// With one chunk the ring is always crowded, so the reader races the writer for it at every step.
#[test]
fn every_accepted_frame_arrives_once_and_in_order() {
    for (chunks, frames_per_chunk) in [(1, 2), (2, 1)] {
        explore(3, move || {
            let world = World::new(chunks, frames_per_chunk);
            let writing = world.clone();
            let writer = loom::thread::spawn(move || {
                let mut writer = Writer::new(7);
                (1..=3).filter(|&value| writing.write(&mut writer, value)).map(|value| (7, value)).collect()
            });
            let (mut reader, mut seen) = (Reader::default(), Vec::new());
            world.drain(&mut reader, &mut seen);
            world.drain(&mut reader, &mut seen);
            let accepted: Vec<_> = writer.join().unwrap();
            world.drain(&mut reader, &mut seen);
            assert!(accepted.len() >= 2);
            assert_eq!(seen, accepted);
        });
    }
}

#[test]
fn an_effect_never_arrives_before_its_cause() {
    explore(2, || {
        let world = World::new(2, 1);
        let launched = Arc::new(AtomicBool::new(false));
        let (launching, flag) = (world.clone(), launched.clone());
        let launcher = loom::thread::spawn(move || {
            assert!(launching.write(&mut Writer::new(1), 10));
            flag.store(true, Release);
        });
        let completing = world.clone();
        let completer =
            loom::thread::spawn(move || launched.load(Acquire) && completing.write(&mut Writer::new(2), 20));
        let (mut reader, mut seen) = (Reader::default(), Vec::new());
        world.drain(&mut reader, &mut seen);
        launcher.join().unwrap();
        let completed = completer.join().unwrap();
        world.drain(&mut reader, &mut seen);
        assert_eq!(seen, [(1, 10), (2, 20)][..1 + usize::from(completed)]);
    });
}
