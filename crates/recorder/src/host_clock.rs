//! Ticks, as nanoseconds since the Unix epoch.
//!
//! Time is `CLOCK_MONOTONIC` plus the offset that the wall clock had when recording began, so it never
//! steps. The recorder reads both clocks before every pass and interpolates, which removes drift.

use std::collections::VecDeque;

use kernscope_capture::ClockAnchor;
use kernscope_ring::clock::{TickSource, nanoseconds};
use rustix::time::ClockId;

/// When there are this many anchors, the older half is thinned. Only a long kernel's start needs them.
const MOST_ANCHORS: usize = 16_384;

#[derive(Clone)]
pub struct HostClock {
    source: TickSource,
    epoch_offset: i64,
    /// At least two, rising in both clocks.
    anchors: VecDeque<ClockAnchor>,
    /// The newest stretch, which nearly every tick is in.
    newest: Line,
}

#[derive(Clone, Copy)]
struct Line {
    from: ClockAnchor,
    ns_per_tick: f64,
}

impl Line {
    fn through(from: ClockAnchor, to: ClockAnchor) -> Self {
        Self { from, ns_per_tick: (to.time_ns - from.time_ns) as f64 / (to.tick - from.tick) as f64 }
    }

    #[inline]
    fn at(self, tick: u64) -> i64 {
        self.from
            .time_ns
            .saturating_add((tick.wrapping_sub(self.from.tick) as i64 as f64 * self.ns_per_tick) as i64)
    }
}

impl HostClock {
    pub fn start(source: TickSource) -> Self {
        let epoch_offset = nanoseconds(ClockId::Realtime) - nanoseconds(ClockId::Monotonic);
        let first = read_both(source, epoch_offset);
        std::thread::sleep(std::time::Duration::from_micros(200));
        Self::new(source, epoch_offset, first, read_both(source, epoch_offset))
    }

    fn new(source: TickSource, epoch_offset: i64, first: ClockAnchor, second: ClockAnchor) -> Self {
        let second = ClockAnchor { tick: second.tick.max(first.tick + 1), ..second };
        Self { source, epoch_offset, anchors: [first, second].into(), newest: Line::through(first, second) }
    }

    #[cfg(test)]
    pub fn identity() -> Self {
        Self::new(
            TickSource::System,
            0,
            ClockAnchor { tick: 0, time_ns: 0 },
            ClockAnchor { tick: 1, time_ns: 1 },
        )
    }

    pub fn source(&self) -> TickSource {
        self.source
    }

    pub fn first(&self) -> ClockAnchor {
        self.anchors[0]
    }

    /// Reads the clocks. Ticks up to the result now have their final times.
    pub fn advance(&mut self) -> ClockAnchor {
        let anchor = read_both(self.source, self.epoch_offset);
        self.add(anchor);
        anchor
    }

    fn add(&mut self, anchor: ClockAnchor) {
        let last = self.anchors[self.anchors.len() - 1];
        if anchor.tick <= last.tick || anchor.time_ns <= last.time_ns {
            return;
        }
        if self.anchors.len() == MOST_ANCHORS {
            let mut place = 0..;
            self.anchors
                .retain(|_| place.next().is_some_and(|place| place % 2 == 0 || place >= MOST_ANCHORS / 2));
        }
        self.anchors.push_back(anchor);
        self.newest = Line::through(last, anchor);
    }

    #[inline]
    pub fn to_ns(&self, tick: u64) -> i64 {
        if tick >= self.newest.from.tick {
            return self.newest.at(tick);
        }
        let after = self.anchors.partition_point(|anchor| anchor.tick <= tick).max(1);
        Line::through(self.anchors[after - 1], self.anchors[after]).at(tick)
    }
}

/// The best of a few tries, since any one may be interrupted.
fn read_both(source: TickSource, epoch_offset: i64) -> ClockAnchor {
    let attempt = || {
        let (before, time, after) =
            (source.now_ordered(), nanoseconds(ClockId::Monotonic), source.now_ordered());
        (after.wrapping_sub(before), before.midpoint(after), time)
    };
    let (_, tick, time) = attempt().min(attempt()).min(attempt());
    ClockAnchor { tick, time_ns: time + epoch_offset }
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn meets_every_anchor_and_never_steps_back(steps in proptest::collection::vec((1..1u64 << 26, 1..1i64 << 24), 1..50)) {
        let mut clock = HostClock::identity();
        let mut anchors = vec![ClockAnchor { tick: 1, time_ns: 1 }];
        for (ticks, ns) in steps {
            let last = anchors[anchors.len() - 1];
            anchors.push(ClockAnchor { tick: last.tick + ticks, time_ns: last.time_ns + ns });
            clock.add(anchors[anchors.len() - 1]);
        }
        for ClockAnchor { tick, time_ns } in anchors {
            proptest::prop_assert!(clock.to_ns(tick).abs_diff(time_ns) <= 1);
            proptest::prop_assert!([tick - 1, tick, tick + 1].map(|tick| clock.to_ns(tick)).is_sorted());
        }
    }
}
