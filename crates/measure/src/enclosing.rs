//! Whether a launch is inside a range that the user chose, by the rules with which the recorder charges it.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use kernscope_collector::ranges::{self, Watcher};
use kernscope_collector::record::Domain;
use kernscope_collector::{PerProcess, Process, locked};
use regex_lite::Regex;

use crate::{Refusal, recording, selector};

const MOST_DOMAINS: usize = 8;
/// More open ranges than this is a leak.
const MOST_STARTED: usize = 1 << 17;

thread_local! {
    /// For each domain in which a chosen range is open, how deep this thread is in it, counting that range.
    static DEPTHS: Cell<[(Domain, u32); MOST_DOMAINS]> = const { Cell::new([(0, 0); MOST_DOMAINS]) };
    static IS_AUTOGRAD: Cell<Option<bool>> = const { Cell::new(None) };
}

/// Chosen ranges that are open on any thread.
static PUSHED: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
struct Chosen {
    pattern: OnceLock<Option<Regex>>,
    /// Every thread's launches are inside these.
    started: Mutex<foldhash::HashSet<u64>>,
}

pub(crate) fn pattern(text: &str) -> Result<Regex, Refusal> {
    selector::compile("range", text)
}

/// Call it before the first range is reported: one may open long before a device's runtime starts.
pub fn watch_ranges() {
    if recording::request().is_some_and(|request| request.selection.range.is_some()) {
        ranges::watch(&Follower);
    }
}

fn chosen() -> Option<&'static Chosen> {
    static CHOSEN: PerProcess<Chosen> = PerProcess::new();
    Some(CHOSEN.get(Process::existing()?, |_| {}))
}

fn is_chosen(message: &[u8]) -> bool {
    let compile = || pattern(recording::request()?.selection.range.as_ref()?).ok();
    let pattern = chosen().and_then(|chosen| chosen.pattern.get_or_init(compile).as_ref());
    pattern.is_some_and(|pattern| pattern.is_match(&String::from_utf8_lossy(message)))
}

pub(crate) fn is_inside() -> bool {
    DEPTHS.get().iter().any(|&(_, depth)| depth > 0)
        || (PUSHED.load(Relaxed) > 0 && is_autograd())
        || chosen().is_some_and(|chosen| !locked(&chosen.started).is_empty())
}

/// PyTorch runs the backward pass on threads of its own, while the thread that asked for it waits.
fn is_autograd() -> bool {
    let by_name = || rustix::thread::name().is_ok_and(|name| name.to_bytes().starts_with(b"pt_autograd_"));
    let answer = IS_AUTOGRAD.get().unwrap_or_else(by_name);
    IS_AUTOGRAD.set(Some(answer));
    answer
}

struct Follower;

impl Watcher for Follower {
    fn pushed(&self, domain: Domain, message: &[u8]) {
        let mut depths = DEPTHS.get();
        if let Some((_, depth)) = depths.iter_mut().find(|open| open.0 == domain && open.1 > 0) {
            *depth = depth.saturating_add(1);
        } else if let Some(free) = depths.iter_mut().find(|open| open.1 == 0).filter(|_| is_chosen(message)) {
            *free = (domain, 1);
            PUSHED.fetch_add(1, Relaxed);
        }
        DEPTHS.set(depths);
    }

    fn popped(&self, domain: Domain) {
        let mut depths = DEPTHS.get();
        if let Some((_, depth)) = depths.iter_mut().find(|open| open.0 == domain && open.1 > 0) {
            *depth -= 1;
            PUSHED.fetch_sub((*depth == 0).into(), Relaxed);
            DEPTHS.set(depths);
        }
    }

    fn started(&self, id: u64, message: &[u8]) {
        if let Some(chosen) = chosen().filter(|_| is_chosen(message)) {
            let mut started = locked(&chosen.started);
            if started.len() < MOST_STARTED {
                started.insert(id);
            }
        }
    }

    fn stopped(&self, id: u64) {
        chosen().inspect(|chosen| _ = locked(&chosen.started).remove(&id));
    }
}
