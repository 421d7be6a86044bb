//! Code-object capture. Loads are followed for as long as any capture exists, so that a start knows of them.

use kernscope_collector::{Process, locked, runtime};
use kernscope_measure::profilers;
use kernscope_rocprofiler_types::*;

use super::objects::{Capture, Listing};
use super::{failure, state};
use crate::arguments::out;
use crate::ids::next_record_id;

fn with_capture<R>(id: u64, work: impl FnOnce(&mut Capture) -> R) -> Outcome<R> {
    locked(&state()?.objects).captures.get_mut(&id).map(work).ok_or(Error::InvalidArguments)
}

/// PoCL's shared objects are noticed only when its finished launches are collected.
fn catch_up(id: u64) -> Outcome {
    with_capture(id, |_| ())?;
    let has_opencl = profilers().any(|profiler| profiler.runtime() == runtime::OPENCL);
    Process::existing().filter(|_| has_opencl).inspect(|process| process.flush());
    Ok(())
}

pub unsafe fn rocprofiler_codeobj_capture_create(id: *mut u64, mode: u32, userdata: u64) -> Outcome {
    // SAFETY: it is null or valid.
    let (id, state) = (unsafe { out(id) }?, state()?);
    if mode > capture_mode::COPY_FILE_AND_MEMORY {
        return Err(Error::InvalidArguments);
    }
    *id = next_record_id();
    locked(&state.objects).captures.insert(*id, Capture { mode, userdata, ..Capture::default() });
    state.gpus.join_running();
    // A start tries again, and gives the refusal.
    let _ = state.hub.follow_captures(state);
    Ok(())
}

pub fn rocprofiler_codeobj_capture_start(id: u64) -> Outcome {
    let state = with_capture(id, |_| state())??;
    state.hub.follow_captures(state).map_err(|why| failure(Error::Failed, &why.to_string()))?;
    catch_up(id)?;
    let mut objects = locked(&state.objects);
    let loaded = objects.loaded();
    let capture = objects.captures.get_mut(&id).ok_or(Error::InvalidArguments)?;
    capture.objects.extend(loaded.into_iter().map(|object| (object.marker, object)));
    capture.is_started = true;
    Ok(())
}

pub fn rocprofiler_codeobj_capture_stop(id: u64) -> Outcome {
    catch_up(id)?;
    with_capture(id, |capture| capture.is_started = false)
}

pub unsafe fn rocprofiler_codeobj_capture_get(id: u64, symbols: *mut CodeobjSymbols) -> Outcome {
    // SAFETY: it is null or valid.
    let symbols = unsafe { out(symbols) }?;
    catch_up(id)?;
    let (objects, mode) =
        with_capture(id, |capture| (capture.objects.values().cloned().collect(), capture.mode))?;
    let listing = Listing::new(objects, mode);
    with_capture(id, |capture| *symbols = capture.lent.insert(listing).symbols(capture.userdata))
}

pub fn rocprofiler_codeobj_capture_free(id: u64) -> Outcome {
    let state = state()?;
    let freed = locked(&state.objects).captures.remove(&id);
    freed.map(|_| state.hub.follow_captures(state));
    Ok(())
}
