//! Sessions, and which of them is active.
//!
//! Starting and stopping call into runtimes, so they hold no lock: the registry says whose turn it is.
//! The registry is locked before a session's parts, and neither is held across a callback.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use kernscope_collector::{guard, locked};
use kernscope_rocprofiler_types::*;

use crate::arguments::out;
use crate::buffer::{self, Buffer};
use crate::filters::{self, Filter};
use crate::kernels::Kernels;
use crate::lifecycle::{Life, any_registry, library, registry};
use crate::measured::Measuring;
use crate::run::{self, Run};
use crate::{api_trace, buffers, ids};

/// How long a callback waits for a session that is starting or stopping, which may be waiting for it.
const LONGEST_WAIT_IN_CALLBACK: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Session {
    pub id: SessionId,
    pub kernels: Arc<Kernels>,
    pub measuring: Measuring,
    /// How many it has numbered, in the runs that have ended.
    pub dispatches: AtomicU64,
    parts: Mutex<Parts>,
}

#[derive(Default)]
pub struct Parts {
    pub filters: BTreeMap<FilterId, Filter>,
    pub buffers: BTreeMap<BufferId, Arc<Buffer>>,
    pub last_filter: FilterId,
    pub last_buffer: BufferId,
    /// The filters that its active run uses, and the buffers that they feed.
    pub in_use: Vec<(FilterId, Option<BufferId>)>,
    /// It answers only queries, from its last callbacks.
    is_ending: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Changing,
    Running,
}

#[derive(Default)]
pub struct Registry {
    pub life: Life,
    sessions: BTreeMap<SessionId, Arc<Session>>,
    active: Option<(SessionId, Phase)>,
}

impl Registry {
    pub fn sessions(&self) -> impl Iterator<Item = &Arc<Session>> {
        self.sessions.values().rev()
    }

    fn find(&self, id: SessionId) -> Outcome<Arc<Session>> {
        self.sessions.get(&id).cloned().ok_or(Error::SessionNotFound)
    }
}

impl Parts {
    pub fn filter_of_kind(&self, kind: u32) -> Option<&Filter> {
        self.filters.values().find(|filter| filter.kind == kind)
    }
}

impl Session {
    pub fn parts(&self) -> MutexGuard<'_, Parts> {
        locked(&self.parts)
    }

    pub fn parts_to_change(&self) -> Outcome<MutexGuard<'_, Parts>> {
        Some(self.parts()).filter(|parts| !parts.is_ending).ok_or(Error::SessionNotFound)
    }

    fn buffers(&self) -> Vec<Arc<Buffer>> {
        self.parts().buffers.values().cloned().collect()
    }

    /// The registry has it as changing.
    fn stop(&self) {
        guard(|| run::current().inspect(|run| run.stop(self)));
        self.settle(None);
    }

    fn settle(&self, phase: Option<Phase>) {
        let mut registry = any_registry();
        registry.active = phase.map(|phase| (self.id, phase));
        if phase.is_none() {
            self.parts().in_use.clear();
        }
        library().settled.notify_all();
    }
}

pub fn find(id: SessionId) -> Outcome<Arc<Session>> {
    registry()?.find(id)
}

fn create(replay_mode: i32) -> Outcome<SessionId> {
    let mut registry = registry()?;
    if registry.life == Life::Finalizing {
        return Err(Error::NotInitialized);
    }
    if replay_mode != replay_mode::NONE {
        return Err(Error::IncorrectReplayMode);
    }
    let id = ids::next_session_id();
    registry.sessions.insert(id, Arc::new(Session { id, ..Session::default() }));
    Ok(id)
}

pub unsafe fn rocprofiler_create_session(replay_mode: i32, session: *mut SessionId) -> Outcome {
    drop(registry()?);
    // SAFETY: it is null or valid.
    let session = unsafe { out(session) }?;
    create(replay_mode).map(|id| *session = id)
}

