//! Order statistics of a list that is held whole.

/// By nearest rank, so the answer is one of the values. `sorted` is not empty.
pub(crate) fn percentile<T: Copy>(sorted: &[T], percent: usize) -> T {
    sorted[(sorted.len() * percent).div_ceil(100).max(1) - 1]
}

pub(crate) fn median<T: Copy + Ord>(values: impl IntoIterator<Item = T>) -> Option<T> {
    let mut values: Vec<T> = values.into_iter().collect();
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable(middle).1)
}

/// Estimates a standard deviation from distances to the median, in a way that outliers cannot move.
pub(crate) fn robust_deviation(distances: impl IntoIterator<Item = u64>) -> u64 {
    const OF_A_NORMAL_DISTRIBUTION: f64 = 1.4826;
    (median(distances).unwrap_or(0) as f64 * OF_A_NORMAL_DISTRIBUTION) as u64
}

pub(crate) fn total(values: impl IntoIterator<Item = u64>) -> u64 {
    values.into_iter().fold(0, u64::saturating_add)
}
