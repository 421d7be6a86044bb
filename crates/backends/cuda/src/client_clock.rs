//! Our ticks, in which CUPTI stamps its records, as the nanoseconds of a client's clock.
//!
//! Both are read together now and then, and times between are interpolated, which removes drift.

use kernscope_collector::TickSource;
use kernscope_subscribers::timestamp;

const MOST_ANCHORS: usize = 4096;

#[derive(Clone, Copy, Debug)]
pub struct Anchor {
    tick: u64,
    ns: u64,
}

impl Anchor {
    /// The tightest of a few tries, since the thread may be interrupted between the readings.
    pub fn now(ticks: TickSource) -> Self {
        let read = |()| {
            let (before, ns, after) = (ticks.now_ordered(), timestamp(), ticks.now_ordered());
            (after.wrapping_sub(before), Self { tick: before.midpoint(after), ns })
        };
        let [first, rest @ ..] = [(); 3].map(read);
        rest.into_iter().fold(first, |best, other| if other.0 < best.0 { other } else { best }).1
    }
}

/// In order, and never empty.
pub struct ClientClock(Vec<Anchor>);

impl ClientClock {
    pub fn new(first: Anchor) -> Self {
        Self(vec![first])
    }

    fn last(&self) -> Anchor {
        self.0[self.0.len() - 1]
    }

    pub fn add(&mut self, anchor: Anchor) {
        if self.0.len() >= MOST_ANCHORS {
            // Only a very long kernel needs the older ones.
            let mut places = 0..;
            self.0.retain(|_| places.next().is_some_and(|place| place % 2 == 0 || place > MOST_ANCHORS / 2));
        }
        if anchor.tick > self.last().tick && anchor.ns > self.last().ns {
            self.0.push(anchor);
        }
    }

    pub fn covers(&self, tick: u64) -> bool {
        tick <= self.last().tick
    }

    pub fn to_ns(&self, tick: u64) -> u64 {
        let place = self.0.partition_point(|anchor| anchor.tick < tick);
        let (from, to) = match self.0.get(place).filter(|_| place > 0) {
            Some(&to) => (self.0[place - 1], to),
            None => (self.0[0], self.last()),
        };
        let scaled = (i128::from(tick) - i128::from(from.tick)) * i128::from(to.ns - from.ns);
        (i128::from(from.ns) + scaled / i128::from(to.tick - from.tick).max(1)).max(0) as u64
    }
}

#[test]
fn follows_a_change_of_rate_with_bounded_memory() {
    let truth = |tick: u64| 5_000 + tick / 2 + tick.saturating_sub(60_000_000) / 1000;
    let mut clock = ClientClock::new(Anchor { tick: 0, ns: truth(0) });
    for tick in (1..=7_000).map(|step| step * 10_000) {
        clock.add(Anchor { tick, ns: truth(tick) });
    }
    assert!(clock.0.len() <= MOST_ANCHORS);
    for tick in [0, 123_456, 59_999_000, 65_432_100, 70_000_100] {
        assert!(clock.to_ns(tick).abs_diff(truth(tick)) <= 1, "{tick}");
    }
}