pub fn rocprofiler_start_session(id: SessionId) -> Outcome {
    let (session, run) = {
        let mut registry = registry()?;
        let session = registry.find(id)?;
        let mut parts = session.parts_to_change()?;
        let run = Run::plan(&session, &parts)?;
        if registry.active.is_some() {
            return Err(Error::HasActiveSession);
        }
        registry.active = Some((id, Phase::Changing));
        parts.in_use = parts.filters.iter().map(|(&id, filter)| (id, filter.buffer)).collect();
        drop(parts);
        (session, run)
    };
    let outcome = guard(|| run.start(&session)).unwrap_or(Err(Error::Failed));
    session.settle(outcome.is_ok().then_some(Phase::Running));
    outcome
}

pub fn rocprofiler_terminate_session(id: SessionId) -> Outcome {
    let session = {
        let mut registry = registry()?;
        let session = registry.find(id)?;
        if registry.active != Some((id, Phase::Running)) {
            return Err(Error::SessionNotActive);
        }
        registry.active = Some((id, Phase::Changing));
        session
    };
    session.stop();
    session.buffers().iter().for_each(Buffer::flush);
    Ok(())
}

pub fn rocprofiler_destroy_session(id: SessionId) -> Outcome {
    let is_changing = |registry: &mut Registry| registry.active == Some((id, Phase::Changing));
    let in_callback = buffer::in_callback() || api_trace::in_sync_callback();
    let patience = if in_callback { LONGEST_WAIT_IN_CALLBACK } else { Duration::MAX };
    let waited = library().settled.wait_timeout_while(registry()?, patience, is_changing);
    let (mut registry, _) = waited.unwrap_or_else(PoisonError::into_inner);
    let session = registry.find(id)?;
    if is_changing(&mut registry) {
        return Err(Error::HasActiveSession);
    }
    session.parts_to_change()?.is_ending = true;
    let is_active = registry.active == Some((id, Phase::Running));
    if is_active {
        registry.active = Some((id, Phase::Changing));
    }
    drop(registry);
    if is_active {
        session.stop();
    }
    session.buffers().iter().for_each(Buffer::close);
    let filters = std::mem::take(&mut session.parts().filters);
    filters.values().for_each(|filter| filter.choice.report_if_nothing_matched());
    any_registry().sessions.remove(&id);
    Ok(())
}

pub fn destroy_all() -> Outcome {
    let ids: Vec<_> = any_registry().sessions.keys().copied().collect();
    ids.into_iter().try_for_each(|id| match rocprofiler_destroy_session(id) {
        Err(Error::SessionNotFound) => Ok(()),
        outcome => outcome,
    })
}

#[allow(clippy::too_many_arguments, reason = "the C function has them")]
pub unsafe fn rocprofiler_create_ready_session(
    replay_mode: i32,
    kind: u32,
    data: FilterData,
    count: u64,
    buffer_size: usize,
    buffer_callback: Option<BufferCallback>,
    session: *mut SessionId,
    property: FilterProperty,
    sync_callback: Option<SyncCallback>,
) -> Outcome {
    drop(registry()?);
    // SAFETY: it is null or valid.
    let session = unsafe { out(session) }?;
    let id = create(replay_mode)?;
    let furnish = || {
        let (mut filter, mut buffer) = (0, 0);
        // SAFETY: the client's promise for its data and property.
        unsafe {
            filters::rocprofiler_create_filter(id, kind, data, count, &mut filter, property)?;
            buffers::rocprofiler_create_buffer(id, buffer_callback, buffer_size, &mut buffer)?;
        }
        filters::rocprofiler_set_filter_buffer(id, filter, buffer)?;
        match kind {
            filter_kind::API_TRACE => {
                filters::rocprofiler_set_api_trace_sync_callback(id, filter, sync_callback)
            }
            _ => Ok(()),
        }
    };
    furnish().map(|()| *session = id).inspect_err(|_| _ = rocprofiler_destroy_session(id))
}
