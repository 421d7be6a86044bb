//! Finding the client's side of a launch from CUPTI's correlation id.
//!
//! Launching threads only append to a list, which the helper thread takes whole and indexes. A copy or a graph
//! causes any number of records, so nothing says when its entry is spent. Entries age out instead, in two generations.

use std::sync::Mutex;

use kernscope_collector::locked;
use kernscope_subscribers::profiler::{Awaited, is_latest};
use kernscope_twins::Launch;

const GENERATION: usize = 200_000;

#[derive(Default)]
pub struct Launches {
    incoming: Mutex<Incoming>,
    /// Locked before `incoming`, and by a launching thread only if the helper has fallen a generation behind.
    index: Mutex<Index>,
}

#[derive(Default)]
struct Incoming {
    list: Vec<(u64, Launch)>,
    /// How many launches have had a ticket, and the run of the latest.
    tickets: u64,
    run: u32,
    /// Only CUPTI's buffers tell what is unfinished: a launch may fail, be captured, or start many kernels.
    awaited: Option<Awaited>,
}

#[derive(Default)]
struct Index {
    young: foldhash::HashMap<u64, Launch>,
    old: foldhash::HashMap<u64, Launch>,
    /// No later id has aged out.
    forgotten_up_to: Option<u64>,
    /// Empty. It changes places with the incoming list.
    spare: Vec<(u64, Launch)>,
}

impl Launches {
    pub fn add(&self, id: u64, launch: Launch) {
        let mut incoming = locked(&self.incoming);
        if let Some(ticket) = launch.ticket {
            (incoming.tickets, incoming.run) = (incoming.tickets + 1, ticket.run);
            if incoming.awaited.as_ref().is_none_or(|awaited| awaited.run() != ticket.run) {
                incoming.awaited = Some(Awaited::new(ticket.run, 1));
            }
        }
        if incoming.list.len() < GENERATION && incoming.list.try_reserve(1).is_ok() {
            return incoming.list.push((id, launch));
        }
        drop(incoming);
        let mut index = locked(&self.index);
        self.catch_up(&mut index);
        index.add(id, launch);
    }

    fn catch_up(&self, index: &mut Index) {
        let mut list = std::mem::take(&mut index.spare);
        std::mem::swap(&mut list, &mut locked(&self.incoming).list);
        list.drain(..).for_each(|(id, launch)| index.add(id, launch));
        index.spare = list;
    }

    fn get(&self, id: u64, is_spent: bool) -> (Option<Launch>, bool) {
        let mut index = locked(&self.index);
        let found = index.get(id, is_spent).or_else(|| {
            self.catch_up(&mut index);
            index.get(id, is_spent)
        });
        (found, Some(id) <= index.forgotten_up_to)
    }

    /// `None` for work that no client wanted at its launch. Forgotten work is kept, with no correlation.
    pub fn find(&self, id: u64, is_spent: bool) -> Option<Launch> {
        let (found, may_be_forgotten) = self.get(id, is_spent);
        found.or_else(|| may_be_forgotten.then(Launch::forgotten))
    }

    pub fn is_awaited(&self, id: u64) -> bool {
        self.get(id, false).0.and_then(|launch| launch.ticket).is_some_and(|ticket| is_latest(ticket.run))
    }

    pub fn tickets(&self) -> u64 {
        locked(&self.incoming).tickets
    }

    /// A harvest, which began when there had been `tickets`, left this much of the profiler's work unfinished.
    pub fn harvested(&self, tickets: u64, unfinished: u32) {
        let mut incoming = locked(&self.incoming);
        let count = unfinished.max((tickets != incoming.tickets).into());
        incoming.awaited = (count > 0).then(|| Awaited::new(incoming.run, count));
    }
}

impl Index {
    fn add(&mut self, id: u64, launch: Launch) {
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

    fn get(&mut self, id: u64, is_spent: bool) -> Option<Launch> {
        [&mut self.young, &mut self.old]
            .into_iter()
            .find_map(|entries| if is_spent { entries.remove(&id) } else { entries.get(&id).copied() })
    }
}

#[test]
fn a_launch_lasts_a_generation_and_its_work_is_never_dropped() {
    let (launches, generation) = (Launches::default(), GENERATION as u64);
    for id in 1..=2 * generation + 1 {
        launches.add(id, Launch { correlation: id + 7, ..Launch::default() });
    }
    assert!(launches.find(2 * generation + 1, false).is_some());
    let find = |id, is_spent| launches.find(id, is_spent).map(|launch| launch.correlation);
    assert_eq!(find(generation, false), Some(0));
    assert_eq!(
        [false, true, true].map(|is_spent| find(generation + 1, is_spent)),
        [Some(generation + 8), Some(generation + 8), None]
    );
}
