//! A device's own clock, placed on ours.
//!
//! Each operation bounds the offset between the two: it was queued during its call, and had ended
//! when it was seen. The estimate moves only as far as the bounds demand, so it settles within the
//! tightest of them, and follows drift.

/// Crystals differ by less, even while the system's clock is being slewed.
const MOST_DRIFT: f64 = 1e-3;
const SHORTEST_BASELINE_NS: f64 = 1e9;
const LONGEST_BASELINE_NS: f64 = 60e9;
/// Looser bounds say nothing about drift.
const TIGHT_NS: f64 = 100e3;

/// Readings and offsets are relative to the first, so that they fit a float to well below 1 ns.
pub struct DeviceClock {
    origin: (u64, i64),
    at: f64,
    offset: f64,
    drift: f64,
    /// A reading, and the bounds on the offset then.
    baseline: Option<(f64, f64, f64)>,
}

impl DeviceClock {
    /// The device read `device` at about `host`.
    pub fn new(device: u64, host: i64) -> Self {
        Self { origin: (device, host), at: 0.0, offset: 0.0, drift: 0.0, baseline: None }
    }

    fn elapsed(&self, device: u64) -> i64 {
        device.wrapping_sub(self.origin.0) as i64
    }

    /// The device read `device` no sooner than `earliest` and no later than `latest`.
    pub fn observe(&mut self, device: u64, earliest: i64, latest: i64) {
        let elapsed = self.elapsed(device);
        let offset_if = |host: i64| host.wrapping_sub(self.origin.1).wrapping_sub(elapsed) as f64;
        let (now, low, high) = (elapsed as f64, offset_if(earliest), offset_if(latest.max(earliest)));
        self.offset = (self.offset + self.drift * (now - self.at)).max(low).min(high);
        self.at = now;
        if high - low > TIGHT_NS {
            return;
        }
        let (then, old_low, old_high) = *self.baseline.get_or_insert((now, low, high));
        let span = now - then;
        if span >= SHORTEST_BASELINE_NS {
            let (least, most) = ((low - old_high) / span, (high - old_low) / span);
            self.drift = self.drift.max(least).min(most).clamp(-MOST_DRIFT, MOST_DRIFT);
        }
        if span >= LONGEST_BASELINE_NS {
            self.baseline = Some((now, low, high));
        }
    }

    pub fn to_host(&self, device: u64) -> i64 {
        let elapsed = self.elapsed(device);
        let offset = self.offset + self.drift * (elapsed as f64 - self.at);
        self.origin.1.wrapping_add(elapsed).wrapping_add(offset.round() as i64)
    }
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn follows_a_drifting_clock_with_any_epoch(
        epoch in 0..u64::MAX / 2,
        drift in -200e-6..200e-6f64,
        calls in proptest::collection::vec((1_000..50_000_000i64, 0..2_000i64, 0..2_000i64), 400),
    ) {
        let start = 1_800_000_000_000_000_000;
        let device_at = |host: i64| epoch + ((host - start) as f64 * (1.0 + drift)) as u64;
        let mut clock = DeviceClock::new(device_at(start), start);
        let mut now = start;
        for (gap, before, after) in calls {
            now += gap;
            clock.observe(device_at(now), now - before, now + after);
            proptest::prop_assert!((now - before..=now + after).contains(&clock.to_host(device_at(now))));
        }
        // A second ahead, drift alone would give up to 200 us.
        let later = now + 1_000_000_000;
        proptest::prop_assert!(clock.to_host(device_at(later)).abs_diff(later) < 5_000);
    }
}
