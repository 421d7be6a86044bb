//! Device profiling: counters of a whole GPU, independent of sessions.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use kernscope_collector::locked;
use kernscope_measure::{DeviceTotals, Usage, definitions};
use kernscope_rocprofiler_types::*;

use super::{counters, refused, state};
use crate::arguments::strings;
use crate::ids::next_session_id;

struct Session {
    names: Vec<String>,
    /// Only calls for this very session wait for it, and none of them calls a client.
    totals: Mutex<DeviceTotals>,
}

#[derive(Default)]
pub(super) struct Sessions(Mutex<BTreeMap<SessionId, Arc<Session>>>);

fn find(id: SessionId) -> Outcome<Arc<Session>> {
    locked(&state()?.totals.0).get(&id).cloned().ok_or(Error::SessionNotFound)
}

pub unsafe fn rocprofiler_device_profiling_session_create(
    names: *const *const c_char,
    count: u64,
    session: *mut SessionId,
    _cpu_index: c_int,
    gpu_index: c_int,
) -> Outcome {
    // SAFETY: the client's pointers are null or valid.
    let (names, session) = unsafe { (strings(names, count), crate::arguments::out(session)?) };
    let names = names.ok().filter(|names| !names.is_empty()).ok_or(Error::InvalidArguments)?;
    let state = state()?;
    let target = state.gpus.at(gpu_index)?;
    let open = || {
        let definitions = definitions(&counters::metric_files())?;
        counters::refuse_presets(&target, Usage::Totals, &names, &definitions)?;
        DeviceTotals::open(&target, &names, &definitions)
    };
    let totals = Mutex::new(open().map_err(refused)?);
    *session = next_session_id();
    locked(&state.totals.0).insert(*session, Arc::new(Session { names, totals }));
    Ok(())
}

pub fn rocprofiler_device_profiling_session_start(id: SessionId) -> Outcome {
    locked(&find(id)?.totals).start().map_err(refused)
}

pub unsafe fn rocprofiler_device_profiling_session_poll(
    id: SessionId,
    data: *mut DeviceProfileMetric,
) -> Outcome {
    let session = find(id)?;
    if data.is_null() {
        return Err(Error::InvalidArguments);
    }
    let mut totals = locked(&session.totals);
    let values = totals.poll_with(Some(0.0)).map_err(refused)?;
    for (index, name) in session.names.iter().enumerate() {
        let value = counters::place_of(totals.counters(), name).and_then(|place| values[place]);
        let mut metric = DeviceProfileMetric { value: value.unwrap_or(f64::NAN), ..Default::default() };
        let [text @ .., _nul] = &mut metric.metric_name;
        text.iter_mut().zip(name.bytes()).for_each(|(place, byte)| *place = byte as c_char);
        // SAFETY: the client has room for an entry of each name.
        unsafe { data.add(index).write(metric) };
    }
    Ok(())
}

pub fn rocprofiler_device_profiling_session_stop(id: SessionId) -> Outcome {
    locked(&find(id)?.totals).stop().map_err(refused)
}

pub fn rocprofiler_device_profiling_session_destroy(id: SessionId) -> Outcome {
    let session = locked(&state()?.totals.0).remove(&id);
    session.map(drop).ok_or(Error::SessionNotFound)
}
