//! The durations of one thing over one run, in bounded memory.

/// A run is cut into this many stretches. How they disagree is what one run tells about noise.
pub const STRETCHES: usize = 8;
const MAX_BINS: usize = 512;

/// Consecutive durations.
#[derive(Clone, Copy)]
struct Bin {
    count: u64,
    sum: f64,
    /// One of them, taken at random.
    example: f64,
}

#[derive(Default)]
pub struct Series {
    bins: Vec<Bin>,
    /// A full bin holds two to this power.
    doublings: u32,
    random: u64,
}

/// The time that something took in one run, and what it would be if the whole run went like each stretch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Level {
    pub ns: f64,
    pub stretches: [f64; STRETCHES],
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Profile {
    pub count: u64,
    /// How many stretches have durations of their own.
    pub distinct_stretches: usize,
    pub total: Level,
    /// With every duration taken for the mean of the middle half, which pre-emption leaves alone.
    pub typical: Level,
}

impl Series {
    pub fn push(&mut self, ns: u64) {
        let one = Bin { count: 1, sum: ns as f64, example: ns as f64 };
        if let Some(last) = self.bins.last_mut().filter(|last| last.count < 1 << self.doublings) {
            *last = last.join(one, &mut self.random);
            return;
        }
        if self.bins.len() == MAX_BINS {
            self.bins = self.bins.chunks(2).map(|pair| pair[0].join(pair[1], &mut self.random)).collect();
            self.doublings += 1;
        }
        self.bins.push(one);
    }

    pub fn profile(&self) -> Option<Profile> {
        let bins = Some(&self.bins[..]).filter(|bins| !bins.is_empty())?;
        let count = bins.iter().map(|bin| bin.count).sum();
        let level = |duration: fn(&[Bin]) -> f64| Level {
            ns: count as f64 * duration(bins),
            stretches: std::array::from_fn(|index| {
                let (start, end) = (index * bins.len() / STRETCHES, (index + 1) * bins.len() / STRETCHES);
                count as f64 * duration(&bins[start..end.max(start + 1)])
            }),
        };
        let distinct_stretches = bins.len().min(STRETCHES);
        Some(Profile { count, distinct_stretches, total: level(mean), typical: level(middle_mean) })
    }
}

impl Bin {
    /// At random rather than every nth, which would fall into step with a loop. The seed is fixed.
    fn join(self, next: Self, random: &mut u64) -> Self {
        *random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let count = self.count + next.count;
        let example = if (*random >> 24) % count < self.count { self.example } else { next.example };
        Self { count, sum: self.sum + next.sum, example }
    }
}

fn mean(bins: &[Bin]) -> f64 {
    bins.iter().map(|bin| bin.sum).sum::<f64>() / bins.iter().map(|bin| bin.count as f64).sum::<f64>()
}

/// Unlike the median, it does not jump when a kernel has two usual durations.
fn middle_mean(bins: &[Bin]) -> f64 {
    let mut examples: Vec<_> = bins.iter().map(|bin| bin.example).collect();
    examples.sort_by(f64::total_cmp);
    let tail = (examples.len() + 1) / 4;
    let middle = &examples[tail..examples.len() - tail];
    middle.iter().sum::<f64>() / middle.len() as f64
}

impl Level {
    fn add(&mut self, other: &Self) {
        self.ns += other.ns;
        self.stretches.iter_mut().zip(other.stretches).for_each(|(ours, theirs)| *ours += theirs);
    }

    fn scaled(self, factor: f64) -> Self {
        Self { ns: self.ns * factor, stretches: self.stretches.map(|ns| ns * factor) }
    }
}

impl Profile {
    pub fn add(&mut self, other: &Self) {
        self.count = self.count.saturating_add(other.count);
        self.distinct_stretches = self.distinct_stretches.max(other.distinct_stretches);
        self.total.add(&other.total);
        self.typical.add(&other.typical);
    }

    /// Leaves `count` alone.
    pub fn scaled(self, factor: f64) -> Self {
        Self { total: self.total.scaled(factor), typical: self.typical.scaled(factor), ..self }
    }

    /// For a series of unlike things, whose middle half means nothing.
    pub fn only_total(self) -> Self {
        Self { typical: self.total, ..self }
    }
}

#[test]
fn a_long_series_keeps_its_sum_its_order_and_both_halves_of_a_loop() {
    let mut series = Series::default();
    (0..100_000).for_each(|index| series.push(if index % 2 == 0 { 100 } else { 300 }));
    series.push(1_000_000);
    let Profile { count, total, typical, .. } = series.profile().unwrap();
    assert!(series.bins.len() <= MAX_BINS);
    assert_eq!((count, total.ns.round()), (100_001, 21e6));
    assert!(total.stretches[..STRETCHES - 1].iter().all(|&ns| ns == 200.0 * 100_001.0));
    assert!((typical.ns / 20e6 - 1.0).abs() < 0.2, "{typical:?}");
}
