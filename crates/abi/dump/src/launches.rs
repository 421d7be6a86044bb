//! Numbers the launches that get a dump, and learns from the collector which kernel each was.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock, Mutex};

use kernscope_dump::Launch;
use kernscope_ring::linkage::CoreTable;

use crate::{guard, lock};

/// Kept after a save, because a graph replays a launch under its old number.
struct Seen {
    launches: BTreeMap<u32, (u64, Arc<str>)>,
    symbols: BTreeSet<Arc<str>>,
}

static SEEN: Mutex<Seen> = Mutex::new(Seen { launches: BTreeMap::new(), symbols: BTreeSet::new() });
static CORE: LazyLock<Option<&CoreTable>> = LazyLock::new(CoreTable::open);

pub fn next(watched: bool) -> u32 {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let number = COUNT.fetch_add(1, Relaxed).wrapping_add(1);
    if watched && let Some(core) = *CORE {
        (core.watch_next_launch)(remember, number);
    }
    number
}

pub fn describe(number: u32, grid: [u32; 2]) -> Launch {
    let seen =
        lock(&SEEN).launches.get(&number).map(|(correlation, symbol)| (*correlation, symbol.to_string()));
    let (correlation, symbol) = seen.unzip();
    Launch { number, grid, correlation, symbol }
}

unsafe extern "C" fn remember(number: u32, correlation: u64, symbol: *const u8, length: usize) {
    guard(|| {
        // SAFETY: the collector passes a slice.
        let text = String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(symbol, length) });
        let mut seen = lock(&SEEN);
        let symbol = seen.symbols.get(&*text).cloned().unwrap_or_else(|| text.into());
        seen.symbols.insert(symbol.clone());
        seen.launches.insert(number, (correlation, symbol));
    });
}
