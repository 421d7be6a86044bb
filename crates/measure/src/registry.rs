//! The process's back ends, and the one session that they serve.
//!
//! Starting and stopping call into vendors' libraries, so no lock is held: a thread takes the turn instead.
//! One that registers a back end meanwhile does not wait, and the turn's holder starts that too.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use kernscope_collector::{PerProcess, Process, expect_clients, guard, locked, runtime};

use crate::{Profiler, Refusal, RefusalKind, Session, Target, recording};

const RUNTIMES: usize = 4;
const LONGEST_WAIT_FOR_TURN: Duration = Duration::from_secs(2);

static PROFILERS: [OnceLock<&'static dyn Profiler>; RUNTIMES] = [const { OnceLock::new() }; RUNTIMES];

#[derive(Default)]
struct State {
    session: Option<Arc<Session>>,
    /// For each runtime that was asked to start the session, whether it did.
    started: [Option<bool>; RUNTIMES],
    turn_is_taken: bool,
}

fn state(process: &Process) -> &'static Mutex<State> {
    static STATE: PerProcess<Mutex<State>> = PerProcess::new();
    STATE.get(process, |_| {})
}

/// A back end calls it as its runtime starts, and again where a forked child may first use it.
///
/// If a session is running, `Profiler::start` follows.
pub fn register(profiler: &'static dyn Profiler) {
    let _ = PROFILERS.get(usize::from(profiler.runtime())).map(|slot| slot.set(profiler));
    recording::welcome(profiler.runtime());
    if let Some(state) = Process::existing().map(state)
        && !std::mem::replace(&mut locked(state).turn_is_taken, true)
    {
        report(start_the_rest(state));
    }
}

/// Of the runtimes that have started.
pub fn profilers() -> impl Iterator<Item = &'static dyn Profiler> {
    PROFILERS.iter().filter_map(|slot| slot.get().copied())
}

/// The devices of every runtime that has started, or why one has none to offer.
pub fn targets() -> Vec<Result<Target, Refusal>> {
    let of = |profiler: &'static dyn Profiler| match profiler.devices() {
        Ok(devices) => devices.into_iter().map(|device| Ok(Target { profiler, device })).collect(),
        Err(refusal) => vec![Err(refusal)],
    };
    profilers().flat_map(of).collect()
}

fn busy(reason: &str) -> Refusal {
    Refusal::new(RefusalKind::Busy, reason)
}

/// Takes the turn, if `change` succeeds.
fn take_turn(
    change: impl FnOnce(&mut State) -> Result<(), Refusal>,
) -> Result<&'static Mutex<State>, Refusal> {
    let state = Process::serving()
        .map(state)
        .ok_or_else(|| Refusal::new(RefusalKind::NotStarted, "nothing has started"))?;
    let deadline = Instant::now() + LONGEST_WAIT_FOR_TURN;
    loop {
        let mut held = locked(state);
        if !held.turn_is_taken {
            change(&mut held)?;
            held.turn_is_taken = true;
            return Ok(state);
        }
        drop(held);
        if Instant::now() > deadline {
            return Err(busy("a session is still starting or stopping"));
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

pub(crate) fn start_for_client(session: &Arc<Session>) -> Result<(), Refusal> {
    if recording::request().is_some() {
        return Err(busy("`kernscope record` is measuring this process")
            .cure("record without its counters and samples"));
    }
    if session.request().selection.range.is_some() {
        return Err(Refusal::unsupported("only `kernscope record` can choose launches by range"));
    }
    expect_clients();
    let (state, mut refusals) = begin(session)?;
    if locked(state).started.contains(&Some(true)) || refusals.is_empty() {
        report(refusals);
        return Ok(());
    }
    stop(session)?;
    Err(refusals.swap_remove(0).refusal)
}

pub(crate) fn start_for_recorder(session: &Arc<Session>) -> Result<(), Refusal> {
    begin(session).map(|(_, refusals)| report(refusals))
}

struct Refused {
    session: Arc<Session>,
    runtime: u16,
    refusal: Refusal,
}

fn report(refusals: Vec<Refused>) {
    for Refused { session, runtime, refusal } in refusals {
        session.shared.sink.refused(runtime_name(runtime), &refusal);
    }
}

fn runtime_name(runtime: u16) -> &'static str {
    match runtime {
        runtime::CUDA => "CUDA",
        runtime::HIP => "HIP",
        _ => "OpenCL",
    }
}

fn begin(session: &Arc<Session>) -> Result<(&'static Mutex<State>, Vec<Refused>), Refusal> {
    let state = take_turn(|state| match &state.session {
        Some(running) if Arc::ptr_eq(running, session) => {
            Err(Refusal::new(RefusalKind::AlreadyStarted, "the session is running"))
        }
        Some(_) => Err(busy("another session is running").cure("stop it first")),
        None => {
            state.session = Some(session.clone());
            Ok(())
        }
    })?;
    Ok((state, start_the_rest(state)))
}

/// Has the turn, and gives it up.
fn start_the_rest(state: &Mutex<State>) -> Vec<Refused> {
    let mut refusals = Vec::new();
    loop {
        let mut held = locked(state);
        let unasked = (0..RUNTIMES).find_map(|place| {
            Some((place, *PROFILERS[place].get().filter(|_| held.started[place].is_none())?))
        });
        let Some(((place, profiler), session)) = unasked.zip(held.session.clone()) else {
            held.turn_is_taken = false;
            return refusals;
        };
        drop(held);
        let outcome = guard(|| profiler.start(session.clone())).unwrap_or_else(|| {
            Err(Refusal::new(RefusalKind::Failed, "kernscope met a fault").cure("please report it"))
        });
        locked(state).started[place] = Some(outcome.is_ok());
        refusals.extend(outcome.err().map(|refusal| Refused { session, runtime: place as u16, refusal }));
    }
}

pub(crate) fn stop(session: &Arc<Session>) -> Result<(), Refusal> {
    let mut started = [None; RUNTIMES];
    let state = take_turn(|state| {
        state
            .session
            .take_if(|running| Arc::ptr_eq(running, session))
            .ok_or_else(|| Refusal::new(RefusalKind::NotStarted, "the session is not running"))?;
        started = std::mem::take(&mut state.started);
        Ok(())
    })?;
    for (slot, _) in PROFILERS.iter().zip(started).filter(|(_, started)| *started == Some(true)) {
        guard(|| slot.get().inspect(|profiler| profiler.stop()));
    }
    locked(state).turn_is_taken = false;
    Ok(())
}
