//! Finding the client's side of a launch from CUPTI's correlation id.
//!
//! A copy or a graph causes any number of records, so nothing says when its entry is spent. Entries
//! age out instead, in two generations.

use kernscope_twins::Launch;

const GENERATION: usize = 200_000;

#[derive(Default)]
pub struct Launches {
    young: foldhash::HashMap<u64, Launch>,
    old: foldhash::HashMap<u64, Launch>,
    /// No later id has aged out.
    forgotten_up_to: Option<u64>,
}

impl Launches {
    pub fn add(&mut self, id: u64, launch: Launch) {
        if self.young.len() >= GENERATION {
            self.forgotten_up_to = self.forgotten_up_to.max(self.old.keys().max().copied());
            self.old.clear();
            std::mem::swap(&mut self.old, &mut self.young);
        }
        if self.young.try_reserve(1).is_ok() {
            self.young.insert(id, launch);
        } else {
            self.forgotten_up_to = self.forgotten_up_to.max(Some(id));
        }
    }

    /// `None` for work that no client wanted at its launch. Forgotten work is kept, with no correlation.
    pub fn find(&mut self, id: u64, is_spent: bool) -> Option<Launch> {
        let found = [&mut self.young, &mut self.old]
            .into_iter()
            .find_map(|entries| if is_spent { entries.remove(&id) } else { entries.get(&id).copied() });
        found.or((Some(id) <= self.forgotten_up_to).then(Launch::default))
    }
}

#[test]
fn a_launch_lasts_a_generation_and_its_work_is_never_dropped() {
    let (mut launches, generation) = (Launches::default(), GENERATION as u64);
    for id in 1..=2 * generation + 1 {
        launches.add(id, Launch { correlation: id + 7, at_ns: 0 });
    }
    let mut find = |id, is_spent| launches.find(id, is_spent).map(|launch| launch.correlation);
    assert_eq!(find(generation, false), Some(0));
    assert_eq!(
        [false, true, true].map(|is_spent| find(generation + 1, is_spent)),
        [Some(generation + 8), Some(generation + 8), None]
    );
}
