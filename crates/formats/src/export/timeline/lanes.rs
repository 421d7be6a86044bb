//! Slices on one Perfetto track must nest. Those that only overlap are spread over lanes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use kernscope_model::Interval;

/// Perfetto drops slices that are nested too deep.
const MAX_DEPTH: usize = 250;

/// Takes slices in order of start. Only lane 0 nests.
pub struct Lanes {
    depth: usize,
    /// The ends of the slices open on lane 0, outermost first.
    open: Vec<i64>,
    /// The other lanes: `(end, lane)` of those in use, and the numbers of the rest.
    busy: BinaryHeap<Reverse<(i64, usize)>>,
    free: BinaryHeap<Reverse<usize>>,
}

impl Lanes {
    /// For a thread, where a slice inside another was made by it.
    pub fn nesting() -> Self {
        Self { depth: MAX_DEPTH, ..Self::flat() }
    }

    /// For slices that are unrelated, however they overlap.
    pub fn flat() -> Self {
        Self { depth: 1, open: Vec::new(), busy: BinaryHeap::new(), free: BinaryHeap::new() }
    }

    /// The lowest lane that has room.
    pub fn place(&mut self, time: Interval) -> usize {
        while self.open.pop_if(|end| *end <= time.start).is_some() {}
        if self.open.len() < self.depth && self.open.last().is_none_or(|&end| time.end <= end) {
            self.open.push(time.end);
            return 0;
        }
        while let Some(&Reverse((end, lane))) = self.busy.peek()
            && end <= time.start
        {
            self.busy.pop();
            self.free.push(Reverse(lane));
        }
        let lane = self.free.pop().map_or(self.busy.len() + 1, |Reverse(lane)| lane);
        self.busy.push(Reverse((time.end, lane)));
        lane
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn place_all(mut lanes: Lanes, slices: &[(i64, i64)]) -> Vec<usize> {
        slices.iter().map(|&(start, end)| lanes.place(Interval::new(start, end))).collect()
    }

    #[test]
    fn only_what_does_not_nest_leaves_the_first_lane() {
        let slices = [(0, 10), (0, 4), (2, 6), (4, 10), (8, 12), (10, 20)];
        assert_eq!(place_all(Lanes::nesting(), &slices), [0, 0, 1, 0, 1, 0]);
        assert_eq!(place_all(Lanes::flat(), &slices), [0, 1, 2, 1, 2, 0]);
    }

    #[test]
    fn nesting_too_deep_for_perfetto_spills() {
        assert_eq!(place_all(Lanes::nesting(), &[(0, 1); MAX_DEPTH + 2])[MAX_DEPTH - 1..], [0, 1, 2]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn slices_of_one_lane_nest_or_follow(
            mut slices in prop::collection::vec((0..40i64, 0..15i64).prop_map(|(at, ns)| (at, at + ns)), 0..40),
            nests: bool,
        ) {
            slices.sort_by_key(|slice| slice.0);
            let lanes = place_all(if nests { Lanes::nesting() } else { Lanes::flat() }, &slices);
            for (later, &(start, end)) in slices.iter().enumerate() {
                for earlier in (0..later).filter(|&earlier| lanes[earlier] == lanes[later]) {
                    prop_assert!(slices[earlier].1 <= start || (nests && end <= slices[earlier].1));
                }
                let running = slices[..later].iter().filter(|earlier| earlier.1 > start).count();
                prop_assert!(lanes[later] <= running);
            }
        }
    }
}
