//! Slices that are written as a beginning and an end.

use foldhash::HashMap;
use kernscope_model::{Counter, Event, Interval, Range, RangeKind};

use super::Importer;
use super::record::TraceEvent;
use crate::import::json::{Parser, Record};
use crate::import::store::Builder;

/// Past this, a beginning is stored at once, as never ended.
const MOST_OPEN_BYTES: usize = 32 << 20;

/// The text of each beginning that has no end yet, innermost last, by its track or its id.
#[derive(Default)]
pub struct Pairs {
    open: HashMap<Vec<u8>, Vec<Box<[u8]>>>,
    bytes: usize,
}

impl Importer {
    pub(super) fn half_of_pair(&mut self, event: &TraceEvent) -> Option<()> {
        let (time, phase) = (event.start.microseconds_as_ns()?, event.phase.raw());
        let key = match phase {
            b"B" | b"E" => [event.pid.raw(), event.tid.raw()].join(&0),
            _ => [b"", event.category.raw(), event.id.raw()].join(&0),
        };
        if matches!(phase, b"B" | b"b" | b"S") {
            if self.pairs.bytes > MOST_OPEN_BYTES {
                return self.close(event.whole, time, true);
            }
            self.pairs.bytes += event.whole.len();
            self.pairs.open.entry(key).or_default().push(event.whole.into());
            return Some(());
        }
        let mut open = self.pairs.open.remove(&key).unwrap_or_default();
        let Some(beginning) = open.pop() else {
            self.out.count(Counter::UnmatchedRangeEnd);
            return Some(());
        };
        if !open.is_empty() {
            self.pairs.open.insert(key, open);
        }
        self.pairs.bytes -= beginning.len();
        self.close(&beginning, time, false)
    }

    pub(super) fn close_open_pairs(&mut self) {
        let mut open: Vec<_> = self.pairs.open.drain().collect();
        open.sort_unstable();
        let end = self.out.end().max(self.latest_undecided);
        for beginning in open.into_iter().flat_map(|(_, beginnings)| beginnings) {
            self.close(&beginning, end, true);
        }
    }

    fn close(&mut self, beginning: &[u8], end: i64, open: bool) -> Option<()> {
        let event = TraceEvent::parse(&mut Parser::new(beginning, 0)).ok()?;
        let start = event.start.microseconds_as_ns()?;
        let time = if open { Interval::new(start, end) } else { self.out.interval(start, end) };
        if event.phase.raw() == b"B" {
            self.slice(&event, time, open);
        } else {
            let track = self.tracks.of(&event);
            let (name, thread) = (self.name(event.name), self.host_thread(track));
            let range = Builder::range(time, name, RangeKind::Process, thread);
            self.out.push(&Event::Range(Range { open, ..range }));
        }
        Some(())
    }
}
