//! Exact totals by name, in bounded room however many names there are.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{CopyKind, Event, NameId, Names, Placement, RangeKind, range_path};

/// Of one list, with a digit in them; and as many without, so that `step 123456` never crowds out `eval`.
pub const MOST_NAMES: usize = 4096;
const MOST_NAME_BYTES: usize = 4 << 20;

/// Each list uses some of the fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sum {
    pub count: u64,
    pub sum_ns: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_ns: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_ns: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    /// The time of the copies that are known to have moved `bytes`.
    #[serde(skip_serializing_if = "is_zero")]
    pub transfer_ns: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub untimed: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub errors: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub device_ns: u64,
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

impl Sum {
    fn one(sum_ns: u64) -> Self {
        Self { count: 1, sum_ns, ..Self::default() }
    }

    fn kernel(ns: Option<u64>) -> Self {
        Self { min_ns: ns, max_ns: ns, untimed: ns.is_none().into(), ..Self::one(ns.unwrap_or(0)) }
    }

    #[inline]
    pub fn add(&mut self, other: &Self) {
        let either = |ours: Option<u64>, theirs, both: fn(u64, u64) -> u64| {
            ours.zip(theirs).map(|(ours, theirs)| both(ours, theirs)).or(ours).or(theirs)
        };
        *self = Self {
            count: self.count.saturating_add(other.count),
            sum_ns: self.sum_ns.saturating_add(other.sum_ns),
            min_ns: either(self.min_ns, other.min_ns, u64::min),
            max_ns: self.max_ns.max(other.max_ns),
            bytes: either(self.bytes, other.bytes, u64::saturating_add),
            transfer_ns: self.transfer_ns.saturating_add(other.transfer_ns),
            untimed: self.untimed.saturating_add(other.untimed),
            errors: self.errors.saturating_add(other.errors),
            device_ns: self.device_ns.saturating_add(other.device_ns),
        };
    }
}

/// A name is either listed with all its events, or wholly among the others.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sums {
    pub named: BTreeMap<String, Sum>,
    /// The names that found no room: those without a digit, and those with one.
    pub others: [Option<Sum>; 2],
}

fn class_of(name: &str) -> usize {
    name.bytes().any(|byte| byte.is_ascii_digit()).into()
}

