//! One `measure` session runs at a time. This shares it between the active session and the captures.
//!
//! Switching calls into runtimes and delivers records, so a thread takes the turn and holds no lock.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use kernscope_collector::{guard, locked};
use kernscope_measure::{Refusal, RefusalKind, Session};

use super::router::{Client, Router};
use super::{State, wish};
use crate::report::lose;

const LONGEST_WAIT_FOR_TURN: Duration = Duration::from_secs(30);
/// A capture may be used in a callback that the turn's holder waits for.
const BRIEF_WAIT_FOR_TURN: Duration = Duration::from_millis(500);

struct Running {
    session: Arc<Session>,
    client: Option<Arc<Client>>,
    follows_objects: bool,
}

#[derive(Default)]
struct Switchboard {
    client: Option<Arc<Client>>,
    running: Option<Running>,
    turn_is_taken: bool,
}

#[derive(Default)]
pub struct Hub(Mutex<Switchboard>);

impl Hub {
    /// When it returns, the client before has all its results.
    pub fn serve(&self, state: &'static State, client: Option<Arc<Client>>) -> Result<(), Refusal> {
        if !self.take_turn(LONGEST_WAIT_FOR_TURN) {
            locked(&self.0).client = None;
            return Err(Refusal::new(RefusalKind::Busy, "measuring is still starting or stopping"));
        }
        locked(&self.0).client = client;
        self.settle(state)
    }

    /// Captures have been made or freed. If another thread keeps the turn, that one will see it.
    pub fn follow_captures(&self, state: &'static State) -> Result<(), Refusal> {
        if self.take_turn(BRIEF_WAIT_FOR_TURN) { self.settle(state) } else { Ok(()) }
    }

    fn take_turn(&self, patience: Duration) -> bool {
        let began = Instant::now();
        while std::mem::replace(&mut locked(&self.0).turn_is_taken, true) {
            if began.elapsed() > patience {
                return false;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        true
    }

    /// Has the turn, and gives it up.
    fn settle(&self, state: &'static State) -> Result<(), Refusal> {
        let mut outcome = Ok(());
        loop {
            let mut board = locked(&self.0);
            let client = board.client.clone();
            let wants_objects = locked(&state.objects).has_captures()
                || client.as_ref().is_some_and(|client| client.wants_objects());
            let suits = |running: &Running| match (&running.client, &client) {
                (Some(served), Some(client)) => {
                    Arc::ptr_eq(served, client) && (running.follows_objects || !wants_objects)
                }
                (served, client) => served.is_none() && client.is_none() && wants_objects,
            };
            let needs_none = client.is_none() && (!wants_objects || outcome.is_err());
            if board.running.as_ref().map_or(needs_none, suits) {
                board.turn_is_taken = false;
                return outcome;
            }
            let before = board.running.take();
            drop(board);
            before.map(|running| guard(|| running.stop()));
            if !wants_objects {
                locked(&state.objects).forget_loaded();
            }
            if client.is_some() || wants_objects {
                let fault = || Err(Refusal::new(RefusalKind::Failed, "kernscope met a fault"));
                match guard(|| Running::start(state, client, wants_objects)).unwrap_or_else(fault) {
                    Ok(running) => locked(&self.0).running = Some(running),
                    Err(refusal) => {
                        locked(&self.0).client = None;
                        outcome = Err(refusal);
                    }
                }
            }
        }
    }
}

impl Running {
    fn start(
        state: &'static State,
        client: Option<Arc<Client>>,
        follows_objects: bool,
    ) -> Result<Self, Refusal> {
        let mut request = wish::request(client.iter().flat_map(|client| client.wishes()));
        request.code_objects = follows_objects;
        let session = Session::new(request, Box::new(Router::new(state, client.clone(), follows_objects)))?;
        session.start().map(|()| Self { session, client, follows_objects })
    }

    fn stop(self) {
        if let Err(refusal) = self.session.stop() {
            lose(&format!("measuring could not be stopped: {refusal}"));
        }
        self.client.inspect(|client| _ = client.launches.fetch_add(self.session.tally().launches, Relaxed));
    }
}
