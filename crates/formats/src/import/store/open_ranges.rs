//! The user's ranges that are open around a launch, as a sweep through time meets them.

use foldhash::HashMap;
use kernscope_model::{Interval, NameId, Names, Range, RangeKind, range_path};

const MOST_IN_A_PATH: usize = 128;
/// PyTorch runs the backward pass on a thread of its own, for the thread that called `backward`.
const BACKWARD_OPERATOR: &str = "autograd::engine::evaluate_function";

#[derive(Default)]
pub struct OpenRanges {
    threads: HashMap<u32, Thread>,
    process: Stack,
    /// The thread whose ranges also surround the launches of a backward pass.
    lender: Option<u32>,
    around: Vec<(i64, NameId)>,
    /// Most launches have the same ranges as the one before.
    last_around: Vec<(i64, NameId)>,
    last_path: Option<NameId>,
    pub cut_paths: u64,
}

#[derive(Default)]
struct Thread {
    ranges: Stack,
    backward_until: Option<i64>,
}

#[derive(Default)]
struct Stack {
    open: Vec<(Interval, NameId)>,
    /// The last end of those that there was no room for.
    forgotten_until: Option<i64>,
}

impl OpenRanges {
    pub fn open(&mut self, range: &Range, names: &Names) {
        match range.kind {
            RangeKind::Thread => {
                let lender = self.lender.and_then(|lender| self.threads.get(&lender));
                if lender.is_none_or(|lender| lender.ranges.around(range.time).next().is_none()) {
                    self.lender = Some(range.thread);
                }
                self.threads.entry(range.thread).or_default().ranges.push(range);
            }
            RangeKind::Process => self.process.push(range),
            RangeKind::Operator if names[range.name].starts_with(BACKWARD_OPERATOR) => {
                let until = &mut self.threads.entry(range.thread).or_default().backward_until;
                *until = (*until).max(Some(range.time.end));
            }
            _ => {}
        }
    }

    pub fn path(&mut self, thread: u32, launch: Interval, names: &mut Names) -> Option<NameId> {
        let own = self.threads.get(&thread);
        let is_backward = own.is_some_and(|own| own.backward_until >= Some(launch.start));
        let lender = self.lender.filter(|&lender| is_backward && lender != thread);
        let lender = lender.and_then(|lender| self.threads.get(&lender));
        if !is_backward && own.is_some_and(|own| own.ranges.around(launch).next().is_some()) {
            self.lender = Some(thread);
        }

        let mut is_cut = false;
        self.around.clear();
        for stack in [&self.process].into_iter().chain(lender.into_iter().chain(own).map(|it| &it.ranges)) {
            self.around.extend(stack.around(launch));
            is_cut |= stack.forgotten_until > Some(launch.start);
        }
        self.around.sort_by_key(|&(start, _)| start);
        let excess = self.around.drain(..self.around.len().saturating_sub(MOST_IN_A_PATH)).count();
        self.cut_paths += u64::from(is_cut || excess > 0);

        if self.around != self.last_around {
            let messages = self.around.iter().map(|&(_, name)| &names[name]);
            let path = (!self.around.is_empty()).then(|| range_path::join(messages));
            self.last_path = path.map(|path| names.intern(&path));
            std::mem::swap(&mut self.around, &mut self.last_around);
        }
        self.last_path
    }
}

impl Stack {
    fn push(&mut self, range: &Range) {
        self.open.retain(|(time, _)| time.end > range.time.start);
        if self.open.len() == MOST_IN_A_PATH {
            self.forgotten_until = self.forgotten_until.max(Some(self.open.remove(0).0.end));
        }
        self.open.push((range.time, range.name));
    }

    /// With whole microseconds, a launch of no length often lies on the very end of its range.
    fn around(&self, launch: Interval) -> impl Iterator<Item = (i64, NameId)> {
        let holds = move |time: &Interval| time.end > launch.start || time.end == launch.end;
        self.open.iter().filter(move |(time, _)| holds(time)).map(|&(time, name)| (time.start, name))
    }
}
