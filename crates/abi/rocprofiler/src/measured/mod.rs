//! Filter kinds 2, 3, 4, 5 and 7, counters' names, device profiling and code-object captures.
//!
//! ```text
//! the active session's feeds ─┬─► hub ─► one measure::Session ─► Router ─► buffers
//! code-object captures ───────┘                                    └─► objects ─► captures, ATT records
//! ```

mod att;
mod captures;
mod counters;
mod gpus;
mod hub;
mod links;
mod objects;
mod router;
mod totals;
mod wish;

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use kernscope_collector::{PerProcess, Process, expect_clients, locked};
use kernscope_measure::{Refusal, RefusalKind};
use kernscope_rocprofiler_types::*;

pub use self::captures::*;
pub use self::counters::{
    rocprofiler_iterate_counters, rocprofiler_query_counter_info, rocprofiler_query_counter_info_size,
};
pub use self::gpus::JOIN_RUNNING_RUNTIMES;
use self::router::Client;
pub use self::totals::*;
use self::wish::Subject;
pub use self::wish::{Wish, read_filter};
use crate::filters::Feed;
use crate::report::explain;

/// A forked child has its own.
#[derive(Default)]
struct State {
    gpus: gpus::Gpus,
    hub: hub::Hub,
    counters: counters::Counters,
    objects: Mutex<objects::Objects>,
    totals: totals::Sessions,
}

fn state() -> Outcome<&'static State> {
    static STATE: PerProcess<State> = PerProcess::new();
    expect_clients();
    Ok(STATE.get(Process::serving().ok_or(Error::Failed)?, |_| crate::clock::begin()))
}

fn failure(error: Error, reason: &str) -> Error {
    explain(reason);
    error
}

fn refused(refusal: Refusal) -> Error {
    let error = match refusal.kind {
        RefusalKind::Unsupported => Error::FilterNotSupported,
        RefusalKind::UnknownCounter => Error::CounterNotFound,
        RefusalKind::UnknownDevice => Error::AgentNotFound,
        RefusalKind::Conflict => Error::SessionFilterDataMismatch,
        RefusalKind::Invalid => Error::FilterDataCorrupted,
        RefusalKind::AlreadyStarted => Error::HasActiveSession,
        RefusalKind::NotStarted => Error::SessionNotActive,
        RefusalKind::Permission | RefusalKind::Busy | RefusalKind::Failed => Error::Failed,
    };
    failure(error, &refusal.to_string())
}

/// A number from the environment.
fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok()?.trim().parse().ok()
}

/// A session's measured filters, over all its starts.
#[derive(Default)]
pub struct Measuring {
    launches: Arc<AtomicU64>,
    client: Mutex<Option<Arc<Client>>>,
    sampler: Mutex<Option<links::Sampler>>,
}

impl Measuring {
    pub fn start(&self, feeds: Vec<Feed>) -> Outcome {
        let state = state()?;
        let (samplers, others): (Vec<_>, Vec<_>) =
            feeds.into_iter().partition(|feed| matches!(feed.wish.subject, Subject::Links(_)));
        if !others.is_empty() {
            let client = Arc::new(Client::new(others, self.launches.clone()).map_err(refused)?);
            state.gpus.join_running();
            state.hub.serve(state, Some(client.clone())).map_err(refused)?;
            *locked(&self.client) = Some(client);
        }
        for feed in samplers {
            if let Subject::Links(wanted) = &feed.wish.subject {
                let sampler = links::Sampler::start(wanted, feed.buffer).inspect_err(|_| self.stop())?;
                *locked(&self.sampler) = Some(sampler);
            }
        }
        Ok(())
    }

    pub fn stop(&self) {
        let (sampler, client) = (locked(&self.sampler).take(), locked(&self.client).take());
        sampler.into_iter().for_each(links::Sampler::stop);
        if let Some((client, state)) = client.zip(state().ok()) {
            // Only the captures' own session can be refused now, and that is reported.
            let _ = state.hub.serve(state, None);
            client.finish();
        }
    }
}
