//! Chooses launches. A kernel's name is matched once.

use std::hash::BuildHasher;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use kernscope_collector::{locked, starting_thread};
use kernscope_ring::measured::Tally;
use regex_lite::Regex;

use crate::{Refusal, RefusalKind, Selection, enclosing};

/// Past this many distinct names, what is known of them is forgotten.
const MOST_KERNELS: usize = 1 << 20;

#[derive(Clone, Copy)]
struct Kernel {
    wanted: bool,
    taken: u64,
}

#[derive(Default)]
struct Counts {
    launches: AtomicU64,
    by_name: AtomicU64,
    by_number: AtomicU64,
    by_range: AtomicU64,
    selected: AtomicU64,
}

pub struct Selector {
    selection: Selection,
    wanted: Vec<Regex>,
    skipped: Vec<Regex>,
    /// By a hash of the name.
    kernels: Mutex<foldhash::HashMap<u64, Kernel>>,
    counts: Counts,
}

pub(crate) fn compile(what: &str, pattern: &str) -> Result<Regex, Refusal> {
    Regex::new(pattern).map_err(|error| {
        Refusal::new(RefusalKind::Invalid, format!("the {what} pattern '{pattern}' is wrong: {error}"))
            .cure(r"put \ before a bracket, * or + that is part of the name")
    })
}

impl Selector {
    pub fn new(selection: &Selection) -> Result<Self, Refusal> {
        let compile_all = |patterns: &[String]| {
            patterns.iter().map(|pattern| compile("kernel", pattern)).collect::<Result<_, _>>()
        };
        Ok(Self {
            selection: selection.clone(),
            wanted: compile_all(&selection.kernels)?,
            skipped: compile_all(&selection.skipped_kernels)?,
            kernels: Mutex::default(),
            counts: Counts::default(),
        })
    }

    pub fn select(&self, kernel: &[u8]) -> Option<u64> {
        let Self { selection, counts, .. } = self;
        let count = |count: &AtomicU64, passes: bool| {
            if passes {
                count.fetch_add(1, Relaxed);
            }
            passes
        };
        let number = counts.launches.fetch_add(1, Relaxed);
        let numbered =
            selection.dispatches.is_empty() || selection.dispatches.iter().any(|span| span.contains(&number));
        // All are asked, so that the one that passes nothing can be named.
        let passes = count(&counts.by_name, self.wants(kernel))
            & count(&counts.by_number, numbered)
            & count(&counts.by_range, selection.range.is_none() || enclosing::is_inside());
        let is_early = |first| {
            self.with_kernel(kernel, |known| {
                known.taken += 1;
                known.taken <= first
            })
        };
        count(&counts.selected, passes && selection.first.is_none_or(is_early)).then_some(number)
    }

    pub fn wants(&self, kernel: &[u8]) -> bool {
        (self.wanted.is_empty() && self.skipped.is_empty()) || self.with_kernel(kernel, |known| known.wanted)
    }

    fn with_kernel(&self, name: &[u8], work: impl FnOnce(&mut Kernel) -> bool) -> bool {
        let key = foldhash::quality::FixedState::default().hash_one(name);
        if let Some(known) = locked(&self.kernels).get_mut(&key) {
            return work(known);
        }
        let fresh = Kernel { wanted: self.matches(&String::from_utf8_lossy(name)), taken: 0 };
        let mut kernels = locked(&self.kernels);
        if kernels.len() >= MOST_KERNELS {
            kernels.clear();
        }
        work(kernels.entry(key).or_insert(fresh))
    }

    fn matches(&self, symbol: &str) -> bool {
        // The demangler works on a thread of its own.
        let demangled = std::cell::LazyCell::new(|| starting_thread(|| kernscope_symbols::demangle(symbol)));
        let any = |patterns: &[Regex]| {
            patterns.iter().any(|pattern| pattern.is_match(symbol) || pattern.is_match(&demangled))
        };
        (self.wanted.is_empty() || any(&self.wanted)) && !any(&self.skipped)
    }

    pub fn tally(&self) -> Tally {
        let Counts { launches, by_name, by_number, by_range, selected } = &self.counts;
        let [launches, by_name, by_number, by_range, selected] =
            [launches, by_name, by_number, by_range, selected].map(|count| count.load(Relaxed));
        Tally { launches, by_name, by_number, by_range, selected, ..Tally::default() }
    }
}