impl Sums {
    /// For events that are not yet in any sum.
    pub fn add(&mut self, name: &str, sum: &Sum) {
        match (self.named.get_mut(name), &mut self.others[class_of(name)]) {
            (Some(ours), _) | (None, Some(ours)) => ours.add(sum),
            (None, None) => _ = self.named.insert(name.into(), *sum),
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.named.iter().for_each(|(name, sum)| self.add(name, sum));
        for (class, theirs) in other.others.iter().enumerate() {
            let Some(theirs) = theirs else { continue };
            self.others[class].get_or_insert_default().add(theirs);
            // Some events of such a name may be among their others.
            self.fold(|name| class_of(name) == class && !other.named.contains_key(name));
        }
    }

    /// Those that sort last go, which is the same choice on every rank.
    fn limit(&mut self) {
        let mut used = [(0, 0); 2];
        self.fold(|name| {
            let (names, bytes) = &mut used[class_of(name)];
            (*names, *bytes) = (*names + 1, *bytes + name.len());
            *names > MOST_NAMES || *bytes > MOST_NAME_BYTES
        });
    }

    fn fold(&mut self, mut goes: impl FnMut(&str) -> bool) {
        for (name, sum) in self.named.extract_if(.., |name, _| goes(name)) {
            self.others[class_of(&name)].get_or_insert_default().add(&sum);
        }
    }

    /// The sum over all names that are not listed, if there are any.
    pub fn other(&self) -> Option<Sum> {
        self.others.into_iter().flatten().reduce(|mut all, sum| {
            all.add(&sum);
            all
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunTotals {
    pub kernels: Sums,
    pub copies: Sums,
    pub calls: Sums,
    pub ranges: Sums,
    pub marks: Sums,
}

impl RunTotals {
    fn lists(&mut self) -> [&mut Sums; 5] {
        [&mut self.kernels, &mut self.copies, &mut self.calls, &mut self.ranges, &mut self.marks]
    }

    pub fn merge(&mut self, other: &Self) {
        let theirs = [&other.kernels, &other.copies, &other.calls, &other.ranges, &other.marks];
        self.lists().into_iter().zip(theirs).for_each(|(ours, theirs)| ours.merge(theirs));
    }

    /// Brings each list within [`MOST_NAMES`].
    pub fn limit(&mut self) {
        self.lists().into_iter().for_each(Sums::limit);
    }
}

/// Adds up events as a report does, and looks at each name's text only once.
#[derive(Default)]
pub struct Adder {
    kernels: foldhash::HashMap<NameId, Sum>,
    copies: BTreeMap<CopyKind, Sum>,
    calls: foldhash::HashMap<NameId, Sum>,
    ranges: foldhash::HashMap<NameId, Sum>,
    marks: foldhash::HashMap<NameId, Sum>,
    /// By the range paths of the launch and of the capture.
    device_ns: foldhash::HashMap<[Option<NameId>; 2], u64>,
}

impl Adder {
    #[inline]
    pub fn add(&mut self, event: &Event) {
        let ns = event.time().duration();
        match event {
            Event::Kernel(kernel) => {
                self.kernels.entry(kernel.name).or_default().add(&Sum::kernel(Some(ns)));
                self.charge(&kernel.placement, ns);
            }
            Event::Dispatch(dispatch) => {
                self.kernels.entry(dispatch.name).or_default().add(&Sum::kernel(dispatch.duration_ns));
                dispatch.duration_ns.into_iter().for_each(|ns| self.charge(&dispatch.placement, ns));
            }
            Event::MemoryOp(op) => {
                let moves = op.bytes.is_some() && !matches!(op.kind, CopyKind::Map | CopyKind::Unmap);
                let sum = Sum { bytes: op.bytes, transfer_ns: if moves { ns } else { 0 }, ..Sum::one(ns) };
                self.copies.entry(op.kind).or_default().add(&sum);
                self.charge(&op.placement, ns);
            }
            Event::Call(call) => {
                let sum = Sum {
                    errors: call.error.is_some().into(),
                    ..Sum::one(ns.saturating_sub(call.nested_ns))
                };
                self.calls.entry(call.name).or_default().add(&sum);
            }
            Event::Range(range) => match range.kind {
                RangeKind::Mark => self.marks.entry(range.name).or_default().add(&Sum::one(0)),
                RangeKind::Thread | RangeKind::Process => {
                    self.ranges.entry(range.name).or_default().add(&Sum::one(ns));
                }
                RangeKind::Operator | RangeKind::Frame | RangeKind::GarbageCollection => {}
            },
            _ => {}
        }
    }

    fn charge(&mut self, placement: &Placement, ns: u64) {
        let total = self.device_ns.entry([placement.ranges, placement.captured_ranges]).or_default();
        *total = total.saturating_add(ns);
    }

    pub fn add_to(self, totals: &mut RunTotals, names: &Names) {
        let RunTotals { kernels, copies, calls, ranges, marks } = totals;
        self.copies.iter().for_each(|(kind, sum)| copies.add(kind.name(), sum));
        for (paths, device_ns) in self.device_ns {
            let mut messages: Vec<_> =
                paths.into_iter().flatten().flat_map(|path| range_path::split(&names[path])).collect();
            messages.sort_unstable();
            messages.dedup();
            messages.iter().for_each(|message| ranges.add(message, &Sum { device_ns, ..Sum::default() }));
        }
        let lists =
            [(self.kernels, kernels), (self.calls, calls), (self.ranges, ranges), (self.marks, marks)];
        for (by_id, list) in lists {
            by_id.iter().for_each(|(&id, sum)| list.add(&names[id], sum));
        }
    }
}

#[test]
fn a_listed_name_has_all_its_events_however_sums_are_merged() {
    let sums = |steps: std::ops::Range<usize>, last: &str| {
        let mut sums = Sums::default();
        for name in steps.map(|step| format!("step {step}")).chain([last.into()]) {
            sums.add(&name, &Sum::one(1));
        }
        sums.limit();
        sums
    };
    let (mut all, late) = (sums(0..5000, "eval"), sums(3000..9000, "save"));
    assert_eq!(all.named.len(), MOST_NAMES + 1);
    let mut other_way = late.clone();
    other_way.merge(&all);
    all.merge(&late);
    assert_eq!(all, other_way);
    assert_eq!([all.named["eval"].count, all.named["save"].count, all.named["step 3000"].count], [1, 1, 2]);
    assert!(all.named.iter().all(|(name, sum)| sum.count == 2 || !name.starts_with("step")));
    assert_eq!(all.named.values().chain(&all.other()).map(|sum| sum.count).sum::<u64>(), 11_002);
}
