//! How the durations of one name are distributed, in memory that does not follow their number.

use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::tally::Merge;
use crate::wire;

/// Each doubling has 2^6 buckets, so a bucket's middle is within 0.8% of all that it holds.
const PRECISION_BITS: u32 = 6;
/// Until there are more, the values themselves take less room than buckets, and are exact.
const EXACT_VALUES: usize = 64;

/// Serialises as `p50_ns`, `p99_ns` and `stddev_ns`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spread {
    count: u64,
    sum: u128,
    sum_of_squares: u128,
    /// Sorted. Empty once the buckets are in use.
    exact: Vec<u64>,
    buckets: Vec<u64>,
    first_bucket: usize,
    least: u64,
    most: u64,
}

wire!(Spread { count, sum, sum_of_squares, exact, buckets, first_bucket, least, most } if Self::is_sound);

/// Bin `i` holds the durations from `edges[i]` up to `edges[i + 1]`. The edges grow geometrically.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Histogram {
    pub edges: Vec<u64>,
    pub counts: Vec<u64>,
}

impl Spread {
    #[inline]
    pub fn add(&mut self, ns: u64) {
        self.least = if self.count == 0 { ns } else { self.least.min(ns) };
        self.most = self.most.max(ns);
        self.count += 1;
        self.sum += u128::from(ns);
        self.sum_of_squares = self.sum_of_squares.saturating_add(u128::from(ns) * u128::from(ns));
        let bucket = bucket_of(ns);
        if let Some(count) = self.buckets.get_mut(bucket.wrapping_sub(self.first_bucket)) {
            *count += 1;
        } else {
            self.exact.insert(self.exact.partition_point(|&other| other < ns), ns);
            self.settle();
        }
    }

    /// By nearest rank: exact for up to 64 values, and within 0.8% for more.
    pub fn percentile(&self, percent: u8) -> Option<u64> {
        let rank = (u128::from(self.count) * u128::from(percent.min(100))).div_ceil(100).max(1) as u64;
        if self.buckets.is_empty() {
            return self.exact.get(rank as usize - 1).copied();
        }
        let mut seen = 0;
        let bucket = self.buckets.iter().position(|count| {
            seen += count;
            seen >= rank
        })?;
        Some(middle_of(self.first_bucket + bucket).clamp(self.least, self.most))
    }

    /// Of the sample; it takes two values.
    pub fn standard_deviation(&self) -> Option<f64> {
        let count = u128::from(self.count);
        if count < 2 || self.sum_of_squares == u128::MAX {
            return None;
        }
        // Taken about the whole part of the mean, in integers, so that nothing cancels in a float.
        let (mean, rest) = (self.sum / count, self.sum % count);
        let about_mean = self.sum_of_squares.checked_sub(mean.checked_mul(self.sum + rest)?)?;
        let squares = about_mean as f64 - (rest * rest) as f64 / count as f64;
        Some((squares.max(0.0) / (count - 1) as f64).sqrt())
    }

    /// The counts are exact, since each bin is a whole number of buckets.
    pub fn histogram(&self, most_bins: usize) -> Histogram {
        if self.count == 0 {
            return Histogram::default();
        }
        let first = bucket_of(self.least);
        let buckets = bucket_of(self.most) - first + 1;
        let width = buckets.div_ceil(most_bins);
        let mut counts = vec![0; buckets.div_ceil(width)];
        let exact = self.exact.iter().map(|&ns| (bucket_of(ns), 1));
        for (bucket, count) in exact.chain((self.first_bucket..).zip(self.buckets.iter().copied())) {
            counts[(bucket - first) / width] += count;
        }
        Histogram { edges: (0..=counts.len()).map(|bin| start_of(first + bin * width)).collect(), counts }
    }

    fn is_sound(&self) -> bool {
        let buckets = self.first_bucket..self.first_bucket.saturating_add(self.buckets.len());
        let held =
            self.buckets.iter().map(|&count| u128::from(count)).sum::<u128>() + self.exact.len() as u128;
        let count = u128::from(self.count);
        // Merged, a million of these still fit their integers.
        self.count < 1 << 44
            && held == count
            && (count * u128::from(self.least)..=count * u128::from(self.most)).contains(&self.sum)
            && self.least <= self.most
            && self.exact.iter().all(|ns| (self.least..=self.most).contains(ns))
            && (buckets.is_empty() || buckets == (bucket_of(self.least)..bucket_of(self.most) + 1))
    }

