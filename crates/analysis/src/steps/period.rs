//! Finds where to cut a sequence of device operations so that the pieces repeat.
//!
//! Pieces are compared by what they hold and not by its order, which varies between concurrent streams.

use std::cmp::Reverse;

use super::draft::Work;
use crate::labels::{Label, scramble};

/// Pieces this long are alike if their lengths are equal, since libraries choose kernels by size.
const TELLING_LENGTH: usize = 8;
/// Fewer short pieces may be alike by chance.
const MIN_SHORT_PIECES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Cut {
    /// Wherever the host waited for the device.
    AtWait,
    Before(Label),
    /// For loops in which every kernel runs several times.
    Between(Label, Label),
}

impl Cut {
    /// `has_kernel` is about the piece so far: a run of uploads is not a run of steps.
    #[inline]
    pub fn falls_before(self, work: &Work, previous: Label, has_kernel: bool) -> bool {
        let is_candidate = match self {
            Self::AtWait => work.follows_wait,
            Self::Before(name) => work.name == name && (name != previous || work.follows_wait),
            Self::Between(first, second) => (previous, work.name) == (first, second) && first != second,
        };
        is_candidate && work.begins_launch && has_kernel
    }
}

/// Running totals, so that any piece is summed up in constant time.
#[derive(Clone, Copy, Default)]
struct Prefix {
    content: u64,
    kernels: usize,
    waits: usize,
}

struct Candidate {
    cut: Cut,
    first: usize,
    cuts: usize,
    cuts_at_waits: usize,
    /// Nearly every piece holds a wait.
    waits: bool,
}

/// A model's layers repeat as its steps do, and so do epochs. A step is taken to be the shortest repeat
/// in which the host waits for the device, or the longest if there is none such.
pub(super) fn find(sequence: &[Work]) -> Option<Cut> {
    let mut prefixes = vec![Prefix::default()];
    let mut positions = foldhash::HashMap::from_iter([(Cut::AtWait, vec![0])]);
    for (index, work) in sequence.iter().enumerate() {
        let before = prefixes[index];
        let previous = index.checked_sub(1).map_or(Label::default(), |previous| sequence[previous].name);
        for cut in [Cut::AtWait, Cut::Before(work.name), Cut::Between(previous, work.name)] {
            if cut.falls_before(work, previous, true) {
                let cuts = positions.entry(cut).or_default();
                if cuts.last().is_none_or(|&last| prefixes[last].kernels < before.kernels) {
                    cuts.push(index);
                }
            }
        }
        prefixes.push(Prefix {
            content: before.content.wrapping_add(scramble(work.name.0.into())),
            kernels: before.kernels + usize::from(work.feature.is_some()),
            waits: before.waits + usize::from(work.follows_wait),
        });
    }
    let candidates: Vec<_> = positions.iter().filter_map(|(&cut, at)| judge(cut, at, &prefixes)).collect();
    let best = |allowed: &dyn Fn(&Candidate) -> bool| {
        let allowed = candidates.iter().filter(|candidate| allowed(candidate));
        allowed.max_by_key(|candidate| {
            (candidate.cuts, candidate.cuts_at_waits, Reverse((candidate.first, candidate.cut)))
        })
    };
    if let Some(shortest) = best(&|candidate| candidate.waits) {
        // About as short, and surely in phase with the program's loop.
        let at_waits =
            best(&|candidate| candidate.cut == Cut::AtWait && candidate.cuts * 10 >= shortest.cuts * 9);
        return Some(at_waits.unwrap_or(shortest).cut);
    }
    // A cut that is a little more frequent also falls before the steps of another kind.
    let fewest = candidates.iter().map(|candidate| candidate.cuts).min()?;
    best(&|candidate| candidate.cuts * 2 <= fewest * 3).map(|candidate| candidate.cut)
}

/// Half of the pieces must be like the one before, and such runs must hold half of all kernels.
fn judge(cut: Cut, positions: &[usize], prefixes: &[Prefix]) -> Option<Candidate> {
    let piece = |index: usize| {
        let (from, to) = (positions[index], positions[index + 1]);
        let (start, end) = (prefixes[from], prefixes[to]);
        (to - from, end.content.wrapping_sub(start.content), end.kernels - start.kernels)
    };
    let pieces = positions.len().checked_sub(1).filter(|&pieces| pieces >= 2)?;
    let is_chance = pieces < MIN_SHORT_PIECES && piece(pieces - 1).0 < TELLING_LENGTH;
    let (mut repeats, mut covered, mut in_run) = (0, 0, false);
    for index in 1..pieces {
        let ((length, content, kernels), previous) = (piece(index), piece(index - 1));
        let is_alike = length == previous.0 && (content == previous.1 || length >= TELLING_LENGTH);
        if is_alike {
            repeats += 1;
            covered += kernels + if in_run { 0 } else { previous.2 };
        }
        in_run = is_alike;
    }
    let all_kernels = prefixes.last()?.kernels;
    let waits_between = |from: usize, to: usize| prefixes[to + 1].waits > prefixes[from + 1].waits;
    (!is_chance && repeats > 0 && repeats * 2 >= pieces - 1 && covered * 2 >= all_kernels).then(|| {
        Candidate {
            cut,
            first: positions[0],
            cuts: positions.len(),
            cuts_at_waits: positions
                .iter()
                .filter(|&&at| prefixes[at + 1].waits > prefixes[at].waits)
                .count(),
            waits: positions.windows(2).filter(|at| waits_between(at[0], at[1])).count() * 10 >= pieces * 9,
        }
    })
}