    fn settle(&mut self) {
        if self.count > EXACT_VALUES as u64 {
            std::mem::take(&mut self.exact).into_iter().for_each(|ns| self.fill(bucket_of(ns), 1));
        }
    }

    fn fill(&mut self, bucket: usize, count: u64) {
        if self.buckets.is_empty() {
            self.first_bucket = bucket;
        }
        if bucket < self.first_bucket {
            self.buckets.splice(..0, std::iter::repeat_n(0, self.first_bucket - bucket));
            self.first_bucket = bucket;
        }
        let index = bucket - self.first_bucket;
        self.buckets.resize(self.buckets.len().max(index + 1), 0);
        self.buckets[index] += count;
    }
}

#[inline]
fn bucket_of(ns: u64) -> usize {
    let shift = (ns | 1).ilog2().saturating_sub(PRECISION_BITS);
    ((u64::from(shift) << PRECISION_BITS) + (ns >> shift)) as usize
}

fn start_of(bucket: usize) -> u64 {
    let shift = (bucket as u128 >> PRECISION_BITS).saturating_sub(1);
    ((bucket as u128 - (shift << PRECISION_BITS)) << shift).try_into().unwrap_or(u64::MAX)
}

fn middle_of(bucket: usize) -> u64 {
    let shift = (bucket as u64 >> PRECISION_BITS).saturating_sub(1);
    ((bucket as u64 - (shift << PRECISION_BITS)) << shift) + (1 << shift) / 2
}

impl Merge for Spread {
    fn merge(&mut self, other: Self) {
        if self.count == 0 {
            *self = other;
        } else if other.count > 0 {
            (self.least, self.most) = (self.least.min(other.least), self.most.max(other.most));
            self.count += other.count;
            self.sum += other.sum;
            self.sum_of_squares = self.sum_of_squares.saturating_add(other.sum_of_squares);
            (other.first_bucket..).zip(other.buckets).for_each(|(bucket, count)| self.fill(bucket, count));
            self.exact.extend(other.exact);
            self.exact.sort_unstable();
            self.settle();
        }
    }
}

impl Serialize for Spread {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Spread", 3)?;
        fields.serialize_field("p50_ns", &self.percentile(50))?;
        fields.serialize_field("p99_ns", &self.percentile(99))?;
        fields.serialize_field("stddev_ns", &self.standard_deviation().map(|ns| ns.round() as u64))?;
        fields.end()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn spread_of(values: &[u64]) -> Spread {
        let mut spread = Spread::default();
        values.iter().for_each(|&ns| spread.add(ns));
        spread
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn merged_figures_match_those_of_the_whole_list(
            mut values in prop::collection::vec((0..1000u64, 0..40u32).prop_map(|(a, b)| a << b), 2..200),
            split in any::<prop::sample::Index>(),
        ) {
            let (left, right) = values.split_at(split.index(values.len()));
            let mut spread = spread_of(right);
            spread.merge(spread_of(left));
            prop_assert_eq!(&spread, &spread_of(&values));

            let Histogram { edges, counts } = spread.histogram(20);
            let within = |bin: &[u64]| values.iter().filter(|ns| (bin[0]..bin[1]).contains(ns)).count() as u64;
            prop_assert!(counts.len() <= 20 && counts.iter().sum::<u64>() == values.len() as u64);
            prop_assert_eq!(counts, edges.windows(2).map(within).collect::<Vec<_>>());

            values.sort_unstable();
            for percent in [0, 50, 99, 100] {
                let exact = crate::statistics::percentile(&values, percent.into());
                prop_assert!(spread.percentile(percent).unwrap().abs_diff(exact) <= exact / 128);
            }
            let mean = values.iter().sum::<u64>() as f64 / values.len() as f64;
            let squares: f64 = values.iter().map(|&ns| (ns as f64 - mean).powi(2)).sum();
            let deviation = (squares / (values.len() - 1) as f64).sqrt();
            prop_assert!((spread.standard_deviation().unwrap() - deviation).abs() <= deviation * 1e-9 + 1e-9);
        }
    }
}
